/** Paths as git and plans write them: relative to the project's root, with forward slashes. */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, posix, relative, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { resolvePackagePath } from "../support/installation.ts";

/** `./packets/a/` and `packets\a` are `packets/a`. */
export const normalisePath = (path: string): string => posix.normalize(path.replaceAll("\\", "/")).replace(/\/+$/, "");

/** For a path on the command line. git gives the root with its links resolved. */
export const toRootRelative = (root: string, path: string): string =>
  relative(root, existsSync(path) ? realpathSync.native(path) : resolve(path)).replaceAll(sep, "/") || ".";

export const isOutside = (path: string): boolean => isAbsolute(path) || path.split("/").includes("..");

export const isUnder = (directory: string, path: string): boolean =>
  directory === "." ? !isOutside(path) : path === directory || path.startsWith(`${directory}/`);

/** Release 0.1.0 kept the harness under kernels/, and its packets name it there. */
const isAbaFile = (path: string): boolean =>
  [path, path.replace(/^kernels\//, "")].some((candidate) => existsSync(resolvePackagePath(candidate)));

export const isYamlFile = (path: string): boolean => /\.ya?ml$/i.test(path);

export const isScriptFile = (path: string): boolean => /\.[cm]?[jt]s$/.test(path);

/** No build reads these, unless a source includes one. */
export const isDocumentation = (path: string): boolean =>
  /\.(md|markdown|mdx|rst|adoc|png|jpe?g|gif|svg|pdf)$/i.test(path);

/** aba's headers are excluded: a new harness does not invalidate old times. A project's files beside them count. */
export function isProjectSource(path: string): boolean {
  const packagePath = /(?:^|\/)(kernels\/(?:harness|include)\/.+)/.exec(path)?.[1];
  return !isOutside(path) && !(packagePath !== undefined && isAbaFile(packagePath));
}

/** A pattern that names a directory covers all that is in it. */
export const createPathMatcher = (patterns: string[]): ((path: string) => boolean) => {
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { dot: true },
  );
  return (path) => matches(path);
};

/** Null unless `path` names a regular file of the project. */
export function readWorkingFile(root: string, path: string): Buffer | null {
  const absolute = resolve(root, path);
  return !isOutside(path) && existsSync(absolute) && statSync(absolute).isFile() ? readFileSync(absolute) : null;
}
