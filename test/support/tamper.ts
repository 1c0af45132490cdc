/** Edits a packet of any format and then recomputes every digest, so that only replay's cross-checks can fail. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { openDirectory, replayPacket } from "../../replay/index.ts";
import type { PacketSource } from "../../replay/source.ts";
import { BAG, PAYLOAD } from "../../src/format/bag.ts";
import { FILES, SOURCES_DIRECTORY } from "../../src/format/constants.ts";
import type { FormatDefinition } from "../../src/format/definition.ts";
import { computeJsonDigest, computeTimingsDigest, sha256 } from "../../src/format/digest.ts";
import { appendBlockDigest, getLayoutDigest } from "../../src/format/placement.ts";
import type { Collected, Records } from "../../src/format/records.ts";
import type { Index } from "../../src/format/schema/bag.ts";
import type { Profiles } from "../../src/format/schema/profiles.ts";
import type { Sanitizers } from "../../src/format/schema/sanitizers.ts";
import type { Summary } from "../../src/format/schema/summary.ts";
import {
  formatCsv,
  GRAPH_PREFIX,
  MEASUREMENT_COLUMNS,
  type Measurement,
  SAMPLE_COLUMNS,
  type Sample,
} from "../../src/format/timeline.ts";
import { getFormat } from "../../src/format/versions.ts";
import { type PacketFiles, writeBagFiles, writeTagManifest } from "../../src/pack/bag.ts";
import { writeFiles } from "../../src/pack/destination.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { computeContentDigest, describeRecords } from "../../src/pack/payload.ts";
import { renderReadme } from "../../src/pack/readme.ts";
import { formatJson } from "../../src/support/run-directory.ts";
import { createTemporaryDirectory } from "./cli.ts";
import { encodeFormat1Record } from "./format-1.ts";
import { createSyntheticRun, type SyntheticOptions } from "./synthetic-run.ts";

/** Packs runs into a new temporary directory. */
export const packToTemporary = (...runs: string[]): string =>
  packRuns(runs, { out: join(createTemporaryDirectory(), "packet") }).path;

export const createSyntheticPacket = (...experiments: SyntheticOptions[]): string =>
  packToTemporary(createSyntheticRun(...experiments));

export type JsonRecords = Pick<Records, "plan" | "environment" | "results" | "search"> &
  Collected & { index: Index; summary: Summary; sanitizers: Sanitizers; profiles: Profiles };

/** Changes its argument in place; what it returns is ignored. */
type Change<T> = (value: T) => unknown;

const NUMERIC_COLUMN = /^(?:measurement|block|calls|.*_ns)$/;

/** A packet in memory. Paths are relative to the packet. Records are edited as the model, and stored in `format`. */
export class PacketEditor {
  readonly files: PacketFiles;
  /** The experiment that `getPath` and the record methods refer to. */
  readonly directory: string;
  readonly format: FormatDefinition;

  constructor(files: PacketFiles, directory: string, format: FormatDefinition) {
    this.files = files;
    this.directory = directory;
    this.format = format;
  }

  /** `file` is a stored name, relative to the experiment's directory. */
  getPath = (file: string): string => `${PAYLOAD}${this.directory}/${file}`;
  getRecordPath = (name: keyof JsonRecords): string =>
    name === "index" ? BAG.index : this.getPath(this.format.files[name]);
  /** An editor of the same packet, for another of its experiments. */
  selectExperiment = (directory: string): PacketEditor => new PacketEditor(this.files, directory, this.format);
  readText = (path: string): string => this.files.get(path)!.toString();
  writeFile = (path: string, content: string | Uint8Array): void => void this.files.set(path, Buffer.from(content));
  removeFile = (path: string): void => void this.files.delete(path);
  editText = (path: string, change: (text: string) => string): void =>
    this.writeFile(path, change(this.readText(path)));

