/** A case's tensors in a simulated process. A correct subject writes the uploaded expected values, rounded. */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { sha256 } from "../../../src/format/digest.ts";
import type { Tensor } from "../../../src/format/schema/plan.ts";
import type { HarnessRequest, HarnessResponse } from "../../../src/harness/protocol/index.ts";
import type { ComputedInputRequest } from "../../../src/measure/inputs/input-requests.ts";
import { CODECS, roundToDtype } from "../../../src/numerics/dtypes.ts";
import { hashCounter } from "../../../src/numerics/fixtures.ts";
import { computeExpectedValues } from "../../../src/numerics/oracles.ts";
import { compareValues } from "./comparison.ts";
import { computeInputBytes } from "./inputs.ts";
import type { Defect } from "./model.ts";

type TensorDefinition = HarnessRequest<"define_case">["tensors"][number];
type Validation = HarnessResponse<"validate_outputs">;

const countElements = ({ shape }: TensorDefinition): number => shape.reduce((count, size) => count * size, 1);
const computeChecksum = (bytes: Uint8Array): string => sha256(bytes).slice(0, 16);

export class SimulatedCase {
  hasLayout = false;
  private readonly tensors: TensorDefinition[];
  private readonly inputs: TensorDefinition[];
  readonly outputs: TensorDefinition[];
  /** By `input set, tensor`. */
  private readonly inputBytes = new Map<string, Uint8Array>();
  private readonly expectedValues = new Map<string, Float64Array>();
  /** A subject's outputs that replace `expectedValues` in comparisons. */
  private readonly keptValues = new Map<string, Float64Array>();
  private currentSet = 0;
  /** The run that wrote the outputs. Absent while they hold poison. */
  private lastRun?: { set: number; defect?: Defect };
  /** The input set of the first run since `state` was reset. */
  private cachedSet?: number;

  constructor(tensors: TensorDefinition[]) {
    this.tensors = tensors;
    this.inputs = tensors.filter(({ role }) => role === "in" || role === "inout");
    this.outputs = tensors.filter(({ role, discarded }) => (role === "out" || role === "inout") && !discarded);
  }

  private getTensor(name: string): TensorDefinition {
    return this.tensors.find((tensor) => tensor.name === name) ?? assert.fail(`the case has no tensor ${name}`);
  }

  private getInputBytes(set: number, { name }: TensorDefinition): Uint8Array {
    return this.inputBytes.get(`${set} ${name}`) ?? assert.fail(`input set ${set} of ${name} was not uploaded`);
  }

  uploadInput({ input_set, tensor, path }: HarnessRequest<"upload_input">): HarnessResponse<"upload_input"> {
    const bytes = new Uint8Array(readFileSync(path));
    assert.equal(bytes.length, this.getTensor(tensor).storage_bytes, `the size of ${path}`);
    this.inputBytes.set(`${input_set} ${tensor}`, bytes);
    return { checksum: computeChecksum(bytes) };
  }

  /** The simulated function returns small integers that depend on the seed. */
  callInputFunction({ input_set, tensors, seed }: HarnessRequest<"call_input_function">) {
    const checksums: Record<string, string> = {};
    for (const name of tensors) {
      const { dtype, storage_bytes } = this.getTensor(name);
      const length = storage_bytes / CODECS[dtype].bytes;
      const bytes = CODECS[dtype].encode(Float64Array.from({ length }, (_, index) => hashCounter(index, seed) % 8));
      this.inputBytes.set(`${input_set} ${name}`, bytes);
      checksums[name] = computeChecksum(bytes);
    }
    return { checksums };
  }

  computeInput(request: ComputedInputRequest): HarnessResponse<"generate_input"> {
    const tensor = this.getTensor(request.tensor);
    const source = request.command === "derive_input" ? this.getInputBytes(0, tensor) : undefined;
    const bytes = computeInputBytes(request, tensor, source);
    this.inputBytes.set(`${request.input_set} ${tensor.name}`, bytes);
    return { checksum: computeChecksum(bytes) };
  }

