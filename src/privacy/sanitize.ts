/** Makes records, command lines and labels public: redaction first, then the allow-lists. */
import { createSecretPatterns, type MachineIdentity } from "./machine-patterns.ts";
import { createCredentialPatterns, createNameWordPatterns } from "./message-patterns.ts";
import { type IsInPlan, sanitizeCommandLine, sanitizeCompilerCommand } from "./public-commands.ts";
import { DIRECTORY_TOKEN } from "./public-paths.ts";
import { sanitizeLabel, sanitizeMessage } from "./public-text.ts";
import { JSON_STRING, redact, type SecretPattern } from "./redact.ts";

const LEADING_TOKEN = new RegExp(
  String.raw`(?:${RegExp.escape(DIRECTORY_TOKEN)}|\$\{USER(?:_TEMP)?\}|\$\{REPO\}(?:/[^\s/]+)*)/`,
  "g",
);

/**
 * For text that goes into a file which pack cannot change, such as the plan. An array is a command line. A string is a
 * label or a message, in which each absolute path becomes its file name, or a token if that name is not public.
 */
export function sanitizeForPacket(label: string, machine: MachineIdentity): string;
export function sanitizeForPacket(argv: string[], machine: MachineIdentity): string[];
export function sanitizeForPacket(input: string | string[], machine: MachineIdentity): string | string[] {
  const patterns = createSecretPatterns(machine);
  if (typeof input === "string") return sanitizeLabel(redact(input, patterns)).replace(LEADING_TOKEN, "");
  return sanitizeCommandLine(
    input.map((word) => redact(word, patterns)),
    () => false,
  );
}

/** Names are replaced last, when the allow-lists have removed the paths and addresses that they are part of. */
function createMessageSanitizer(machine: MachineIdentity, isInPlan: IsInPlan): (message: string) => string {
  const patterns = [...createCredentialPatterns(machine), ...createSecretPatterns(machine)];
  let namePatterns: SecretPattern[] | undefined;
  return (message) => {
    namePatterns ??= createNameWordPatterns(machine, isInPlan);
    return redact(sanitizeMessage(redact(message, patterns)), namePatterns);
  };
}

/** As `sanitizeForPacket`, for what a program printed. */
export function createReasonSanitizer(machine: MachineIdentity): (reason: string) => string {
  const sanitize = createMessageSanitizer(machine, () => false);
  return (reason) => sanitize(reason).replace(LEADING_TOKEN, "");
}

const STRING = JSON_STRING.source;
const MESSAGE_KEYS = ["reason", "unavailable"];
/** A command's array, a message with its key, or any other string. */
const RECORD_FIELD = new RegExp(
  String.raw`("command"\s*:\s*)(\[(?:\s*${STRING}\s*,?)*\s*\])|("(?:${MESSAGE_KEYS.join("|")})"\s*:\s*)(${STRING})|${STRING}`,
  "g",
);

/** Each distinct match of RECORD_FIELD in the record's JSON, as one text. Walking is faster than matching. */
function formatDistinctFields(record: unknown): string {
  const [strings, keyedFields] = [new Set<string>(), new Set<string>()];
  const visitValue = (value: unknown): void => {
    if (typeof value === "string") strings.add(value);
    else if (Array.isArray(value)) value.forEach(visitValue);
    else if (typeof value === "object") {
      for (const key in value) {
        const item = (value as Record<string, unknown>)[key];
        if (key === "command" || MESSAGE_KEYS.includes(key)) keyedFields.add(JSON.stringify({ [key]: item }));
        strings.add(key);
        visitValue(item);
      }
    }
  };
  visitValue(record);
  return [JSON.stringify([...strings]), ...keyedFields].join();
}

/**
 * Returns the function that makes one of an experiment's JSON records public. It rewrites only the strings that change,
 * and no string that `planJson` has too, since replay compares those.
 */
export function createRecordSanitizer(machine: MachineIdentity, planJson: string) {
  const patterns = createSecretPatterns(machine);
  let planLiterals: Set<string> | undefined;
  const isInPlan: IsInPlan = (text) => {
    planLiterals ??= new Set(planJson.match(JSON_STRING));
    return planLiterals.has(JSON.stringify(text));
  };

  const sanitizeReason = createMessageSanitizer(machine, isInPlan);

  function rewriteLiteral(literal: string, isMessage: boolean): string {
    const text: string = JSON.parse(literal);
    const redacted = redact(text, patterns);
    const sanitized = isMessage ? sanitizeReason(text) : sanitizeLabel(redacted);
    const result = sanitized !== redacted && isInPlan(redacted) ? redacted : sanitized;
    return result === text ? literal : JSON.stringify(result);
  }

  function rewriteCommand(array: string, isCompiler: boolean): string {
    const argv: string[] = JSON.parse(array);
    const sanitize = isCompiler ? sanitizeCompilerCommand : sanitizeCommandLine;
    const words = sanitize(argv.map(redactWord), isInPlan);
    let index = -1;
    return array.replace(JSON_STRING, (literal) =>
      words[++index] === argv[index] ? literal : JSON.stringify(words[index]),
    );
  }

  // Thousands of builds and results repeat the same words.
  const [redactedWords, rewrittenFields] = [new Map<string, string>(), new Map<string, string>()];
  const redactWord = (word: string) => redactedWords.getOrInsertComputed(word, () => redact(word, patterns));

  const rewriteFields = (json: string, isBuildsRecord: boolean): string =>
    json.replace(RECORD_FIELD, (field, commandKey?: string, array?: string, messageKey?: string, message?: string) => {
      if (commandKey) return commandKey + rewriteCommand(array!, isBuildsRecord);
      return rewrittenFields.getOrInsertComputed(field, () =>
        messageKey ? messageKey + rewriteLiteral(message!, true) : rewriteLiteral(field, false),
      );
    });

  // `record` is the parsed `json`. The large records repeat few strings and seldom change, so those are tried first.
  return (json: string, isBuildsRecord: boolean, record?: unknown): string => {
    const fields = record === undefined ? undefined : formatDistinctFields(record);
    return fields && rewriteFields(fields, isBuildsRecord) === fields ? json : rewriteFields(json, isBuildsRecord);
  };
}
