/** A built-in oracle's values at a few indices, from inputs that are generated again. */

import type { Case, InputSet, Tensor } from "../../src/format/schema/plan.ts";
import { roundToDtype } from "../../src/numerics/dtypes.ts";
import { countReadsPerElement } from "../../src/numerics/elements.ts";
import { fillFixture, getFixtureSpec, hasEqualRows } from "../../src/numerics/fixtures.ts";
import {
  BUILTIN_ORACLES,
  type BuiltinOracle,
  getBoundTensors,
  getOracleOutputName,
} from "../../src/numerics/oracles.ts";
import type { RowTotals } from "../../src/numerics/row-steps.ts";
import { countColumns, isInput, isOutput } from "../../src/numerics/tensors.ts";
import { getOwnProperty } from "./audited.ts";

/** An arm's worst element usually lies in an unsampled row, which is computed only when rows are this short. */
const MAX_SHORT_ROW_LENGTH = 2 ** 14;
const MAX_CACHED_VALUES = 200_000;

interface CacheEntry {
  totals: Map<number, RowTotals>;
  /** By the oracle's name for the output, then by index. */
  values: Map<string, Map<number, number>>;
}

/**
 * By oracle and inputs. Outputs, cases, repeats and packets ask for the same rows, and each row is generated once.
 * This changes no result.
 */
const cache = new Map<string, CacheEntry>();
let cachedValueCount = 0;

function getCacheEntry(key: string): CacheEntry {
  if (cachedValueCount > MAX_CACHED_VALUES) {
    cache.clear();
    cachedValueCount = 0;
  }
  return cache.getOrInsertComputed(key, () => ({ totals: new Map(), values: new Map() }));
}

let sharedRowBuffer = new Float64Array(0);

/** One buffer is reused: rows of x are read one at a time, and allocating costs as much as filling. */
function getRowBuffer(length: number): Float64Array {
  if (sharedRowBuffer.length < length) sharedRowBuffer = new Float64Array(length);
  return sharedRowBuffer.subarray(0, length);
}

/** The first requirement of `oracle` that `benchmarkCase` does not meet. */
export function findOracleMismatch(oracle: BuiltinOracle, benchmarkCase: Case): string | undefined {
  const { inputs, optionalInputs = [], outputs, options, checkShapes } = BUILTIN_ORACLES[oracle.name];
  const tensors = getBoundTensors(oracle, benchmarkCase);
  const unbound = [...inputs, Object.keys(outputs)[0]!].find((name) => !getOwnProperty(tensors, name));
  if (unbound) return `its ${unbound} is a tensor of the case`;
  const nonInput = [...inputs, ...optionalInputs].find((name) => tensors[name] && !isInput(tensors[name]));
  if (nonInput) return `its ${nonInput} is an input`;
  const boundOutputs = Object.keys(outputs).flatMap((name) => tensors[name] ?? []);
  if (!boundOutputs.every(isOutput)) return "its outputs are not bound to inputs";
  const unboundOutput = benchmarkCase.tensors.find((tensor) => isOutput(tensor) && !boundOutputs.includes(tensor));
  if (unboundOutput) return `it has a value for ${unboundOutput.name}`;
  const option = Object.keys(options).find((name) => getOwnProperty(oracle.options, name) === undefined);
  return option ? `it is given ${option}` : checkShapes(tensors);
}

/** How many neighbouring output elements share one computation. */
const getRunLength = (oracle: BuiltinOracle, benchmarkCase: Case, output: Tensor): number =>
  oracle.name !== "sum" && oracle.bind.y === output.name && countReadsPerElement(oracle, benchmarkCase) > 1
    ? countColumns(output)
    : 1;

/** The values at every `sampled` index, and at those of `worst` that cost little more. */
export type Recompute = (set: InputSet, sampled: number[], worst: number[]) => Map<number, number>;

export function createRecomputer(oracle: BuiltinOracle, benchmarkCase: Case, output: Tensor): Recompute {
  const { inputs, optionalInputs = [], outputs } = BUILTIN_ORACLES[oracle.name];
  const tensors = getBoundTensors(oracle, benchmarkCase);
  const bound = [...inputs, ...optionalInputs].map((name) => tensors[name]);
  const name = getOracleOutputName(oracle, output);
  const { options } = oracle;
  const length = getRunLength(oracle, benchmarkCase, output);
  const reads = countReadsPerElement(oracle, benchmarkCase);

  return (set, sampled, worst) => {
    const specs = bound.map((tensor) => tensor && getFixtureSpec(benchmarkCase, tensor, set));
    const { totals, values } = getCacheEntry(JSON.stringify([oracle.name, options, specs]));
    const cachedValues = values.getOrInsertComputed(name, () => new Map());
    const read = (tensor: Tensor, start: number, count: number) => {
      const buffer = tensor === tensors.x && count > 1 ? getRowBuffer(count) : new Float64Array(count);
      return roundToDtype(tensor.dtype, fillFixture(buffer, specs[bound.indexOf(tensor)]!, start));
    };
    const runs = sampled.map((index) => Math.floor(index / length));
    const indices = sampled.concat(
      worst.filter((index) => reads <= MAX_SHORT_ROW_LENGTH || runs.includes(Math.floor(index / length))),
    );
    const isOneRow = reads > 1 && inputs[0] === "x" && hasEqualRows(specs[0]!);
    const context = { tensors, options, read, totals };
    const expected = new Map<number, number>();
    for (const index of indices) {
      const cacheIndex = isOneRow ? index % length : index;
      let value = cachedValues.get(cacheIndex);
      if (value === undefined) {
        value = outputs[name]!(context, cacheIndex, 1)[0]!;
        cachedValues.set(cacheIndex, value);
        cachedValueCount++;
      }
      expected.set(index, value);
    }
    return expected;
  };
}

/** About the work for one input set, in input elements generated. */
export function estimateRecomputeCost(
  oracle: BuiltinOracle,
  benchmarkCase: Case,
  output: Tensor,
  armCount: number,
): number {
  const reads = countReadsPerElement(oracle, benchmarkCase);
  const [rows, elements] = [3, 18];
  const sampled = getRunLength(oracle, benchmarkCase, output) > 1 || countColumns(output) === 1 ? rows : elements;
  // A column of a matrix is generated one element at a time.
  const costFactor = oracle.name === "matmul" ? 32 : 1;
  return costFactor * reads * (sampled + (reads <= MAX_SHORT_ROW_LENGTH ? armCount : 0));
}
