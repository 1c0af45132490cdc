/** Executes the protocol's commands for one simulated process. A request in an invalid state fails an assertion. */
import assert from "node:assert/strict";
import type { ErrorResponse, HarnessRequest, HarnessResponse } from "../../../src/harness/protocol/index.ts";
import { describeGraph, traceBatch } from "./graphs.ts";
import { type Defect, type LiveBatch, RUN_ERRORS, type SimulatedArm } from "./model.ts";
import { SimulatedCase } from "./tensors.ts";
import { getCallNs, IDLE_CLOCK_MHZ, TIMER_TICK_NS, type TimingContext, timeSamples } from "./timing.ts";

const DEVICE_PROPERTIES = {
  name: "Simulated GPU",
  compute_major: 9,
  compute_minor: 0,
  multiprocessor_count: 132,
  memory_bytes: 2 ** 36,
  sm_clock_khz: 1000 * IDLE_CLOCK_MHZ,
  memory_clock_khz: 3_201_000,
  memory_bus_bits: 6016,
  runtime_version: 13_000,
  driver_version: "580.0",
  cpus: [0, 1],
};
const SENSOR_READINGS = {
  sm_clock_mhz: 1980,
  memory_clock_mhz: 3201,
  temperature_c: 40,
  utilization_percent: 0,
  throttle_mask: 0,
  process_count: 1,
};

/** By IPC handle. */
const exporters: WeakRef<SimulatedProcess>[] = [];

export interface ProcessContext extends TimingContext {
  /** By binding id. Shared by all processes. */
  captureCounts: Map<string, number>;
}

export class SimulatedProcess {
  /** The selected one of `batches`. */
  batch?: LiveBatch;
  private batches: LiveBatch[] = [];
  /** The crash or hang that answers every later request. */
  fatalError?: ErrorResponse;
  hasExited = false;
  private readonly context: ProcessContext;
  private readonly cases = new Map<string, SimulatedCase>();
  private readonly arms = new Map<string, SimulatedArm>();
  /** Those of the arena's owner, on which this process's subjects run after `adopt_inputs`. */
  private readonly adoptedCases = new Map<string, SimulatedCase>();
  private arenaOwner?: WeakRef<SimulatedProcess>;
  private arena_bytes = 0;
  private outsideWorkCount = 0;
  private descriptionCount = 0;

  constructor(context: ProcessContext) {
    this.context = context;
  }

  private getCase(name: string): SimulatedCase {
    return this.cases.get(name) ?? assert.fail(`case ${name} is not defined`);
  }

  private getRunCase({ caseName }: SimulatedArm): SimulatedCase {
    return this.adoptedCases.get(caseName) ?? this.getCase(caseName);
  }

  private getArm(id: string): SimulatedArm {
    return this.arms.get(id) ?? assert.fail(`${id} is not bound`);
  }

  private getBatch(): LiveBatch {
    return this.batch ?? assert.fail("there is no live batch");
  }

  private getDefect(arm: SimulatedArm): Defect | undefined {
    return this.context.simulation.getDefect?.(arm) || undefined;
  }

  private destroyBatches(): void {
    [this.batch, this.batches] = [undefined, []];
  }

  private addBatch(batch: LiveBatch): LiveBatch {
    this.batches.push(batch);
    this.batch = batch;
    return batch;
  }

  /** Returns the error response if the subject fails. */
  private runBatch({ arm } = this.getBatch()): ErrorResponse | undefined {
    const defect = this.getDefect(arm);
    this.getRunCase(arm).runSubject(defect);
    return Object.values(RUN_ERRORS).find(({ error }) => error === defect?.kind);
  }

  private captureBatch({ binding, call_count, keep_previous }: HarnessRequest<"capture_batch">) {
    const arm = this.getArm(binding);
    this.context.captureCounts.set(binding, ++arm.captureCount);
    const defect = this.getDefect(arm);
    if (!keep_previous) this.destroyBatches();
    if (defect?.kind === "uncapturable") return { error: "capture", message: "it synchronises the stream" } as const;
    if (defect?.kind === "side-stream") this.outsideWorkCount += call_count;
    return describeGraph(this.addBatch({ arm, callCount: call_count, captured: true }), defect);
  }

