/** aba-policy.yaml: a project's requirements for its evidence. */

import { isMap, isScalar, LineCounter, parseDocument } from "yaml";
import { DEFAULTS } from "../format/constants.ts";
import { OUTCOMES } from "../format/selectors.ts";
import { toPrintable } from "../render/text.ts";
import { DEFAULT_STOPPING } from "../stats/stopping.ts";
import { UserError } from "../support/errors.ts";
import { decodeText } from "../support/text.ts";
import { ACCEPTANCE_ID_LENGTH } from "./acceptance.ts";
import { createPathMatcher, isOutside, normalisePath } from "./paths.ts";

export const POLICY_FILES = ["aba-policy.yaml", "aba-policy.yml"];

export interface Policy {
  packets: string[];
  /** Among OUTCOMES. */
  fail: string[];
  /** A fraction. */
  max_slowdown: number;
  /** Fractions. Verdicts are decided again with these, whatever the packet's plan has. */
  threshold: number;
  drift_limit: number;
  /** The largest multiple of the derived tolerance that an author may choose. */
  max_tolerance_factor: number;
  /** The maintainers' reasons, by acceptance id. */
  accepted: Record<string, string>;
  /** Whether an experiment file may accept its own losses. */
  accepted_losses: boolean;
  imported: boolean;
  signers: string | null;
  studies: string[];
  require_packet_for: string[];
  experiments: string[];
  require_validation: boolean;
}

export const DEFAULT_POLICY: Policy = {
  packets: ["packets"],
  fail: ["failed", "drifted", "unreplicated"],
  max_slowdown: DEFAULT_STOPPING.slowdown_limit,
  threshold: DEFAULTS.threshold,
  drift_limit: DEFAULTS.drift_limit,
  max_tolerance_factor: 10,
  accepted: {},
  accepted_losses: false,
  imported: true,
  signers: null,
  studies: [],
  require_packet_for: [],
  experiments: ["**"],
  require_validation: true,
};

export function createStudyMatcher({
  studies,
}: Policy): (experiment: { packet: string; plan: { name: string } }) => boolean {
  const matches = createPathMatcher(studies);
  return ({ packet, plan }) => matches(`${packet}/${plan.name}`);
}

type Reader<T> = (value: unknown, throwError: (expected: string) => never) => T;

const createListReader =
  <T>(read: Reader<T>): Reader<T[]> =>
  (value, throwError) =>
    [value].flat().map((item) => read(item, throwError));

const readPath: Reader<string> = (value, throwError) => {
  const normalised = typeof value === "string" && value !== "" ? normalisePath(value.replace(/^\//, "")) : null;
  // A list typed without its brackets, or a negation, would silently match something else.
  return normalised === null || isOutside(normalised) || /^!|, /.test(normalised)
    ? throwError('paths inside the repository, several as [a, b], and none with "!"')
    : normalised;
};

const readOutcome: Reader<string> = (value, throwError) =>
  OUTCOMES.find((known) => known === String(value).toLowerCase()) ?? throwError(`a list from [${OUTCOMES.join(", ")}]`);

const readBoolean: Reader<boolean> = (value, throwError) =>
  /^(true|yes|on)$/i.test(String(value)) ||
  (/^(false|no|off)$/i.test(String(value)) ? false : throwError("true or false"));

/** A bare 0.5 could be half a percent or a half. */
const readPercentage: Reader<number> = (value, throwError) => {
  const digits = value === "0" ? "0" : /^(\d*\.?\d+)\s*%$/.exec(String(value))?.[1];
  return digits === undefined ? throwError("a percentage with its sign, such as 3% or 2.5%") : Number(digits) / 100;
};

const readFactor: Reader<number> = (value, throwError) =>
  typeof value === "string" && Number(value) >= 1 ? Number(value) : throwError("a number of at least 1");

const readAcceptances: Reader<Record<string, string>> = (value, throwError) => {
  if (value === "" || value === null || value === undefined) return {};
  const isValid = ([id, reason]: [string, unknown]) =>
    id.length === ACCEPTANCE_ID_LENGTH && /^[0-9a-f]+$/.test(id) && typeof reason === "string" && reason !== "";
  return typeof value === "object" && Object.entries(value).every(isValid)
    ? (value as Record<string, string>)
    : throwError(`lines of "ID: REASON", with the ${ACCEPTANCE_ID_LENGTH}-digit ids that aba check prints`);
};

const READERS: { [Key in keyof Policy]: Reader<Policy[Key]> } = {
  packets: createListReader(readPath),
  fail: createListReader(readOutcome),
  max_slowdown: readPercentage,
  threshold: readPercentage,
  drift_limit: readPercentage,
  max_tolerance_factor: readFactor,
  accepted: readAcceptances,
  accepted_losses: readBoolean,
  imported: readBoolean,
  signers: readPath,
  studies: createListReader(readPath),
  require_packet_for: createListReader(readPath),
  experiments: createListReader(readPath),
  require_validation: readBoolean,
};

/** An unknown key is an error: a misspelt key would otherwise be ignored. `name` is for messages. */
export function parsePolicy(bytes: Uint8Array, name: string): Policy {
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, schema: "failsafe" });
  const throwAtOffset = (offset: number, message: string): never => {
    throw new UserError(toPrintable(`${name}:${lineCounter.linePos(offset).line}: ${message}`));
  };
  const [syntaxError] = document.errors;
  if (syntaxError) throwAtOffset(syntaxError.pos[0], `not valid YAML: ${syntaxError.message}`);
  const { contents } = document;
  if (contents === null || (isScalar(contents) && !contents.value)) return DEFAULT_POLICY;
  if (!isMap(contents))
    return throwAtOffset(0, "expected lines such as `max_slowdown: 3%`, with a space after the colon.");

  const entries = contents.items.map(({ key, value }) => {
    const throwError = (message: string) => throwAtOffset(key.range[0], message);
    const keyName = String(key);
    if (!Object.hasOwn(READERS, keyName))
      throwError(`unknown key ${keyName}. The keys are ${Object.keys(READERS).join(", ")}.`);
    let actual: unknown;
    try {
      actual = value?.toJS(document);
    } catch {
      throwError("YAML reads a leading * as an alias. Put the pattern in quotes.");
    }
    const read = READERS[keyName as keyof Policy];
    return [
      keyName,
      read(actual, (expected) => throwError(`${keyName} takes ${expected}, not ${JSON.stringify(actual ?? "")}.`)),
    ];
  });
  return { ...DEFAULT_POLICY, ...Object.fromEntries(entries) };
}
