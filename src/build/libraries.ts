/** Finds the libraries that a launcher links, so that they are found again when it is loaded. */
import { spawnSync } from "node:child_process";
import { mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { LIBRARY_FILE } from "../experiment/libraries.ts";
import type { FileDigest } from "../format/schema/common.ts";
import { isFile, readFileDigest } from "../support/files.ts";
import { listDirectory } from "./cache.ts";
import { getPythonProgram, splitSearchPath, type Toolchain } from "./toolchain.ts";
import { type Tree, toProjectPath } from "./tree.ts";

export interface Library {
  /** What the linker looks for, such as libcublas.so. Absent when `link` gives the file's path. */
  linkName?: string;
  path: string;
  /** Headers that came with it and that the compiler would not find by itself. */
  headers?: string;
}

function findLibraryIn(directories: string[], name: string): Library | undefined {
  const linkName = `lib${name}.so`;
  for (const directory of directories) {
    const names = listDirectory(directory);
    // Python's wheels hold only versioned files, such as libcublas.so.13.
    const shared = names.find((file) => file === linkName || file.startsWith(`${linkName}.`));
    if (shared && isFile(join(directory, shared))) return { linkName, path: join(directory, shared) };
    if (names.includes(`lib${name}.a`)) return { linkName: `lib${name}.a`, path: join(directory, `lib${name}.a`) };
  }
  return undefined;
}

let wheelDirectories: string[] | undefined;

/** NVIDIA's wheels, which PyTorch depends on, unpack to site-packages/nvidia/<name>/{include,lib}. */
export function listWheelLibraryDirectories(): string[] {
  wheelDirectories ??= (
    spawnSync(getPythonProgram(), ["-c", "import nvidia; print(*nvidia.__path__, sep='\\n')"], {
      encoding: "utf8",
    }).stdout?.match(/.+/g) ?? []
  ).flatMap((directory) => listDirectory(directory).map((wheel) => join(directory, wheel, "lib")));
  return wheelDirectories;
}

function findInWheels(name: string): Library | undefined {
  const library = findLibraryIn(listWheelLibraryDirectories(), name);
  return library && { ...library, headers: join(dirname(library.path), "..", "include") };
}

export const findRuntimeLibrary = (toolchain: Toolchain): Library[] =>
  [findLibraryIn(toolchain.libraryPaths, "cudart")].filter((library) => library !== undefined);

/** An item of `link` is a library's name, a file's path or an option for nvcc. */
export function toLinkArgument(item: string): string {
  if (item.startsWith("-")) return item;
  return LIBRARY_FILE.test(item) ? toLinkerOption(item) : `-l${item}`;
}

const listSystemDirectories = (): string[] => [
  "/usr/local/lib",
  "/usr/lib64",
  "/usr/lib",
  ...listDirectory("/usr/lib").flatMap((name) => (name.endsWith("-gnu") ? `/usr/lib/${name}` : [])),
];

/** `found` leaves out what the linker and the loader find by themselves. `absent` names libraries that were not found. */
export function findLibraries(
  link: string[],
  tree: string,
  toolchain: Toolchain,
): { found: Library[]; absent: string[] } {
  const options = link.map(toLinkArgument);
  const getFlagValues = (flag: string) =>
    options.flatMap((option, index) => (option.startsWith(flag) ? [option.slice(2) || (link[index + 1] ?? "")] : []));
  const directories = [...getFlagValues("-L"), ...toolchain.libraryPaths, ...splitSearchPath("LIBRARY_PATH")].map(
    (directory) => resolve(tree, directory),
  );
  const linkerDirectories = [
    ...listSystemDirectories(),
    ...toolchain.libraryPaths.map((directory) => join(directory, "stubs")),
  ];
  const files = link.filter((item) => !item.startsWith("-") && LIBRARY_FILE.test(item));
  const found: Library[] = files.map((file) => ({ path: resolve(tree, file) })).filter(({ path }) => isFile(path));
  const absent: string[] = [];
  for (const name of getFlagValues("-l")) {
    const configured = findLibraryIn(directories, name);
    const hasLibrary = (directory: string) =>
      ["so", "a"].some((extension) => isFile(join(directory, `lib${name}.${extension}`)));
    if (!configured && linkerDirectories.some(hasLibrary)) continue;
    const library = configured ?? findInWheels(name);
    if (library) found.push(library);
    else absent.push(name);
  }
  return { found, absent };
}

/** Of the files that `link` gives by path, and the project's libraries that it gives by name. */
export const readLinkedFileDigests = (libraries: Library[], tree: Tree): FileDigest[] =>
  libraries.flatMap(({ linkName, path }) => {
    const name = toProjectPath(tree, path) ?? (linkName ? null : basename(path));
    return name === null ? [] : readFileDigest(name, path);
  });

/** Offers each library to the linker under the name that it looks for. */
export function createLinkEnvironment(libraries: Library[], scratch: string): NodeJS.ProcessEnv {
  const directory = join(scratch, "libraries");
  mkdirSync(directory);
  const paths = new Map(libraries.map(({ linkName, path }) => [linkName ?? basename(path), realpathSync(path)]));
  for (const [name, path] of paths) symlinkSync(path, join(directory, name));
  return { LIBRARY_PATH: [directory, ...splitSearchPath("LIBRARY_PATH")].join(delimiter) };
}

/** nvcc passes the option to a shell, with its quotes kept and its dollar signs escaped. */
const toLinkerOption = (option: string): string => `-Xlinker="${option}"`;

/** LD_LIBRARY_PATH comes before a RUNPATH, so a binary that was built elsewhere can still be pointed at its libraries. */
export const createRunPathFlags = (directories: string[]): string[] => [
  "-Xlinker=--enable-new-dtags",
  ...[...new Set(directories)].map((directory) => toLinkerOption(`-rpath=${directory}`)),
];
