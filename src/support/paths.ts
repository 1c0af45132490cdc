import { isAbsolute, relative } from "node:path";

/** `path` relative to `directory`, or null when it is outside `directory`. */
export function getPathWithin(directory: string, path: string): string | null {
  const relativePath = relative(directory, path);
  return relativePath === ".." || relativePath.startsWith("../") || isAbsolute(relativePath) ? null : relativePath;
}

/** A plain path is left unquoted, so that it also works inside the user's own quotes. */
export const quoteShellWord = (path: string): string =>
  /^[\w./=+-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

/** Installed packages and aba's files are inside a project but are not its sources. */
export const FOREIGN_DIRECTORIES = [".aba", ".git", "node_modules", "site-packages", "__pycache__"];
