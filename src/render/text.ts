/** Escapes untrusted text for terminals and Markdown, and formats numbers. */

/**
 * Control and format characters move a cursor, end a line or reorder what is read. Compiling this takes a millisecond.
 */
const UNPRINTABLE = String.raw`[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]`;
/** Anything but ASCII and the micro sign, times sign, arrow and dashes of aba's own tables. */
const UNUSUAL = /[^ -~\u00b5\u00d7\u2013\u2014\u2192]/;

/** One line that is safe in a terminal. */
export function toPrintable(text: string): string {
  if (!UNUSUAL.test(text)) return text;
  const escapeCharacter = (character: string) => `\\u{${character.codePointAt(0)!.toString(16)}}`;
  return text.replace(/\r?\n|\t/g, " ").replace(new RegExp(UNPRINTABLE, "gu"), escapeCharacter);
}

/** Markup anywhere in a line, the starts of automatic links, and what opens a list or underlines a heading. */
const MARKUP =
  /[\\`*[\]<>|~&#$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=\/\/|-)|(?<=www)\.|^[-+=]|(?<=^\d{1,9})[.)](?= |$)/gi;
/** After an @, it keeps GitHub from notifying someone. */
const WORD_JOINER = "&#8288;";

/** One line that GitHub-flavoured Markdown shows as it is, in a paragraph or a table's cell. */
export const escapeMarkdown = (text: string): string =>
  toPrintable(text).trim().replace(MARKUP, "\\$&").replaceAll("@", `@${WORD_JOINER}`);

export const unescapeMarkdown = (text: string): string =>
  /[@\\]/.test(text) ? text.replaceAll(`@${WORD_JOINER}`, "@").replace(/\\([!-/:-@[-`{-~])/g, "$1") : text;

/** Someone's own words, as a block quote that can hold no table, link or HTML. */
export const quoteMarkdown = (text: string): string =>
  text
    .trim()
    .split(/\r?\n/)
    .map((line) => `> ${escapeMarkdown(line)}`.trimEnd())
    .join("\n");

/** At least four significant digits, and never an exponent in the range of real measurements. */
export function formatFigure(value: number): string {
  const magnitude = value === 0 ? 0 : Math.floor(Math.log10(Math.abs(value)));
  return value.toFixed(Math.min(Math.max(3 - magnitude, 0), 100));
}

/** A ratio near 1 is read against a threshold of half a percent, so it gets four decimals on both sides of 1. */
export const formatRatio = (value: number): string =>
  value >= 1 && value < 10 ? value.toFixed(4) : formatFigure(value);

export const truncateText = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

export const formatCount = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const formatPercent = (fraction: number): string => `${Number((100 * fraction).toPrecision(6))}%`;
