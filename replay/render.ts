/** Replay's results for a terminal. The last line and the exit code come from the same findings. */
import { describeLiveInputs } from "../src/analysis/coverage.ts";
import type { ExperimentResult, Finding, PacketResult, ReplayResult } from "../src/analysis/replay-result.ts";
import { isSummarised } from "../src/analysis/summarise.ts";
import { formatCount, toPrintable } from "../src/render/text.ts";
import type { Verified } from "./packet.ts";
import { renderResults } from "./render-results.ts";

export const CORRECTNESS: Record<ExperimentResult["correctness"], string> = {
  recomputed: "Sampled outputs were compared with FP64 values that replay computed itself.",
  "recorded-oracle": "Sampled outputs were compared with the values that the author's oracle recorded.",
  "agrees-with-control": "Sampled outputs were compared with the control's; nothing shows that the control is right.",
  "recorded-predicate": "Outputs were validated by the author's predicate, which replay cannot repeat.",
  unavailable: "No output was checked.",
};

function renderFinding({ code, file, message, expected, actual }: Finding): string {
  const values = expected === undefined ? [] : [`    expected: ${expected}`, `    actual:   ${actual}`];
  return [`  ${code}  ${file}: ${message}`, ...values].map(toPrintable).join("\n");
}

function formatCaveat({ correctness, unavailable }: ExperimentResult): string {
  const unavailableNote = unavailable.length > 0 ? `\nUnavailable evidence: ${unavailable.join(", ")}.` : "";
  return CORRECTNESS[correctness] + unavailableNote;
}

export function renderSigner({ signature }: PacketResult): string {
  if (!signature) return "unsigned";
  const { fingerprint, principals } = signature;
  return principals
    ? `signed by ${principals.join(", ")} (${fingerprint})`
    : `signed by ${fingerprint}, not checked against --signers`;
}

/** A rejected packet shows its findings and no figures. */
export function renderPacket({ result, packet }: Verified, verbose = false): string {
  const notes = result.notes.map(renderFinding);
  if (!result.ok) {
    const heading = toPrintable(`REFUSED ${result.path}: ${formatCount(result.findings.length, "finding")}`);
    return [heading, ...result.findings.map(renderFinding), ...notes].join("\n");
  }
  const experiments = packet!.experiments.filter(isSummarised);
  const caveats = result.experiments.map((coverage, i) =>
    [formatCaveat(coverage), ...describeLiveInputs(experiments[i]!)].join(" "),
  );
  return [
    [toPrintable(`VERIFIED ${result.path}`), toPrintable(`  id ${result.id}, ${renderSigner(result)}`), ...notes].join(
      "\n",
    ),
    renderResults(experiments, { verbose, caveats }),
  ].join("\n\n");
}

/** The closing line. */
export function renderResult({ packets }: ReplayResult): string {
  const rejected = packets.filter(({ ok }) => !ok).length;
  if (rejected > 0) return `${rejected} of ${formatCount(packets.length, "packet")} refused.`;
  return `${formatCount(packets.length, "packet")} verified: every figure was recomputed from the raw records.`;
}
