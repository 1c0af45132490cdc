/** The machine's part of an evaluation: its GPUs, the harness and the fork server. */
import { detectArch } from "../build/arch.ts";
import type { BuiltHarness } from "../build/built.ts";
import { buildHarness } from "../build/harness.ts";
import { ForkServer } from "../harness/fork-server.ts";
import { SETUP_TIMEOUT_S } from "../harness/pool.ts";
import { PYTHON } from "../harness/process.ts";
import { EXIT, UserError } from "../support/errors.ts";

export interface Backend {
  server: Pick<ForkServer, "forkWorker">;
  /** Values of CUDA_VISIBLE_DEVICES. */
  devices: string[];
  arch: string;
  harness: Pick<BuiltHarness, "library" | "tools">;
  /** Has the cache of compiled extensions. */
  projectRoot: string;
}

/** PyTorch imports Dynamo at the first use of many features, which would cost every worker several seconds. */
const PRELOADED_MODULES = [
  "torch",
  "torch._dynamo",
  "torch.utils.cpp_extension",
  "triton",
  "aba._eval.dry_run",
  "aba._eval.solution_process",
  "aba._eval.trusted_process",
];

export const startForkServer = (log: string): ForkServer =>
  new ForkServer({ modules: PRELOADED_MODULES, libraryPaths: [], log });

export interface Devices {
  devices: string[];
  arch: string;
}

/** `indices` count the visible GPUs, as CUDA does. Default: all that have the architecture of the first. */
export function selectDevices(indices?: number[]): Devices {
  const archs: string[] = [];
  for (let arch = detectArch(0); arch; arch = detectArch(archs.length)) archs.push(arch);
  if (archs.length === 0)
    throw new UserError("no NVIDIA GPU was found (see nvidia-smi). Without one, --dry-run plans.", EXIT.failure);
  const selected = indices ?? [...archs.keys()].filter((index) => archs[index] === archs[0]);
  const absent = selected.find((index) => index >= archs.length);
  if (absent !== undefined) throw new UserError(`there is no GPU number ${absent} (see nvidia-smi).`, EXIT.failure);
  const selectedArchs = [...new Set(selected.map((index) => archs[index]!))];
  if (selectedArchs.length > 1)
    throw new UserError(`--device selects ${selectedArchs.join(" and ")}. Select GPUs of one architecture.`);
  const visibleIds = process.env.CUDA_VISIBLE_DEVICES?.split(",");
  return { devices: [...new Set(selected)].map((index) => visibleIds?.[index] ?? `${index}`), arch: selectedArchs[0]! };
}

/** Otherwise a fault of the installation would be recorded as each solution's. With `device`, PyTorch must see it. */
export async function assertWorkersRun(server: ForkServer, device?: string): Promise<void> {
  const worker = server.forkWorker(server.log, { CUDA_VISIBLE_DEVICES: device ?? "" });
  const problem = await worker.callFunction("torch.cuda:is_available", {}, SETUP_TIMEOUT_S).then(
    (isAvailable) => (isAvailable || device === undefined ? "" : "its PyTorch finds no GPU"),
    ({ message }: Error) => message,
  );
  await worker.channel.kill();
  if (!problem) return;
  throw new UserError(
    `${PYTHON} cannot run the problems: ${problem}. Install PyTorch with CUDA, or set ABA_PYTHON to a Python that has it.`,
    EXIT.failure,
  );
}

export async function createBackend(server: ForkServer, gpus: Devices, projectRoot: string): Promise<Backend> {
  const [harness] = await Promise.all([
    buildHarness({ root: projectRoot, arch: gpus.arch }),
    assertWorkersRun(server, gpus.devices[0]),
  ]);
  return { server, ...gpus, projectRoot, harness };
}
