/** A case's inputs and expected values: the same for all arms, and computed in or uploaded to each process. */
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Case, InputSet, Oracle, Tensor } from "../../format/schema/plan.ts";
import type {
  Footprint,
  HarnessCase,
  InputRequest,
  Layout,
  ResetOptions,
  UploadRequest,
} from "../../harness/binding.ts";
import type { HarnessRequest } from "../../harness/protocol/index.ts";
import { deriveValues, getDerivation } from "../../numerics/derived-inputs.ts";
import { CODECS } from "../../numerics/dtypes.ts";
import { getTensorSeed, isStressSet } from "../../numerics/fixtures.ts";
import { countColumns, countElements, getStorageBytes, getStrides, isInput, isOutput } from "../../numerics/tensors.ts";
import { getScaleLength } from "../../numerics/tolerances.ts";
import { computeLayout } from "../placement.ts";
import { ExpectedValues } from "../validation/expected-values.ts";
import { createInputFunctionRequests, hasSeededInputFunction } from "./input-function.ts";
import { type ComputedInputRequest, createInputRequest } from "./input-requests.ts";
import { readNpy } from "./npy.ts";
import { readValues, writeStrided, writeTensor } from "./tensor-files.ts";
import { type Arrays, callUserFunction, createUserCodeError, toTensorValues, type UserCodePaths } from "./user-code.ts";

export const combineChecksums = (checksums: string[]): string =>
  BigInt.asUintN(
    64,
    checksums.reduce((total, checksum) => total * 31n + BigInt(`0x${checksum}`), 0n),
  )
    .toString(16)
    .padStart(16, "0");

function describeTensor(tensor: Tensor): HarnessRequest<"define_case">["tensors"][number] {
  const { name, role, dtype, shape, view, discarded, variable, inferred, tolerance } = tensor;
  return {
    name,
    role,
    dtype,
    storage_bytes: getStorageBytes(tensor),
    shape,
    strides: getStrides(tensor),
    view,
    discarded,
    variable,
    inferred,
    scale_length: getScaleLength(tensor),
    measure_row_errors: (tolerance?.row_sum ?? tolerance?.row_l1) !== undefined,
  };
}

export class CaseData implements HarnessCase {
  readonly benchmarkCase: Case;
  readonly oracle: Oracle;
  readonly sets: InputSet[];
  readonly definition: HarnessRequest<"define_case">;
  readonly uploads: UploadRequest[] = [];
  readonly inputs: Tensor[];
  readonly outputs: Tensor[];
  readonly directory: string;
  readonly expected: ExpectedValues = new ExpectedValues(this);

  readonly paths: UserCodePaths;
  private readonly inputUploads = new Map<number, Promise<void>>();
  /** By path. */
  private readonly inputFiles = new Map<string, Promise<void>>();
  private readonly checksums = new Map<string, string>();

  constructor(paths: UserCodePaths, benchmarkCase: Case, oracle: Oracle, sets: InputSet[]) {
    const { name, tensors } = benchmarkCase;
    this.paths = paths;
    this.benchmarkCase = benchmarkCase;
    this.oracle = oracle;
    this.sets = sets;
    this.definition = { command: "define_case", case: name, tensors: tensors.map(describeTensor) };
    this.inputs = tensors.filter(isInput);
    this.outputs = tensors.filter(isOutput);
    this.directory = join(paths.directory, `case-${name}`);
    mkdirSync(this.directory, { recursive: true });
  }

  computeLayout(footprint: Footprint, seed: number): Layout {
    return computeLayout(this.benchmarkCase, footprint, seed);
  }

  createResetRequest(
    set: number,
    { resetState = false, poisonOutputs = true }: ResetOptions = {},
  ): HarnessRequest<"reset_tensors"> {
    return {
      command: "reset_tensors",
      case: this.benchmarkCase.name,
      input_set: set,
      reset_state: resetState,
      poison_outputs: poisonOutputs,
    };
  }

  getFilePath(label: string, set: number, { name }: Tensor): string {
    return join(this.directory, `${label}-${set}-${name}`);
  }

  /** Requests that compute any input set on the device. Set 0 must be there already if a tensor's values are given. */
  createInputRequests(setIndex: number, inputSet: InputSet): ComputedInputRequest[] {
    return this.filledTensors.map((tensor) => createInputRequest(this.benchmarkCase, tensor, setIndex, inputSet));
  }

  private get filledTensors(): Tensor[] {
    return this.benchmarkCase.tensors.filter(({ fill }) => fill);
  }

  /** Adds a set's inputs to `uploads`, unless they are there. */
  generateInputs(set: number): Promise<void> {
    return this.inputUploads.getOrInsertComputed(set, async () => {
      // Derived sets follow their source.
      if (set > 0) await this.generateInputs(0);
      const { benchmarkCase, paths, sets } = this;
      const callsFunction = set === 0 || (hasSeededInputFunction(benchmarkCase) && !isStressSet(sets[set]!));
      if (callsFunction) this.uploads.push(...createInputFunctionRequests(paths.root, benchmarkCase, set, sets[set]!));
      for (const tensor of this.filledTensors)
        if (!callsFunction || tensor.fill!.kind !== "function") this.uploads.push(await this.createUpload(set, tensor));
    });
  }

