/** Inputs that one Python function returns together, as framework tensors. */
import { join } from "node:path";
import type { Case, InputSet, Tensor } from "../../format/schema/plan.ts";
import type { HarnessRequest } from "../../harness/protocol/index.ts";

const isReturned = ({ fill }: Tensor): boolean => fill?.kind === "function";

/** Every process that holds such a case must be a Python host. */
export const hasInputFunction = ({ tensors }: Case): boolean => tensors.some(isReturned);

/** Whether each seed gives a call of its own. Live tensors ignore it, so their other sets are derived from set 0. */
export const hasSeededInputFunction = ({ tensors }: Case): boolean =>
  tensors.some(({ fill }) => fill?.kind === "function" && !("live" in fill));

/** Empty if the case has no input function. */
export function createInputFunctionRequests(
  root: string,
  { name, params, tensors }: Case,
  setIndex: number,
  { seed }: InputSet,
): HarnessRequest<"call_input_function">[] {
  const returned = tensors.filter(isReturned);
  const fill = returned[0]?.fill;
  if (fill?.kind !== "function") return [];
  return [
    {
      command: "call_input_function",
      case: name,
      input_set: setIndex,
      tensors: returned.map((tensor) => tensor.name),
      path: join(root, fill.source),
      tree: root,
      entry: fill.function,
      params,
      seed,
    },
  ];
}
