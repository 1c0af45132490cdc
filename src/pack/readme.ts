/** A packet's README. Figures appear only in the tables, which replay checks; all other text from a run is escaped. */

import { type Coverage, describeLiveInputs, getCoverage } from "../analysis/coverage.ts";
import type { Summarised } from "../analysis/summarise.ts";
import { createAgreementTables, createExperimentTables, createTuningTables } from "../analysis/tables/index.ts";
import { getExperimentDirectory } from "../format/constants.ts";
import type { Records } from "../format/records.ts";
import type { Plan, Source } from "../format/schema/plan.ts";
import { formatCaption } from "../format/table-keys.ts";
import { getFormat } from "../format/versions.ts";
import type { TableLayouts } from "../render/layout.ts";
import { renderCaptionedMarkdown, renderMarkdown, type Table } from "../render/table.ts";
import { escapeMarkdown, formatCount, quoteMarkdown } from "../render/text.ts";

export type SummarisedRecords = Records & Summarised;

const INTRODUCTION = `This packet holds the raw records of a timing comparison. Each block measures the control, then each
candidate, then the control again (the recheck). To compute every figure below from the records, with Node.js and no GPU:

\`\`\`sh
node reproduce.mjs .
\`\`\`

That verifier came with the packet, so it is only as trusted as its sender. \`aba replay\` runs your own copy.`;

/** What no packet establishes. */
export const LIMITATIONS = [
  "That the records are genuine. Digests and cross-checks catch damage, mistakes, cherry-picking and careless edits. " +
    "Only a signature from a machine that you trust stops someone who forges every record consistently.",
  "That this was the only run. The packet holds every result that its plan lists, but its author chose the plan and the run.",
  "Any result on another device, driver, shape, input or timing method, or inside a whole application.",
  "Correctness on inputs that were not checked.",
  "Why one arm is faster. Compiled resources are neither measured occupancy nor a cause.",
];

const CORRECTNESS: Record<Coverage["correctness"], string> = {
  recomputed: "checked against a built-in FP64 oracle. Replay computes the expected values of sampled elements itself.",
  "recorded-oracle":
    "checked against an oracle that replay does not run. It compares sampled elements with the recorded expected values.",
  "agrees-with-control":
    "compared with the control's only. That is a weaker claim than correctness: an error that both share goes unseen.",
  "recorded-predicate": "accepted by the author's own predicate. Replay can only read its recorded answers.",
  unavailable: "not checked. A faster arm may be a wrong one.",
};

const REVISION_DIGITS = 12;
const abbreviateCommit = (commit: string): string => commit.slice(0, REVISION_DIGITS);
export const renderMarkdownList = (items: string[]): string =>
  items.map((item) => `- ${escapeMarkdown(item)}`).join("\n");

function getArmSubjects({ cases, subjects }: Plan, arm: string) {
  const names = cases.flatMap(({ arms }) =>
    arms.filter((planned) => planned.arm === arm).map(({ subject }) => subject),
  );
  return [...new Set(names)].flatMap((name) => subjects[name] ?? []);
}

function describeArm(plan: Plan, { name, role }: Plan["arms"][number]): string {
  const locations = getArmSubjects(plan, name).map(
    ({ path, revision }) => path + (revision ? ` at ${abbreviateCommit(revision)}` : ""),
  );
  return `${name} (${role}): ${[...new Set(locations)].join(", ")}`;
}

function describeSanitizers({ sanitizers }: Records): string[] {
  const outcomes = [...Map.groupBy(sanitizers ?? [], ({ tool, status }) => `${tool} ${status}`)];
  const counts = outcomes.map(([outcome, { length }]) => `${outcome} on ${formatCount(length, "result")}`);
  return counts.length > 0 ? [`Compute Sanitizer: ${counts.join(", ")}.`] : [];
}

/** Sentences that describe how an experiment was measured. */
export function describeMeasurement(experiment: SummarisedRecords): string[] {
  const { plan, environment, summary } = experiment;
  const { git, imported, tools } = environment;
  const { correctness, unavailable } = getCoverage(experiment);
  const versions = Object.entries(tools).map(([tool, version]) => `${tool} ${version}`);
  return [
    `Origin: ${imported ? `imported from ${imported.format} files; aba did not measure these times` : "collected by aba"}.`,
    `Device: ${summary.device}.`,
    `Finished: ${environment.finished_at}.`,
    `Command: ${environment.command.join(" ")}`,
    `Revision: ${git ? abbreviateCommit(git.commit) + (git.dirty ? ", with uncommitted changes" : "") : "not in a git repository"}.`,
    `Tools: ${versions.join(", ")}.`,
    ...plan.arms.map((arm) => `Arm ${describeArm(plan, arm)}.`),
    ...describeLiveInputs(experiment),
    `Outputs: ${CORRECTNESS[correctness]}`,
    ...describeSanitizers(experiment),
    ...(unavailable.length > 0 ? [`Unavailable evidence: ${unavailable.join(", ")}.`] : []),
  ];
}

