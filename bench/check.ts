/** Commands on a repository with 200 packets. */
import { cpSync } from "node:fs";
import { resolvePackagePath } from "../src/support/installation.ts";
import { KERNEL, NEW, Project } from "../test/check/project.ts";
import { formatUsage, measureAba, printTable } from "./support/measure.ts";
import { getDefaultOptions } from "./support/runs.ts";

const PACKET_COUNT = 200;
const POLICY = { "aba-policy.yaml": "studies: packets" };

const synthetic = Project.create(POLICY).writeFiles({ [KERNEL]: NEW });
const claims = Array.from({ length: PACKET_COUNT }, (_, seed) => {
  synthetic.packRevisions(`packets/p${seed}`, getDefaultOptions({ cases: 3, seed }));
  return `It gains 1.25×<!-- aba packets/p${seed} geomean_speedup cache=warm -->.\n`;
});
synthetic.writeFiles({ "README.md": claims.join("\n") }).commit();

const recorded = Project.create(POLICY);
for (let index = 0; index < PACKET_COUNT; index++)
  cpSync(resolvePackagePath("packets/quickstart"), recorded.resolvePath(`packets/p${index}`), { recursive: true });

const SYNTHETIC = "synthetic: 6 comparisons and a claim each";
const COMMANDS: [string, Project, string[]][] = [
  [SYNTHETIC, synthetic, ["check"]],
  [SYNTHETIC, synthetic, ["check", "--base", "main"]],
  [SYNTHETIC, synthetic, ["report", "--history"]],
  ["copies of packets/quickstart", recorded, ["check"]],
];
printTable(
  [`${PACKET_COUNT} packets`, "Command", "Usage"],
  COMMANDS.map(([packets, { root }, args]) => [packets, args.join(" "), formatUsage(measureAba(args, root))]),
);
