/** `aba.compare`: measures the live callables of the Python process that called it. */
import type { BuiltExperiment } from "../build/built.ts";
import { assertTensorLimits } from "../measure/limits.ts";
import { buildComparePlan, type CompareParams } from "./compare-plan.ts";
import type { ServiceContext } from "./context.ts";
import { createRunReport } from "./report.ts";

export function planCall(params: CompareParams, context: ServiceContext): BuiltExperiment {
  const built = buildComparePlan(params, context.getProjectRoot(params.working_directory));
  assertTensorLimits(built.plan);
  return built;
}

/** `functionName` is the Python function, as environment.json records it. */
export async function measureCall(
  functionName: string,
  built: BuiltExperiment,
  { tracing }: CompareParams,
  context: ServiceContext,
) {
  const command = [functionName, ...built.plan.arms.map(({ name }) => name)];
  const { run, warnings } = await context.collectInMemory(built, { command, tracing });
  return { report: createRunReport(run, warnings), run: JSON.stringify(run) };
}

export const runCompare = async (params: CompareParams, context: ServiceContext) =>
  measureCall("aba.compare", planCall(params, context), params, context);