  uploadExpected({ input_set, tensor, path }: HarnessRequest<"upload_expected">): void {
    const values = CODECS.fp64.decode(new Uint8Array(readFileSync(path)));
    assert.equal(values.length, countElements(this.getTensor(tensor)), `the element count of ${path}`);
    this.expectedValues.set(`${input_set} ${tensor}`, values);
  }

  /** In row-major order. */
  private readInput(set: number, tensor: TensorDefinition): Float64Array {
    const { dtype, shape, strides } = tensor;
    const stored = CODECS[dtype].decode(this.getInputBytes(set, tensor));
    return new Float64Array(countElements(tensor)).map((_, index) => {
      let offset = 0;
      for (let axis = shape.length - 1, rest = index; axis >= 0; rest = Math.floor(rest / shape[axis--]!))
        offset += (rest % shape[axis]!) * strides[axis]!;
      return stored[offset]!;
    });
  }

  computeOracle({ input_set, name, inputs, outputs, epsilon }: HarnessRequest<"compute_oracle">): void {
    const oracle = { kind: "builtin", name, bind: { ...inputs, ...outputs }, options: { epsilon } } as const;
    const benchmarkCase = { name: "", params: {}, tensors: this.tensors as Tensor[], timings: [], arms: [] };
    const values = new Map(this.inputs.map((input) => [input.name, this.readInput(input_set, input)]));
    const readInput = (input: Tensor, start: number, count: number) =>
      values.get(input.name)!.slice(start, start + count);
    for (const output of Object.values(outputs).map((outputName) => this.getTensor(outputName))) {
      const expected = computeExpectedValues(
        oracle,
        benchmarkCase,
        output as Tensor,
        readInput,
        0,
        countElements(output),
      );
      this.expectedValues.set(`${input_set} ${output.name}`, expected);
    }
  }

  /** The simulated function computes what a subject does without expected values. */
  runReference(set: number): void {
    for (const output of this.outputs)
      this.expectedValues.set(`${set} ${output.name}`, this.copyFirstInput(set, output));
  }

  keepOutputs({ input_set, tensors }: HarnessRequest<"keep_outputs">): void {
    for (const name of tensors)
      this.keptValues.set(`${input_set} ${name}`, this.computeOutput(this.getTensor(name)).values);
  }

  importExpected(owner: SimulatedCase): void {
    for (const [key, values] of owner.expectedValues) this.expectedValues.set(key, values);
    for (const [key, values] of owner.keptValues) this.keptValues.set(key, values);
  }

  private getExpected(set: number, { name }: TensorDefinition): Float64Array {
    const key = `${set} ${name}`;
    return this.keptValues.get(key) ?? this.expectedValues.get(key) ?? assert.fail(`${key} has no expected values`);
  }

  private copyFirstInput(set: number, output: TensorDefinition): Float64Array {
    const [input] = this.inputs;
    const source = input ? CODECS[input.dtype].decode(this.getInputBytes(set, input)) : [1];
    return new Float64Array(countElements(output)).map((_, index) => source[index % source.length]!);
  }

  releaseUploads(): void {
    this.inputBytes.clear();
    this.expectedValues.clear();
    this.keptValues.clear();
  }

  setLayout({ guard_bytes, tensors }: HarnessRequest<"set_layout">, arena_bytes: number): void {
    for (const { name, storage_bytes } of this.tensors) {
      const { offset_bytes, copy_count, stride_bytes } = tensors[name] ?? assert.fail(`the layout lacks ${name}`);
      const end_bytes = offset_bytes + (copy_count - 1) * stride_bytes + storage_bytes + guard_bytes;
      assert.ok(end_bytes <= arena_bytes, `${name} ends at byte ${end_bytes} of an arena of ${arena_bytes}`);
    }
    this.hasLayout = true;
  }

