/** Reads timeline.csv and samples.csv. Samples go straight from bytes to columns: a million must not become objects. */
import { CACHE_LABELS, type CacheLabel } from "./constants.ts";
import { MEASUREMENT_COLUMNS, type Measurement, SAMPLE_COLUMNS } from "./timeline.ts";

/** The columns from which times are computed. */
export interface Spans {
  /** Measurement m has the samples from first[m] up to first[m + 1]. Sample i is on line i + 2. */
  first: Uint32Array;
  calls: Float64Array;
  span_ns: Float64Array;
}

/** samples.csv by column. An empty host bound is NaN, and an empty or absent later field is 0. */
export interface Samples extends Spans {
  host_min_ns: Float64Array;
  host_max_ns: Float64Array;
  start_ns: Float64Array;
  marker_span_ns: Float64Array;
  sm_clock_mhz: Float64Array;
  power_mw: Float64Array;
}

export class CsvError extends Error {
  constructor(line: number, problem: string) {
    super(`line ${line}: ${problem}`);
  }
}

const NEWLINE = 10;
const COMMA = 44;
const POINT = 46;
const ZERO = 48;
const CHUNK_BYTES = 1 << 16;

const toBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Without the header. Counting stops soon after `limit`. */
export function countRecords(bytes: Uint8Array, limit = Number.POSITIVE_INFINITY): number {
  let records = -1;
  // A string's indexOf is the quickest search there is, and chunks keep the strings small.
  for (let start = 0; start < bytes.length && records < limit; start += CHUNK_BYTES) {
    const chunk = toBuffer(bytes).toString("latin1", start, start + CHUNK_BYTES);
    for (let offset = chunk.indexOf("\n"); offset !== -1; offset = chunk.indexOf("\n", offset + 1)) records++;
  }
  return Math.max(records, 0);
}

/** Returns where the records start. The last one ends in a line feed, so no scan needs a bounds check. */
function checkFrame(bytes: Buffer, columns: readonly string[]): number {
  const header = `${columns.join(",")}\n`;
  if (bytes.toString("latin1", 0, header.length) !== header) throw new CsvError(1, `expected ${header.trim()}`);
  if (bytes.at(-1) !== NEWLINE) throw new CsvError(countRecords(bytes) + 2, "the file is cut off in this line");
  return header.length;
}

const NAME = String.raw`\w[\w.=+-]{0,127}`;
const COUNT = String.raw`\d{1,16}`;
const NOT_AN_INTEGER = "must be a whole number";

/** Each field's pattern, and what is wrong with a field that does not match it. */
const MEASUREMENT_FIELDS: Record<keyof Measurement, [pattern: string, problem: string]> = {
  measurement: [COUNT, NOT_AN_INTEGER],
  case: [NAME, "is not a name"],
  method: [NAME, "is not a name"],
  cache: [CACHE_LABELS.join("|"), `must be ${CACHE_LABELS.join(" or ")}`],
  block: [COUNT, NOT_AN_INTEGER],
  arm: [NAME, "is not a name"],
  graph: [`${NAME}|`, "is not a name"],
  placement: [`${NAME}|`, "is not a name"],
  start_ns: [`${COUNT}|`, NOT_AN_INTEGER],
  end_ns: [`${COUNT}|`, NOT_AN_INTEGER],
};

/** Compiled to machine code at once, so that a short timeline is read before a loop over its bytes would warm up. */
const MEASUREMENT_LINE = new RegExp(
  `${MEASUREMENT_COLUMNS.map((column) => `(${MEASUREMENT_FIELDS[column][0]})`).join(",")}\n`,
  "y",
);

/** Yields whole lines in small chunks, which are freed early. A line longer than a chunk is cut, and stays invalid. */
function* iterateChunks(bytes: Buffer, from: number): Generator<string> {
  for (let start = from, end = from; start < bytes.length; start = end) {
    end = Math.min(bytes.indexOf(NEWLINE, start + CHUNK_BYTES) + 1 || bytes.length, start + 2 * CHUNK_BYTES);
    yield bytes.toString("latin1", start, end);
  }
}

function describeInvalidLine(line: string, header: readonly string[]): string {
  const fields = line.split(",", header.length + 1);
  for (const [i, field] of fields.slice(0, header.length).entries()) {
    const [pattern, problem] = MEASUREMENT_FIELDS[MEASUREMENT_COLUMNS[i]!];
    if (!new RegExp(`^(?:${pattern})$`).test(field))
      return `${header[i]} ${problem}: ${JSON.stringify(field.slice(0, 40))}`;
  }
  return `${header[Math.min(fields.length, header.length) - 1]} does not end a line of ${header.length} fields`;
}

