/** Every command that reads a run or a packet, by the number of cases. */
import { KERNEL, NEW, OLD, Project } from "../test/check/project.ts";
import { formatUsage, measureAba, printTable } from "./support/measure.ts";
import { createDefaultRun } from "./support/runs.ts";

const CASE_COUNTS = [3, 30, 300, 3000];

function measureCommands(cases: number): Map<string, string> {
  const project = Project.create({ "aba-policy.yaml": "studies: packets" }).writeFiles({ [KERNEL]: NEW });
  const baseline = [{ path: KERNEL, text: OLD, revision: project.runGit("rev-parse", "main") }];
  const run = createDefaultRun({ cases, sources: { baseline, tuned: [{ path: KERNEL, text: NEW }] } });
  const commands = {
    pack: ["pack", run, "--out", "packets/p", "--force"],
    "pack --zip": ["pack", run, "--out", `${run}/p.zip`, "--force"],
    replay: ["replay"],
    check: ["check"],
    "check --base": ["check", "--base", "main"],
    "report --markdown": ["report", "--markdown"],
    report: ["report"],
    "report --history": ["report", "--history"],
  };
  return new Map(Object.entries(commands).map(([name, args]) => [name, formatUsage(measureAba(args, project.root))]));
}

const columns = CASE_COUNTS.map(measureCommands);
printTable(
  ["Command", ...CASE_COUNTS.map((count) => `${count} cases`)],
  [...columns[0]!.keys()].map((name) => [name, ...columns.map((column) => column.get(name)!)]),
);