  resetTensors({ input_set, reset_state, poison_outputs }: HarnessRequest<"reset_tensors">): void {
    assert.ok(this.hasLayout, "reset_tensors needs a layout");
    for (const input of this.inputs) this.getInputBytes(input_set, input);
    this.currentSet = input_set;
    if (reset_state) this.cachedSet = undefined;
    if (poison_outputs) this.lastRun = undefined;
  }

  identifyInputs(): string {
    return this.inputs.map((input) => computeChecksum(this.getInputBytes(this.currentSet, input))).join("");
  }

  runSubject(defect?: Defect): void {
    if (defect?.kind === "only-over-poison" && this.lastRun) return;
    this.cachedSet ??= this.currentSet;
    this.lastRun = { set: defect?.kind === "cached-output" ? this.cachedSet : this.currentSet, defect };
  }

  /** Poison is NaN. Without expected values, as before the control's first run, the subject copies its first input. */
  private computeOutput(output: TensorDefinition): { values: Float64Array; writtenCount: number } {
    const length = countElements(output);
    if (!this.lastRun) return { values: new Float64Array(length).fill(Number.NaN), writtenCount: 0 };
    const { set, defect } = this.lastRun;
    const values = this.expectedValues.get(`${set} ${output.name}`)?.slice() ?? this.copyFirstInput(set, output);
    if (defect?.kind === "inexact" && (defect.sets?.includes(set) ?? true))
      for (let index = 0; index < (defect.elementCount ?? length); index++) values[index]! *= 1 + defect.relativeError;
    const writtenCount = length - (defect?.kind === "skips-tail" ? defect.elementCount : 0);
    if (defect?.kind === "wrong") values[0] = 2 * Math.abs(values[0]!) + 1;
    if (defect?.kind === "nan") values[0] = Number.NaN;
    return { values: roundToDtype(output.dtype, values.fill(Number.NaN, writtenCount)), writtenCount };
  }

  downloadOutput({ tensor, path }: HarnessRequest<"download_output">): void {
    const output = this.getTensor(tensor);
    writeFileSync(path, CODECS[output.dtype].encode(this.computeOutput(output).values));
  }

  private compareOutput(output: TensorDefinition, request: HarnessRequest<"validate_outputs">) {
    const { input_set, previous_set, tolerances, sample_indices } = request;
    const actual = this.computeOutput(output);
    const tolerance = tolerances[output.name];
    // A predicate's case has no expected values.
    const expectation = tolerance
      ? {
          tolerance,
          expected: this.getExpected(input_set, output),
          previous: previous_set === undefined ? undefined : this.getExpected(previous_set, output),
        }
      : { tolerance: { atol: 0, rtol: 0, scale_rtol: 0, accepts_nan: true }, expected: actual.values };
    const sampleIndices = sample_indices[output.name] ?? assert.fail(`sample_indices lacks ${output.name}`);
    return compareValues(output, { ...actual, ...expectation }, sampleIndices);
  }

  validateOutputs(request: HarnessRequest<"validate_outputs">): Validation {
    const defect = this.lastRun?.defect;
    return {
      input_checksums: Object.fromEntries(
        this.inputs.map((input) => [input.name, computeChecksum(this.getInputBytes(this.currentSet, input))]),
      ),
      changed_inputs: defect?.kind === "writes-input" ? [this.inputs[0]!.name] : [],
      guard_bytes_changed: defect?.kind === "out-of-bounds" ? { [this.outputs[0]!.name]: defect.byteCount } : {},
      outputs: Object.fromEntries(this.outputs.map((output) => [output.name, this.compareOutput(output, request)])),
      returned_outputs: [],
    };
  }

  validateEachCall(callCount: number, defect?: Defect): HarnessResponse<"validate_each_call"> {
    const elementCount = this.outputs.reduce((total, output) => total + countElements(output), 0);
    return {
      calls: Array.from({ length: callCount }, (_, call) => {
        const skippedCount = defect?.kind === "first-call-only" && call > 0 ? elementCount : 0;
        return { wrong_count: skippedCount, unwritten_count: skippedCount };
      }),
    };
  }
}