  /** Returns undefined for an empty response. */
  executeRequest(request: HarnessRequest): HarnessResponse | ErrorResponse | undefined {
    const { simulation, captureCounts, readClockNs } = this.context;
    switch (request.command) {
      case "open_device":
        return {
          ...DEVICE_PROPERTIES,
          l2_bytes: simulation.l2_bytes ?? 2 ** 25,
          uuid: simulation.uuid ?? "ab".repeat(16),
        };
      case "read_conditions":
        return { ...SENSOR_READINGS, at_ns: readClockNs() };
      case "get_versions":
        return { versions: {} };
      case "probe_timer":
        return { spans_ns: [2, 3].map((count) => count * (simulation.tick_ns ?? TIMER_TICK_NS)) };
      case "reset_harness":
        this.destroyBatches();
        this.arms.clear();
        this.cases.clear();
        return;
      case "stop_harness":
        return;

      case "define_case":
        this.cases.set(request.case, new SimulatedCase(request.tensors));
        return;
      case "upload_input":
        return this.getCase(request.case).uploadInput(request);
      case "call_input_function":
        return this.getCase(request.case).callInputFunction(request);
      case "generate_input":
      case "derive_input":
        return this.getCase(request.case).computeInput(request);
      case "upload_expected":
        return void this.getCase(request.case).uploadExpected(request);
      case "compute_oracle":
        return void this.getCase(request.case).computeOracle(request);
      case "run_reference": {
        const precision = request.precisions.find((name) => (simulation.isPromotable ?? true) || name === "native");
        const precisions = precision ? Array.from({ length: request.set_count }, () => precision) : [];
        this.destroyBatches();
        for (const set of precisions.keys()) this.getCase(this.getArm(request.binding).caseName).runReference(set);
        return { precisions, failure: "" };
      }
      case "keep_outputs":
        if (this.adoptedCases.has(this.getBatch().arm.caseName)) return;
        return void this.getCase(this.getBatch().arm.caseName).keepOutputs(request);
      case "export_expected": {
        const ipc_handle = String(exporters.push(new WeakRef(this)) - 1);
        return { buffers: [{ input_set: 0, tensor: "", dtype: "fp64", ipc_handle }] };
      }
      case "import_expected": {
        const owner = exporters[Number(request.buffers[0]!.ipc_handle)]!.deref();
        assert.ok(owner && !owner.hasExited, "import_expected needs a live exporter");
        return void this.getCase(request.case).importExpected(owner.getCase(request.case));
      }
      case "run_predicate":
        return { failure: this.getDefect(this.getBatch().arm)?.kind === "wrong" ? "it returned False" : "" };
      case "release_case":
        return void this.getCase(request.case).releaseUploads();
      case "allocate_arena":
        this.arena_bytes = request.bytes;
        return;
      case "import_arena":
        this.arena_bytes = request.bytes;
        this.arenaOwner = exporters[Number(request.ipc_handle)];
        return;
      case "synchronize_device":
      case "clear_arena":
        return;
      case "adopt_inputs":
        this.adoptedCases.set(request.case, this.arenaOwner!.deref()!.getCase(request.case));
        return;
      case "export_outputs":
        return { returned_outputs: this.getCase(this.getBatch().arm.caseName).outputs.map(({ name }) => name) };
      case "export_arena":
        assert.ok(this.arena_bytes > 0, "export_arena needs an arena");
        return { ipc_handle: String(exporters.push(new WeakRef(this)) - 1) };
      case "release_arena":
        this.arena_bytes = 0;
        return;
      case "set_layout":
        return void this.getCase(request.case).setLayout(request, this.arena_bytes);
      case "isolate_tensors":
        this.getCase(request.case).hasLayout = true;
        return;
      case "reset_tensors":
        return void this.getCase(request.case).resetTensors(request);

      case "bind_arm": {
        const { binding: id, case: caseName, params, subject } = request;
        assert.ok(this.getCase(caseName).hasLayout, "bind_arm needs a layout");
        this.arms.set(id, {
          id,
          caseName,
          params,
          subject,
          captureCount: captureCounts.get(id) ?? 0,
          neighbours: this.arms,
        });
        this.destroyBatches();
        return;
      }
      case "describe_outputs": {
        const arm = this.getArm(request.binding);
        const error = this.runBatch({ arm, callCount: 1, captured: false });
        return error ?? { outputs: simulation.describeOutputs?.(arm, this.descriptionCount++) ?? [] };
      }
      case "list_ptx_files":
        return { paths: simulation.listPtxFiles?.(this.getArm(request.binding)) ?? {} };
      case "unbind_arm":
        this.arms.delete(request.binding);
        this.destroyBatches();
        return;
      case "capture_batch":
        return this.captureBatch(request);
      case "create_direct_batch":
        if (!request.keep_previous) this.destroyBatches();
        return void this.addBatch({
          arm: this.getArm(request.binding),
          callCount: request.call_count,
          captured: false,
        });
      case "select_batch":
        this.batch = this.batches[request.batch_index];
        return;
      case "count_external_bytes":
        return { bytes: simulation.getExternalBytes?.(this.getBatch().arm) ?? 0 };
      case "measure_usage": {
        const { arm } = this.getBatch();
        this.destroyBatches();
        return { usage: simulation.getUsage?.(arm, request.count_work) ?? {} };
      }
      case "run_batch":
      case "profile_batch":
      case "warm_up":
        return this.runBatch();
      case "time_samples": {
        const indices = new Set(request.steps.map(({ batch_index }) => batch_index));
        const errors = [...indices].map((index) =>
          this.runBatch(this.batches[index] ?? assert.fail(`there is no batch ${index}`)),
        );
        const identifyInputs = (arm: SimulatedArm) => this.getRunCase(arm).identifyInputs();
        return errors.find(Boolean) ?? timeSamples(request, this.batches, this.context, identifyInputs);
      }
      case "measure_idle_clock":
        return { sm_clock_mhz: IDLE_CLOCK_MHZ };

      case "validate_outputs":
        return this.getCase(this.getBatch().arm.caseName).validateOutputs(request);
      case "validate_each_call": {
        const arm = this.getArm(request.binding);
        this.destroyBatches();
        return this.getCase(arm.caseName).validateEachCall(request.call_count, this.getDefect(arm));
      }
      case "download_output":
        return void this.getCase(this.getBatch().arm.caseName).downloadOutput(request);

      case "attach_tracer":
        return { cupti_version: 130_001 };
      case "set_recording":
        this.outsideWorkCount = 0;
        return;
      case "count_outside_work": {
        const count = this.outsideWorkCount;
        this.outsideWorkCount = 0;
        return { count };
      }
      case "trace_batch":
        return (
          this.runBatch() ??
          traceBatch(this.getBatch(), getCallNs(simulation, this.getBatch()), request.cubin_directory)
        );
      case "detach_tracer":
        this.destroyBatches();
        return;
      default:
        return assert.fail(`the simulated harness lacks ${JSON.stringify(request satisfies never)}`);
    }
  }
}
