/** Which project files a source depends on. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { getDirectoriesInFlags } from "../../experiment/source-names.ts";
import type { Subject } from "../../format/schema/plan.ts";
import { type Change, listProjectFiles } from "../change.ts";
import {
  createPathMatcher,
  isDocumentation,
  isScriptFile,
  isUnder,
  isYamlFile,
  readWorkingFile,
  toRootRelative,
} from "../paths.ts";
import type { Review } from "../review.ts";
import { type HeaderReference, listHeaderReferences, listPathLiterals, listPythonImports } from "./references.ts";

const BINARY_FILE = /\.(npy|npz|cubin|pyc|so|a|o|zip|bin|pt|safetensors)$/;

/** `a/b.py`, `a/b/__init__.py`, `a/b.abi3.so` and `a/__pycache__/b.cpython-312.pyc` are all `a/b`. */
const getModulePath = (file: string): string =>
  posix.normalize(
    file
      .replace(/\.[^/]*$/, "")
      .replace(/__pycache__\/(?=[^/]*$)/, "")
      .replace(/(^|\/)__init__$/, ""),
  );

const hasNonCExtension = (path: string): boolean =>
  BINARY_FILE.test(path) || isScriptFile(path) || isYamlFile(path) || path.endsWith(".py");

/** nvcc includes these in every build, or through CUDA's own headers, and searches the `include` directories first. */
const TOOLCHAIN_HEADER = new RegExp(
  `^(?:${[
    "(?:bits|crt|debug|ext|gnu|linux|nv|nv/detail|bits/types|pstl|sys|tr1)/[^/]+",
    String.raw`(?:cuda_(?:runtime|device_runtime|fp\d|bf16)|sm_\d|std|features)[\w-]*\.h(?:pp)?`,
    String.raw`(?:builtin|device|driver|library|surface|texture|vector)_(?:types|(?:\w+_)?functions|launch_parameters)\.h(?:pp)?`,
    String.raw`(?:alloca|assert|channel_descriptor|ctype|cuda|endian|(?:sys)?limits|math|strings?|time)\.h`,
    String.raw`cmath|cstd\w+|initializer_list|limits|new|type_traits|utility`,
  ].join("|")})$`,
);

/** The directories in which the compiler looks for a header, after that of the including file. */
export const listIncludeDirectories = (subject: Subject): string[] => [
  ...subject.include,
  ...getDirectoriesInFlags(subject),
];

export interface Inclusion extends HeaderReference {
  includer: string;
}

export class DependencyGraph {
  readonly files: Set<string>;
  readonly #root: string;
  readonly #changedFiles: Set<string>;
  /** By a module's path without an extension: the files that Python may load for it. */
  readonly #moduleFiles: Map<string, string[]>;
  /** The directories on `sys.path`. Each Python subject adds its own. */
  readonly #importRoots = new Set([".", "src"]);
  readonly #toolchainHeaders = new Map<string, string[]>();
  readonly #filesByName: Map<string, string[]>;
  /** By a subject's file: the dependencies that its text does not show. */
  readonly #declaredEdges = new Map<string, Set<string>>();
  readonly #textEdges = new Map<string, string[]>();
  readonly #inclusions = new Map<string, Inclusion[]>();

  constructor({ root, change, merged }: Pick<Review, "root" | "merged"> & { change: Pick<Change, "files"> }) {
    this.#root = root;
    this.files = new Set(listProjectFiles(root, change));
    this.#changedFiles = change.files;
    const moduleFiles = this.files.values().filter((file) => /\.(py|pyc|so)$/.test(file));
    this.#moduleFiles = Map.groupBy(moduleFiles, getModulePath);
    this.#filesByName = Map.groupBy(this.files, (file) => posix.basename(file));
    for (const { subject, sources } of merged.flatMap(({ cases }) => cases).flatMap(({ arms }) => arms))
      this.#addDependencies(subject.path, sources.keys());
  }

