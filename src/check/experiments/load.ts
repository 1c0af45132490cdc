/** Loads an experiment file as data, with today's defaults. Nothing that it names is built or run. */
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { loadExperiment } from "../../experiment/load.ts";
import type { Commits } from "../../experiment/project.ts";
import type { Choice, Space } from "../../experiment/space.ts";
import type { Subject } from "../../format/schema/plan.ts";
import { UserError } from "../../support/errors.ts";
import { resolveWorkload, type Workload } from "./workload.ts";

export interface DeclaredExperiment extends Workload {
  file: string;
  /** The experiment files, oracles and generators that define it. */
  definitionFiles: string[];
  /** The `sources` patterns of each build command. */
  sourcePatterns: Map<Subject, string[]>;
  spaces: Space[];
}

export interface LoadMode {
  /** As `aba collect --base` loads it. */
  againstBase: boolean;
  choice?: Choice;
}

/** A CI checkout lacks the author's branch names, and sources are compared by content, so any ref resolves. */
const ANY_COMMIT: Commits = new Proxy(
  {},
  { get: () => "0".repeat(40), getOwnPropertyDescriptor: () => ({ configurable: true }) },
);

/** Returns the error of an invalid file, which is a finding about that file and not a usage error. */
export function loadDeclaredExperiment(root: string, file: string, mode: LoadMode): DeclaredExperiment | UserError {
  try {
    const options = { root, base: mode.againstBase ? "base" : undefined, commits: ANY_COMMIT, choice: mode.choice };
    const { plan, files, sourcePatterns, spaces } = loadExperiment(join(root, file), options);
    const patterns = new Map(Object.entries(sourcePatterns).map(([name, list]) => [plan.subjects[name]!, list]));
    return { ...resolveWorkload(plan), file, definitionFiles: files, sourcePatterns: patterns, spaces };
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}

/** A prefilter for YAML files, since loading one takes far longer. */
export const mayBeExperiment = (text: string): boolean => /\b(tensors|extends)["']?\s*:/.test(text);

/** Null for text that is not a YAML map. */
function parseSettings(text: string | undefined): unknown {
  try {
    const { notes, hypotheses, accepted, ...settings } = parse(text!, { logLevel: "error" });
    return settings;
  } catch {
    return null;
  }
}

/** Whether `readText` gives the same settings for each of the experiment files in `texts`, comments and notes aside. */
export const hasSameSettings = (texts: Map<string, string>, readText: (path: string) => string | undefined): boolean =>
  texts.size > 0 &&
  texts.entries().every(([path, text]) => isDeepStrictEqual(parseSettings(text), parseSettings(readText(path)) ?? {}));