  private async createUpload(set: number, tensor: Tensor): Promise<InputRequest> {
    const { kind } = tensor.fill!;
    if (kind === "fixture" || (kind !== "generator" && set > 0))
      return createInputRequest(this.benchmarkCase, tensor, set, this.sets[set]!);
    const contiguousPath = await this.writeInputFile(set, tensor);
    const path = tensor.strides ? this.getFilePath("strided", set, tensor) : contiguousPath;
    if (tensor.strides) writeStrided(path, contiguousPath, tensor);
    return { command: "upload_input", case: this.benchmarkCase.name, input_set: set, tensor: tensor.name, path };
  }

  /** For code that runs on the host: writes a set's inputs, with the bits that the device holds, to the `input` files. */
  async writeInputFiles(set: number): Promise<void> {
    for (const tensor of this.inputs) await this.writeInputFile(set, tensor);
  }

  private async writeInputFile(set: number, tensor: Tensor): Promise<string> {
    const path = this.getFilePath("input", set, tensor);
    await this.inputFiles.getOrInsertComputed(path, () => this.writeInputValues(path, set, tensor));
    return path;
  }

  private async writeInputValues(path: string, setIndex: number, tensor: Tensor): Promise<void> {
    const { benchmarkCase } = this;
    const [fill, set, { encode }] = [tensor.fill!, this.sets[setIndex]!, CODECS[tensor.dtype]];
    if (fill.kind === "fixture") return writeTensor(path, benchmarkCase, tensor, set);
    if (fill.kind === "function")
      throw createUserCodeError(
        fill,
        `its ${tensor.name} exists only on the GPU, so an oracle on the host cannot read it.`,
      );
    if (fill.kind === "generator") {
      const [count, seed] = [countElements(tensor), getTensorSeed(benchmarkCase, tensor, set)];
      const { params } = benchmarkCase;
      const result = await callUserFunction(this.paths, fill, [], { shape: tensor.shape, count, seed, params });
      return writeFileSync(path, encode(toTensorValues(fill, result, tensor.name, count)));
    }
    if (setIndex === 0) return writeFileSync(path, readNpy(this.paths.root, fill.file, tensor));
    const [sourcePath, derivation] = [await this.writeInputFile(0, tensor), getDerivation(benchmarkCase, tensor, set)];
    // A double does not hold every 64-bit integer.
    if (derivation.keep_from === 0) return copyFileSync(sourcePath, path);
    const source = readValues(sourcePath, tensor);
    writeFileSync(path, encode(deriveValues(source, tensor.dtype, countColumns(tensor), derivation)));
  }

  async prepareAllSets(): Promise<void> {
    await Promise.all(this.sets.map((_, set) => this.generateInputs(set)));
    await Promise.all(this.sets.map((_, set) => this.expected.addUploads(set)));
  }

  /** A set's inputs, for a function that runs on the host. */
  async readInputArrays(set: number): Promise<Arrays> {
    await this.writeInputFiles(set);
    return this.readArrays("input", set, this.inputs);
  }

  readArrays(label: string, set: number, tensors: Tensor[]): Arrays {
    const readArray = (tensor: Tensor) => ({
      // An empty tensor stores one unused element.
      ...(tensor.view?.shape.includes(0)
        ? { values: new Float64Array(), shape: tensor.view.shape }
        : { values: readValues(this.getFilePath(label, set, tensor), tensor), shape: tensor.shape }),
      isInteger: CODECS[tensor.dtype].range !== undefined,
    });
    return Object.fromEntries(tensors.map((tensor) => [tensor.name, readArray(tensor)]));
  }

  recordChecksum({ input_set, tensor }: { input_set: number; tensor: string }, checksum: string): void {
    this.checksums.set(`${input_set} ${tensor}`, checksum);
  }

  /** The combined checksum of a set's inputs at their upload. */
  getChecksum(set: number): string {
    return combineChecksums(this.inputs.map(({ name }) => this.checksums.get(`${set} ${name}`)!));
  }

  /** Frees disk space. `generateInputs` writes the files again. No process may hold the case's data. */
  removeInputFiles(): void {
    for (const set of this.inputUploads.keys()) {
      for (const tensor of this.benchmarkCase.tensors) {
        for (const label of ["input", "strided"]) rmSync(this.getFilePath(label, set, tensor), { force: true });
      }
    }
    this.inputUploads.clear();
    this.inputFiles.clear();
    this.uploads.length = 0;
  }

  removeFiles(): void {
    rmSync(this.directory, { recursive: true, force: true });
  }
}