  /** Adds the files that the subject's settings name: forced includes, libraries and headers in defines. */
  addBuildInputs(subject: Subject): void {
    const { kind, path, flags, link, defines } = subject;
    if (kind === "python" && !this.#importRoots.has(this.#findImportRoot(path))) {
      this.#importRoots.add(this.#findImportRoot(path));
      for (const file of this.#textEdges.keys()) if (file.endsWith(".py")) this.#textEdges.delete(file);
    }
    const words = [...flags, ...link].flatMap((flag) => flag.split(/[=,]/)).map((word) => posix.normalize(word));
    const headers = Object.values(defines).flatMap((value) => listHeaderReferences(`#include ${value}`));
    this.#addDependencies(path, [
      ...words.filter((word) => this.files.has(word)),
      ...headers.flatMap((header) => this.#resolveHeader(path, header)),
      ...this.listToolchainHeaders(subject),
    ]);
  }

  /** The project's files that replace a header of the toolchain, although no source includes them. */
  listToolchainHeaders(subject: Subject): string[] {
    return listIncludeDirectories(subject).flatMap((directory) =>
      this.#toolchainHeaders.getOrInsertComputed(directory, () => {
        const prefix = posix.join(directory, "/").replace(/^\.\/$/, "");
        return [...this.files].filter(
          (file) => file.startsWith(prefix) && TOOLCHAIN_HEADER.test(file.slice(prefix.length)),
        );
      }),
    );
  }

  /** The files that a build command's `sources` match. */
  matchSources(patterns: string[]): Set<string> {
    if (patterns.length === 0) return new Set();
    const isIncluded = createPathMatcher(patterns.filter((pattern) => !pattern.startsWith("!")));
    const isExcluded = createPathMatcher(
      patterns.flatMap((pattern) => (pattern.startsWith("!") ? pattern.slice(1) : [])),
    );
    return new Set(this.files.values().filter((file) => isIncluded(file) && !isExcluded(file)));
  }

  /** git lists only the target of a symbolic link as changed, while an experiment names the link. */
  mayBeChanged(path: string): boolean {
    return this.#changedFiles.has(path) || this.resolveLinks(path) !== path;
  }

  /** The files that the text of `path` names. */
  getDirectDependencies(path: string): string[] {
    return this.#textEdges.getOrInsertComputed(path, () => this.#listDependencies(path));
  }

  /** `paths` and all that they depend on, directly or not. */
  getClosure(paths: Iterable<string>): Set<string> {
    const closure = new Set(paths);
    for (const path of closure) {
      const named = this.getDirectDependencies(path);
      for (const dependency of [...named, ...(this.#declaredEdges.get(path) ?? [])]) closure.add(dependency);
    }
    return closure;
  }

  /** The directives that may name `path`, in the files that getClosure has visited. */
  listInclusions(path: string): Inclusion[] {
    return this.#inclusions.get(path) ?? [];
  }

  /** The project file that `path` names once symbolic links are resolved. */
  resolveLinks(path: string): string {
    const absolute = join(this.#root, path);
    return existsSync(absolute) ? toRootRelative(realpathSync.native(this.#root), absolute) : path;
  }

  #addDependencies(path: string, dependencies: Iterable<string>): void {
    const edges = this.#declaredEdges.getOrInsertComputed(path, () => new Set());
    for (const dependency of dependencies) edges.add(dependency);
  }

  #listDependencies(path: string): string[] {
    // In YAML, a line that starts with #include is a comment.
    if (BINARY_FILE.test(path) || isYamlFile(path)) return [];
    const text = readWorkingFile(this.#root, path)?.toString();
    return text === undefined ? this.#listLinkedFiles(path) : this.listNamedFiles(path, text);
  }

  /** The files that `path` would name if it held `text`, as it may at another revision. */
  listNamedFiles(path: string, text: string): string[] {
    if (path.endsWith(".py")) return [...this.#resolveImports(path, text), ...this.#resolveLiterals(path, text)];
    if (isScriptFile(path)) return this.#resolveLiterals(path, text);
    return this.#listIncludedFiles(path, text);
  }

  /** The preprocessor ignores extensions, so this also follows the included files that #listDependencies does not parse as C. */
  #listIncludedFiles(path: string, text: string): string[] {
    const resolveHeaders = (includer: string, source: string) =>
      listHeaderReferences(source).flatMap((header) => this.#resolveHeader(includer, header));
    const included = new Set(resolveHeaders(path, text));
    for (const file of included) {
      if (!hasNonCExtension(file)) continue;
      const source = readWorkingFile(this.#root, file)?.toString() ?? "";
      for (const header of resolveHeaders(file, source)) included.add(header);
    }
    return [...included];
  }

  /** The files of the directory that `link` points to, by their paths through the link. */
  #listLinkedFiles(link: string): string[] {
    const target = this.resolveLinks(link);
    if (target === link || !this.files.has(link) || !statSync(join(this.#root, link)).isDirectory()) return [];
    return [...this.files]
      .filter((file) => isUnder(target, file) && !isDocumentation(file))
      .map((file) => posix.join(link, posix.relative(target, file)));
  }

  /** The include directories are unknown, so a header that is not beside `includer` may be any file of that name. */
  #resolveHeader(includer: string, header: HeaderReference): string[] {
    const sibling = posix.join(posix.dirname(includer), header.name);
    const suffix = `/${posix.normalize(header.name).replace(/^(\.\.\/)+/, "")}`;
    const paths =
      header.isQuoted && existsSync(join(this.#root, sibling))
        ? [sibling]
        : (this.#filesByName.get(posix.basename(suffix)) ?? []).filter((file) => `/${file}`.endsWith(suffix));
    for (const path of paths) this.#inclusions.getOrInsert(path, []).push({ ...header, includer });
    return paths;
  }

  /** The directory above the packages that contain `path`. */
  #findImportRoot(path: string): string {
    let directory = posix.dirname(path);
    while (directory !== "." && this.files.has(`${directory}/__init__.py`)) directory = posix.dirname(directory);
    return directory;
  }

  /** Importing a.b.c runs a and a.b too, and so does importing `path` itself. */
  #resolveImports(path: string, text: string): string[] {
    const directory = posix.dirname(path);
    const importRoot = this.#findImportRoot(path);
    const ownStems = [getModulePath(path)];
    for (let parent = directory; parent !== importRoot; parent = posix.dirname(parent)) ownStems.push(parent);
    const stems = listPythonImports(text).flatMap((name) => {
      const [dotCount, parts] = [/^\.*/.exec(name)![0].length, name.split(".").filter(Boolean)];
      const roots =
        dotCount > 0
          ? [posix.join(directory, "../".repeat(dotCount - 1))]
          : [directory, importRoot, ...this.#importRoots];
      const prefixes = [...(dotCount > 0 ? [[]] : []), ...parts.map((_, index) => parts.slice(0, index + 1))];
      return roots.flatMap((root) => prefixes.map((prefix) => posix.join(root, ...prefix)));
    });
    return [...ownStems, ...stems].flatMap((stem) => this.#moduleFiles.get(stem.replace(/\/$/, "")) ?? []);
  }

  #resolveLiterals(path: string, text: string): string[] {
    // A script may omit the extension of a module, or write .js for a .ts file.
    const expandExtensions = (file: string) =>
      isScriptFile(path) ? [file, `${file}.js`, `${file.replace(/\.js$/, "")}.ts`] : [file];
    return listPathLiterals(text)
      .flatMap((literal) => [posix.join(posix.dirname(path), literal), posix.normalize(literal)])
      .flatMap(expandExtensions)
      .filter((file) => this.files.has(file) && !isDocumentation(file));
  }
}
