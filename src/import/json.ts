/** Parses another tool's JSON, and validates the part that a schema describes. */
import type { Static, TSchema } from "typebox";
import { Compile, type Validator } from "typebox/compile";
import { UserError } from "../support/errors.ts";
import { decodeText } from "../support/text.ts";

/** Google Benchmark writes NaN and Infinity bare, which is not JSON. Strings are matched so that they are skipped. */
const STRING_OR_NON_FINITE = /("[^"\\]*(?:\\.[^"\\]*)*")|-?\b(?:NaN|Infinity|nan|inf)\b/g;
/** A prefilter: the replacement costs more than parsing does. */
const BARE_NON_FINITE = /\b(?:NaN|Infinity|nan|inf)\b/;

const validators = new WeakMap<TSchema, Validator>();

/** `expected` names the kind of file and how to get one. */
export function readToolJson<T extends TSchema>(path: string, bytes: Buffer, schema: T, expected: string): Static<T> {
  let text = decodeText(bytes);
  if (BARE_NON_FINITE.test(text))
    text = text.replace(STRING_OR_NON_FINITE, (_match, string?: string) => string ?? "null");
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const position = /position (\d+)/.exec((error as Error).message)?.[1];
    const line = position === undefined ? "" : `:${text.slice(0, Number(position)).split("\n").length}`;
    throw new UserError(`${path}${line}: not valid JSON; a program that crashes leaves it truncated. ${expected}`);
  }
  const validator = validators.getOrInsertComputed(schema, () => Compile(schema));
  if (validator.Check(value)) return value as Static<T>;
  const [violation] = validator.Errors(value);
  throw new UserError(`${path}: ${violation?.instancePath || "the top level"} ${violation?.message}. ${expected}`);
}