  /** Edits the JSON as it is stored. */
  editJson<T>(path: string, change: Change<T>): void {
    const value: T = JSON.parse(this.readText(path));
    const before = JSON.stringify(value);
    change(value);
    if (JSON.stringify(value) !== before) this.writeFile(path, formatJson(value));
  }

  readRecord<Name extends keyof JsonRecords>(name: Name): JsonRecords[Name] {
    return this.format.decodeRecord(name, JSON.parse(this.readText(this.getRecordPath(name)))) as JsonRecords[Name];
  }

  /** A record that `change` does not modify keeps its bytes. */
  editRecord = <Name extends keyof JsonRecords>(name: Name, change: Change<JsonRecords[Name]>): void => {
    const record = this.readRecord(name);
    const before = JSON.stringify(record);
    change(record);
    const after = JSON.stringify(record);
    if (after === before) return;
    // The copy separates objects that `change` made shared.
    const stored = this.format.version === 1 ? encodeFormat1Record(name, JSON.parse(after)) : record;
    this.writeFile(this.getRecordPath(name), formatJson(stored));
  };

  editMeasurements = (change: Change<Measurement[]>): void =>
    this.editCsv(FILES.timeline, MEASUREMENT_COLUMNS, this.format.timelineColumns, change);
  editSamples = (change: Change<Sample[]>): void =>
    this.editCsv(
      FILES.samples,
      SAMPLE_COLUMNS.slice(0, this.format.sampleColumns.length),
      this.format.sampleColumns,
      change,
    );

  private editCsv<T>(
    file: string,
    columns: readonly (keyof T & string)[],
    header: readonly string[],
    change: Change<T[]>,
  ): void {
    const cast = (field: string, { column }: { column: string | number }) =>
      field === "" ? null : NUMERIC_COLUMN.test(String(column)) ? Number(field) : field;
    const records = parse(this.readText(this.getPath(file)), { columns: [...columns], from_line: 2, cast }) as T[];
    change(records);
    this.writeFile(this.getPath(file), formatCsv(columns, records).replace(/.*/, header.join(",")));
  }
}

export interface TamperOptions {
  /** Writes summary.json and the README again from the edited records, where they can still be read. */
  regenerate?: boolean;
  /** The digests inside the records that are not recomputed. */
  stale?: ("sources" | "graphs" | "plan" | "blocks" | "timings")[];
}

/** An edit may leave a record unreadable. The step that needs it is then skipped. */
function tryStep<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

const isEdited = (path: string, files: PacketFiles, original: PacketFiles): boolean =>
  files.has(path) && !original.get(path)?.equals(files.get(path)!);

function updateSourceDigests(editor: PacketEditor, original: PacketFiles): void {
  const getEditedDigest = (file: string) => {
    const path = editor.getPath(`${SOURCES_DIRECTORY}/${file}`);
    return isEdited(path, editor.files, original) ? computeContentDigest(editor.files.get(path)!) : undefined;
  };
  editor.editRecord("plan", ({ sources }) =>
    sources.map((source) => Object.assign(source, getEditedDigest(source.file))),
  );
  editor.editRecord("builds", ({ subjects }) => {
    for (const { sources } of Object.values(subjects)) {
      for (const file in sources) sources[file] = getEditedDigest(file)?.sha256 ?? sources[file]!;
    }
  });
}

function updateGraphDigests(editor: PacketEditor, original: PacketFiles): void {
  const path = editor.getPath(FILES.graphs);
  if (!isEdited(path, editor.files, original)) return;
  const known = JSON.parse(original.get(path)!.toString());
  for (const [oldDigest, graph] of Object.entries(JSON.parse(editor.readText(path)))) {
    if (!(oldDigest in known)) continue;
    const digest = computeJsonDigest(graph);
    for (const file of [FILES.graphs, editor.format.files.results, FILES.validation]) {
      editor.editText(editor.getPath(file), (text) => text.replaceAll(oldDigest, digest));
    }
    const [from, to] = [oldDigest, digest].map((graphDigest) => `,${graphDigest.slice(0, GRAPH_PREFIX)},`);
    editor.editText(editor.getPath(FILES.timeline), (text) => text.replaceAll(from!, to!));
  }
  // Two graphs may have become one.
  editor.editText(path, (text) => formatJson(JSON.parse(text)));
}

