import { type Command, InvalidArgumentError, Option } from "commander";
import type { EvalOptions } from "../eval/command.ts";
import { createIntegerParser, parseShard } from "./collect.ts";

function parseThreshold(text: string): number {
  if (/^0?\.\d+$|^0$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a fraction below 1, such as 0.05.");
}

export function addEval(program: Command): void {
  const parseDevice = createIntegerParser(0, 1023);
  program
    .command("eval")
    .description("check and time untrusted solutions to KernelBench, GPU MODE and SOL-ExecBench problems")
    .argument("[problem]", "a problem, or a directory of problems")
    .argument("[solutions...]", "files or directories (default: each problem's reference, against itself)")
    .option("--dry-run", "load and plan each problem, with no GPU")
    .option("--jobs", "keep running: read jobs from standard input and write results, as JSON lines")
    .option("--json", "print the summary and every result as JSON")
    .option("--out <directory>", "where results go; those that it has are kept (default: runs/eval/<time>)")
    .option("--device <numbers>", "which of the visible GPUs to use, such as 0,2 (default: all)", (text: string) =>
      text.split(",").map(parseDevice),
    )
    .option("--shard <K/N>", "evaluate only every Nth problem, from the Kth", parseShard)
    .addOption(new Option("--baseline <form>", "the reference's form (default: eager)").choices(["eager", "compiled"]))
    .addOption(new Option("--precision <dtype>", "for KernelBench (default: fp32)").choices(["fp32", "fp16", "bf16"]))
    .option("--threshold <fraction>", "the smallest difference that is a verdict (default: 0.02)", parseThreshold)
    .option("--timeout <seconds>", "for one step of a solution (default: 120)", createIntegerParser(1, 86_400))
    .option("--no-stress", "validate KernelBench solutions only on the problem's own distribution")
    .action(async (problem: string | undefined, solutions: string[], options: EvalOptions & { timeout?: number }) => {
      const { runEval } = await import("../eval/command.ts");
      const { timeout: timeout_s, ...rest } = options;
      process.exitCode = await runEval(problem === undefined ? [] : [problem, ...solutions], { ...rest, timeout_s });
    });
}
