/** Writes inputs to files. Large tensors are divided among worker threads. */
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { runOnFreeCore } from "../../build/jobs.ts";
import type { Case, InputSet, Tensor } from "../../format/schema/plan.ts";
import { CODECS } from "../../numerics/dtypes.ts";
import { countColumns, countElements, getStorageBytes, getStrides } from "../../numerics/tensors.ts";
import { resolveWorkerUrl } from "../../support/installation.ts";
import { type TensorRange, writeTensorRange } from "./tensor-chunks.ts";

/** A chunk fits in the CPU's cache. */
const CHUNK_ELEMENTS = 2 ** 16;
/** Below this, starting threads takes longer than the work. */
const MIN_PARALLEL_ELEMENTS = 2 ** 20;

const idleWorkers: Worker[] = [];

async function writeOnWorker(range: TensorRange): Promise<void> {
  const worker = idleWorkers.pop() ?? new Worker(resolveWorkerUrl("measure/inputs/tensor-chunks"), { execArgv: [] });
  worker.ref();
  worker.postMessage(range);
  await once(worker, "message");
  worker.unref();
  idleWorkers.push(worker);
}

export async function writeTensor(path: string, benchmarkCase: Case, tensor: Tensor, set: InputSet): Promise<void> {
  const [elementCount, chunkElements] = [countElements(tensor), CHUNK_ELEMENTS];
  const fullRange: TensorRange = { path, benchmarkCase, tensor, set, start: 0, end: elementCount, chunkElements };
  writeFileSync(path, "");
  if (elementCount < MIN_PARALLEL_ELEMENTS) return writeTensorRange(fullRange);

  const elementsPerWorker = Math.ceil(elementCount / chunkElements / availableParallelism()) * chunkElements;
  const starts = Array.from(
    { length: Math.ceil(elementCount / elementsPerWorker) },
    (_, index) => index * elementsPerWorker,
  );
  await Promise.all(
    starts.map((start) =>
      runOnFreeCore(() =>
        writeOnWorker({ ...fullRange, start, end: Math.min(start + elementsPerWorker, elementCount) }),
      ),
    ),
  );
}

/** All elements of a contiguous file. */
export const readValues = (path: string, { dtype }: Tensor): Float64Array =>
  CODECS[dtype].decode(new Uint8Array(readFileSync(path)));

/** Copies a contiguous file into the tensor's strided layout. The gaps are zero. */
export function writeStrided(path: string, contiguous: string, tensor: Tensor): void {
  const [size, strides, columns] = [CODECS[tensor.dtype].bytes, getStrides(tensor), countColumns(tensor)];
  const source = readFileSync(contiguous);
  const storage = new Uint8Array(getStorageBytes(tensor));
  const step = strides.at(-1)! * size;
  for (let row = 0, from = 0; from < source.length; row++) {
    let to = 0;
    for (let axis = strides.length - 2, rest = row; axis >= 0; rest = Math.floor(rest / tensor.shape[axis--]!)) {
      to += (rest % tensor.shape[axis]!) * strides[axis]! * size;
    }
    for (let column = 0; column < columns; column++, to += step) {
      for (let byte = 0; byte < size; byte++) storage[to + byte] = source[from++]!;
    }
  }
  writeFileSync(path, storage);
}
