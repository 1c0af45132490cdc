/** Computes a range of an input in chunks, which bounds the memory in use. */
import { closeSync, openSync, writeSync } from "node:fs";
import type { Case, InputSet, Tensor } from "../../format/schema/plan.ts";
import { CODECS } from "../../numerics/dtypes.ts";
import { generateFixtureValues } from "../../numerics/fixtures.ts";

/** Elements `start` to `end` of a tensor, to be written at their offset in an existing file. */
export interface TensorRange {
  path: string;
  benchmarkCase: Case;
  tensor: Tensor;
  set: InputSet;
  start: number;
  end: number;
  chunkElements: number;
}

export function writeTensorRange({ path, benchmarkCase, tensor, set, start, end, chunkElements }: TensorRange): void {
  using files = new DisposableStack();
  const file = files.adopt(openSync(path, "r+"), closeSync);
  for (let offset = start; offset < end; offset += chunkElements) {
    const count = Math.min(chunkElements, end - offset);
    const data = CODECS[tensor.dtype].encode(generateFixtureValues(benchmarkCase, tensor, set, offset, count));
    const [bytes, position] = [data.byteLength, (offset * data.byteLength) / count];
    for (let written_bytes = 0; written_bytes < bytes;)
      written_bytes += writeSync(file, data, written_bytes, bytes - written_bytes, position + written_bytes);
  }
}
