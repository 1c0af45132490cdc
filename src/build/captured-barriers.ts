/** Runs the static barrier check on the launches of a captured graph. Launchers and Python arms declare none. */
import { dirname } from "node:path";
import type { Graph, GraphNode } from "../format/schema/graphs.ts";
import type { Subject } from "../format/schema/plan.ts";
import { analyseBarriers } from "../ptx/analyse.ts";
import type { Launch } from "../ptx/launch.ts";
import { type PtxModule, parsePtx } from "../ptx/parser.ts";
import {
  type BarrierOutcome,
  confirmDivergence,
  createUnknownOutcome,
  readCachedOutcome,
  readPtxWithProjectPaths,
  toOutcome,
} from "./barriers.ts";
import type { SubjectOptions } from "./subject.ts";

/** `path` is absolute, and never names other PTX: it is in a cache that is keyed by the sources. */
export interface PtxFileLaunch extends Launch {
  path: string;
  name: string;
}

/** A subject that nvcc compiled, and how to compile it again. */
export interface Compilation extends SubjectOptions {
  subject: Subject;
}

/** Bounds the time for a graph of a whole model. */
const MAX_LAUNCH_COUNT = 64;
const MAX_NAME_LENGTH = 100;

const outcomesByLaunch = new Map<string, BarrierOutcome>();

/** Parses each file at most once, and keeps the outcomes for the life of the process. */
export class LaunchChecker {
  private readonly modulesByPath = new Map<string, PtxModule>();
  private readonly projectPaths: string[];
  private readonly compilation?: Compilation;

  /** `projectPaths` are the sources that a reason may name with their directory. */
  constructor(projectPaths: string[], compilation?: Compilation) {
    this.projectPaths = projectPaths;
    this.compilation = compilation;
  }

  private async analyseLaunch({ path, name, ...launch }: PtxFileLaunch): Promise<BarrierOutcome> {
    const { compilation } = this;
    const analyseFile = async () => {
      const module = this.modulesByPath.getOrInsertComputed(path, () =>
        parsePtx(readPtxWithProjectPaths(path, this.projectPaths)),
      );
      if (!module.functions.has(name)) return createUnknownOutcome("there is no PTX for this kernel");
      const outcome = toOutcome(analyseBarriers(module, name, launch));
      return compilation ? confirmDivergence(outcome, compilation.subject, compilation, name, launch) : outcome;
    };
    try {
      return await (compilation ? readCachedOutcome(dirname(path), name, launch, analyseFile) : analyseFile());
    } catch {
      // The error may name a private path.
      return createUnknownOutcome("its PTX cannot be read");
    }
  }

  private async getOutcome(launch: PtxFileLaunch): Promise<BarrierOutcome> {
    const { path, name, block, grid, cluster } = launch;
    const key = JSON.stringify([path, name, block, grid, cluster, launch.arguments?.map(String)]);
    if (!outcomesByLaunch.has(key)) outcomesByLaunch.set(key, await this.analyseLaunch(launch));
    return outcomesByLaunch.get(key)!;
  }

  /** Most launches are safe for any arguments, and that outcome serves all of them. */
  async checkLaunch(launch: PtxFileLaunch): Promise<BarrierOutcome> {
    const general = await this.getOutcome({ ...launch, arguments: undefined });
    return general.status === "unknown" && general.barrier_count > 0 ? this.getOutcome(launch) : general;
  }
}

function readLaunch({ grid, block, cluster, args }: GraphNode): Launch {
  return {
    grid: grid!,
    block: block!,
    cluster: cluster === "unknown" ? undefined : cluster,
    arguments:
      args === "unknown" ? [] : args.map((text) => (/^=0x\w+$/.test(text) ? BigInt(text.slice(1)) : undefined)),
  };
}

/** The worst outcome of the graph's distinct launches, with the barriers of all. */
export async function checkGraphBarriers(
  { functions, nodes }: Graph,
  getPtxPath: (kernelName: string) => string | undefined,
  checker: LaunchChecker,
): Promise<BarrierOutcome> {
  const outcomes: BarrierOutcome[] = [];
  if (nodes.some(({ type }) => type === "graph" || type === "conditional"))
    outcomes.push(createUnknownOutcome("the kernels of a nested graph are not known"));
  const kernelNodes = nodes.filter(({ type }) => type === "kernel");
  let launchCount = 0;
  for (const node of new Map(kernelNodes.map((node) => [JSON.stringify(node), node])).values()) {
    const { name } = functions[node.function!]!;
    const path = getPtxPath(name);
    const outcome = !path
      ? createUnknownOutcome("there is no PTX for this kernel")
      : ++launchCount > MAX_LAUNCH_COUNT
        ? createUnknownOutcome(`only the first ${MAX_LAUNCH_COUNT} launches are analysed`)
        : await checker.checkLaunch({ path, name, ...readLaunch(node) });
    outcomes.push({ ...outcome, reason: outcome.reason && `${name.slice(0, MAX_NAME_LENGTH)}: ${outcome.reason}` });
  }
  const { divergent = [], unknown = [] } = Object.groupBy(outcomes, ({ status }) => status);
  const { status = "safe", reason } = divergent[0] ?? unknown[0] ?? {};
  const sumCounts = (key: "barrier_count" | "proved_count") => outcomes.reduce((sum, outcome) => sum + outcome[key], 0);
  return { status, barrier_count: sumCounts("barrier_count"), proved_count: sumCounts("proved_count"), reason };
}
