/** Runs each arm under compute-sanitizer, in separate processes. */

import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SANITIZER_TOOLS } from "../../analysis/sanitizers.ts";
import { runOnFreeCore } from "../../build/jobs.ts";
import type { SanitizerEntry, SanitizerTool } from "../../format/schema/sanitizers.ts";
import { SINGLE_CALL_FOOTPRINT } from "../../harness/binding.ts";
import { Fault } from "../../harness/errors.ts";
import { HarnessPool, type HarnessPoolOptions } from "../../harness/pool.ts";
import { evaluateSanitizerLog } from "../../import/sanitizer.ts";
import type { ArmState } from "../arm-state.ts";
import { runCheck, validateOutputs } from "../validation/output-check.ts";
import { findTool } from "./tools.ts";

/** Instrumented kernels can run this many times slower. */
const TIMEOUT_FACTOR = 20;
/** Unaddressable bytes after each allocation. Without them, an overrun can land in a neighbour, which is valid memory. */
const PADDING_BYTES = 2 ** 16;
/** Memcheck sees only the driver's allocations, which a framework's allocator otherwise rounds up, splits and reuses. */
const EXACT_ALLOCATION_VARIABLES = [
  "PYTORCH_NO_CUDA_MEMORY_CACHING=1",
  // Only the native backend reads the variable above.
  "PYTORCH_ALLOC_CONF=backend:native",
  "PYTORCH_CUDA_ALLOC_CONF=backend:native",
  "ABA_EXACT_ALLOCATIONS=1", // For CuPy, in python/aba/_frameworks.py.
];

/** The harness only makes direct calls under it: without its caching allocator, PyTorch cannot capture a graph. */
function createWrapper(program: string, tool: SanitizerTool, log: string, allocatesExactly: boolean): string[] {
  const command = [program, "--tool", tool, "--log-file", log, "--report-api-errors", "no"];
  command.push("--kernel-name-exclude", "kns=aba_harness", "--print-limit", "10");
  if (tool !== "memcheck") return command;
  command.push("--padding", String(PADDING_BYTES));
  return allocatesExactly ? ["env", ...EXACT_ALLOCATION_VARIABLES, ...command] : command;
}

/** One process for one tool and one arm's cases. */
async function runSanitizer(
  options: HarnessPoolOptions,
  tool: SanitizerTool,
  armStates: ArmState[],
  allocatesExactly: boolean,
): Promise<SanitizerEntry[]> {
  const getLocation = ({ arm, binding }: ArmState) => ({ case: binding.data.benchmarkCase.name, arm: arm.name });
  const program = findTool("compute-sanitizer");
  if (!program) {
    const emptyResult = {
      errors: null,
      warnings: null,
      exit_code: null,
      proof: { calls: 0, validated: false, finished: false },
    };
    const reason = "compute-sanitizer was not found";
    return armStates.map((armState) => ({
      ...getLocation(armState),
      tool,
      status: "unavailable",
      reason,
      ...emptyResult,
    }));
  }

  const log = join(mkdtempSync(join(armStates[0]!.binding.data.directory, "sanitizer-")), "log");
  const wrapper = createWrapper(program, tool, log, allocatesExactly);
  const protocol = { timeout_s: TIMEOUT_FACTOR * options.protocol.timeout_s };
  await using pool = new HarnessPool({ ...options, protocol, wrapper });
  const proofs = armStates.map(() => ({ calls: 0, validated: false }));
  for (const [index, { binding: unlabelled, arm }] of armStates.entries()) {
    const binding = { ...unlabelled, fileLabel: tool }; // The tools run concurrently.
    try {
      const client = await pool.prepareBinding(binding, SINGLE_CALL_FOOTPRINT);
      const validation = await runCheck(client, binding, 0);
      proofs[index]!.calls = 2; // prepareBinding made the first.
      if (arm.role === "reference") continue;
      await validateOutputs(binding, "before", 0, validation);
      proofs[index]!.validated = true;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      break;
    }
  }
  const [exitStatus] = await pool.close();
  const text = existsSync(log) ? readFileSync(log, "utf8") : "";
  return armStates.map((armState, index) => ({
    ...getLocation(armState),
    ...evaluateSanitizerLog(tool, text, {
      ...exitStatus!,
      ...proofs[index],
      isReference: armState.arm.role === "reference",
    }),
  }));
}

/** A log does not attribute its reports to cases, so after a failure each case runs in a separate process. */
async function sanitizeArm(
  options: HarnessPoolOptions,
  tool: SanitizerTool,
  armStates: ArmState[],
): Promise<SanitizerEntry[]> {
  const entries = await runOnFreeCore(() => runSanitizer(options, tool, armStates, true));
  if (entries.every(({ status }) => status !== "failed")) return entries;
  if (armStates.length > 1)
    return (await Promise.all(armStates.map((armState) => sanitizeArm(options, tool, [armState])))).flat();
  // A function that captures graphs itself, as torch.compile's reduce-overhead mode does, raises without the allocator.
  const { errors, proof } = entries[0]!;
  const isPython = armStates[0]!.binding.artifact.kind === "python";
  const needsAllocator = tool === "memcheck" && isPython && errors === 0 && proof.calls === 0;
  return needsAllocator ? runOnFreeCore(() => runSanitizer(options, tool, armStates, false)) : entries;
}

/** Sets each arm state's `sanitizers`, and stops those that fail. Their cases' data must be prepared. */
export async function sanitizeArms(
  options: HarnessPoolOptions,
  armStates: ArmState[],
  tools: readonly SanitizerTool[] = SANITIZER_TOOLS,
): Promise<void> {
  const statesByArm = Map.groupBy(armStates, ({ arm }) => arm.name);
  await Promise.all(
    statesByArm.values().map(async (states) => {
      const byTool = await Promise.all(tools.map((tool) => sanitizeArm(options, tool, states)));
      for (const [index, armState] of states.entries()) {
        armState.sanitizers = byTool.map((entries) => entries[index]!);
        const failed = armState.sanitizers.find(({ status }) => status === "failed");
        if (failed) armState.stop("sanitizer", `${failed.tool}: ${failed.reason}`);
      }
    }),
  );
}