/** Replaces, in `referrer`, the digest that the `pinned` files had. */
function updateDigest(
  editor: PacketEditor,
  original: PacketFiles,
  pinned: [string] | [string, string],
  referrer: string,
): void {
  const [before, after] = [original, editor.files].map((files) => {
    const [first, second] = pinned.map((file) => files.get(editor.getPath(file))!);
    return second ? computeTimingsDigest(first!, second) : sha256(first!);
  });
  if (before !== after) editor.editText(editor.getPath(referrer), (text) => text.replace(before!, after!));
}

/** Recomputes each block digest from the plan and the block's fields. A placement that the edit introduced is kept. */
function updateBlockDigests(editor: PacketEditor, original: PacketFiles): void {
  const [plan, timeline] = [editor.getPath(FILES.plan), editor.getPath(FILES.timeline)];
  if (![plan, timeline].some((path) => isEdited(path, editor.files, original))) return;
  const [planSha256, before] = [sha256(editor.files.get(plan)!), original.get(timeline)!.toString()];
  const placementIndex = MEASUREMENT_COLUMNS.indexOf("placement");
  const known = new Set(
    before
      .split("\n")
      .slice(1)
      .map((line) => line.split(",")[placementIndex]),
  );
  const updateLine = (line: string): string => {
    const fields = line.split(",");
    if (!fields[placementIndex] || !known.has(fields[placementIndex])) return line;
    const block = Object.fromEntries(
      MEASUREMENT_COLUMNS.map((column, i) => [column, fields[i]]),
    ) as unknown as Measurement;
    return fields
      .with(placementIndex, appendBlockDigest(planSha256, block, getLayoutDigest(fields[placementIndex])))
      .join(",");
  };
  editor.editText(timeline, (text) => text.split("\n").map(updateLine).join("\n"));
}

function regenerateDerivedFiles(editors: PacketEditor[]): void {
  const experiments = editors.map((editor) => {
    const described = describeRecords((file) => editor.files.get(editor.getPath(file)));
    editor.writeFile(editor.getPath(FILES.summary), formatJson(editor.format.encodeSummary(described.summary)));
    return described;
  });
  editors[0]!.writeFile(BAG.readme, renderReadme(experiments));
}

function updateIndex(editor: PacketEditor, original: PacketFiles): void {
  editor.editJson<Index>(BAG.index, ({ files: entries }) => {
    for (const path of new Set([...original.keys(), ...editor.files.keys()])) {
      if (!path.startsWith(PAYLOAD) || path === BAG.index) continue;
      const name = path.slice(PAYLOAD.length);
      if (!editor.files.has(path)) delete entries[name];
      if (!isEdited(path, editor.files, original)) continue;
      const fileDigest = computeContentDigest(editor.files.get(path)!);
      const { transform = "exact", raw = null } = entries[name] ?? {};
      entries[name] = { transform, public: fileDigest, raw: transform === "exact" ? fileDigest.sha256 : raw };
    }
  });
}

