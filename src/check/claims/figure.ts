/** Compares a value with the text that prints it, at the precision and in the unit of that text. */

import { OUTCOMES } from "../../format/selectors.ts";
import { ABSENT } from "../../render/cells.ts";
import { escapeMarkdown, formatFigure, formatRatio } from "../../render/text.ts";
import type { Kind, Value } from "./fields.ts";
import { ClaimError } from "./marker.ts";

/** A figure as it is printed, and as it should be. */
export interface Reading {
  /** An offset into the text that was given. */
  start: number;
  printed: string;
  correct: string;
}

export interface Style {
  digits?: string;
  /** What stands after the marker, or in the column's heading. It counts when the figure has no unit itself. */
  unit?: string;
}

export const PLACEHOLDER = "?";
/** Any but a bare `s`, which may also be a plural's. */
export const TIME_UNIT = String.raw`(?:(?:nano|micro|milli)seconds?|seconds|(?:[nuµμm]|&micro;|&mu;)s(?:ecs?)?|secs?)(?!\p{L})`;
/** Of a bandwidth, a FLOP rate, an energy or a memory size. */
export const METRIC_UNIT = String.raw`(?:[MGT]B/s|[KMG]iB|[kMG]B|[GTP]FLOP(?:/s|[sS])?|[uµμm]?J)(?!\p{L})`;
export const UNIT = String.raw`(?:${METRIC_UNIT}|${TIME_UNIT}|[sx](?!\p{L})|[×%])`;
/** Keyed by the prefix of a unit's name. The first match applies. */
const PER_MICROSECOND: [RegExp, number][] = [
  [/^(?:[uµμ&]|micro)/, 1],
  [/^n/, 1e3],
  [/^m/, 1e-3],
  [/^s/, 1e-6],
];
/** The kind that a METRIC_UNIT measures, and how many of that unit make the field's own. */
const METRIC_SCALES: [RegExp, Kind, number][] = [
  [/^MB\/s/, "bandwidth", 1e3],
  [/^GB\/s/, "bandwidth", 1],
  [/^TB\/s/, "bandwidth", 1e-3],
  [/^KiB/, "memory", 2 ** 10],
  [/^MiB/, "memory", 1],
  [/^GiB/, "memory", 2 ** -10],
  [/^kB/, "memory", 2 ** 20 / 1e3],
  [/^MB/, "memory", 2 ** 20 / 1e6],
  [/^GB/, "memory", 2 ** 20 / 1e9],
  [/^GF/, "FLOP rate", 1e3],
  [/^TF/, "FLOP rate", 1],
  [/^PF/, "FLOP rate", 1e-3],
  [/^[uµμ]J/, "energy", 1e3],
  [/^mJ/, "energy", 1],
  [/^J/, "energy", 1e-3],
];
const GAP = String.raw`(?:[\s*_\x60]|&nbsp;)*`;
/** Not the tail of 3,86, 1e-3, 1 234 or a word. */
const START = String.raw`(?<![\p{L}\d.,]|\de[-+]|\d[ \u00a0\u202f](?=\d{3}))`;
/** Right after another figure or its marker, a dash joins the two and is no minus. */
const SIGN = "(?:[+−]|(?<!-->|[×%])[-–])";
const NUMBER = String.raw`${SIGN}?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?`;
/** A placeholder, also as ?? or ?.??, but not the end of a question. */
const PLACEHOLDER_PATTERN = String.raw`(?<![\p{L}\d?])\?+(?:\.\?+)?`;
const createRangePattern = (end: string) => String.raw`${end}[×x%]?\s*(?:to|and|[-–—,])\s*${end}`;
const createEndingPattern = (figure: string) =>
  new RegExp(
    String.raw`(?<figure>${figure}|${PLACEHOLDER_PATTERN}|${ABSENT})${GAP}(?<unit>${UNIT})?[\])]?${GAP}$`,
    "u",
  );
const ENDINGS = {
  number: createEndingPattern(START + NUMBER),
  tolerance: createEndingPattern(String.raw`${START}${NUMBER}(?:e[-+]?\d+)?`),
  interval: createEndingPattern(`${START}${createRangePattern(NUMBER)}|${createRangePattern(PLACEHOLDER_PATTERN)}`),
};

function getUnitScale({ kind }: Value, unit: string | undefined): number {
  if (unit === undefined) return 1;
  const [, metricKind, metricScale] = METRIC_SCALES.find(([start]) => start.test(unit)) ?? [];
  if (metricKind === kind) return metricScale!;
  // A case's parameter may be in any unit.
  if (metricKind && kind === "count") return 1;
  const perMicrosecond = metricKind ? undefined : PER_MICROSECOND.find(([start]) => start.test(unit))?.[1];
  if (kind === "time" && perMicrosecond) return perMicrosecond;
  if ((kind === "ratio" || kind === "interval") && !perMicrosecond && !metricKind) return unit === "%" ? 100 : 1;
  if ((kind === "percentage" && unit === "%") || (kind === "count" && /[×x]/.test(unit))) return 1;
  throw new ClaimError(`the figure is given in ${unit}, and this field is a ${kind}. Correct the unit or the field.`);
}

