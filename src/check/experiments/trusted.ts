/** The experiment files that the maintainers have merged: the merge base's, or without --base the working tree's. */
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempDisposableSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { BAG } from "../../format/bag.ts";
import { SOURCES_DIRECTORY } from "../../format/constants.ts";
import { UserError } from "../../support/errors.ts";
import { decodeText } from "../../support/text.ts";
import { type Change, listProjectFiles, readWithSubmodules } from "../change.ts";
import { isOutside, isUnder, isYamlFile, readWorkingFile } from "../paths.ts";
import { type DeclaredExperiment, type LoadMode, loadDeclaredExperiment, mayBeExperiment } from "./load.ts";

/** The loader checks that these exist, and does not read them. */
const CODE_FILE = /\.(cu|cuh|h|hpp|cpp|cc|cxx|ptx|cubin|so(\.\d+)*|py|[cm]?[jt]s)$/;

export class TrustedExperiments implements Disposable {
  readonly #root: string;
  readonly #change: Change | null;
  readonly #isAfterMerge: boolean;
  readonly #resources = new DisposableStack();
  #snapshot?: { directory: string; experimentFiles: string[] };

  /** `isAfterMerge`: the files are those that the next change will find at its merge base. */
  constructor(root: string, change: Change | null, { isAfterMerge = false } = {}) {
    this.#root = root;
    this.#isAfterMerge = isAfterMerge;
    this.#change = change;
  }

  /** Null when the file is absent or invalid, as one that only serves `extends` is. */
  loadFile(file: string, mode: LoadMode): DeclaredExperiment | null {
    const root = this.#change ? this.#getSnapshot().directory : this.#root;
    const experiment = isOutside(file) ? null : loadDeclaredExperiment(root, file, mode);
    return experiment instanceof UserError ? null : experiment;
  }

  /** The merge base's YAML files that may be experiments. */
  listFiles(): string[] {
    return this.#getSnapshot().experimentFiles;
  }

  /** Those of listFiles that do not load, unless another one names them, as `extends` does. */
  listInvalidFiles(): string[] {
    const { directory, experimentFiles } = this.#getSnapshot();
    const texts = new Map(experimentFiles.map((file) => [file, readFileSync(join(directory, file), "utf8")]));
    const isExtended = (file: string) =>
      texts.entries().some(([other, text]) => other !== file && text.includes(basename(file)));
    return experimentFiles.filter(
      (file) =>
        /\bcontrol["']?\s*:/.test(texts.get(file)!) && !isExtended(file) && !this.loadFile(file, { againstBase: true }),
    );
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }

  /** Writes as much of the merge base to a temporary directory as the loader needs. */
  #getSnapshot(): { directory: string; experimentFiles: string[] } {
    if (this.#snapshot) return this.#snapshot;
    const [root, change] = [this.#root, this.#change!];
    const directory = realpathSync(this.#resources.use(mkdtempDisposableSync(join(tmpdir(), "aba-base-"))).path);
    const prepareTarget = (file: string) => {
      mkdirSync(dirname(join(directory, file)), { recursive: true });
      return join(directory, file);
    };
    const exportFiles = (paths: string[]) =>
      readWithSubmodules(root, this.#isAfterMerge ? "HEAD" : change.mergeBase, paths).flatMap((committed, index) => {
        const isUncommitted = this.#isAfterMerge && change.uncommitted.has(paths[index]!);
        const bytes = isUncommitted ? readWorkingFile(root, paths[index]!) : committed;
        if (bytes) writeFileSync(prepareTarget(paths[index]!), bytes);
        return bytes ? [{ path: paths[index]!, bytes }] : [];
      });

    const allFiles = listProjectFiles(root, this.#isAfterMerge ? { files: change.uncommitted } : change);
    // A packet holds copies of its experiment files.
    const packets = allFiles.filter((file) => file.endsWith(`/${BAG.tagManifest}`)).map(dirname);
    const files = allFiles.filter(
      (file) => !(file.includes(`/${SOURCES_DIRECTORY}/`) && packets.some((packet) => isUnder(`${packet}/data`, file))),
    );
    const documents = exportFiles(files.filter(isYamlFile)).map(({ path, bytes }) => ({
      path,
      text: decodeText(bytes),
    }));
    const experiments = documents.filter(({ text }) => mayBeExperiment(text));
    if (experiments.length > 0)
      for (const file of files.filter((path) => CODE_FILE.test(path))) writeFileSync(prepareTarget(file), "");
    if (experiments.some(({ text }) => text.includes("npy"))) {
      const arrays = files.filter((file) => file.endsWith(".npy"));
      exportFiles(arrays.filter((file) => change.files.has(file)));
      // An unchanged array is taken from the working tree, where Git LFS has replaced its pointer.
      for (const file of arrays.filter((path) => !change.files.has(path) && existsSync(join(root, path))))
        copyFileSync(join(root, file), prepareTarget(file));
    }
    this.#snapshot = { directory, experimentFiles: experiments.map(({ path }) => path) };
    return this.#snapshot;
  }
}