/** An edit to one of the bag's tag files is kept. */
function updateBagFiles(files: PacketFiles, original: PacketFiles, editors: PacketEditor[]): void {
  const editedFiles = [BAG.declaration, BAG.info, BAG.manifest, BAG.tagManifest]
    .filter((path) => !files.has(path) || isEdited(path, files, original))
    .map((path) => [path, files.get(path)] as const);
  const restoreEditedFiles = () =>
    editedFiles.map(([path, bytes]) => (bytes ? files.set(path, bytes) : files.delete(path)));
  const baggingDate = /Bagging-Date: (.*)/.exec(original.get(BAG.info)!.toString())![1]!;
  const readFinishedAt = (editor: PacketEditor): string =>
    String(JSON.parse(editor.readText(editor.getPath(FILES.environment))).finished_at);
  writeBagFiles(
    files,
    editors.map((editor) => ({ finished_at: tryStep(() => readFinishedAt(editor)) ?? baggingDate })),
  );
  restoreEditedFiles();
  writeTagManifest(files);
  restoreEditedFiles();
}

const fileCache = new Map<string, PacketFiles>();

function loadFiles(packet: string): PacketFiles {
  return fileCache.getOrInsertComputed(packet, () => {
    const paths = [...openDirectory(packet).entries()].filter(({ kind }) => kind === "file").map(({ path }) => path);
    return new Map(paths.map((path) => [path, readFileSync(join(packet, path))]));
  });
}

/** A digest is recomputed only if its input changed, so an edit to a digest is kept. `packet` is not modified. */
export function tamperWithFiles(packet: string, edit: Change<PacketEditor>, options: TamperOptions = {}): PacketFiles {
  const original = loadFiles(packet);
  const files = new Map(original);
  const listDirectories = (from: PacketFiles): string[] => [...JSON.parse(from.get(BAG.index)!.toString()).experiments];
  const format = getFormat(JSON.parse(original.get(BAG.index)!.toString()).format);
  const first = new PacketEditor(files, listDirectories(original)[0]!, format);
  edit(first);

  const editors = (tryStep(() => listDirectories(files)) ?? listDirectories(original)).map(first.selectExperiment);
  const { stale = [] } = options;
  // An edited index may name many thousands of absent experiments, which have no digest to update.
  const presentDirectories = new Set(files.keys().map((path) => path.slice(0, path.lastIndexOf("/") + 1)));
  for (const editor of editors.filter(({ getPath }) => presentDirectories.has(getPath("")))) {
    if (!stale.includes("sources")) tryStep(() => updateSourceDigests(editor, original));
    if (!stale.includes("graphs")) tryStep(() => updateGraphDigests(editor, original));
    tryStep(() => updateDigest(editor, original, [FILES.search], FILES.plan));
    if (!stale.includes("plan")) tryStep(() => updateDigest(editor, original, [FILES.plan], FILES.environment));
    if (!stale.includes("plan") && !stale.includes("blocks")) tryStep(() => updateBlockDigests(editor, original));
    if (!stale.includes("timings"))
      tryStep(() => updateDigest(editor, original, [FILES.timeline, FILES.samples], FILES.environment));
  }
  if (options.regenerate) tryStep(() => regenerateDerivedFiles(editors));
  tryStep(() => updateIndex(first, original));
  updateBagFiles(files, original, editors);
  return files;
}

/** Writes the edited copy to a new temporary directory. */
export function tamperWithPacket(packet: string, edit: Change<PacketEditor>, options?: TamperOptions): string {
  const copy = join(createTemporaryDirectory(), "packet");
  writeFiles(copy, tamperWithFiles(packet, edit, options));
  return copy;
}

export const createMemorySource = (files: PacketFiles): PacketSource => ({
  path: "packet",
  entries: () => [...files].map(([path, { length }]) => ({ path, kind: "file", bytes: length })),
  read: (path) => files.get(path)!,
});

/** The findings of the edited copy, which stays in memory. */
export const getFindingsAfter = (packet: string, edit: Change<PacketEditor>, options?: TamperOptions) =>
  replayPacket(createMemorySource(tamperWithFiles(packet, edit, options))).findings;

/** The distinct codes, sorted. */
export const getCodesAfter = (packet: string, edit: Change<PacketEditor>, options?: TamperOptions): string[] =>
  [...new Set(getFindingsAfter(packet, edit, options).map(({ code }) => code))].sort();
