import type { Command } from "commander";

export function addServe(program: Command): void {
  program
    .command("serve", { hidden: true })
    .description("answer the calls of the Python API, on the socket that is the standard input")
    .action(async () => (await import("../service/main.ts")).runService());
}
