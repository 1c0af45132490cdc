/** Progress on standard error: a bar on a terminal, and periodic lines in a log. */
import { SingleBar } from "cli-progress";
import { toPrintable } from "../render/text.ts";

/** Disposal removes the bar and prints the warnings. */
export interface Progress extends Disposable {
  /** `weight` is the step's part of the total. */
  startStep(description: string, weight?: number): void;
  /** Duplicates are printed once. */
  addWarning(message: string): void;
}

const LOG_INTERVAL_MS = 10_000;

/** Shows no steps, and passes each warning to `addWarning`. */
export const createSilentProgress = (addWarning: Progress["addWarning"] = () => {}): Progress => ({
  startStep() {},
  addWarning,
  [Symbol.dispose]() {},
});

export function showProgress(title: string, total: number): Progress {
  const bar = new SingleBar({
    format: `${title} {bar} {percentage}% {description}`,
    barsize: 20,
    clearOnComplete: true,
    linewrap: true,
    noTTYOutput: true,
    notTTYSchedule: LOG_INTERVAL_MS,
  });
  const warnings = new Set<string>();
  let completed = 0;
  bar.start(total, 0, { description: "starting" });
  return {
    startStep(description, weight = 0) {
      bar.update(Math.min(completed, total), { description: toPrintable(description) });
      completed += weight;
    },
    addWarning: (message) => warnings.add(message),
    [Symbol.dispose]() {
      if (completed >= total - 1e-6) bar.update(total, { description: "done" });
      else bar.update(completed);
      bar.stop();
      for (const message of warnings) console.error(`warning: ${toPrintable(message)}`);
    },
  };
}
