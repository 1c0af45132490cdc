/** Requests that compute an input on the device. */
import type { Case, InputSet, Tensor } from "../../format/schema/plan.ts";
import type { HarnessRequest } from "../../harness/protocol/index.ts";
import { getDerivation } from "../../numerics/derived-inputs.ts";
import { getFixtureSpec } from "../../numerics/fixtures.ts";

export type ComputedInputRequest = HarnessRequest<"generate_input" | "derive_input">;

/** A fixture's values are generated. Any others are derived from those of set 0. */
export function createInputRequest(
  benchmarkCase: Case,
  tensor: Tensor,
  setIndex: number,
  inputSet: InputSet,
): ComputedInputRequest {
  const destination = { case: benchmarkCase.name, input_set: setIndex, tensor: tensor.name };
  if (tensor.fill?.kind !== "fixture")
    return { command: "derive_input", ...destination, ...getDerivation(benchmarkCase, tensor, inputSet) };
  const { dtype: _dtype, columns: _columns, ...settings } = getFixtureSpec(benchmarkCase, tensor, inputSet);
  return { command: "generate_input", ...destination, ...settings };
}