export function parseTimeline(file: Uint8Array, header: readonly string[] = MEASUREMENT_COLUMNS): Measurement[] {
  const bytes = toBuffer(file);
  const measurements: Measurement[] = [];
  const throwAtLine = (problem: string): never => {
    throw new CsvError(measurements.length + 2, problem);
  };
  const parseCount = (digits: string): number => {
    const count = +digits;
    return count <= Number.MAX_SAFE_INTEGER
      ? count
      : throwAtLine(`${digits} is too large, expected at most ${Number.MAX_SAFE_INTEGER}`);
  };
  // All measurements share one copy of each name.
  const names = new Map<string, string>();
  const internName = (name: string, previous?: string): string =>
    name === previous ? previous : names.getOrInsert(name, name);

  let previous: Measurement | undefined;
  for (const text of iterateChunks(bytes, checkFrame(bytes, header))) {
    for (let offset = 0; offset < text.length; offset = MEASUREMENT_LINE.lastIndex) {
      MEASUREMENT_LINE.lastIndex = offset;
      const fields =
        MEASUREMENT_LINE.exec(text) ?? throwAtLine(describeInvalidLine(text.slice(offset).split("\n", 1)[0]!, header));
      if (+fields[1]! !== measurements.length)
        throwAtLine(
          `${header[0]} is ${fields[1]}, expected ${measurements.length}: a line was removed, added or moved`,
        );
      previous = {
        measurement: measurements.length,
        case: internName(fields[2]!, previous?.case),
        method: internName(fields[3]!, previous?.method),
        cache: internName(fields[4]!, previous?.cache) as CacheLabel,
        block: parseCount(fields[5]!),
        arm: internName(fields[6]!),
        graph: fields[7] ? internName(fields[7]) : null,
        placement: fields[8] === previous?.placement ? previous!.placement : fields[8] || null,
        start_ns: fields[9] ? parseCount(fields[9]) : null,
        end_ns: fields[10] ? parseCount(fields[10]) : null,
      };
      measurements.push(previous);
    }
  }
  return measurements;
}

const DECIMAL = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;

/** For a field that is long, or has a sign or an exponent. */
function parseDecimal(bytes: Buffer, start: number, end: number, line: number, column: number): number {
  const text = end - start > 32 ? "" : bytes.toString("latin1", start, end);
  if (DECIMAL.test(text) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER) return Number(text);
  throw new CsvError(
    line,
    `${SAMPLE_COLUMNS[column]} is ${JSON.stringify(bytes.toString("latin1", start, Math.min(end, start + 40)))}, expected a decimal number below 2^53`,
  );
}

/** Fills `values` from the line at `from`, with NaN for an empty field. Returns where the next line starts. */
function readNumbers(bytes: Buffer, from: number, line: number, values: Float64Array): number {
  const last = values.length - 1;
  let offset = from;
  for (let column = 0; column <= last; column++, offset++) {
    const start = offset;
    let value = 0;
    let byte = bytes[offset]!;
    for (; byte >= ZERO && byte <= ZERO + 9; byte = bytes[++offset]!) value = value * 10 + (byte - ZERO);
    let scale = 1;
    if (byte === POINT && offset > start && bytes[offset + 1]! >= ZERO) {
      for (byte = bytes[++offset]!; byte >= ZERO && byte <= ZERO + 9; byte = bytes[++offset]!, scale *= 10)
        value = value * 10 + (byte - ZERO);
    }
    const digits = offset - start;
    while (byte !== COMMA && byte !== NEWLINE) byte = bytes[++offset]!;
    if ((byte === NEWLINE) !== (column === last)) throw new CsvError(line, `expected ${last + 1} fields`);
    if (offset === start) values[column] = Number.NaN;
    // With up to 15 digits both terms are exact, so their quotient is the nearest double.
    else
      values[column] =
        offset - start === digits && digits <= 15 ? value / scale : parseDecimal(bytes, start, offset, line, column);
  }
  return offset;
}

/** Each measurement of the timeline must have at least one sample. */
export function parseSamples(
  file: Uint8Array,
  measurementCount: number,
  header: readonly string[] = SAMPLE_COLUMNS,
  sampleCount = countRecords(file),
): Samples {
  const bytes = toBuffer(file);
  const createColumn = () => new Float64Array(sampleCount);
  const [calls, span_ns, host_min_ns, host_max_ns] = [createColumn(), createColumn(), createColumn(), createColumn()];
  // Pages that are never written cost no memory, so an import does not pay for these.
  const [start_ns, marker_span_ns, sm_clock_mhz, power_mw] = [
    createColumn(),
    createColumn(),
    createColumn(),
    createColumn(),
  ];
  const first = new Uint32Array(measurementCount + 1);
  const values = new Float64Array(header.length);
  let nextMeasurement = 0;
  for (let i = 0, offset = checkFrame(bytes, header); i < sampleCount; i++) {
    offset = readNumbers(bytes, offset, i + 2, values);
    const measurement = values[0]!;
    if (measurement >= measurementCount)
      throw new CsvError(
        i + 2,
        `${header[0]} is ${measurement}, but the timeline has ${measurementCount} measurements`,
      );
    if (measurement === nextMeasurement) first[nextMeasurement++] = i;
    else if (measurement !== nextMeasurement - 1 || i === 0)
      throw new CsvError(
        i + 2,
        `${header[0]} is ${measurement}, expected ${nextMeasurement}: samples were dropped or moved`,
      );
    if (!Number.isInteger(values[1]) || values[1]! < 1)
      throw new CsvError(i + 2, `calls is ${values[1]}, expected a positive integer`);
    // The floor keeps every ratio finite.
    if (!(values[2]! >= 1e-9)) throw new CsvError(i + 2, `span_ns is ${values[2]}, expected at least 1e-9`);
    calls[i] = values[1]!;
    span_ns[i] = values[2]!;
    host_min_ns[i] = values[3]!;
    host_max_ns[i] = values[4]!;
    if (values.length === 5) continue;
    if (values[5]) start_ns[i] = values[5];
    if (values[6]) marker_span_ns[i] = values[6];
    if (values[7]) sm_clock_mhz[i] = values[7];
    if (values[8]) power_mw[i] = values[8];
  }
  if (nextMeasurement < measurementCount)
    throw new CsvError(sampleCount + 2, `the samples end before measurement ${nextMeasurement} of ${measurementCount}`);
  first[measurementCount] = sampleCount;
  return { first, calls, span_ns, host_min_ns, host_max_ns, start_ns, marker_span_ns, sm_clock_mhz, power_mw };
}
