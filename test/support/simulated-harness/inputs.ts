/** The storage that `generate_input` and `derive_input` write, computed by the TypeScript generator. */
import type { HarnessRequest } from "../../../src/harness/protocol/index.ts";
import type { ComputedInputRequest } from "../../../src/measure/inputs/input-requests.ts";
import { type Derivation, deriveValues } from "../../../src/numerics/derived-inputs.ts";
import { CODECS } from "../../../src/numerics/dtypes.ts";
import { fillFixture, type GeneratorSettings } from "../../../src/numerics/fixtures.ts";

type Storage = Pick<HarnessRequest<"define_case">["tensors"][number], "dtype" | "shape" | "strides" | "storage_bytes">;

/** `source` is the storage of set 0, for `derive_input`. */
export function computeInputBytes(request: ComputedInputRequest, tensor: Storage, source?: Uint8Array): Uint8Array {
  const { dtype, shape, strides, storage_bytes } = tensor;
  const { bytes, encode, decode } = CODECS[dtype];
  const offsets = shape.reduce(
    (outer, size, axis) => outer.flatMap((base) => Array.from({ length: size }, (_, i) => base + i * strides[axis]!)),
    [0],
  );
  const columns = shape.at(-1)!;
  const stored = source && decode(source);
  const values = Float64Array.from(offsets, (offset) => stored?.[offset] ?? 0);
  const computed = stored
    ? deriveValues(values, dtype, columns, request as Derivation)
    : fillFixture(values, { ...(request as GeneratorSettings), dtype, columns }, 0);
  const storage = new Float64Array(storage_bytes / bytes);
  for (const [index, offset] of offsets.entries()) storage[offset] = computed[index]!;
  return encode(storage);
}
