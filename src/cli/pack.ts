import { type Command, InvalidArgumentError } from "commander";
import type { PackOptions } from "../pack/pack.ts";
import { printLine } from "../support/errors.ts";

function appendWaiver(text: string, previous: string[] = []): string[] {
  if (/.:[1-9]\d*$/.test(text)) return [...previous, text];
  throw new InvalidArgumentError("Expected FILE:LINE as the privacy scan printed it, such as sources/tuned.cu:12.");
}

export function addPack(program: Command): void {
  program
    .command("pack")
    .description("make a public packet of one or more runs, and replay it")
    .argument("[runs...]", "finished runs, with every repeat and shard (default: the latest under runs/)")
    .option("--out <path>", "where the packet goes (default: packets/NAME)")
    .option("--zip", "write one zip file, to attach to a pull request")
    .option("--sign <key>", "sign with an Ed25519 SSH key")
    .option("--force", "replace an existing packet at --out")
    .option(
      "--allow <file:line>",
      "publish a line that the privacy scan reported by mistake (repeatable)",
      appendWaiver,
    )
    .action(async (paths: string[], options: PackOptions) => {
      const { packRuns } = await import("../pack/pack.ts");
      const { findLatestRun } = await import("../pack/runs.ts");
      const { getIgnoreWarning, ignoreUntrackedRuns } = await import("../pack/ignored.ts");
      const { renderPacket } = await import("../../replay/index.ts");
      const { findProjectRoot } = await import("../support/git.ts");
      const runs = paths.length > 0 ? paths : [findLatestRun(findProjectRoot())];
      console.error(`Packing ${runs.join(", ")}`);
      await ignoreUntrackedRuns(runs);
      const packed = packRuns(runs, options);
      printLine(renderPacket(packed));
      console.error(`Wrote ${packed.path}`);
      const ignored = !packed.zip && getIgnoreWarning(packed.path, [...packed.packet!.files.keys()]);
      if (ignored) console.error(ignored);
    });
}