function formatNewFigure({ kind }: Value, value: number, digits?: string): string {
  if (kind === "tolerance") return value === 0 ? "0" : value.toExponential(digits === undefined ? 1 : Number(digits));
  if (digits !== undefined) return value.toFixed(Number(digits));
  if (kind === "count") return String(value);
  if (kind === "percentage") return value.toFixed(1);
  return kind === "ratio" || kind === "interval" ? formatRatio(value) : formatFigure(value);
}

/** `printed` when it is `value` rounded, and otherwise `value` in its style. A tie may round either way. */
function correctFigure(printed: string, value: number): string {
  const decimals = Math.min(/\.(\d*)/.exec(printed)?.[1]?.length ?? 0, 20);
  if (printed.includes("e")) {
    const rounded = value.toExponential(decimals);
    return Number(printed) === Number(rounded) ? printed : rounded;
  }
  const error = Math.abs(Number(printed.replaceAll(",", "").replace(/[−–]/, "-")) - value);
  if (error <= 0.5 * 10 ** -decimals + 1e-12 * Math.abs(value)) return printed;
  return value.toLocaleString("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    useGrouping: printed.includes(","),
    signDisplay: printed.startsWith("+") ? "exceptZero" : "negative",
  });
}

function readNumbers(text: string, value: Value, numbers: number[] | null, style: Style): Reading {
  const match = ENDINGS[value.kind === "interval" || value.kind === "tolerance" ? value.kind : "number"].exec(text);
  if (!match) {
    const example = value.kind === "interval" ? "0.79 to 0.81" : "1,234.5";
    const found = JSON.stringify(/.{0,24}$/.exec(text.trimEnd())![0]);
    throw new ClaimError(
      `${found} does not end in a figure such as ${example}. Put the marker right after the figure, or after a ? that aba check --write fills in.`,
    );
  }
  const { figure: printed = "", unit = style.unit } = match.groups!;
  const reading = { start: match.index, printed };
  if (numbers === null) return { ...reading, correct: ABSENT };
  const scaled = numbers.map((number) => number * getUnitScale(value, unit));
  if (printed.startsWith(PLACEHOLDER) || printed === ABSENT) {
    return { ...reading, correct: scaled.map((number) => formatNewFigure(value, number, style.digits)).join(" to ") };
  }
  if (value.kind !== "interval") {
    const correct = correctFigure(printed, scaled[0]!);
    // "0 ms" would be true of every fast kernel.
    const roundsToZero =
      ["time", "ratio", "bandwidth", "FLOP rate", "energy", "memory", "tolerance"].includes(value.kind) &&
      Number(correct) === 0;
    return { ...reading, correct: roundsToZero ? formatNewFigure(value, scaled[0]!, style.digits) : correct };
  }
  return {
    ...reading,
    correct: printed.replace(/\d+(?:\.\d+)?/g, (end) => correctFigure(end, scaled.shift() ?? Number.NaN)),
  };
}

const EMPHASIS_MARKS = /^[\s*_`]+|[\s*_`]+$/g;

/** A verdict may open a sentence. Other words are names, whose letter case counts. */
function readWords(text: string, words: string, isWhole: boolean): Reading {
  const [before] = text.split(/[\s*_`]+$/) as [string];
  const isVerdict = OUTCOMES.includes(words);
  const isCorrect = (printed: string) =>
    [words, escapeMarkdown(words)].includes(isVerdict ? printed.toLowerCase() : printed);
  const lastWord = new RegExp(String.raw`(?:${PLACEHOLDER_PATTERN}|(?<![\p{L}])(?:${OUTCOMES.join("|")}))$`, "iu").exec(
    before,
  )?.[0];
  const tails = [words, escapeMarkdown(words)]
    .map(({ length }) => before.slice(-length))
    .filter((tail) => !/[\p{L}\d]$/u.test(before.slice(0, -tail.length)));
  const printed = isWhole ? text.replace(EMPHASIS_MARKS, "") : (tails.find(isCorrect) ?? lastWord);
  if (printed === undefined) {
    throw new ClaimError(
      `the text before the marker should end in "${words}". Write ? there, and run aba check --write.`,
    );
  }
  return {
    start: before.length - printed.length,
    printed,
    correct: isCorrect(printed) ? printed : escapeMarkdown(words),
  };
}

/** Reads the figure that `text` ends in. `isCell`: the text is a table's cell, so a name fills the whole of it. */
export function readFigure(text: string, value: Value, style: Style, isCell = false): Reading {
  const { content } = value;
  return typeof content === "string" ? readWords(text, content, isCell) : readNumbers(text, value, content, style);
}
