/**
 * The harness protocol: the one definition of every request and response. scripts/protocol-doc.ts generates the
 * reference in harness/PROTOCOL.md from it, and the schemas against which the harness validates requests.
 */
import type { Static } from "typebox";
import { BATCH_COMMANDS } from "./batches.ts";
import { BINDING_COMMANDS } from "./bindings.ts";
import { CASE_COMMANDS } from "./cases.ts";
import { CONTAINMENT_COMMANDS } from "./containment.ts";
import { DEVICE_COMMANDS } from "./device.ts";
import { EXPECTED_COMMANDS } from "./expected.ts";
import { INPUT_FUNCTION_COMMANDS } from "./input-function.ts";
import { INPUT_COMMANDS } from "./inputs.ts";
import { TIMING_COMMANDS } from "./timing.ts";
import { TRACING_COMMANDS } from "./tracing.ts";
import { VALIDATION_COMMANDS } from "./validation.ts";

export { ERROR_KINDS, type ErrorKind, ErrorResponse } from "./errors.ts";

export const COMMANDS = {
  ...DEVICE_COMMANDS,
  ...CASE_COMMANDS,
  ...INPUT_FUNCTION_COMMANDS,
  ...INPUT_COMMANDS,
  ...BINDING_COMMANDS,
  ...BATCH_COMMANDS,
  ...EXPECTED_COMMANDS,
  ...VALIDATION_COMMANDS,
  ...TIMING_COMMANDS,
  ...TRACING_COMMANDS,
  ...CONTAINMENT_COMMANDS,
};

export type CommandName = keyof typeof COMMANDS;

/** Without a type argument, the union of all requests, discriminated by `command`. */
export type HarnessRequest<Name extends CommandName = CommandName> = {
  [Each in Name]: { command: Each } & Static<(typeof COMMANDS)[Each]["request"]>;
}[Name];

export type HarnessResponse<Name extends CommandName = CommandName> = {
  [Each in Name]: Static<(typeof COMMANDS)[Each]["response"]>;
}[Name];
