/**
 * A case's expected values and tolerances. Each process computes a built-in oracle's values, and uploads a host
 * function's. Those of a PyTorch function or of the control live in one process, which the others map, and are
 * computed again when that process has ended.
 */

import { type Dtype, REFERENCE_PRECISIONS, type ReferencePrecision } from "../../format/constants.ts";
import type { Tensor } from "../../format/schema/plan.ts";
import { type Binding, createDirectRequest, getBindingId, SINGLE_CALL_FOOTPRINT } from "../../harness/binding.ts";
import { awaitResponses, type HarnessClient } from "../../harness/client.ts";
import { type HarnessPool, SETUP_TIMEOUT_S } from "../../harness/pool.ts";
import type { HarnessResponse } from "../../harness/protocol/index.ts";
import { CODECS } from "../../numerics/dtypes.ts";
import { countElements } from "../../numerics/tensors.ts";
import { isContinuous } from "../../numerics/tolerances.ts";
import { rethrowAsOracleFault } from "./comparison.ts";
import { deriveTolerances, type SetDerivation } from "./derivation.ts";
import { type CaseInputs, createExpectedUploads, createOracleBinding } from "./oracle-requests.ts";

/** From here on, FP64 values for each input set would crowd the device. */
const MIN_COMPACT_ELEMENTS = 2 ** 28;

/** fp32 halves the memory. Its rounding is far below that of a narrow output, and below fp32's least derived tolerance. */
function getStorageDtype(output: Tensor): Dtype {
  const { dtype, tolerance } = output;
  const { bytes, range } = CODECS[dtype];
  if (bytes <= 2 || (dtype === "fp32" && !tolerance && countElements(output) >= MIN_COMPACT_ELEMENTS)) return "fp32";
  return range && bytes === 8 ? dtype : "fp64";
}

/** The memory of one input set's expected values. */
export const getExpectedBytes = (output: Tensor): number =>
  countElements(output) * CODECS[getStorageDtype(output)].bytes;

interface Owner {
  client: HarnessClient;
  /** The processes that have the values, including this one. */
  holders: WeakSet<HarnessClient>;
  exported?: Promise<HarnessResponse<"export_expected">>;
}

export class ExpectedValues {
  /** By input set. Empty until `deriveOnce` has succeeded. */
  sets: SetDerivation[] = [];
  private readonly data: CaseInputs;
  private readonly setUploads = new Map<number, Promise<void>>();
  private origin?: { pool: HarnessPool; binding: Binding; isControl: boolean };
  private owner?: Owner;
  private restoration?: Promise<void>;

  constructor(data: CaseInputs) {
    this.data = data;
  }

  /** The input sets on which arms are validated. */
  get activeSets(): number[] {
    return [...this.data.sets.keys()].filter((set) => !this.sets[set]?.skipped);
  }

  /** Call it once the set's inputs are in `uploads`. */
  addUploads(set: number): Promise<void> {
    return this.setUploads.getOrInsertComputed(set, async () => {
      this.data.uploads.push(...(await createExpectedUploads(this.data, set)));
    });
  }

  /** The first arm to be audited is the control, unless a search with an oracle has no working one. */
  async deriveOnce(pool: HarnessPool, binding: Binding, isControl: boolean): Promise<void> {
    if (this.origin) return;
    await this.deriveAllSets(pool, binding, isControl);
    this.origin = { pool, binding, isControl };
  }

  /** Computes the values again if their process has ended. */
  async restoreValues(): Promise<void> {
    const { origin, owner } = this;
    if (!this.restoration && (!origin || !owner || origin.pool.clients.includes(owner.client))) return;
    this.restoration ??= this.deriveAllSets(origin!.pool, origin!.binding, origin!.isControl).finally(() => {
      this.restoration = undefined;
    });
    await this.restoration;
  }

  shareValues(client: HarnessClient): Promise<void> {
    return this.importValues(client, this.owner);
  }

  private async importValues(client: HarnessClient, owner: Owner | undefined): Promise<void> {
    if (!owner || owner.holders.has(client)) return;
    const { name } = this.data.benchmarkCase;
    owner.exported ??= owner.client.sendRequest({ command: "export_expected", case: name });
    const { buffers } = await owner.exported;
    await client.sendRequest({ command: "import_expected", case: name, buffers }, SETUP_TIMEOUT_S);
    owner.holders.add(client);
  }

  private async runReference(client: HarnessClient, binding: Binding, precisions: ReferencePrecision[]) {
    const { data } = this;
    const [, response] = await awaitResponses([
      client.sendRequests([
        data.computeLayout(SINGLE_CALL_FOOTPRINT, 1).request,
        data.createResetRequest(0, { resetState: true, poisonOutputs: false }),
      ]),
      client.sendRequest(
        {
          command: "run_reference",
          binding: getBindingId(binding),
          set_count: data.sets.length,
          precisions,
          dtypes: Object.fromEntries(data.outputs.map((output) => [output.name, getStorageDtype(output)])),
        },
        SETUP_TIMEOUT_S,
      ),
    ]);
    return response.precisions;
  }

  /** `precisions` lacks the sets that have no expected values yet. `client` is absent if every process has its own. */
  private async computeValues(
    pool: HarnessPool,
    control: Binding,
  ): Promise<{ client?: HarnessClient; precisions: ReferencePrecision[] }> {
    const { oracle, sets, outputs, benchmarkCase } = this.data;
    if (oracle.kind === "function" && oracle.framework) {
      const binding = createOracleBinding(this.data, oracle, pool, control);
      try {
        const client = await pool.bindSubject(binding, SINGLE_CALL_FOOTPRINT, { runsOnce: false });
        const precisions = await this.runReference(client, binding, [...REFERENCE_PRECISIONS]);
        await pool.unbindArm(binding);
        return { client, precisions };
      } catch (error) {
        return rethrowAsOracleFault(`the oracle ${oracle.function}`, error);
      }
    }
    if (oracle.kind !== "control") return { precisions: sets.map(() => "fp64") };
    const client = await pool.bindSubject(control, SINGLE_CALL_FOOTPRINT);
    if (control.artifact.kind !== "python" || !outputs.some(isContinuous)) return { client, precisions: [] };
    // In another precision a selection may have one more element, which would shift all later ones.
    if (outputs.some(({ variable }) => variable)) return { client, precisions: [] };
    const hasNarrowFloats = benchmarkCase.tensors.some(({ dtype }) => CODECS[dtype].bytes < 4 && !CODECS[dtype].range);
    const precisions = await this.runReference(client, control, hasNarrowFloats ? ["fp64", "fp32"] : ["fp64"]);
    return { client, precisions };
  }

  private async deriveAllSets(pool: HarnessPool, control: Binding, isControl: boolean): Promise<void> {
    const { data } = this;
    const { client: ownerClient, precisions } = await this.computeValues(pool, control);
    const owner = ownerClient && { client: ownerClient, holders: new WeakSet([ownerClient]) };
    const client = await pool.bindSubject(control, SINGLE_CALL_FOOTPRINT);
    await this.importValues(client, owner);
    [, this.sets] = await awaitResponses([
      client.sendRequests([
        data.computeLayout(SINGLE_CALL_FOOTPRINT, 1).request,
        createDirectRequest(control, 1),
        data.createResetRequest(0, { resetState: true }),
      ]),
      deriveTolerances(client, data, precisions, isControl),
    ]);
    this.owner = owner;
  }
}
