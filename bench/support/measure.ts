/** Times whole Node.js processes. */
import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { renderTerminal } from "../../src/render/table.ts";
import { EXIT } from "../../src/support/errors.ts";
import { ABA } from "../../test/support/cli.ts";

export interface Usage {
  wall_s: number;
  /** User and system time of all threads. Unlike `wall_s`, it changes little with other load on the machine. */
  cpu_s: number;
  peak_mib: number;
}

const ROUND_COUNT = Number(process.env.ABA_BENCH_ROUNDS ?? 3);
/** Extra certificates triple Node's start-up, which would understate every ratio to it. */
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
const PRINT_USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

export function runNode(args: string[], cwd?: string): { wall_s: number; stderr: string } {
  const start_ms = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, maxBuffer: 1 << 28 });
  const wall_s = (performance.now() - start_ms) / 1000;
  if (status !== EXIT.ok) throw new Error(`node ${args.join(" ")} exited with ${status}: ${stdout}${stderr}`);
  return { wall_s, stderr: stderr.toString() };
}

/** Runs `aba` several times, and returns the minimum of each figure. `{round}` in an argument becomes the round's index. */
export function measureAba(args: string[], cwd?: string): Usage {
  const rounds = Array.from({ length: ROUND_COUNT }, (_, round): Usage => {
    const roundArgs = args.map((arg) => arg.replace("{round}", String(round)));
    const { wall_s, stderr } = runNode(["--import", PRINT_USAGE, ...ABA, ...roundArgs], cwd);
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split("\n").at(-1)!);
    return { wall_s, cpu_s: (userCPUTime + systemCPUTime) / 1e6, peak_mib: maxRSS / 1024 };
  });
  const getMinimum = (key: keyof Usage) => Math.min(...rounds.map((usage) => usage[key]));
  return { wall_s: getMinimum("wall_s"), cpu_s: getMinimum("cpu_s"), peak_mib: getMinimum("peak_mib") };
}

export const formatUsage = ({ wall_s, cpu_s, peak_mib }: Usage): string =>
  `${wall_s.toFixed(2)} s (CPU ${cpu_s.toFixed(2)} s), ${peak_mib.toFixed(0)} MiB`;

export function printTable(columns: string[], rows: string[][]): void {
  const title = `Node.js ${process.versions.node} on ${cpus().length} × ${cpus()[0]?.model}; the minimum of several rounds`;
  console.log(renderTerminal({ title, columns, rows }));
}
