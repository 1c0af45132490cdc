/** Calls a case's input function in a process. Its errors are the experiment's, and no arm's. */
import { basename } from "node:path";
import { EXIT, UserError } from "../support/errors.ts";
import type { HarnessClient } from "./client.ts";
import { Fault } from "./errors.ts";
import type { HarnessRequest } from "./protocol/index.ts";

type InputFunctionRequest = HarnessRequest<"call_input_function">;

const firstChecksums = new WeakMap<InputFunctionRequest, Record<string, string>>();

const createError = (request: InputFunctionRequest, problem: string): UserError =>
  new UserError(`${basename(request.path)}: ${request.entry}, in case ${request.case}: ${problem}.`, EXIT.failure);

/** Returns the checksums by tensor. They must be equal whenever one request object is sent again. */
export async function callInputFunction(
  client: HarnessClient,
  request: InputFunctionRequest,
  timeout_s: number,
): Promise<Record<string, string>> {
  const { checksums } = await client.sendRequest(request, timeout_s).catch((error) => {
    throw error instanceof Fault && !error.requiresRestart ? createError(request, error.message) : error;
  });
  const expected = firstChecksums.getOrInsert(request, checksums);
  const changed = request.tensors.filter((tensor) => checksums[tensor] !== expected[tensor]);
  if (changed.length === 0) return checksums;
  throw createError(
    request,
    `two calls with seed ${request.seed} returned different values for ${changed.join(", ")}. Draw only from the default generators or from its \`seed\` parameter, and avoid uninitialised memory and atomic sums`,
  );
}