/** By path in the project, whatever the revision. */
function getArmSources(plan: Plan, arm: string): Map<string, Source> {
  const files = new Set(getArmSubjects(plan, arm).flatMap(({ sources }) => sources));
  return new Map(plan.sources.filter(({ file }) => files.has(file)).map((source) => [source.path, source]));
}

/** For each candidate that comes from another revision than the control does. */
function describeRevisionDifferences(plan: Plan): string[] {
  const [control, ...others] = plan.arms;
  const getRevisionKey = (arm: string) =>
    [...new Set(getArmSubjects(plan, arm).map(({ revision }) => revision))].join();
  const before = getArmSources(plan, control!.name);
  return others
    .filter(({ name, role }) => role === "candidate" && getRevisionKey(name) !== getRevisionKey(control!.name))
    .map(({ name }) => {
      const after = getArmSources(plan, name);
      const changes = [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((path) => {
        if (before.get(path)?.sha256 === after.get(path)?.sha256) return [];
        return [`${path} (${!before.has(path) ? "added" : !after.has(path) ? "removed" : "changed"})`];
      });
      return `${name} against ${control!.name}: ${changes.join(", ") || "no source differs"}.`;
    });
}

export const listAcceptedLosses = ({ accepted }: Plan): string[] =>
  accepted.map((loss) => `${loss.candidate} in ${loss.case}: ${loss.reason}`);

const renderSection = (title: string, body: string): string[] => (body ? [`### ${title}`, body] : []);

interface TableStyle {
  layouts: TableLayouts | undefined;
  renderTable(table: Table): string;
}

/** Replay finds a table by its wording where the format fixes that, and otherwise by its caption. */
function getTableStyle(version: number): TableStyle {
  const layouts = getFormat(version).fixedTableLayouts;
  const renderWithCaption = (table: Table) => renderCaptionedMarkdown(table, formatCaption(table.keys!));
  return { layouts, renderTable: layouts ? renderMarkdown : renderWithCaption };
}

/** Repeats and shards share their notes, which are shown once. */
function describeExperiment(experiment: SummarisedRecords, { layouts, renderTable }: TableStyle): string[] {
  const { plan } = experiment;
  const isFirst = plan.repeat.index === 1 && plan.shard.index === 1;
  return [
    `## ${escapeMarkdown(getExperimentDirectory(plan))}`,
    ...createExperimentTables(experiment, layouts).map(renderTable),
    ...renderSection("How it was measured", renderMarkdownList(describeMeasurement(experiment))),
    ...renderSection(
      "Sources that differ between the revisions",
      renderMarkdownList(describeRevisionDifferences(plan)),
    ),
    ...renderSection("Losses that the author accepts", renderMarkdownList(listAcceptedLosses(plan))),
    ...renderSection(
      "The author's notes, which replay does not check",
      isFirst && plan.notes ? quoteMarkdown(plan.notes) : "",
    ),
  ];
}

export function renderReadme(experiments: SummarisedRecords[]): string {
  const names = [...new Set(experiments.map(({ plan }) => plan.name))];
  const { layouts, renderTable } = getTableStyle(experiments[0]!.plan.format);
  const agreement = createAgreementTables(experiments, layouts).map(renderTable);
  const searches = createTuningTables(experiments, layouts).map(renderTable);
  const blocks = [
    `# Evidence: ${escapeMarkdown(names.join(", "))}`,
    INTRODUCTION,
    ...(agreement.length > 0 ? ["## Repeats", ...agreement] : []),
    ...experiments.flatMap((experiment) => describeExperiment(experiment, { layouts, renderTable })),
    ...(searches.length > 0 ? ["## Tuning", ...searches] : []),
    "## What this packet does not establish",
    renderMarkdownList(LIMITATIONS),
  ];
  return `${blocks.join("\n\n")}\n`;
}
