/** Rejects tensors that exceed the collector's size limits, before anything is built. */

import type { Oracle, Plan, Tensor } from "../format/schema/plan.ts";
import { CODECS } from "../numerics/dtypes.ts";
import { countElements, getStorageBytes, isInput, isOutput } from "../numerics/tensors.ts";
import { UserError } from "../support/errors.ts";

/** Fixtures and the harness's `worst_index` use 32-bit indices. */
const MAX_ELEMENTS = 2 ** 32;
/** Node.js reads and writes no more than this at once. */
const MAX_FILE_IO_BYTES = 2 ** 31 - 1;

function findExceededSizeLimit(tensor: Tensor, oracle: Oracle): string | undefined {
  const [count, isValidated] = [countElements(tensor), isInput(tensor) || isOutput(tensor)];
  if (isValidated && count > MAX_ELEMENTS) return `has over 2^32 elements (${count}). Make it smaller`;
  const hasUserOracle = (oracle.kind === "function" || oracle.kind === "predicate") && !oracle.framework;
  if (
    ((isValidated && hasUserOracle) || tensor.fill?.kind === "generator") &&
    count * CODECS.fp64.bytes > MAX_FILE_IO_BYTES
  ) {
    return `has 2^28 elements or more (${count}), too many to pass to a function on the host. Make it smaller, or use a fixture with a PyTorch function (\`framework: torch\`), a built-in oracle or \`oracle: control\``;
  }
  if (
    (tensor.fill?.kind === "npy" || tensor.fill?.kind === "generator") &&
    tensor.strides &&
    getStorageBytes(tensor) > MAX_FILE_IO_BYTES
  ) {
    return `is a strided input of 2 GiB or more (${getStorageBytes(tensor)} bytes). Make it smaller, or contiguous`;
  }
  return undefined;
}

export function assertTensorLimits({ file, cases, oracle }: Plan): void {
  for (const benchmarkCase of cases) {
    for (const tensor of benchmarkCase.tensors) {
      const violation = findExceededSizeLimit(tensor, benchmarkCase.oracle ?? oracle);
      if (violation) throw new UserError(`${file}: in case ${benchmarkCase.name}, ${tensor.name} ${violation}.`);
    }
  }
}
