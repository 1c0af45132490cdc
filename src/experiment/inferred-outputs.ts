/** Outputs whose shape comes from the control. Until it has run, a plan holds a `pending` placeholder for each. */

import type { ViewDtype } from "../format/constants.ts";
import type { Case, Plan, Tensor } from "../format/schema/plan.ts";
import { isOutput } from "../numerics/tensors.ts";
import { getDefaultTolerance } from "../numerics/tolerances.ts";
import { getView, lowerTensor, SHAPE_SUFFIX, type TensorDeclaration } from "../numerics/views.ts";
import { throwSettingError } from "./locations.ts";
import type { ExperimentFile } from "./schema.ts";

/** The name of a result that is one tensor, and the prefix for the leaves of a nested one, as in python/aba/_trees.py. */
export const RESULT_NAME = "result";

export type InferredOutput = Pick<TensorDeclaration, "name" | "dtype" | "shape" | "variable">;

export const createPlaceholder = (name: string, pending: NonNullable<Tensor["pending"]>): Tensor => ({
  name,
  role: "out",
  dtype: "fp32",
  shape: [1],
  inferred: true,
  pending,
});

export const listPendingOutputs = ({ tensors }: Pick<Case, "tensors">): Tensor[] =>
  tensors.filter(({ pending }) => pending);

function createOutput(output: InferredOutput, { pending }: Tensor): Tensor[] {
  const dtype: ViewDtype = pending!.dtype ?? output.dtype;
  return lowerTensor({ ...output, role: "out", dtype }).map((tensor) => {
    const written = tensor.name === output.name && isOutput(tensor) ? pending!.tolerance : undefined;
    const tolerance = { ...getDefaultTolerance(tensor.dtype), ...written };
    return { ...tensor, inferred: true, ...(Object.keys(written ?? {}).length > 0 && { tolerance }) };
  });
}

/** Replaces each placeholder for which `outputs` has a description. A declared dtype or tolerance stays. */
export const resolvePlaceholders = (tensors: Tensor[], outputs: InferredOutput[]): Tensor[] =>
  tensors.flatMap((tensor) => {
    const matches = tensor.pending
      ? outputs.filter(({ name }) => tensor.pending!.is_result || name === tensor.name)
      : [];
    return matches.length > 0 ? matches.flatMap((output) => createOutput(output, tensor)) : tensor;
  });

/** The descriptions from which a frozen plan's inferred tensors were made. */
export const listInferredOutputs = (tensors: Tensor[]): InferredOutput[] =>
  tensors
    .filter(({ name, inferred, pending }) => inferred && !pending && !name.endsWith(SHAPE_SUFFIX))
    .map((tensor) => {
      const { dtype, shape } = getView(tensor);
      return { name: tensor.name, dtype, shape, variable: tensor.variable };
    });

/** Only a Python function can return a tensor. `isTuned`: an arm has a search space. */
export function assertReturnable(file: ExperimentFile, { cases, subjects }: Plan, isTuned: boolean): void {
  for (const { tensors, arms } of cases as Case[]) {
    const returned = tensors.find(({ pending, variable }) => pending || variable);
    const nativeArm = arms.find(({ subject }) => subjects[subject]!.kind !== "python");
    const tensor = nativeArm ? returned : isTuned ? listPendingOutputs({ tensors })[0] : undefined;
    if (!tensor) continue;
    const reason = nativeArm
      ? `Only Python arms can return outputs, and ${nativeArm.arm} is not one.`
      : "aba tune does not infer outputs.";
    if (tensor.pending?.is_result)
      throwSettingError(
        [file.tensors!],
        `nothing can be validated: no tensor is out or inout. ${reason} Give an output one of those roles.`,
      );
    throwSettingError([file.tensors![tensor.name]!], `"shape:" is missing. ${reason}`);
  }
}
