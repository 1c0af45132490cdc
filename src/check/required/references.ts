/** The file and module names in a source's text. No compiler or interpreter runs, so every conditional branch counts. */
import { findImportedNames } from "../../experiment/source-names.ts";

export interface HeaderReference {
  name: string;
  /** The compiler looks beside the including file first. */
  isQuoted: boolean;
  /** `__has_include`: the header's existence changes the build. */
  isProbe: boolean;
}

/** Horizontal white space and block comments. */
const GAP = String.raw`(?:[^\S\n]|/\*(?:[^*]|\*(?!/))*\*/)*`;
/** A macro that expands to a header's name counts, since any file may include it. */
const DIRECTIVE = String.raw`(?:^|\*/)[^\S\n]*(?:#|%:)${GAP}(?<directive>include_next|include|import|embed|define${GAP}\w+)`;
const HEADER_REFERENCE = new RegExp(
  String.raw`(?:${DIRECTIVE}|__has_include\s*\()${GAP}(?<delimiter>[<"])(?<name>[^>"\n]+)`,
  "gm",
);

/** Compilers allow white space between the backslash and the line terminator. */
const LINE_SPLICE = /\\[ \t\f\v]*(?:\r\n?|\n)/g;

export const listHeaderReferences = (text: string): HeaderReference[] =>
  [...text.replace(LINE_SPLICE, "").matchAll(HEADER_REFERENCE)].map(({ groups }) => ({
    name: groups!.name!,
    isQuoted: groups!.delimiter === '"' && groups!.directive !== "include_next",
    isProbe: groups!.directive === undefined,
  }));

const DYNAMIC_IMPORT = /\b(?:import_module|__import__)\s*\(\s*["']([\w.]+)["']/g;

/** Dotted names, with the leading dots of a relative import. */
export const listPythonImports = (text: string): string[] => [
  ...findImportedNames(text),
  // A `#` in a string starts no comment, and Python allows other white space than findImportedNames does.
  ...findImportedNames(
    text
      .replace(/(["'])(?:\\.|(?!\1)[^\\\r\n])*\1/g, '""')
      .replace(/\r\n?/g, "\n")
      .replaceAll("\f", " ")
      .replace(/[ \t]*\.[ \t]*/g, ".")
      .replace(/\bfrom\./g, "from .")
      .replace(/\.import\b/g, ". import"),
  ),
  ...[...text.matchAll(DYNAMIC_IMPORT)].map(([, name]) => name!),
];

/** The string literals that could be relative paths: a script's imports, data files and extension sources. */
export const listPathLiterals = (text: string): string[] =>
  [...text.matchAll(/["'`]([\w.+-]*[./][\w./+-]+)(?=["'`])/g)].map(([, path]) => path!);
