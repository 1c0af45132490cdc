/** The files that a compilation read. They are known only afterwards, so a cached build is checked against them. */
import { dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isFile, readFile } from "../support/files.ts";
import { resolvePackagePath } from "../support/installation.ts";
import { getPathWithin } from "../support/paths.ts";
import { areSystemInputsCurrent, recordSystemInputs } from "./system-inputs.ts";
import type { Toolchain } from "./toolchain.ts";
import { getWorkingTree, type Tree, toProjectPath } from "./tree.ts";

export interface Inputs {
  /** Digests by path: relative to the tree, unless the compiler was pointed elsewhere. */
  files: Record<string, string>;
  /** For each header that a source includes, the files of that name. A new one may be found ahead of the old. */
  resolvedHeaders: Record<string, string[]>;
  /** For each header that a source tests with __has_include, whether it was there. */
  optional: Record<string, boolean>;
  /** The environment's search path, when a file may have come through it. */
  searchPath: string | null;
  /** The key of the record of the system's headers and the linker's inputs. */
  system: string;
}

export const ABA_HEADERS = resolvePackagePath("kernels/include");

export const getHeaderSearchPath = (): string => `${process.env.CPATH ?? ""}|${process.env.CPLUS_INCLUDE_PATH ?? ""}`;

/** The prerequisites in a make rule, as `nvcc -MD` writes it. */
export const parseDependencies = (rule: string): string[] =>
  (rule.slice(rule.indexOf(" : ") + 3).match(/(?:\\ |\S)+/g) ?? [])
    .filter((word) => word !== "\\")
    .map((word) => word.replaceAll("\\ ", " "));

/** Where the compiler looks for a header. */
export interface HeaderSearch {
  tree: Tree;
  toolchain: Toolchain;
  /** All but the toolchain's built-in directories, in order. */
  headerDirectories: string[];
}

const findHeaderPaths = (name: string, { tree, headerDirectories }: HeaderSearch): string[] =>
  headerDirectories
    .filter((directory) => isFile(resolve(tree.directory, directory, name)))
    .map((directory) => toProjectPath(tree, resolve(tree.directory, directory, name)) ?? join(directory, name));

const hasHeader = (name: string, search: HeaderSearch): boolean =>
  findHeaderPaths(name, search).length > 0 ||
  search.toolchain.ownHeaders.some((directory) => isFile(resolve(directory, name)));

const INCLUDE = /#\s*include(?:_next)?\s*[<"]([^>"\n]+)/g;
const HAS_INCLUDE = /__has_include\s*\(\s*[<"]([^>"]+)/g;

/** A header is looked for beside the file that names it, too. */
const getLookupNames = (file: string, name: string): string[] => [name, join(dirname(file), name)];

export function recordInputs(paths: string[], linkedPaths: string[], search: HeaderSearch): Inputs {
  const { tree, toolchain, headerDirectories } = search;
  const systemPaths = [...linkedPaths];
  const files: Inputs["files"] = {};
  const projectTexts = new Map<string, string>();
  for (const path of paths) {
    const absolute = resolve(tree.directory, path);
    // The configuration key already covers these.
    if (getPathWithin(ABA_HEADERS, absolute) !== null) continue;
    if (toolchain.ownHeaders.some((directory) => getPathWithin(directory, absolute) !== null)) {
      systemPaths.push(absolute);
      continue;
    }
    const found = readFile(absolute);
    if (!found) continue;
    const inProject = toProjectPath(tree, absolute);
    files[inProject ?? path] = found.sha256;
    if (inProject) projectTexts.set(inProject, found.content.toString());
  }
  const findDirectiveNames = (directive: RegExp) =>
    [...projectTexts].flatMap(([file, text]) =>
      [...text.matchAll(directive)].flatMap(([, name]) => getLookupNames(file, name!)),
    );
  // A macro may spell the name, which then shows only in what was read.
  const byMacro = [...projectTexts]
    .filter(([, text]) => /#\s*include\s+\w/.test(text))
    .flatMap(([file]) =>
      [...projectTexts.keys()]
        .flatMap((path) =>
          headerDirectories.map((directory) =>
            getPathWithin(resolve(tree.directory, directory), join(tree.directory, path)),
          ),
        )
        .flatMap((name) => (name === null ? [] : getLookupNames(file, name))),
    );
  return {
    files,
    resolvedHeaders: Object.fromEntries(
      [...findDirectiveNames(INCLUDE), ...byMacro].map((name) => [name, findHeaderPaths(name, search)]),
    ),
    optional: Object.fromEntries(findDirectiveNames(HAS_INCLUDE).map((name) => [name, hasHeader(name, search)])),
    searchPath: projectTexts.size < Object.keys(files).length ? getHeaderSearchPath() : null,
    system: recordSystemInputs(systemPaths, tree),
  };
}

export const areInputsCurrent = (
  { files, resolvedHeaders, optional, searchPath, system }: Inputs,
  search: HeaderSearch,
): boolean =>
  (searchPath === null || searchPath === getHeaderSearchPath()) &&
  Object.entries(files).every(([path, sha256]) => readFile(resolve(search.tree.directory, path))?.sha256 === sha256) &&
  Object.entries(resolvedHeaders).every(([name, paths]) => isDeepStrictEqual(findHeaderPaths(name, search), paths)) &&
  Object.entries(optional).every(([name, present]) => hasHeader(name, search) === present) &&
  areSystemInputsCurrent(system, search.tree);

/** A file that a revision has, and that its build took from the working tree instead. */
export function findWorkingTreeInput({ files }: Inputs, tree: Tree): string | undefined {
  if (tree.revision === null) return undefined;
  return Object.keys(files)
    .flatMap((path) => toProjectPath(getWorkingTree(tree.root), resolve(tree.directory, path)) ?? [])
    .find((path) => isFile(join(tree.directory, path)));
}
