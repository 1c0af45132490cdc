// aba's verifier: node reproduce.js --help. Apache-2.0. Generated from replay/main.ts by `npm run bundle`.
(function (require) {
"use strict";
if (Number.parseInt(process.versions.node) < 26) {
  console.error("This verifier needs Node.js 26 or later, but this is " + process.versions.node + ". Upgrade Node.js.");
  process.exit(2);
}
"use strict";

// replay/main.ts
var import_node_fs3 = require("node:fs");
var import_node_path2 = require("node:path");
var import_node_util2 = require("node:util");

// src/render/text.ts
var UNPRINTABLE = String.raw`[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]`;
var UNUSUAL = /[^ -~\u00b5\u00d7\u2013\u2014\u2192]/;
function toPrintable(text) {
  if (!UNUSUAL.test(text)) return text;
  const escapeCharacter = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return text.replace(/\r?\n|\t/g, " ").replace(new RegExp(UNPRINTABLE, "gu"), escapeCharacter);
}
var WORD_JOINER = "&#8288;";
var unescapeMarkdown = (text) => /[@\\]/.test(text) ? text.replaceAll(`@${WORD_JOINER}`, "@").replace(/\\([!-/:-@[-`{-~])/g, "$1") : text;
function formatFigure(value) {
  const magnitude = value === 0 ? 0 : Math.floor(Math.log10(Math.abs(value)));
  return value.toFixed(Math.min(Math.max(3 - magnitude, 0), 100));
}
var formatRatio = (value) => value >= 1 && value < 10 ? value.toFixed(4) : formatFigure(value);
var truncateText = (text, length) => text.length > length ? `${text.slice(0, length)}\u2026` : text;
var formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
var formatPercent = (fraction) => `${Number((100 * fraction).toPrecision(6))}%`;

// src/support/errors.ts
var EXIT = { ok: 0, failure: 1, usage: 2, policy: 3 };
var UserError = class extends Error {
  exitCode;
  constructor(message, exitCode = EXIT.usage) {
    super(message);
    this.exitCode = exitCode;
  }
};
function printLine(text) {
  process.stdout.write(text);
  process.stdout.write("\n");
}
function failOnOutputError(program) {
  process.stdout.on("error", ({ code, message }) => {
    if (code === "EPIPE") return;
    console.error(`${program}: the output was not written: ${message}`);
    process.once("exit", () => process.exitCode ||= EXIT.usage);
  });
}

// replay/command.ts
var import_node_fs2 = require("node:fs");

// src/format/constants.ts
var FORMAT_VERSION = 2;
function isNewerFormat(record) {
  const format = record?.format;
  return typeof format === "number" && format > FORMAT_VERSION;
}
var FILES = {
  plan: "plan.json",
  environment: "environment.json",
  results: "results.json",
  timeline: "timeline.csv",
  samples: "samples.csv",
  builds: "builds.json",
  graphs: "graphs.json",
  validation: "validation.json",
  conditions: "conditions.json",
  sanitizers: "sanitizers.json",
  profiles: "profiles.json",
  search: "search.json",
  summary: "summary.json"
};
var SOURCES_DIRECTORY = "sources";
var isByteExact = (file) => file.startsWith(`${SOURCES_DIRECTORY}/`) || [FILES.plan, FILES.graphs, FILES.search, FILES.timeline, FILES.samples].some((pinned) => file === pinned);
var RECHECK = "recheck";
var DTYPES = [
  "fp64",
  "fp32",
  "fp16",
  "bf16",
  "fp8e4m3",
  "fp8e5m2",
  "int8",
  "uint8",
  "int16",
  "uint16",
  "int32",
  "uint32",
  "int64",
  "bytes",
  "uint64",
  "bool"
];
var VIEW_DTYPES = [...DTYPES, "complex64", "complex128"];
var STRESS_FIXTURES = ["row_scales", "large_scale"];
var FIXTURES = [
  "random",
  "zero",
  "constant",
  "dominant",
  "alternating",
  "tile_offsets",
  "common_offset",
  "near_zero",
  "masked",
  "normal",
  ...STRESS_FIXTURES,
  "signs"
];
var METHODS = [
  "graph-event",
  "graph-submit",
  "graph-sync",
  "direct-event",
  "direct-submit",
  "direct-sync",
  "single-call"
];
var CACHES = ["warm", "cold"];
var CACHE_LABELS = [...CACHES, "unknown"];
var CANDIDATE_STATUSES = [
  "pruned",
  "skipped",
  "duplicate",
  "failed",
  "rejected",
  "screened_out",
  "eliminated",
  "finalist",
  "chosen"
];
var COLD_L2_MULTIPLE = 4;
function getExperimentDirectory(plan) {
  const formatPart = (word, { index, count }) => count > 1 ? `.${word}${index}of${count}` : "";
  return plan.name + formatPart("run", plan.repeat) + formatPart("shard", plan.shard);
}
var AFTER_TIMING_SET = 1;

// src/numerics/dtypes.ts
var createView = (type, bytes) => new type(bytes.buffer, bytes.byteOffset, bytes.length / type.BYTES_PER_ELEMENT);
var createNativeCodec = (type, range) => ({
  bytes: type.BYTES_PER_ELEMENT,
  range,
  encode: (values) => new Uint8Array(new type(values).buffer),
  decode: (bytes) => new Float64Array(createView(type, bytes))
});
var double = new Float64Array(1);
var doubleWords = new Int32Array(double.buffer);
function createNarrowFloatCodec(exponentBits, mantissaBits, hasInfinity = true) {
  const width = 1 + exponentBits + mantissaBits;
  const bias = 2 ** (exponentBits - 1) - 1;
  const sign = 1 << width - 1;
  const nan = sign - 1;
  const ceiling = hasInfinity ? 2 ** exponentBits - 1 << mantissaBits : nan - 1;
  const Codes = width === 8 ? Uint8Array : Uint16Array;
  const steps = new Float64Array(2 ** exponentBits);
  for (let e = 0; e < steps.length; e++) steps[e] = 2 ** ((e || 1) - bias - mantissaBits);
  const getBiasedExponent = (value) => {
    double[0] = value;
    return Math.min(Math.max((doubleWords[1] >>> 20 & 2047) - 1023 + bias, 1), steps.length - 1);
  };
  const toCode = (value) => {
    if (Number.isNaN(value)) return nan;
    const exponent = getBiasedExponent(value);
    const units = Math.abs(value) / steps[exponent] + 2 ** 52 - 2 ** 52;
    return Math.min((exponent - 1 << mantissaBits) + units, ceiling) | doubleWords[1] >> 31 & sign;
  };
  const toNumber = (code) => {
    const magnitude = code & nan;
    const exponent = magnitude >> mantissaBits;
    const units = magnitude - (Math.max(exponent - 1, 0) << mantissaBits);
    if (magnitude > ceiling) return Number.NaN;
    const value = hasInfinity && magnitude === ceiling ? Number.POSITIVE_INFINITY : units * steps[exponent];
    return code & sign ? -value : value;
  };
  const largest = toNumber(hasInfinity ? ceiling - 1 : ceiling);
  return {
    bytes: width / 8,
    encode(values) {
      const codes = new Codes(values.length);
      for (let i = 0; i < values.length; i++) codes[i] = toCode(values[i]);
      return new Uint8Array(codes.buffer);
    },
    decode(bytes) {
      const codes = createView(Codes, bytes);
      const values = new Float64Array(codes.length);
      for (let i = 0; i < values.length; i++) values[i] = toNumber(codes[i]);
      return values;
    },
    round(values) {
      for (let i = 0; i < values.length; i++) {
        const value = values[i];
        const large = 1.5 * 2 ** 52 * steps[getBiasedExponent(value)];
        const nearest = value + large - large;
        if (Math.abs(nearest) <= largest) values[i] = nearest === 0 ? 0 * value : nearest;
        else values[i] = toNumber(toCode(value));
      }
    }
  };
}
var createBigIntCodec = (type, range) => ({
  bytes: 8,
  range,
  encode: (values) => new Uint8Array(BigInt64Array.from(values, (value) => BigInt(Math.trunc(value))).buffer),
  decode: (bytes) => Float64Array.from(new type(bytes.buffer, bytes.byteOffset, bytes.length / 8), Number)
});
var CODECS = {
  fp64: createNativeCodec(Float64Array),
  fp32: {
    ...createNativeCodec(Float32Array),
    round(values) {
      for (let i = 0; i < values.length; i++) values[i] = Math.fround(values[i]);
    }
  },
  fp16: createNarrowFloatCodec(5, 10),
  bf16: createNarrowFloatCodec(8, 7),
  fp8e4m3: createNarrowFloatCodec(4, 3, false),
  fp8e5m2: createNarrowFloatCodec(5, 2),
  int8: createNativeCodec(Int8Array, [-128, 127]),
  uint8: createNativeCodec(Uint8Array, [0, 255]),
  int16: createNativeCodec(Int16Array, [-8192, 8192]),
  uint16: createNativeCodec(Uint16Array, [0, 16384]),
  int32: createNativeCodec(Int32Array, [-8192, 8192]),
  uint32: createNativeCodec(Uint32Array, [0, 16384]),
  int64: createBigIntCodec(BigInt64Array, [-8192, 8192]),
  bytes: createNativeCodec(Uint8Array, [0, 255]),
  uint64: createBigIntCodec(BigUint64Array, [0, 16384]),
  // A byte is decoded as it is, so that poison is not mistaken for true.
  bool: {
    ...createNativeCodec(Uint8Array, [0, 1]),
    encode: (values) => Uint8Array.from(values, (value) => Number(value !== 0))
  }
};
function roundToDtype(dtype, values) {
  const { round, encode, decode } = CODECS[dtype];
  round?.(values);
  return round ? values : decode(encode(values));
}
function decodeBits(dtype, bits) {
  const { bytes: size, decode } = CODECS[dtype];
  const bytes = Buffer.from(bits.slice(0, bits.length - bits.length % (2 * size)), "hex");
  return decode(bytes.reverse()).reverse();
}
function encodeBits(dtype, values) {
  return Buffer.from(CODECS[dtype].encode(new Float64Array(values).reverse())).reverse().toString("hex");
}

// src/numerics/domain.ts
var MAX_BOUND = 1e300;
function roundMagnitude(dtype, magnitude, direction) {
  const bits = encodeBits(dtype, [magnitude]);
  const nearest = decodeBits(dtype, bits)[0];
  if (direction === "down" ? nearest <= magnitude : nearest >= magnitude) return nearest;
  const adjacent = BigInt(`0x${bits}`) + (direction === "down" ? -1n : 1n);
  return decodeBits(dtype, adjacent.toString(16).padStart(bits.length, "0"))[0];
}
function getDomainBounds({ dtype, domain }) {
  const { range } = CODECS[dtype];
  if (range) return [Math.ceil(domain?.[0] ?? range[0]), Math.floor(domain?.[1] ?? range[1])];
  const roundDown = (bound) => bound < 0 ? -roundMagnitude(dtype, -bound, "up") : roundMagnitude(dtype, Math.abs(bound), "down");
  const [low, high] = [Math.max(domain?.[0] ?? -MAX_BOUND, -MAX_BOUND), Math.min(domain?.[1] ?? MAX_BOUND, MAX_BOUND)];
  return [-roundDown(-low) + 0, roundDown(high) + 0];
}
var formatDomain = ([low, high]) => `[${low ?? "-inf"}, ${high ?? "inf"}]`;

// src/numerics/sampling.ts
function hashCounter(counter, seed) {
  let h = Math.imul(counter ^ Math.imul(seed + 1, 2654435761), 2246822507);
  h = Math.imul(h ^ h >>> 15 ^ seed, 3266489909);
  h = Math.imul(h ^ h >>> 13, 668265263);
  return (h ^ h >>> 16) >>> 0;
}
var drawFraction = (counter, seed) => (hashCounter(counter, seed) + (hashCounter(counter, seed ^ 1540483477) >>> 11) / 2 ** 21) / 2 ** 32;
function computeTailLog(n) {
  const exponent = 31 - Math.clz32(n);
  const mantissa = n / (1 << exponent >>> 0);
  const z = (mantissa - 1) / (mantissa + 1);
  const s = z * z;
  const series = ((((((1 / 15 * s + 1 / 13) * s + 1 / 11) * s + 1 / 9) * s + 1 / 7) * s + 1 / 5) * s + 1 / 3) * s + 1;
  return (exponent - 33) * Math.LN2 + 2 * z * series;
}
var TAIL_RANK = 104152957;
function drawNormal(counter, seed) {
  const hash2 = hashCounter(counter, seed);
  const isUpperHalf = hash2 >= 2 ** 31;
  const rank = isUpperHalf ? ~hash2 : hash2;
  let quantile;
  if (rank < TAIL_RANK) {
    const q = Math.sqrt(-2 * computeTailLog(2 * rank + 1));
    const leading = (-0.007784894002430293 * q - 0.3223964580411365) * q - 2.400758277161838;
    quantile = (((leading * q - 2.549732539343734) * q + 4.374664141464968) * q + 2.938163982698783) / ((((0.007784695709041462 * q + 0.3224671290700398) * q + 2.445134137142996) * q + 3.754408661907416) * q + 1);
  } else {
    const q = (rank + 0.5) / 2 ** 32 - 0.5;
    const r = q * q;
    const leading = (-39.69683028665376 * r + 220.9460984245205) * r - 275.9285104469687;
    const divisor = (-54.47609879822406 * r + 161.5858368580409) * r - 155.6989798598866;
    quantile = (((leading * r + 138.357751867269) * r - 30.66479806614716) * r + 2.506628277459239) * q / (((divisor * r + 66.80131188771972) * r - 13.28068155288572) * r + 1);
  }
  return isUpperHalf ? -quantile : quantile;
}
function computeExponential(x) {
  const clamped = Math.min(Math.max(x, -700), 700);
  const exponent = Math.floor(clamped * Math.LOG2E + 0.5);
  const remainder = clamped - exponent * Math.LN2;
  let series = 1;
  for (let order = 12; order > 0; order--) series = 1 + series * remainder * (1 / order);
  return series * 2 ** exponent;
}
function permuteIndex(position, size, seed) {
  const halfBits = Math.max(33 - Math.clz32(size - 1) >> 1, 1);
  const mask = (1 << halfBits) - 1;
  let value = position;
  do {
    let left = value >>> halfBits;
    let right = value & mask;
    for (let round = 0; round < 6; round++) {
      const next = left ^ hashCounter(right + (round << 16), seed) & mask;
      left = right;
      right = next;
    }
    value = (left << halfBits | right) >>> 0;
  } while (value >= size);
  return value;
}
function drawRowScale(row, seed) {
  const hash2 = hashCounter(row, ~seed);
  return (1 + (hash2 >>> 8) / 2 ** 24) * (1 << (hash2 & 3) + 4 * ((row ^ seed) & 1)) / 16;
}
var clampValue = (value, low, high) => value < low ? low : Math.min(value, high);
function reflectValue(value, low, high) {
  if (value >= low && value <= high) return value;
  const period = 2 * (high - low);
  const distance = value < low ? low - value : value - high;
  const phase = distance - period * Math.floor(distance / period);
  const offset = phase > high - low ? period - phase : phase;
  return clampValue(offset >= 0 ? value < low ? low + offset : high - offset : value, low, high);
}

// src/numerics/tensors.ts
var isInput = (tensor) => tensor.role === "in" || tensor.role === "inout";
var isOutput = (tensor) => (tensor.role === "out" || tensor.role === "inout") && !tensor.discarded;
var countElements = (tensor) => tensor.shape.reduce((count, size) => count * size, 1);
var countColumns = (tensor) => tensor.shape.at(-1);
var countRows = (tensor) => countElements(tensor) / countColumns(tensor);
var getStrides = (tensor) => tensor.strides ?? tensor.shape.map((_, axis) => tensor.shape.slice(axis + 1).reduce((count, size) => count * size, 1));
function getStorageBytes(tensor) {
  const last = getStrides(tensor).reduce((offset, stride, axis) => offset + stride * (tensor.shape[axis] - 1), 0);
  return (last + 1) * CODECS[tensor.dtype].bytes;
}
var getDataBytes = (tensor) => countElements(tensor) * CODECS[tensor.dtype].bytes;
var getWorkingSetBytes = ({ tensors }) => tensors.filter((tensor) => isInput(tensor) || isOutput(tensor) && !tensor.variable).reduce((bytes, tensor) => bytes + getDataBytes(tensor), 0);

// src/numerics/fixtures.ts
var LARGE_SCALE = 128;
var isStressSet = ({ fixture }) => fixture === "signs" || STRESS_FIXTURES.some((name) => name === fixture);
var getStressScale = (fixture, row, seed) => fixture === "row_scales" ? drawRowScale(row, seed) : fixture === "large_scale" ? LARGE_SCALE : 1;
var ROW_TRANSFORMS = {
  zero: (a) => a.fill(0),
  constant: (a) => a.fill(3),
  dominant: (a, column, chosen) => chosen >= column && a.fill(1024, chosen - column, chosen - column + 1),
  alternating(a, column) {
    for (let i = 0; i < a.length; i++) a[i] = column + i & 1 ? 12 : -12;
  },
  tile_offsets(a, column) {
    for (let i = 0; i < a.length; i++) a[i] = a[i] + 8 * ((column + i >>> 12) % 7) - 24;
  },
  common_offset(a) {
    for (let i = 0; i < a.length; i++) a[i] += 1e3;
  },
  near_zero(a) {
    for (let i = 0; i < a.length; i++) a[i] *= 1e-4;
  },
  masked: (a, column, chosen) => a.fill(Number.NEGATIVE_INFINITY, Math.max(chosen + 1 - column, 0))
};
var NON_RANDOM_FIXTURES = ["zero", "constant", "dominant", "alternating"];
var hasEqualRows = ({ fixture }) => NON_RANDOM_FIXTURES.includes(fixture) && fixture !== "dominant";
function drawUniform(values, start, seed, low, high, unit) {
  const levels = (high - low + 1) / 2 ** 32;
  for (let i = 0; i < values.length; i++) values[i] = (Math.floor(hashCounter(start + i, seed) * levels) + low) * unit;
}
var getTensorSeed = (benchmarkCase, tensor, set) => set.seed + 1e3 * benchmarkCase.tensors.findIndex(({ name }) => name === tensor.name);
function getFixtureSpec(benchmarkCase, tensor, set) {
  const fill = tensor.fill?.kind === "fixture" ? tensor.fill : void 0;
  const { dtype } = tensor;
  const isInteger = CODECS[dtype].range !== void 0;
  const fixture = fill?.fixture ?? set.fixture;
  const isNormal = fixture === "normal" || isStressSet({ fixture });
  const generator = fill?.distribution ?? (isInteger && isNormal ? "random" : fixture);
  const period = generator !== "permutation" ? 0 : fill?.per_row ? countColumns(tensor) : countElements(tensor);
  const getDefaultRange = () => {
    if (generator === "permutation") return [0, period - 1];
    return isInteger ? getDomainBounds(tensor) : [0, 1];
  };
  return {
    fixture: isInteger && generator === "uniform" ? "random" : generator,
    seed: getTensorSeed(benchmarkCase, tensor, set) >>> 0,
    range: fill?.range ?? getDefaultRange(),
    scale: fill?.scale ?? 1,
    mean: fill?.mean ?? 0,
    std: fill?.std ?? 1,
    period,
    ...tensor.domain && !isInteger && { domain: getDomainBounds(tensor) },
    dtype,
    columns: countColumns(tensor)
  };
}
function fillRow(values, spec, start) {
  const { fixture, seed, columns, mean, std, period } = spec;
  const low = spec.range[0];
  const high = spec.range[1];
  const row = Math.floor(start / columns);
  const drawEach = (draw) => {
    for (let i = 0; i < values.length; i++) values[i] = draw(start + i);
  };
  switch (fixture) {
    case "normal":
    case "signs":
    case "row_scales":
    case "large_scale": {
      const deviation = std * getStressScale(fixture, row, seed);
      for (let i = 0; i < values.length; i++) values[i] = mean + deviation * drawNormal(start + i, seed);
      break;
    }
    case "log_normal":
      drawEach((index) => computeExponential(mean + std * drawNormal(index, seed)));
      break;
    case "uniform":
      drawEach((index) => low + (high - low) * drawFraction(index, seed));
      break;
    case "permutation":
      drawEach(
        (index) => low + permuteIndex(index % period, high - low + 1, hashCounter(Math.floor(index / period), seed))
      );
      break;
    case "offsets":
      drawEach((index) => {
        const position = index % columns;
        if (position === columns - 1) return high;
        if (position === 0) return low;
        const jittered = position - 0.5 + hashCounter(index, seed) / 2 ** 32;
        return low + Math.floor(jittered * (high - low) / (columns - 1) + 0.5);
      });
      break;
    default:
      if (NON_RANDOM_FIXTURES.includes(fixture)) values.fill(0);
      else if (CODECS[spec.dtype].range) drawUniform(values, start, seed, low, high, 1);
      else drawUniform(values, start, seed, -8192, 8192, 1 / 1024);
      ROW_TRANSFORMS[fixture]?.(values, start % columns, hashCounter(row, ~seed) % columns);
  }
}
function fillFixture(values, spec, start) {
  const { fixture, columns, scale, domain } = spec;
  const count = values.length;
  if (count <= columns - start % columns) fillRow(values, spec, start);
  else
    for (let i = 0; i < count; i += columns - (start + i) % columns)
      fillRow(values.subarray(i, i + columns - (start + i) % columns), spec, start + i);
  if (CODECS[spec.dtype].range) {
    const [low, high] = spec.range;
    if (fixture !== "random") for (let i = 0; i < count; i++) values[i] = clampValue(Math.round(values[i]), low, high);
    return values;
  }
  if (scale !== 1) for (let i = 0; i < count; i++) values[i] *= scale;
  const restrictValue = NON_RANDOM_FIXTURES.includes(fixture) || fixture === "offsets" ? clampValue : reflectValue;
  if (domain) for (let i = 0; i < count; i++) values[i] = restrictValue(values[i], domain[0], domain[1]);
  return values;
}

// src/numerics/elements.ts
function drawIndices(size, drawn, seed) {
  const picks = size === 1 ? [0] : [0, size - 1];
  for (let i = 0; i < drawn; i++) {
    const pick = hashCounter(i, seed) % size;
    let position = 0;
    while (picks[position] < pick) position++;
    if (picks[position] !== pick) picks.splice(position, 0, pick);
  }
  return picks;
}
function getSampledIndices(tensor, { seed }) {
  const columns = countColumns(tensor);
  const indices = [];
  for (const row of drawIndices(countRows(tensor), 1, seed))
    for (const column of drawIndices(columns, 4, seed + row + 1)) indices.push(row * columns + column);
  return indices;
}
var float = new DataView(new ArrayBuffer(8));
function floorToPowerOfTwo(magnitude) {
  float.setFloat64(0, magnitude);
  float.setBigUint64(0, float.getBigUint64(0) & 0x7ff0000000000000n);
  return float.getFloat64(0);
}
function computeBound(expected, bounds, scale) {
  const { atol, rtol, scale_rtol = 0, max_inexact_count } = bounds;
  const absoluteBound = Math.max(atol, scale_rtol * scale);
  if (max_inexact_count === void 0) return absoluteBound + rtol * Math.abs(expected);
  return Math.max(absoluteBound, rtol * floorToPowerOfTwo(expected));
}
function computeErrorOverBound(actual, expected, bounds, scale = 0) {
  if (actual === expected || bounds.accepts_nan && Number.isNaN(actual) && Number.isNaN(expected)) return 0;
  if (!Number.isFinite(actual) || !Number.isFinite(expected)) return Number.POSITIVE_INFINITY;
  return Math.abs(actual - expected) / computeBound(expected, bounds, scale);
}
var getMaxError = ({ outliers }) => outliers ? outliers.max_error ?? Number.MAX_VALUE : 1;
var computeRelativeError = (actual, expected, scale) => computeErrorOverBound(actual, expected, { atol: 0, rtol: 1, scale_rtol: 1, accepts_nan: true }, scale);
var MAX_READS = 2 ** 22;
function countReadsPerElement({ name, bind }, { tensors }) {
  const reduced = tensors.find((tensor) => tensor.name === (bind.x ?? bind.a));
  return name === "add" || name === "copy" || !reduced ? 1 : countColumns(reduced);
}
var isRecomputable = (oracle, benchmarkCase) => oracle.kind === "builtin" && benchmarkCase.tensors.filter(isInput).every(({ fill }) => fill?.kind === "fixture") && countReadsPerElement(oracle, benchmarkCase) <= MAX_READS;
var fromReal = (value) => typeof value === "number" ? value : Number(value.replace("inf", "Infinity"));

// src/analysis/coverage.ts
function getCorrectness({ plan, validation }) {
  if (!validation?.some(({ arms }) => arms.length > 0) || plan.oracle.kind === "none") return "unavailable";
  if (plan.oracle.kind === "control") return "agrees-with-control";
  if (plan.oracle.kind === "predicate") return "recorded-predicate";
  return plan.cases.every((benchmarkCase) => isRecomputable(plan.oracle, benchmarkCase)) ? "recomputed" : "recorded-oracle";
}
var describeLiveInputs = ({ plan }) => plan.cases.some(({ tensors }) => tensors.some(({ fill }) => fill?.kind === "function" && fill.live)) ? ["The inputs were a Python process's own tensors, which the packet names only by their checksum."] : [];
function getCoverage(records) {
  const audits = records.validation?.flatMap(({ arms }) => arms) ?? [];
  const correctness = getCorrectness(records);
  const evidence = {
    graph: audits.length > 0 && audits.every(({ graph }) => graph !== null),
    trace: audits.length > 0 && audits.every(({ trace }) => !("unavailable" in trace)),
    correctness: correctness !== "unavailable",
    sanitizer: records.sanitizers !== void 0,
    profile: records.profiles !== void 0,
    search: records.search !== void 0
  };
  return { correctness, unavailable: Object.entries(evidence).flatMap(([kind, present]) => present ? [] : [kind]) };
}

// src/format/bag.ts
var BAG = {
  declaration: "bagit.txt",
  info: "bag-info.txt",
  manifest: "manifest-sha256.txt",
  tagManifest: "tagmanifest-sha256.txt",
  signature: "tagmanifest-sha256.txt.sig",
  readme: "README.md",
  verifier: "reproduce.mjs",
  attributes: ".gitattributes",
  index: "data/index.json"
};
var PAYLOAD = "data/";
var TAG_FILES = [BAG.attributes, BAG.readme, BAG.info, BAG.declaration, BAG.manifest, BAG.verifier];
var BAG_DECLARATION = "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n";
var GIT_ATTRIBUTES = "* -text\n";
var getBaggingDate = (environments) => environments.map(({ finished_at }) => finished_at.slice(0, 10)).sort().at(-1);
var formatPayloadOxum = (sizes) => `${sizes.reduce((sum, size) => sum + size, 0)}.${sizes.length}`;

// replay/differences.ts
var isObject = (value) => typeof value === "object" && value !== null;
var formatJsonPath = (path) => path.map((step, i) => typeof step === "number" ? `[${step}]` : i === 0 ? step : `.${step}`).join("") || "the record";
function isEqual(left, right) {
  if (left === right) return true;
  if (!isObject(left) || !isObject(right) || Array.isArray(left) !== Array.isArray(right)) return false;
  if (Array.isArray(left)) {
    if (left.length !== right.length) return false;
    for (let i = 0; i < left.length; i++) if (!isEqual(left[i], right[i])) return false;
    return true;
  }
  let keyCount = 0;
  for (const key in left) {
    if (!Object.hasOwn(right, key) || !isEqual(left[key], right[key])) return false;
    keyCount++;
  }
  return keyCount === Object.keys(right).length;
}
function findDifferences(expected, actual, tolerance = 0) {
  const differences = [];
  const path = [];
  const visit = (left, right) => {
    if (left === right) return;
    if (typeof left === "number" && typeof right === "number" && Math.abs(left - right) <= tolerance * Math.abs(left))
      return;
    if (!isObject(left) || !isObject(right) || Array.isArray(left) !== Array.isArray(right)) {
      differences.push({ path: formatJsonPath(path), expected: left, actual: right });
      return;
    }
    if (isEqual(left, right)) return;
    for (const key of /* @__PURE__ */ new Set([...Object.keys(left), ...Object.keys(right)])) {
      path.push(Array.isArray(left) ? Number(key) : key);
      visit(left[key], right[key]);
      path.pop();
    }
  };
  visit(expected, actual);
  return differences;
}

// replay/limits.ts
var MIB = 2 ** 20;
var LIMITS = {
  entries: 5e4,
  /** Directories in a path. */
  path_depth: 32,
  packet_bytes: 256 * MIB,
  file_bytes: 128 * MIB,
  /** JSON, the README and the manifests, which grow many times over when they are parsed. */
  text_bytes: 32 * MIB,
  json_depth: 32,
  /** Objects and arrays in one file. */
  json_containers: 2e6,
  json_keys: 4e6,
  readme_lines: 5e5,
  /** Input elements that one experiment's oracle has replay generate: about a minute's work. */
  oracle_reads: 2 ** 31,
  /** In the whole packet. They are counted before they are parsed. */
  measurements: 1e6,
  samples: 5e6,
  /** Of one code in one file. The rest are counted. */
  findings: 20,
  /** Of one code. */
  files_with_findings: 200
};

// replay/findings.ts
var formatValue = (value) => truncateText(
  typeof value === "object" ? JSON.stringify(value) : value === void 0 ? "nothing" : String(value),
  300
);
var Findings = class {
  recorded = [];
  counts = /* @__PURE__ */ new Map();
  fileCounts = /* @__PURE__ */ new Map();
  report = (code, file, message, values) => {
    if (!this.counts.has(`${code} ${file}`)) this.fileCounts.set(code, (this.fileCounts.get(code) ?? 0) + 1);
    const listed = this.counts.has(`${code} ${file}`) || this.fileCounts.get(code) <= LIMITS.files_with_findings;
    const key = `${code} ${listed ? file : "."}`;
    const count = (this.counts.get(key) ?? (listed ? 0 : LIMITS.findings)) + 1;
    this.counts.set(key, count);
    if (count > LIMITS.findings) return;
    const formatted = values && { expected: formatValue(values.expected), actual: formatValue(values.actual) };
    this.recorded.push({ code, file, message: truncateText(message, 1e3), ...formatted });
  };
  listFindings() {
    const omitted = [...this.counts].flatMap(([key, count]) => {
      const [code, file] = [key.slice(0, key.indexOf(" ")), key.slice(key.indexOf(" ") + 1)];
      return count > LIMITS.findings ? [{ code, file, message: `and ${count - LIMITS.findings} more like these` }] : [];
    });
    return [...this.recorded, ...omitted];
  }
};
var scopeReport = (directory, format, report) => (code, file, message, values) => report(code, `data/${directory}/${toStoredName(file, format)}`, message, values);
function toStoredName(file, format) {
  const key = Object.keys(FILES).find((key2) => FILES[key2] === file);
  return key ? format.files[key] : file;
}
function runGuarded(file, report, step) {
  try {
    return step();
  } catch (error) {
    report("records-inconsistent", file, `the records are inconsistent: ${error.message}`);
    return void 0;
  }
}
function expectEqual(report, [code, file, message], expected, actual) {
  const equal = isEqual(expected, actual);
  if (!equal) report(code, file, message, { expected, actual });
  return equal;
}

// replay/rules/audited.ts
var getOwnProperty = (map2, key) => Object.hasOwn(map2, key) ? map2[key] : void 0;
function indexByArm(entries) {
  const byArm = /* @__PURE__ */ new Map();
  for (const entry of entries) byArm.getOrInsert(entry.arm, entry);
  return byArm;
}
function joinRecords({ plan, results, validation, builds, graphs }) {
  const caseResults = new Map(results.map((result) => [result.case, result]));
  const audits = new Map(validation.map((audit) => [audit.case, audit]));
  const references = new Set(plan.arms.filter(({ role }) => role === "reference").map(({ name }) => name));
  return plan.cases.flatMap((benchmarkCase) => {
    const [caseResult, caseAudit] = [caseResults.get(benchmarkCase.name), audits.get(benchmarkCase.name)];
    if (!caseResult || !caseAudit) return [];
    const measured = caseResult.arms.filter(({ status }) => status === "measured");
    const [plannedArms, armAudits] = [indexByArm(benchmarkCase.arms), indexByArm(caseAudit.arms)];
    const audited = measured.flatMap((result, armIndex) => {
      const planned = plannedArms.get(result.arm);
      const audit = armAudits.get(result.arm);
      const subject = planned && getOwnProperty(plan.subjects, planned.subject);
      const build = planned && getOwnProperty(builds.subjects, planned.subject);
      if (!planned || !audit || !subject || !build) return [];
      const digests = /* @__PURE__ */ new Set([audit.graph, ...caseResult.batches.map((batch) => batch.graphs?.[armIndex])]);
      return [
        {
          ...{ benchmarkCase, planned, result, subject, build, audit },
          label: `${result.arm} in ${benchmarkCase.name}`,
          isReference: references.has(result.arm),
          trace: "unavailable" in audit.trace ? null : audit.trace,
          graph: audit.graph && getOwnProperty(graphs, audit.graph) || null,
          graphs: [...digests].flatMap((digest) => digest && getOwnProperty(graphs, digest) || [])
        }
      ];
    });
    return [{ benchmarkCase, result: caseResult, audit: caseAudit, arms: audited }];
  });
}
var auditedCases = /* @__PURE__ */ new WeakMap();
var getAuditedCases = (experiment) => auditedCases.getOrInsertComputed(experiment, joinRecords);
var getAuditedArms = (experiment) => getAuditedCases(experiment).flatMap(({ arms }) => arms);

// replay/rules/audits.ts
var expectComplete = (report, field, expected, actual) => expectEqual(report, ["audit-incomplete", FILES.validation, field], expected, actual);
var formatCheckLabel = (arm, { phase, input_set }) => `${arm.label}, input set ${input_set} ${phase} timing`;
function checkInputSets(plan, { benchmarkCase, result, audit }, report) {
  const measured = result.arms.filter(({ status }) => status === "measured").map((entry) => entry.arm);
  const audited = audit.arms.map((entry) => entry.arm);
  expectComplete(report, `${benchmarkCase.name}: the audited arms differ from the measured arms`, measured, audited);
  const sets = measured.length > 0 ? plan.protocol.inputs : [];
  if (!expectComplete(report, `${benchmarkCase.name}: the number of input sets`, sets.length, audit.input_sets.length))
    return;
  const oracle = benchmarkCase.oracle ?? plan.oracle;
  const recorded = oracle.kind === "predicate" || isRecomputable(oracle, benchmarkCase) ? [] : benchmarkCase.tensors.filter(isOutput);
  for (const [index, set] of sets.entries()) {
    const { skipped } = audit.input_sets[index];
    const expected = Object.fromEntries(
      (skipped === void 0 ? recorded : []).map((tensor) => [tensor.name, getSampledIndices(tensor, set).length])
    );
    const actual = Object.entries(audit.input_sets[index].expected).map(([name, values]) => [name, values.length]);
    expectComplete(
      report,
      `${benchmarkCase.name}, input set ${index}: the number of expected values of each output`,
      expected,
      Object.fromEntries(actual)
    );
  }
}
function checkValidations(plan, { benchmarkCase, result, audit }, arm, report) {
  const actual = arm.audit.checks.map(({ phase, input_set }) => `${phase} ${input_set}`);
  const expected = plan.protocol.inputs.flatMap(
    (_, index) => audit.input_sets[index]?.skipped === void 0 ? [`before ${index}`] : []
  );
  if (result.batches.some(({ timed_as }) => timed_as !== null))
    expected.push(`after ${plan.format === 1 ? 0 : AFTER_TIMING_SET}`);
  expectComplete(report, `${arm.label}: the checks, by phase and input set`, arm.isReference ? [] : expected, actual);
  const byPredicate = plan.oracle.kind === "predicate";
  const outputs = byPredicate ? [] : benchmarkCase.tensors.filter(isOutput).map(({ name }) => name).sort();
  for (const check of arm.audit.checks) {
    const label = formatCheckLabel(arm, check);
    expectComplete(report, `${label}: the validated outputs`, outputs, Object.keys(check.outputs).sort());
    expectComplete(report, `${label}: whether predicate is recorded`, byPredicate, check.predicate !== void 0);
    const shared = audit.input_sets[check.input_set]?.inputs;
    const message = `${label}: the inputs checksum differs from that of the input set`;
    if (shared) expectEqual(report, ["inputs-mismatch", FILES.validation, message], shared, check.inputs);
    const reportFailure = (problem) => report("audit-failed", FILES.validation, `${label} is measured, but ${problem}`);
    if (check.guard_bytes_changed > 0) reportFailure(`guard_bytes_changed is ${check.guard_bytes_changed}, expected 0`);
    if (check.predicate === false) reportFailure("predicate is false, expected true");
  }
}
function checkRepeatedCalls({ protocol, oracle }, arm, report) {
  const { label, benchmarkCase, isReference } = arm;
  const { each_call, soak } = arm.audit;
  const expectPassed = (field, expected, actual) => expectEqual(report, ["audit-failed", FILES.validation, `${label}: ${field}`], expected, actual);
  expectComplete(report, `${label}: whether each_call is recorded`, !isReference, each_call !== null);
  if (each_call) expectPassed("each_call.passed differs from each_call.calls", each_call.calls, each_call.passed);
  const soaked = !isReference && benchmarkCase.timings.length > 0 && oracle.kind !== "predicate";
  expectComplete(report, `${label}: soak.replays`, soaked ? protocol.soak_replays : void 0, soak?.replays);
  if (soak) expectPassed("soak.passed differs from soak.replays", soak.replays, soak.passed);
  if (soak?.negative_control_mismatch_count === 0) {
    const message = `${label}: soak.negative_control_mismatch_count shows that the soak cannot detect a wrong output`;
    report("audit-failed", FILES.validation, message, { expected: "at least 1", actual: 0 });
  }
}
var checkAudits = (experiment, report) => {
  const { plan, validation } = experiment;
  const [planned, audited] = [plan.cases.map(({ name }) => name), validation.map((audit) => audit.case)];
  expectComplete(report, "the audited cases differ from plan.cases", planned, audited);
  for (const auditedCase of getAuditedCases(experiment)) {
    checkInputSets(plan, auditedCase, report);
    for (const arm of auditedCase.arms) {
      checkValidations(plan, auditedCase, arm, report);
      checkRepeatedCalls(plan, arm, report);
    }
  }
};

// src/format/digest.ts
var import_node_crypto = require("node:crypto");
var sha256 = (data) => (0, import_node_crypto.hash)("sha256", data);
function sortKeys(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(sortKeys);
  const keys = Object.keys(value).sort();
  const sorted = keys.includes("__proto__") ? /* @__PURE__ */ Object.create(null) : {};
  for (const key of keys) sorted[key] = sortKeys(value[key]);
  return sorted;
}
var computeJsonDigest = (value) => sha256(JSON.stringify(sortKeys(value)));

// replay/inventory.ts
var FILE_MANAGER_METADATA = /(?:^|\/)(?:\.DS_Store|Thumbs\.db|ehthumbs\.db|desktop\.ini|\._[^/]*)$/;
var isSafePath = (path) => !/[^ -[\]-~\u00a0-\uffff]|^[A-Za-z]:|(?:^|\/)(?:\.{0,2}|\.git)(?:\/|$)/i.test(path);
function findExceededLimit(entry, count, bytes) {
  const depth = entry.path.split("/").length - 1;
  if (count > LIMITS.entries) return ["files and directories in the packet", LIMITS.entries, count];
  if (depth > LIMITS.path_depth) return ["directories in one path", LIMITS.path_depth, depth];
  if (entry.bytes > LIMITS.file_bytes) return ["bytes in one file", LIMITS.file_bytes, entry.bytes];
  if (bytes > LIMITS.packet_bytes) return ["bytes in the packet", LIMITS.packet_bytes, bytes];
  return void 0;
}
function listWithinLimits(source, report) {
  const entries = [];
  let bytes = 0;
  for (const entry of source.entries()) {
    entries.push(entry);
    bytes += entry.bytes;
    const [quantity, limit, actual] = findExceededLimit(entry, entries.length, bytes) ?? [];
    if (quantity) {
      report("limit-exceeded", entry.path, `too many ${quantity}; nothing was read`, {
        expected: `at most ${limit}`,
        actual
      });
      return null;
    }
  }
  return entries.sort((a, b) => a.path < b.path ? -1 : 1);
}
function checkCollisions(paths, report) {
  const seen = /* @__PURE__ */ new Map();
  for (const path of paths) {
    for (let name = path; name !== ""; name = name.slice(0, Math.max(name.lastIndexOf("/"), 0))) {
      const folded = name.normalize("NFC").toLowerCase();
      const other = seen.get(folded);
      if (other === void 0) seen.set(folded, name);
      else {
        if (other !== name) report("name-collision", name, `differs from ${other} only by case or Unicode form`);
        else if (name === path) report("name-collision", name, "is stored twice");
        break;
      }
    }
  }
}
function readFiles(source, report, note) {
  const entries = listWithinLimits(source, report);
  if (!entries) return null;
  const paths = [];
  for (const { path, kind } of entries) {
    if (kind === "directory") continue;
    if (!isSafePath(path))
      report("unsafe-path", path, "is not a plain relative path inside the packet, and was not read");
    else if (kind !== "file")
      report("not-a-file", path, `is ${kind === "link" ? "a symbolic link" : "not a regular file"}, and was not read`);
    else if (FILE_MANAGER_METADATA.test(path))
      note("ignored-file", path, "was left by a file manager, and was not read");
    else paths.push(path);
  }
  checkCollisions(paths, report);
  return new Map(
    paths.map((path) => {
      const bytes = source.read(path);
      return [path, { bytes, sha256: sha256(bytes) }];
    })
  );
}

// src/format/schema-validator.ts
var MAX_VIOLATIONS = 20;
var patterns = /* @__PURE__ */ new Map();
var compilePattern = (source) => patterns.getOrInsertComputed(source, () => new RegExp(source, "u"));
var compileNode = (schema) => ({
  schema,
  type: schema.type,
  constant: schema.const,
  choices: schema.enum,
  minimum: schema.minimum ?? Number.NEGATIVE_INFINITY,
  maximum: schema.maximum ?? Number.POSITIVE_INFINITY,
  minItems: schema.minItems ?? 0,
  maxItems: schema.maxItems ?? Number.POSITIVE_INFINITY,
  required: schema.required ?? [],
  pattern: schema.pattern === void 0 ? void 0 : compilePattern(schema.pattern),
  anyOf: schema.anyOf?.map(compileNode),
  items: schema.items && compileNode(schema.items),
  fields: schema.properties && /* @__PURE__ */ new Map(),
  others: schema.additionalProperties && compileNode(schema.additionalProperties)
});
function getFieldNode({ schema, fields, others }, key) {
  const known = fields?.get(key);
  if (known || !fields || !Object.hasOwn(schema.properties, key)) return known ?? others;
  return fields.set(key, compileNode(schema.properties[key])).get(key);
}
function findUnmetConstraint(node, value) {
  const { type } = node;
  if (node.constant !== void 0 && value !== node.constant) return JSON.stringify(node.constant);
  if (node.choices && !node.choices.includes(value)) return `one of ${node.choices.join(", ")}`;
  if (typeof value === "number") {
    if (type && !(type === "integer" ? Number.isInteger(value) : type === "number" && Number.isFinite(value)))
      return type;
    if (value < node.minimum) return `at least ${node.minimum}`;
    if (value > node.maximum) return `at most ${node.maximum}`;
  } else if (typeof value === "string") {
    if (type && type !== "string") return type;
    if (node.pattern && !node.pattern.test(value)) return `text that matches ${node.schema.pattern}`;
  } else if (Array.isArray(value)) {
    if (type && type !== "array") return type;
    if (value.length < node.minItems) return `${node.minItems} or more items`;
    if (value.length > node.maxItems) return `${node.maxItems} or fewer items`;
  } else if (type && type !== (value === null ? "null" : typeof value)) return type;
  return void 0;
}
function visitAlternatives(alternatives, value) {
  const attempts = [];
  for (let i = 0; i < alternatives.length; i++) {
    const attempt = visitValue(alternatives[i], value);
    if (!attempt) return void 0;
    attempts.push(attempt);
  }
  const [nearest] = attempts.filter(([first]) => first.path.length > 0).sort((a, b) => a.length - b.length);
  const expected = attempts.map(([first]) => first.expected).join(" or ");
  return nearest ?? [{ path: [], expected, actual: value }];
}
function addViolations(violations, step, childViolations) {
  for (const { path } of childViolations) path.unshift(step);
  return violations ? violations.concat(childViolations).slice(0, MAX_VIOLATIONS) : childViolations;
}
function visitValue(node, value) {
  if (node === false) return [{ path: [], expected: "no such field", actual: value }];
  const expected = findUnmetConstraint(node, value);
  if (expected !== void 0) return [{ path: [], expected, actual: value }];
  let violations = node.anyOf && visitAlternatives(node.anyOf, value);
  if (typeof value !== "object" || value === null) return violations;
  if (Array.isArray(value)) {
    for (let i = 0; node.items && i < value.length && violations?.length !== MAX_VIOLATIONS; i++) {
      const childViolations = visitValue(node.items, value[i]);
      if (childViolations) violations = addViolations(violations, i, childViolations);
    }
    return violations;
  }
  for (let i = 0; i < node.required.length; i++) {
    const key = node.required[i];
    if (!Object.hasOwn(value, key))
      violations = addViolations(violations, key, [{ path: [], expected: "a value", actual: void 0 }]);
  }
  for (const key in value) {
    if (violations?.length === MAX_VIOLATIONS) break;
    const part = getFieldNode(node, key);
    const childViolations = part !== void 0 && visitValue(part, value[key]);
    if (childViolations) violations = addViolations(violations, key, childViolations);
  }
  return violations;
}
var roots = /* @__PURE__ */ new WeakMap();
function findViolations(schema, value) {
  return visitValue(roots.getOrInsertComputed(schema, compileNode), value) ?? [];
}

// src/format/schemas.generated.js
var parseOnce = (json, schema) => () => schema ??= JSON.parse(json);
var S48 = `{"type":"string","const":"torch"}`;
var S47 = `{"enum":["collected","imported"]}`;
var S46 = `{"enum":["warm","cold","unknown"]}`;
var S45 = `{"type":"string","const":"unknown"}`;
var S44 = `{"type":"string","const":"function"}`;
var S43 = `{"type":"string","pattern":"^[0-9a-f]*$"}`;
var S42 = `{"enum":["passed","failed","unavailable"]}`;
var S41 = `{"type":"array","items":{"type":"string"}}`;
var S40 = `{"type":"string","pattern":"^[0-9a-f]{12}$"}`;
var S39 = `{"type":"string","pattern":"^[0-9a-f]{16}$"}`;
var S38 = `{"type":"string","pattern":"^[0-9a-f]{64}$"}`;
var S37 = `{"anyOf":[{"type":"number"},{"type":"string"}]}`;
var S36 = `{"type":"string","pattern":"^[0-9a-f]{40,64}$"}`;
var S35 = `{"type":"array","items":{"type":"string"},"minItems":1}`;
var S34 = `{"anyOf":[{"type":"number","minimum":0},{"type":"null"}]}`;
var S33 = `{"type":"integer","minimum":0,"maximum":9007199254740991}`;
var S32 = `{"type":"integer","minimum":1,"maximum":9007199254740991}`;
var S31 = `{"type":"object","additionalProperties":{"type":"string"}}`;
var S30 = `{"anyOf":[{"type":"number"},{"enum":["inf","-inf","nan"]}]}`;
var S29 = `{"anyOf":[{"type":"string"},${S45}]}`;
var S28 = `{"type":"string","pattern":"^[A-Za-z0-9_][A-Za-z0-9_.=+-]{0,127}$"}`;
var S27 = `{"type":"array","items":${S38}}`;
var S26 = `{"anyOf":[${S38},{"type":"null"}]}`;
var S25 = `{"anyOf":[${S36},{"type":"null"}]}`;
var S24 = `{"anyOf":[${S33},{"type":"null"}]}`;
var S23 = `{"type":"object","additionalProperties":${S38}}`;
var S22 = `{"type":"object","additionalProperties":${S37}}`;
var S21 = `{"anyOf":[${S41},${S45}]}`;
var S20 = `{"anyOf":[${S38},${S45}]}`;
var S19 = `{"type":"array","items":${S28}}`;
var S18 = `{"type":"array","items":${S33},"maxItems":8}`;
var S17 = `{"anyOf":[${S33},${S45}]}`;
var S16 = `{"type":"array","items":${S28},"minItems":1}`;
var S15 = `{"anyOf":[{"type":"array","items":{"type":"number","minimum":0},"minItems":2,"maxItems":2},{"type":"null"}]}`;
var S14 = `{"type":"array","items":${S32},"minItems":3,"maxItems":3}`;
var S13 = `{"type":"array","items":${S32},"minItems":1,"maxItems":8}`;
var S12 = `{"type":"string","pattern":"^\\\\d{4}-\\\\d\\\\d-\\\\d\\\\dT\\\\d\\\\d:\\\\d\\\\d:\\\\d\\\\d\\\\.\\\\d{3}Z$"}`;
var S11 = `{"type":"object","required":["unavailable"],"properties":{"unavailable":{"type":"string"}},"additionalProperties":false}`;
var S10 = `{"type":"array","items":{"type":"array","items":${S32},"minItems":1},"minItems":1}`;
var S9 = `{"enum":["random","zero","constant","dominant","alternating","tile_offsets","common_offset","near_zero","masked","normal","row_scales","large_scale","signs"]}`;
var S8 = `{"type":"array","items":{"type":"object","required":["stage","duration_s"],"properties":{"stage":${S28},"duration_s":{"type":"number","minimum":0}},"additionalProperties":false}}`;
var S7 = `{"type":"object","required":["name","bytes","sha256"],"properties":{"name":{"type":"string"},"bytes":${S33},"sha256":${S38}},"additionalProperties":false}`;
var S6 = `{"type":"array","items":${S7}}`;
var S5 = `{"type":"object","required":["method","calls"],"properties":{"method":{"enum":["graph-event","graph-submit","graph-sync","direct-event","direct-submit","direct-sync","single-call"]},"calls":${S32}},"additionalProperties":false}`;
var S4 = `{"type":"array","items":{"type":"object","required":["from","to","kind"],"properties":{"from":${S33},"to":${S33},"kind":{"enum":["full","programmatic"]}},"additionalProperties":false}}`;
var S3 = `{"enum":["build","barrier-divergence","setup","crash","hang","memory","empty-graph","outside-graph","uneven-calls","overlapping-calls","expectation","wrong-output","unwritten-output","nan","stale-output","result-reuse","skipped-call","timing-mismatch","input-changed","out-of-bounds","sanitizer","declined","budget","no-control","missing"]}`;
var S2 = `{"type":"object","required":["at_ns","sm_clock_mhz","memory_clock_mhz","temperature_c","utilization_percent","throttle_reasons","other_processes","host_load"],"properties":{"at_ns":${S33},"sm_clock_mhz":${S17},"memory_clock_mhz":${S17},"temperature_c":${S17},"utilization_percent":${S17},"throttle_reasons":${S21},"other_processes":${S17},"host_load":{"type":"number","minimum":0}},"additionalProperties":false}`;
var S1 = `{"type":"object","required":["name","digest","compute_capability","multiprocessors","memory_bytes","l2_bytes","peak_bytes_per_s","timer_tick_ns"],"properties":{"name":{"type":"string"},"digest":${S39},"compute_capability":{"type":"string"},"multiprocessors":${S32},"memory_bytes":${S32},"l2_bytes":${S32},"peak_bytes_per_s":{"anyOf":[${S32},${S45}]},"memory_interface":{"type":"object","required":["clock_khz","bus_bits"],"properties":{"clock_khz":${S33},"bus_bits":${S33}},"additionalProperties":false},"timer_tick_ns":${S32},"probed_tick_ns":${S32},"sm_clock_mhz":${S32}},"additionalProperties":false}`;
var S0 = `{"anyOf":[{"type":"object","required":["kind","name","bind","options"],"properties":{"kind":{"type":"string","const":"builtin"},"name":{"enum":["softmax","rmsnorm","rms_softmax","add","sum","matmul","copy"]},"bind":{"type":"object","additionalProperties":${S28}},"options":{"type":"object","additionalProperties":{"type":"number"}}},"additionalProperties":false},{"type":"object","required":["kind","source","function"],"properties":{"kind":${S44},"source":{"type":"string"},"function":{"type":"string"},"framework":${S48},"factory":{"type":"boolean"}},"additionalProperties":false},{"type":"object","required":["kind","source","function"],"properties":{"kind":{"type":"string","const":"predicate"},"source":{"type":"string"},"function":{"type":"string"},"framework":${S48},"options":${S22}},"additionalProperties":false},{"type":"object","required":["kind"],"properties":{"kind":{"type":"string","const":"control"}},"additionalProperties":false},{"type":"object","required":["kind"],"properties":{"kind":{"type":"string","const":"none"}},"additionalProperties":false}]}`;
var SCHEMAS = {
  index: parseOnce(`{"type":"object","required":["format","experiments","files"],"properties":{"format":${S32},"experiments":${S35},"files":{"type":"object","additionalProperties":{"type":"object","required":["transform","public","raw"],"properties":{"transform":{"enum":["exact","redacted","derived"]},"public":{"type":"object","required":["bytes","sha256"],"properties":{"bytes":${S33},"sha256":${S38}},"additionalProperties":false},"raw":${S26}},"additionalProperties":false}}},"additionalProperties":false}`),
  run: parseOnce(`{"type":"object","required":["format","name","finished_at","experiments","salt","private"],"properties":{"format":${S32},"name":${S28},"finished_at":${S12},"experiments":${S35},"salt":${S38},"private":{"type":"object","required":["repo","temp","home","user","host","device_ids"],"properties":{"repo":{"type":"string"},"temp":{"type":"string"},"home":{"type":"string"},"user":{"type":"string"},"host":{"type":"string"},"device_ids":${S41},"credentials":${S41}},"additionalProperties":false}},"additionalProperties":false}`),
  plan: parseOnce(`{"type":"object","required":["format","name","origin","file","repeat","shard","arms","subjects","sources","oracle","protocol","cases","expect","hypotheses","accepted"],"properties":{"format":${S32},"name":${S28},"origin":${S47},"file":{"anyOf":[{"type":"string"},{"type":"null"}]},"notes":{"type":"string"},"repeat":{"type":"object","required":["index","count"],"properties":{"index":${S32},"count":${S32}},"additionalProperties":false},"shard":{"type":"object","required":["index","count"],"properties":{"index":${S32},"count":${S32},"cases":${S19}},"additionalProperties":false},"arms":{"type":"array","items":{"type":"object","required":["name","role"],"properties":{"name":${S28},"role":{"enum":["control","candidate","reference"]},"tuned_as":${S28}},"additionalProperties":false},"minItems":2},"subjects":{"type":"object","additionalProperties":{"type":"object","required":["kind","path","revision","defines","flags","include","link","sources"],"properties":{"kind":{"enum":["kernel","launcher","python","imported"]},"path":{"type":"string"},"revision":${S25},"entry":{"type":"string"},"factory":{"type":"boolean"},"defines":${S31},"flags":${S41},"include":${S41},"link":${S41},"command":{"type":"string"},"host":${S28},"sources":${S41}},"additionalProperties":false}},"sources":{"type":"array","items":{"type":"object","required":["file","path","revision","bytes","sha256"],"properties":{"file":{"type":"string"},"path":{"type":"string"},"revision":${S25},"bytes":${S33},"sha256":${S38}},"additionalProperties":false}},"oracle":${S0},"protocol":{"type":"object","required":["blocks","samples","threshold","drift_limit","warmup_ms","cold","inputs","sanitize","profile","timeout_s"],"properties":{"blocks":${S32},"stopping":{"type":"object","required":["looks","error_rate","slowdown_limit"],"properties":{"looks":{"type":"array","items":${S32},"minItems":1,"maxItems":16},"error_rate":{"type":"number","minimum":0.000001,"maximum":0.05},"slowdown_limit":{"type":"number","minimum":0}},"additionalProperties":false},"samples":{"anyOf":[{"anyOf":[${S32},{"type":"string","const":"auto"}]},{"type":"null"}]},"power_mode":{"enum":["burst","sustained"]},"interleave_above_us":{"type":"number","minimum":0},"threshold":{"type":"number","minimum":0},"drift_limit":{"type":"number","minimum":0},"warmup_ms":{"type":"number","minimum":0},"warm_each_arm":{"type":"boolean"},"sample_ms":{"type":"number","minimum":0},"cold":{"enum":["evict","rotate"]},"inputs":{"type":"array","items":{"type":"object","required":["fixture","seed"],"properties":{"fixture":${S9},"seed":${S33}},"additionalProperties":false}},"seed":${S33},"soak_replays":${S32},"sanitize":{"type":"boolean"},"profile":{"type":"boolean"},"cpus":${S32},"timeout_s":{"type":"number","minimum":0},"budget_s":{"type":"number","minimum":0}},"additionalProperties":false},"cases":{"type":"array","items":{"type":"object","required":["name","params","tensors","timings","arms"],"properties":{"name":${S28},"params":${S22},"tensors":{"type":"array","items":{"type":"object","required":["name","role","dtype","shape"],"properties":{"name":${S28},"role":{"enum":["in","out","inout","scratch","state"]},"dtype":{"enum":["fp64","fp32","fp16","bf16","fp8e4m3","fp8e5m2","int8","uint8","int16","uint16","int32","uint32","int64","bytes","uint64","bool"]},"shape":${S13},"strides":${S13},"view":{"type":"object","required":["dtype","shape","strides"],"properties":{"dtype":{"enum":["fp64","fp32","fp16","bf16","fp8e4m3","fp8e5m2","int8","uint8","int16","uint16","int32","uint32","int64","bytes","uint64","bool","complex64","complex128"]},"shape":${S18},"strides":${S18}},"additionalProperties":false},"discarded":{"type":"boolean","const":true},"variable":{"type":"boolean","const":true},"inferred":{"type":"boolean","const":true},"fill":{"anyOf":[{"type":"object","required":["kind"],"properties":{"kind":{"type":"string","const":"fixture"},"fixture":${S9},"scale":{"type":"number"},"range":{"type":"array","items":{"type":"number"},"minItems":2,"maxItems":2},"distribution":{"enum":["normal","uniform","log_normal","permutation","offsets"]},"mean":{"type":"number"},"std":{"type":"number","minimum":0},"per_row":{"type":"boolean"}},"additionalProperties":false},{"type":"object","required":["kind","source","function"],"properties":{"kind":{"type":"string","const":"generator"},"source":{"type":"string"},"function":{"type":"string"}},"additionalProperties":false},{"type":"object","required":["kind","source","function"],"properties":{"kind":${S44},"source":{"type":"string"},"function":{"type":"string"},"live":{"type":"boolean","const":true}},"additionalProperties":false},{"type":"object","required":["kind","file"],"properties":{"kind":{"type":"string","const":"npy"},"file":${S7},"vary":{"type":"boolean"}},"additionalProperties":false}]},"domain":{"type":"array","items":{"anyOf":[{"type":"number"},{"type":"null"}]},"minItems":2,"maxItems":2},"tolerance":{"type":"object","required":["atol","rtol"],"properties":{"atol":{"type":"number","minimum":0},"rtol":{"type":"number","minimum":0},"row_sum":{"type":"number","minimum":0},"row_l1":{"type":"number","minimum":0}},"additionalProperties":false}},"additionalProperties":false}},"oracle":${S0},"flops":{"type":"number","minimum":0},"bytes":{"type":"number","minimum":0},"timings":{"type":"array","items":{"type":"object","required":["method","cache"],"properties":{"method":${S28},"cache":${S46}},"additionalProperties":false}},"calls":${S32},"replays":${S32},"arms":{"type":"array","items":{"type":"object","required":["arm","subject"],"properties":{"arm":${S28},"subject":${S28},"options":${S22},"launch":{"type":"object","required":["grid","block","shared_bytes","args"],"properties":{"grid":${S14},"block":${S14},"cluster":${S14},"cooperative":{"type":"boolean"},"shared_bytes":${S33},"args":{"type":"array","items":{"anyOf":[{"type":"object","required":["tensor","offset_bytes"],"properties":{"tensor":${S28},"offset_bytes":${S33}},"additionalProperties":false},{"type":"object","required":["value"],"properties":{"value":{"type":"number"}},"additionalProperties":false}]}}},"additionalProperties":false},"expect":{"type":"object","properties":{"kernels":${S32},"marker":{"type":"string"}},"additionalProperties":false}},"additionalProperties":false},"minItems":2}},"additionalProperties":false},"minItems":1},"omitted_cases":${S16},"expect":{"type":"object","properties":{"differing_files":${S41},"same_binary":{"type":"array","items":{"type":"array","items":${S28},"minItems":2}}},"additionalProperties":false},"hypotheses":{"type":"array","items":{"type":"object","required":["statement","case","candidates","method","cache","speedup"],"properties":{"statement":{"type":"string"},"case":${S28},"candidates":${S16},"method":${S28},"cache":{"enum":["warm","cold"]},"speedup":{"type":"number","minimum":0}},"additionalProperties":false}},"accepted":{"type":"array","items":{"type":"object","required":["case","candidate","reason"],"properties":{"case":${S28},"candidate":${S28},"reason":{"type":"string"}},"additionalProperties":false}},"search_sha256":${S38}},"additionalProperties":false}`),
  environment: parseOnce(`{"type":"object","required":["plan_sha256","timings_sha256","frozen_at","finished_at","command","git","tools","platform","cpu","cpu_affinity","device"],"properties":{"plan_sha256":${S38},"timings_sha256":${S38},"frozen_at":${S12},"finished_at":${S12},"command":${S41},"git":{"anyOf":[{"type":"object","required":["commit","dirty"],"properties":{"commit":${S36},"dirty":{"type":"boolean"}},"additionalProperties":false},{"type":"null"}]},"data_sha256":${S27},"tools":${S31},"platform":{"type":"string"},"cpu":{"type":"string"},"cpu_affinity":${S29},"device":{"anyOf":[${S1},{"type":"null"}]},"imported":{"type":"object","required":["format","device","files"],"properties":{"format":{"type":"string"},"device":${S29},"files":${S6},"ignored_columns":{"type":"array","items":{"type":"object","required":["name","reason"],"properties":{"name":{"type":"string"},"reason":{"enum":["declared","constant","index","timestamp","note","revision","series"]}},"additionalProperties":false}}},"additionalProperties":false}},"additionalProperties":false}`),
  results: parseOnce(`{"type":"array","items":{"type":"object","required":["case","arms","batches"],"properties":{"case":${S28},"arms":{"type":"array","items":{"type":"object","required":["arm","status"],"properties":{"arm":${S28},"status":{"enum":["measured","failed","unavailable"]},"cause":${S3},"reason":{"type":"string"},"own_buffers":${S19},"pilot":{"type":"object","required":["call_ns","external_bytes"],"properties":{"call_ns":${S32},"external_bytes":${S17}},"additionalProperties":false},"probe_clock_mhz":${S32},"usage":{"type":"object","properties":{"allocated_bytes":${S33},"flops":{"type":"number","minimum":0},"flop_dtype":${S28},"weight_bytes":${S33},"unread_bytes":${S33},"resets_buffers":{"type":"boolean"}},"additionalProperties":false}},"additionalProperties":false}},"batches":{"type":"array","items":{"type":"object","required":["method","cache","timed_as"],"properties":{"method":${S28},"cache":${S46},"timed_as":{"anyOf":[${S28},{"type":"null"}]},"reason":{"type":"string"},"served_by":{"type":"string","const":"cold"},"sizes":{"type":"array","items":{"type":"object","required":["calls","replays"],"properties":{"calls":${S32},"replays":${S32}},"additionalProperties":false}},"samples":${S32},"order":{"enum":["sequential","interleaved"]},"gap_ratio":{"type":"number","minimum":0},"copies":${S32},"evict_bytes":${S33},"working_set_bytes":${S33},"graphs":${S27}},"additionalProperties":false}},"idle_clock_mhz":${S32}},"additionalProperties":false}}`),
  builds: parseOnce(`{"type":"object","required":["arch","subjects"],"properties":{"arch":{"type":"string"},"subjects":{"type":"object","additionalProperties":{"type":"object","required":["status","command","sources","binaries","cubins","markers"],"properties":{"status":{"enum":["built","failed","unavailable"]},"reason":{"type":"string"},"command":${S41},"sources":${S23},"binaries":${S6},"cubins":{"type":"array","items":{"type":"object","required":["sha256","functions"],"properties":{"sha256":${S38},"functions":{"type":"array","items":{"type":"object","required":["name","registers","shared_bytes","local_bytes"],"properties":{"name":{"type":"string"},"registers":${S33},"shared_bytes":${S33},"local_bytes":${S33}},"additionalProperties":false}}},"additionalProperties":false}},"markers":${S41}},"additionalProperties":false}},"barriers":{"type":"array","items":{"type":"object","required":["arm","case","status","barrier_count","proved_count"],"properties":{"arm":${S28},"case":${S28},"status":{"enum":["safe","divergent","unknown"]},"barrier_count":${S33},"proved_count":${S33},"reason":{"type":"string"}},"additionalProperties":false}}},"additionalProperties":false}`),
  graphs: parseOnce(`{"type":"object","additionalProperties":{"type":"object","required":["calls","functions","nodes","edges","links","node_count","edge_count"],"properties":{"calls":${S32},"functions":{"type":"array","items":{"type":"object","required":["name","registers","shared_bytes","local_bytes","max_threads","cubin_sha256"],"properties":{"name":${S29},"registers":${S17},"shared_bytes":${S17},"local_bytes":${S17},"max_threads":${S17},"cubin_sha256":${S20}},"additionalProperties":false}},"nodes":{"type":"array","items":{"type":"object","required":["type","args"],"properties":{"type":${S28},"function":${S33},"grid":${S14},"block":${S14},"cluster":{"anyOf":[${S14},${S45}]},"shared_bytes":${S33},"attributes":{"type":"object","additionalProperties":{"anyOf":[{"type":"integer"},${S45}]}},"bytes":${S33},"args":${S21}},"additionalProperties":false},"minItems":1},"edges":${S4},"links":${S4},"node_count":${S32},"edge_count":${S33}},"additionalProperties":false}}`),
  validation: parseOnce(`{"type":"array","items":{"type":"object","required":["case","input_sets","arms"],"properties":{"case":${S28},"input_sets":{"type":"array","items":{"type":"object","required":["inputs","expected"],"properties":{"inputs":${S39},"expected":{"type":"object","additionalProperties":{"type":"array","items":${S30}}},"scales":{"type":"object","additionalProperties":{"type":"array","items":{"type":"number","minimum":0}}},"derivations":{"type":"object","additionalProperties":{"type":"object","required":["reference","typical_scale","control_error","control_nonfinite_count","tolerance"],"properties":{"reference":{"enum":["fp64","fp32","native","control"]},"typical_scale":{"type":"number","minimum":0},"control_error":{"anyOf":[${S30},{"type":"null"}]},"control_nonfinite_count":${S33},"control_inexact_count":${S33},"control_passed":{"type":"boolean"},"tolerance":{"type":"object","required":["atol","rtol","scale_rtol","accepts_nan"],"properties":{"atol":{"type":"number","minimum":0},"rtol":{"type":"number","minimum":0},"scale_rtol":{"type":"number","minimum":0},"accepts_nan":{"type":"boolean"},"max_inexact_count":${S33},"outliers":{"type":"object","required":["max_count"],"properties":{"max_count":${S32},"max_error":{"type":"number","minimum":0}},"additionalProperties":false}},"additionalProperties":false}},"additionalProperties":false}},"skipped":{"type":"string"}},"additionalProperties":false}},"arms":{"type":"array","items":{"type":"object","required":["arm","graph","checks","each_call","trace"],"properties":{"arm":${S28},"graph":${S26},"checks":{"type":"array","items":{"type":"object","required":["phase","input_set","inputs","guard_bytes_changed","outputs"],"properties":{"phase":{"enum":["before","after"]},"input_set":${S33},"inputs":${S39},"guard_bytes_changed":${S33},"outputs":{"type":"object","additionalProperties":{"type":"object","required":["mismatch_count","bits","worst"],"properties":{"mismatch_count":${S33},"inexact_count":${S33},"bits":${S43},"worst":{"type":"object","required":["index","bits","expected","error"],"properties":{"index":${S33},"bits":${S43},"expected":${S30},"scale":{"type":"number","minimum":0},"error":{"type":"number","minimum":0}},"additionalProperties":false},"row_sum":{"type":"number","minimum":0},"row_l1":{"type":"number","minimum":0}},"additionalProperties":false}},"predicate":{"type":"boolean"}},"additionalProperties":false}},"each_call":{"anyOf":[{"type":"object","required":["calls","passed"],"properties":{"calls":${S32},"passed":${S33}},"additionalProperties":false},{"type":"null"}]},"soak":{"type":"object","required":["replays","passed","negative_control_mismatch_count"],"properties":{"replays":${S32},"passed":${S33},"negative_control_mismatch_count":${S33}},"additionalProperties":false},"reuse":{"anyOf":[{"type":"object","required":["pairs","timed_input_ns"],"properties":{"pairs":{"type":"array","items":{"type":"object","required":["first_ns","repeat_ns"],"properties":{"first_ns":${S33},"repeat_ns":${S33}},"additionalProperties":false},"minItems":1,"maxItems":64},"timed_input_ns":{"type":"array","items":${S33},"maxItems":64}},"additionalProperties":false},${S11}]},"trace":{"anyOf":[{"type":"object","required":["outside_graph_count","calls","kernels"],"properties":{"outside_graph_count":${S33},"calls":${S32},"kernels":{"type":"array","items":{"type":"object","required":["node","name","cubin_sha256","runs","duration_ns"],"properties":{"node":${S24},"name":{"type":"string"},"cubin_sha256":${S20},"runs":${S32},"duration_ns":${S33}},"additionalProperties":false}}},"additionalProperties":false},${S11}]}},"additionalProperties":false}}},"additionalProperties":false}}`),
  conditions: parseOnce(`{"type":"object","required":["case_groups","stage_durations","restarts","resumes"],"properties":{"case_groups":{"type":"array","items":{"type":"object","required":["cases","before","after"],"properties":{"cases":${S19},"before":${S2},"after":${S2}},"additionalProperties":false}},"stage_durations":${S8},"restarts":${S33},"resumes":${S33}},"additionalProperties":false}`),
  sanitizers: parseOnce(`{"type":"array","items":{"type":"object","required":["case","arm","tool","status","errors","warnings","exit_code","proof"],"properties":{"case":${S28},"arm":${S28},"tool":{"enum":["memcheck","racecheck","synccheck"]},"status":${S42},"reason":{"type":"string"},"errors":${S24},"warnings":${S24},"exit_code":{"anyOf":[{"type":"integer"},{"type":"null"}]},"proof":{"type":"object","required":["calls","validated","finished"],"properties":{"calls":${S33},"validated":{"type":"boolean"},"finished":{"type":"boolean"}},"additionalProperties":false}},"additionalProperties":false}}`),
  profiles: parseOnce(`{"type":"array","items":{"type":"object","required":["tool","perturbed","status","records"],"properties":{"tool":{"enum":["ncu","nsys"]},"perturbed":{"type":"boolean","const":true},"status":{"enum":["measured","unavailable"]},"reason":{"type":"string"},"case":${S28},"arm":${S28},"file":${S7},"records":{"type":"array","items":{"type":"object","required":["name","metrics"],"properties":{"name":{"type":"string"},"grid":${S14},"block":${S14},"metrics":{"type":"array","items":{"type":"object","required":["name","value","unit"],"properties":{"name":{"type":"string"},"section":{"type":"string"},"value":{"type":"number"},"unit":{"type":"string"}},"additionalProperties":false}}},"additionalProperties":false}}},"additionalProperties":false}}`),
  search: parseOnce(`{"type":"object","required":["format","file","seed","frozen_at","shards","device","stage_durations","sources","searches"],"properties":{"format":${S32},"file":{"type":"string"},"seed":${S33},"frozen_at":${S12},"shards":{"type":"array","items":${S1},"minItems":1},"device":${S1},"stage_durations":${S8},"sources":${S23},"searches":{"type":"array","items":{"type":"object","required":["arm","case","cache","dimensions","rules","batches","choice","candidates"],"properties":{"arm":${S28},"case":${S28},"cache":{"enum":["warm","cold"]},"dimensions":{"type":"object","additionalProperties":{"type":"array","items":${S37},"minItems":1}},"rules":{"type":"object","required":["refinement_within","refinement_min","refinement_max","refinement_never_beyond","refinement_rounds","finalists","final_rounds","sanitize","budget_s"],"properties":{"refinement_within":{"type":"number","minimum":0},"refinement_min":${S32},"refinement_max":${S32},"refinement_never_beyond":${S34},"refinement_rounds":${S32},"finalists":${S32},"final_rounds":${S32},"sanitize":{"type":"boolean"},"budget_s":${S34}},"additionalProperties":false},"batches":{"type":"array","items":{"type":"object","properties":{"screen":${S5},"refinement":${S5}},"additionalProperties":false}},"final_batch":${S5},"choice":{"anyOf":[{"type":"object","required":["id","point","sha256"],"properties":{"id":${S40},"point":${S22},"sha256":${S38}},"additionalProperties":false},{"type":"null"}]},"candidates":{"type":"array","items":{"type":"object","required":["id","status"],"properties":{"id":${S40},"status":{"enum":["pruned","skipped","duplicate","failed","rejected","screened_out","eliminated","finalist","chosen"]},"cause":{"anyOf":[{"enum":["where","limits","analyser"]},${S3}]},"reason":{"type":"string"},"duplicate_of":${S40},"screen":${S10},"refinement":${S10},"final":${S10},"racecheck":${S42},"synccheck":${S42}},"additionalProperties":false}}},"additionalProperties":false},"minItems":1}},"additionalProperties":false}`),
  summary: parseOnce(`{"type":"object","required":["name","origin","device","comparisons","references","unmeasured","hypotheses"],"properties":{"name":${S28},"origin":${S47},"device":{"type":"string"},"comparisons":{"type":"array","items":{"type":"object","required":["case","method","cache","control","candidate","blocks","control_us","candidate_us","recheck_us","ratio","ratio_recheck","drift","interval","verdict","speedup","speedup_interval","overall_verdict","power_mode"],"properties":{"case":${S28},"method":${S28},"cache":${S46},"control":${S28},"candidate":${S28},"blocks":${S32},"control_us":{"type":"number","minimum":0},"candidate_us":{"type":"number","minimum":0},"recheck_us":${S34},"ratio":{"type":"number","minimum":0},"ratio_recheck":${S34},"drift":${S34},"interval":${S15},"verdict":{"enum":["faster","slower","same","unresolved","drifted","unreplicated"]},"speedup":{"type":"number","minimum":0},"speedup_interval":${S15},"overall_verdict":{"enum":["faster","mixed","failed","unavailable","drifted","unreplicated","slower","unresolved","same"]},"power_mode":{"anyOf":[{"enum":["burst","sustained"]},{"type":"null"}]},"power_cap":{"enum":["reached","if_sustained"]},"control_mj":{"type":"number","minimum":0},"candidate_mj":{"type":"number","minimum":0},"fallback_from":${S28},"served_by":{"enum":["warm","cold"]}},"additionalProperties":false}},"references":{"type":"array","items":{"type":"object","required":["case","method","cache","arm","time_us"],"properties":{"case":${S28},"method":${S28},"cache":${S46},"arm":${S28},"time_us":{"type":"number","minimum":0}},"additionalProperties":false}},"unmeasured":{"type":"array","items":{"type":"object","required":["case","arm","status","reason"],"properties":{"case":${S28},"arm":${S28},"status":{"enum":["failed","unavailable"]},"reason":{"type":"string"}},"additionalProperties":false}},"hypotheses":{"type":"array","items":{"type":"object","required":["statement","speedup","met"],"properties":{"statement":{"type":"string"},"speedup":${S34},"met":{"type":"boolean"}},"additionalProperties":false}}},"additionalProperties":false}`)
};

// src/format/timeline.ts
var GRAPH_PREFIX = 12;
var MEASUREMENT_COLUMNS = [
  "measurement",
  "case",
  "method",
  "cache",
  "block",
  "arm",
  "graph",
  "placement",
  "start_ns",
  "end_ns"
];
var SAMPLE_COLUMNS = [
  "measurement",
  "calls",
  "span_ns",
  "host_min_ns",
  "host_max_ns",
  "start_ns",
  "marker_span_ns",
  "sm_clock_mhz",
  "power_mw"
];

// src/format/v1/decode.ts
function renameKeys(record, names) {
  for (const stored in names) {
    if (!(stored in record)) continue;
    record[names[stored]] = record[stored];
    delete record[stored];
  }
}
var CANDIDATE_STATUSES2 = {
  untried: "skipped",
  refused: "rejected",
  dropped: "screened_out",
  beaten: "eliminated"
};
var RULE_KEYS = {
  heat_within: "refinement_within",
  heat_least: "refinement_min",
  heat_most: "refinement_max",
  heat_never_beyond: "refinement_never_beyond",
  heat_rounds: "refinement_rounds"
};
function decodePlan(plan) {
  for (const part of [plan.repeat, plan.shard]) renameKeys(part, { of: "count" });
  for (const benchmarkCase of plan.cases) renameKeys(benchmarkCase, { rows: "arms" });
}
function decodeResults(cases) {
  for (const caseResult of cases) {
    renameKeys(caseResult, { rows: "arms" });
    const measured = caseResult.arms.filter(({ status }) => status === "measured");
    caseResult.batches = caseResult.batches.map(
      ({ calls, replays, ...batch }) => calls && replays ? { ...batch, sizes: measured.map(() => ({ calls, replays })) } : batch
    );
  }
}
function decodeValidation(cases) {
  for (const caseAudit of cases) renameKeys(caseAudit, { rows: "arms" });
  for (const { checks, soak, trace } of cases.flatMap(({ arms }) => arms)) {
    renameKeys(trace, { outside: "outside_graph_count" });
    if (soak) renameKeys(soak, { control_wrong: "negative_control_mismatch_count" });
    for (const { outputs } of checks)
      for (const name in outputs) renameKeys(outputs[name], { wrong: "mismatch_count" });
  }
}
function decodeConditions(conditions) {
  renameKeys(conditions, { waves: "case_groups", ledger: "stage_durations" });
  for (const stage of conditions.stage_durations) renameKeys(stage, { seconds: "duration_s" });
}
function decodeSearchRecord(record) {
  renameKeys(record, { contests: "searches", stages: "stage_durations" });
  for (const stage of record.stage_durations) renameKeys(stage, { seconds: "duration_s" });
  for (const { rules, batches, candidates } of record.searches) {
    renameKeys(rules, RULE_KEYS);
    for (const batch of batches) renameKeys(batch, { heat: "refinement" });
    for (const candidate of candidates) {
      renameKeys(candidate, { fate: "status", same_as: "duplicate_of", heat: "refinement" });
      candidate.status = CANDIDATE_STATUSES2[candidate.status] ?? candidate.status;
    }
  }
}
var DECODERS = {
  plan: decodePlan,
  results: decodeResults,
  validation: decodeValidation,
  conditions: decodeConditions,
  search: decodeSearchRecord
};
function decodeRecord(name, record) {
  DECODERS[name]?.(record);
  return record;
}
var COMPARISON_FIELDS = [
  ...["case", "method", "cache", "control", "candidate", "blocks", "control_us", "candidate_us", "recheck_us"],
  ...["ratio", "ratio_recheck", "drift", "interval", "verdict"]
];
var encodeSummary = (summary) => ({
  ...summary,
  comparisons: summary.comparisons.map(
    (comparison) => Object.fromEntries(COMPARISON_FIELDS.map((field) => [field, comparison[field]]))
  )
});

// src/render/cells.ts
var ABSENT = "n/a";
var createFigureCell = (value, format = formatFigure) => value === null ? ABSENT : { text: format(value), figures: [value] };
var createRatioCell = (value) => createFigureCell(value, formatRatio);
var createRangeCell = (ends) => ends ? { text: ends.map(formatRatio).join(" to "), figures: ends } : ABSENT;

// src/render/layout.ts
var TRUNCATED_LENGTH = 160;
var formatText = (value) => String(value ?? ABSENT);
var formatTruncated = (value) => truncateText(String(value ?? ABSENT), TRUNCATED_LENGTH);
var formatInteger = (value) => createFigureCell(value, String);
var formatNumber = (value) => createFigureCell(value);
var formatRatioValue = (value) => createRatioCell(value);
var formatRange = (value) => createRangeCell(value);
function applyLayout({ key, scope, rows, context = {} }, layouts) {
  const { title, columns, formatNote } = layouts[key];
  const shown = columns.filter(([column, , , presence]) => !presence || rows.some((row) => row[column]));
  return {
    title: `${scope}: ${title}`,
    columns: shown.map(([, heading]) => heading),
    rows: rows.map((row) => shown.map(([column, , formatCell = formatText]) => formatCell(row[column] ?? null, row))),
    note: formatNote?.(context),
    keys: { table: key, scope, columns: shown.map(([column]) => column) }
  };
}

// src/format/v1/readme-layouts.ts
var CASE = ["case", "Case"];
var ARM = ["arm", "Arm"];
var CANDIDATE = ["candidate", "Candidate"];
var METHOD = ["method", "Method"];
var CACHE = ["cache", "Cache"];
var POINT = ["point", "Point"];
var TIME = ["time_us", "Time \xB5s", formatNumber];
var INTERVAL = ["interval", "Interval", formatRange];
var TO_CHOICE = ["ratio_to_choice", "To the choice", formatRatioValue];
var CANDIDATE_COUNT = ["candidate_count", "Candidates", formatInteger];
var STATUS_HEADINGS = {
  pruned: "Pruned",
  skipped: "Untried",
  duplicate: "Duplicate",
  failed: "Failed",
  rejected: "Refused",
  screened_out: "Dropped",
  eliminated: "Beaten",
  finalist: "Finalist",
  chosen: "Chosen"
};
var README_LAYOUTS = {
  comparisons: {
    title: "comparisons",
    columns: [
      CASE,
      ["control", "Control"],
      CANDIDATE,
      METHOD,
      CACHE,
      ["control_us", "Control \xB5s", formatNumber],
      ["candidate_us", "Candidate \xB5s", formatNumber],
      ["recheck_us", "Recheck \xB5s", formatNumber],
      ["ratio", "Ratio", formatRatioValue],
      ["ratio_recheck", "To recheck", formatRatioValue],
      ["drift", "Drift", formatRatioValue],
      INTERVAL,
      ["verdict", "Verdict"]
    ],
    formatNote: ({ blocks, threshold, drift_limit }) => `Ratios are paired by block, so they need not equal the quotient of the times; below 1 favours the candidate. Blocks: ${blocks}. Threshold: ${formatPercent(Number(threshold))}. Drift limit: ${formatPercent(Number(drift_limit))}.`
  },
  references: {
    title: "references",
    columns: [CASE, ["arm", "Reference"], METHOD, CACHE, TIME],
    formatNote: () => "A reference is timed in the same blocks, and is neither validated nor judged."
  },
  unmeasured: { title: "rows without figures", columns: [CASE, ARM, ["status", "Status"], ["reason", "Reason"]] },
  hypotheses: {
    title: "hypotheses",
    columns: [
      ["statement", "Hypothesis"],
      ["speedup", "Speed-up shown", formatRatioValue],
      ["outcome", "Outcome"]
    ],
    formatNote: () => "Declared before sampling. The speed-up is the least that the intervals show."
  },
  working_sets: {
    title: "working sets",
    columns: [
      CASE,
      CACHE,
      ["working_set_mib", "Working set MiB", formatNumber],
      ["copies", "Copies", formatInteger],
      ["l2_multiple", "All copies over L2", formatNumber],
      ["evicted_mib", "Evicted MiB", formatNumber]
    ],
    formatNote: ({ l2_mib }) => `L2 holds ${formatFigure(Number(l2_mib))} MiB.`
  },
  repeats: {
    title: "agreement between repeats",
    columns: [
      CASE,
      CANDIDATE,
      METHOD,
      CACHE,
      ["run_count", "Runs", formatInteger],
      ["ratio_range", "Ratios", formatRange],
      ["ratio_spread", "Highest over lowest", formatRatioValue],
      ["verdicts", "Verdicts"],
      ["agree", "Agree"]
    ],
    formatNote: () => "Each repeat ran in a fresh process. Repeats are never pooled."
  },
  search: {
    title: "search",
    columns: [
      ARM,
      CASE,
      CANDIDATE_COUNT,
      ...Object.entries(STATUS_HEADINGS).map(
        ([key, heading]) => [key, heading, formatInteger, "optional"]
      )
    ],
    formatNote: ({ devices, stage_durations }) => `On ${devices}. Seconds: ${stage_durations}.`
  },
  finalists: {
    title: "finalists",
    columns: [
      ARM,
      CASE,
      POINT,
      TIME,
      TO_CHOICE,
      INTERVAL,
      ["rank", "Rank", (rank, { limited_by }) => `${rank}${limited_by ? " (zero width: timer ticks)" : ""}`],
      ["sanitizers", "Sanitizers"]
    ],
    formatNote: () => "These times made the choice, so they flatter it. Only a run on held-out inputs is evidence."
  },
  rejected: {
    title: "fastest refused by a sanitizer",
    columns: [ARM, CASE, POINT, TO_CHOICE, ["reason", "Reason", formatTruncated]]
  },
  stopped: {
    title: "candidates that were stopped",
    columns: [
      ARM,
      CASE,
      ["cause", "Cause"],
      CANDIDATE_COUNT,
      [
        "reason",
        "First reason",
        (reason, row) => formatTruncated(reason ?? "the budget was spent before its turn", row)
      ]
    ]
  }
};

// src/format/v1/schemas.ts
function closed(fields) {
  const required = Object.keys(fields).filter((key) => !key.endsWith("?"));
  const properties = Object.fromEntries(Object.entries(fields).map(([key, schema]) => [key.replace("?", ""), schema]));
  return {
    type: "object",
    required: required.length > 0 ? required : void 0,
    properties,
    additionalProperties: false
  };
}
var map = (values) => ({ type: "object", additionalProperties: values });
var array = (items, minItems, maxItems) => ({
  type: "array",
  items,
  minItems,
  maxItems
});
var literal = (value) => ({ type: "string", const: value });
var nullable = (schema) => ({ anyOf: [schema, { type: "null" }] });
var orUnknown = (schema) => ({ anyOf: [schema, literal("unknown")] });
var TEXT = { type: "string" };
var NUMBER = { type: "number" };
var INTEGER = { type: "integer" };
var BOOLEAN = { type: "boolean" };
var AMOUNT = { type: "number", minimum: 0 };
var COUNT = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };
var POSITIVE = { type: "integer", minimum: 1, maximum: Number.MAX_SAFE_INTEGER };
var NAME = { type: "string", pattern: "^[A-Za-z0-9_][A-Za-z0-9_.=+-]{0,127}$" };
var SHA256 = { type: "string", pattern: "^[0-9a-f]{64}$" };
var COMMIT = { type: "string", pattern: "^[0-9a-f]{40,64}$" };
var TIMESTAMP = { type: "string", pattern: "^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$" };
var CACHE2 = { enum: ["warm", "cold"] };
var FIXTURE = {
  enum: [
    "random",
    "zero",
    "constant",
    "dominant",
    "alternating",
    "tile_offsets",
    "common_offset",
    "near_zero",
    "masked"
  ]
};
var TRIPLE = array(POSITIVE, 3, 3);
var PARAMS = map({ anyOf: [NUMBER, TEXT] });
var FILE_DIGEST = closed({ name: TEXT, bytes: COUNT, sha256: SHA256 });
var ORACLE = {
  anyOf: [
    closed({
      kind: literal("builtin"),
      name: { enum: ["softmax", "rmsnorm", "rms_softmax", "add", "sum", "matmul", "copy"] },
      bind: map(NAME),
      options: map(NUMBER)
    }),
    closed({ kind: literal("function"), source: TEXT, function: TEXT }),
    closed({ kind: literal("predicate"), source: TEXT, function: TEXT }),
    closed({ kind: literal("control") }),
    closed({ kind: literal("none") })
  ]
};
var DEVICE = closed({
  name: TEXT,
  digest: { type: "string", pattern: "^[0-9a-f]{16}$" },
  compute_capability: TEXT,
  multiprocessors: POSITIVE,
  memory_bytes: POSITIVE,
  l2_bytes: POSITIVE,
  peak_bytes_per_s: orUnknown(POSITIVE),
  timer_tick_ns: POSITIVE
});
var DEVICE_READING = closed({
  at_ns: COUNT,
  sm_clock_mhz: orUnknown(COUNT),
  memory_clock_mhz: orUnknown(COUNT),
  temperature_c: orUnknown(COUNT),
  utilization_percent: orUnknown(COUNT),
  throttle_reasons: orUnknown(array(TEXT)),
  other_processes: orUnknown(COUNT),
  host_load: AMOUNT
});
var STAGE_DURATIONS = array(closed({ stage: NAME, seconds: AMOUNT }));
var CAUSE = {
  enum: [
    "build",
    "setup",
    "crash",
    "hang",
    "memory",
    "empty-graph",
    "outside-graph",
    "uneven-calls",
    "overlapping-calls",
    "expectation",
    "wrong-output",
    "unwritten-output",
    "nan",
    "stale-output",
    "skipped-call",
    "input-changed",
    "out-of-bounds",
    "sanitizer",
    "declined",
    "budget",
    "no-control",
    "missing"
  ]
};
var EDGES = array(closed({ from: COUNT, to: COUNT, kind: { enum: ["full", "programmatic"] } }));
var REAL = { anyOf: [NUMBER, { enum: ["inf", "-inf", "nan"] }] };
var BITS = { type: "string", pattern: "^[0-9a-f]*$" };
var CHECKSUM = { type: "string", pattern: "^[0-9a-f]{16}$" };
var CANDIDATE_ID = { type: "string", pattern: "^[0-9a-f]{12}$" };
var ROUNDS = array(array(POSITIVE, 1), 1);
var SANITIZER_STATUS = { enum: ["passed", "failed", "unavailable"] };
var STAGE_BATCH = closed({
  method: {
    enum: ["graph-event", "graph-submit", "graph-sync", "direct-event", "direct-submit", "direct-sync", "single-call"]
  },
  calls: POSITIVE
});
var SCHEMA_BUILDERS = {
  index: () => closed({
    format: POSITIVE,
    experiments: array(TEXT, 1),
    files: map(
      closed({
        transform: { enum: ["exact", "redacted", "derived"] },
        public: closed({ bytes: COUNT, sha256: SHA256 }),
        raw: nullable(SHA256)
      })
    )
  }),
  run: () => closed({
    format: POSITIVE,
    name: NAME,
    finished_at: TIMESTAMP,
    experiments: array(TEXT, 1),
    salt: SHA256,
    private: closed({ repo: TEXT, temp: TEXT, home: TEXT, user: TEXT, host: TEXT, device_ids: array(TEXT) })
  }),
  plan: () => closed({
    format: POSITIVE,
    name: NAME,
    origin: { enum: ["collected", "imported"] },
    file: nullable(TEXT),
    "notes?": TEXT,
    repeat: closed({ index: POSITIVE, of: POSITIVE }),
    shard: closed({ index: POSITIVE, of: POSITIVE, "cases?": array(NAME) }),
    arms: array(closed({ name: NAME, role: { enum: ["control", "candidate", "reference"] }, "tuned_as?": NAME }), 2),
    subjects: map(
      closed({
        kind: { enum: ["kernel", "launcher", "python", "imported"] },
        path: TEXT,
        revision: nullable(COMMIT),
        "entry?": TEXT,
        "factory?": BOOLEAN,
        defines: map(TEXT),
        flags: array(TEXT),
        include: array(TEXT),
        link: array(TEXT),
        "command?": TEXT,
        "host?": NAME,
        sources: array(TEXT)
      })
    ),
    sources: array(closed({ file: TEXT, path: TEXT, revision: nullable(COMMIT), bytes: COUNT, sha256: SHA256 })),
    oracle: ORACLE,
    protocol: closed({
      blocks: POSITIVE,
      samples: nullable(POSITIVE),
      threshold: AMOUNT,
      drift_limit: AMOUNT,
      warmup_ms: AMOUNT,
      "warm_each_arm?": BOOLEAN,
      "sample_ms?": AMOUNT,
      cold: { enum: ["evict", "rotate"] },
      inputs: array(closed({ fixture: FIXTURE, seed: COUNT })),
      "soak_replays?": POSITIVE,
      sanitize: BOOLEAN,
      profile: BOOLEAN,
      "cpus?": POSITIVE,
      timeout_s: AMOUNT,
      "budget_s?": AMOUNT
    }),
    cases: array(
      closed({
        name: NAME,
        params: PARAMS,
        tensors: array(
          closed({
            name: NAME,
            role: { enum: ["in", "out", "inout", "scratch", "state"] },
            dtype: {
              enum: [
                "fp64",
                "fp32",
                "fp16",
                "bf16",
                "fp8e4m3",
                "fp8e5m2",
                "int8",
                "uint8",
                "int16",
                "uint16",
                "int32",
                "uint32",
                "int64",
                "bytes"
              ]
            },
            shape: array(POSITIVE, 1, 8),
            "strides?": array(POSITIVE, 1, 8),
            "fill?": {
              anyOf: [
                closed({
                  kind: literal("fixture"),
                  "fixture?": FIXTURE,
                  "scale?": NUMBER,
                  "range?": array(INTEGER, 2, 2)
                }),
                closed({ kind: literal("generator"), source: TEXT, function: TEXT }),
                closed({ kind: literal("npy"), file: FILE_DIGEST })
              ]
            },
            "tolerance?": closed({ atol: AMOUNT, rtol: AMOUNT, "row_sum?": AMOUNT, "row_l1?": AMOUNT })
          })
        ),
        "oracle?": ORACLE,
        timings: array(closed({ method: NAME, cache: CACHE2 })),
        "calls?": POSITIVE,
        "replays?": POSITIVE,
        rows: array(
          closed({
            arm: NAME,
            subject: NAME,
            "options?": PARAMS,
            "launch?": closed({
              grid: TRIPLE,
              block: TRIPLE,
              "cluster?": TRIPLE,
              "cooperative?": BOOLEAN,
              shared_bytes: COUNT,
              args: array({ anyOf: [closed({ tensor: NAME, offset_bytes: COUNT }), closed({ value: NUMBER })] })
            }),
            "expect?": closed({ "kernels?": POSITIVE, "marker?": TEXT })
          }),
          2
        )
      }),
      1
    ),
    expect: closed({ "differing_files?": array(TEXT), "same_binary?": array(array(NAME, 2)) }),
    hypotheses: array(
      closed({
        statement: TEXT,
        case: NAME,
        candidates: array(NAME, 1),
        method: NAME,
        cache: CACHE2,
        speedup: AMOUNT
      })
    ),
    accepted: array(closed({ case: NAME, candidate: NAME, reason: TEXT })),
    "search_sha256?": SHA256
  }),
  environment: () => closed({
    plan_sha256: SHA256,
    timings_sha256: SHA256,
    frozen_at: TIMESTAMP,
    finished_at: TIMESTAMP,
    command: array(TEXT),
    git: nullable(closed({ commit: COMMIT, dirty: BOOLEAN })),
    tools: map(TEXT),
    platform: TEXT,
    cpu: TEXT,
    cpu_affinity: orUnknown(TEXT),
    device: nullable(DEVICE),
    "imported?": closed({ format: TEXT, device: orUnknown(TEXT), files: array(FILE_DIGEST) })
  }),
  rows: () => array(
    closed({
      case: NAME,
      rows: array(
        closed({
          arm: NAME,
          status: { enum: ["measured", "failed", "unavailable"] },
          "cause?": CAUSE,
          "reason?": TEXT,
          "own_buffers?": array(NAME)
        })
      ),
      batches: array(
        closed({
          method: NAME,
          cache: CACHE2,
          timed_as: nullable(NAME),
          "reason?": TEXT,
          "calls?": POSITIVE,
          "replays?": POSITIVE,
          "copies?": POSITIVE,
          "evict_bytes?": COUNT,
          "working_set_bytes?": COUNT,
          "graphs?": array(SHA256)
        })
      )
    })
  ),
  builds: () => closed({
    arch: TEXT,
    subjects: map(
      closed({
        status: { enum: ["built", "failed", "unavailable"] },
        "reason?": TEXT,
        command: array(TEXT),
        sources: map(SHA256),
        binaries: array(FILE_DIGEST),
        cubins: array(
          closed({
            sha256: SHA256,
            functions: array(closed({ name: TEXT, registers: COUNT, shared_bytes: COUNT, local_bytes: COUNT }))
          })
        ),
        markers: array(TEXT)
      })
    )
  }),
  graphs: () => map(
    closed({
      calls: POSITIVE,
      functions: array(
        closed({
          name: orUnknown(TEXT),
          registers: orUnknown(COUNT),
          shared_bytes: orUnknown(COUNT),
          local_bytes: orUnknown(COUNT),
          max_threads: orUnknown(COUNT),
          cubin_sha256: orUnknown(SHA256)
        })
      ),
      nodes: array(
        closed({
          type: NAME,
          "function?": COUNT,
          "grid?": TRIPLE,
          "block?": TRIPLE,
          "cluster?": orUnknown(TRIPLE),
          "shared_bytes?": COUNT,
          "attributes?": map(orUnknown(INTEGER)),
          "bytes?": COUNT,
          args: orUnknown(array(TEXT))
        }),
        1
      ),
      edges: EDGES,
      links: EDGES,
      node_count: POSITIVE,
      edge_count: COUNT
    })
  ),
  validation: () => array(
    closed({
      case: NAME,
      input_sets: array(closed({ inputs: CHECKSUM, expected: map(array(REAL)) })),
      rows: array(
        closed({
          arm: NAME,
          graph: nullable(SHA256),
          checks: array(
            closed({
              phase: { enum: ["before", "after"] },
              input_set: COUNT,
              inputs: CHECKSUM,
              guard_bytes_changed: COUNT,
              outputs: map(
                closed({
                  wrong: COUNT,
                  bits: BITS,
                  worst: closed({ index: COUNT, bits: BITS, expected: REAL, error: AMOUNT }),
                  "row_sum?": AMOUNT,
                  "row_l1?": AMOUNT
                })
              ),
              "predicate?": BOOLEAN
            })
          ),
          each_call: nullable(closed({ calls: POSITIVE, passed: COUNT })),
          "soak?": closed({ replays: POSITIVE, passed: COUNT, control_wrong: COUNT }),
          trace: {
            anyOf: [
              closed({
                outside: COUNT,
                calls: POSITIVE,
                kernels: array(
                  closed({
                    node: nullable(COUNT),
                    name: TEXT,
                    cubin_sha256: orUnknown(SHA256),
                    runs: POSITIVE,
                    duration_ns: COUNT
                  })
                )
              }),
              closed({ unavailable: TEXT })
            ]
          }
        })
      )
    })
  ),
  conditions: () => closed({
    waves: array(closed({ cases: array(NAME), before: DEVICE_READING, after: DEVICE_READING })),
    ledger: STAGE_DURATIONS,
    restarts: COUNT,
    resumes: COUNT
  }),
  sanitizers: () => array(
    closed({
      case: NAME,
      arm: NAME,
      tool: { enum: ["memcheck", "racecheck", "synccheck"] },
      status: SANITIZER_STATUS,
      "reason?": TEXT,
      errors: nullable(COUNT),
      warnings: nullable(COUNT),
      exit_code: nullable(INTEGER),
      proof: closed({ calls: COUNT, validated: BOOLEAN, finished: BOOLEAN })
    })
  ),
  profiles: () => array(
    closed({
      tool: { enum: ["ncu", "nsys"] },
      perturbed: { type: "boolean", const: true },
      status: { enum: ["measured", "unavailable"] },
      "reason?": TEXT,
      "case?": NAME,
      "arm?": NAME,
      "file?": FILE_DIGEST,
      records: array(
        closed({
          name: TEXT,
          "grid?": TRIPLE,
          "block?": TRIPLE,
          metrics: array(closed({ name: TEXT, "section?": TEXT, value: NUMBER, unit: TEXT }))
        })
      )
    })
  ),
  search: () => closed({
    format: POSITIVE,
    file: TEXT,
    seed: COUNT,
    frozen_at: TIMESTAMP,
    shards: array(DEVICE, 1),
    device: DEVICE,
    stages: STAGE_DURATIONS,
    sources: map(SHA256),
    contests: array(
      closed({
        arm: NAME,
        case: NAME,
        cache: CACHE2,
        dimensions: map(array({ anyOf: [NUMBER, TEXT] }, 1)),
        rules: closed({
          heat_within: AMOUNT,
          heat_least: POSITIVE,
          heat_most: POSITIVE,
          heat_never_beyond: nullable(AMOUNT),
          heat_rounds: POSITIVE,
          finalists: POSITIVE,
          final_rounds: POSITIVE,
          sanitize: BOOLEAN,
          budget_s: nullable(AMOUNT)
        }),
        batches: array(closed({ "screen?": STAGE_BATCH, "heat?": STAGE_BATCH })),
        "final_batch?": STAGE_BATCH,
        choice: nullable(closed({ id: CANDIDATE_ID, point: PARAMS, sha256: SHA256 })),
        candidates: array(
          closed({
            id: CANDIDATE_ID,
            fate: {
              enum: [
                "pruned",
                "untried",
                "duplicate",
                "failed",
                "refused",
                "dropped",
                "beaten",
                "finalist",
                "chosen"
              ]
            },
            "cause?": { anyOf: [{ enum: ["where", "limits", "analyser"] }, CAUSE] },
            "reason?": TEXT,
            "same_as?": CANDIDATE_ID,
            "screen?": ROUNDS,
            "heat?": ROUNDS,
            "final?": ROUNDS,
            "racecheck?": SANITIZER_STATUS,
            "synccheck?": SANITIZER_STATUS
          })
        )
      }),
      1
    )
  }),
  summary: () => closed({
    name: NAME,
    origin: { enum: ["collected", "imported"] },
    device: TEXT,
    comparisons: array(
      closed({
        case: NAME,
        method: NAME,
        cache: CACHE2,
        control: NAME,
        candidate: NAME,
        blocks: POSITIVE,
        control_us: AMOUNT,
        candidate_us: AMOUNT,
        recheck_us: nullable(AMOUNT),
        ratio: AMOUNT,
        ratio_recheck: nullable(AMOUNT),
        drift: nullable(AMOUNT),
        interval: nullable(array(AMOUNT, 2, 2)),
        verdict: { enum: ["faster", "slower", "same", "unresolved", "drifted", "unreplicated"] }
      })
    ),
    references: array(closed({ case: NAME, method: NAME, cache: CACHE2, arm: NAME, time_us: AMOUNT })),
    unmeasured: array(closed({ case: NAME, arm: NAME, status: { enum: ["failed", "unavailable"] }, reason: TEXT })),
    hypotheses: array(closed({ statement: TEXT, speedup: nullable(AMOUNT), met: BOOLEAN }))
  })
};

// src/format/v1/definition.ts
var schemaCache = /* @__PURE__ */ new Map();
var buildSchema = (name) => SCHEMA_BUILDERS[name === "results" ? "rows" : name]();
var FORMAT_1 = {
  version: 1,
  files: {
    plan: "plan.json",
    environment: "environment.json",
    results: "rows.json",
    timeline: "timeline.csv",
    samples: "samples.csv",
    builds: "builds.json",
    graphs: "graphs.json",
    validation: "validation.json",
    conditions: "conditions.json",
    sanitizers: "sanitizers.json",
    profiles: "profiles.json",
    search: "search.json",
    summary: "summary.json"
  },
  timelineColumns: ["turn", "case", "method", "cache", "block", "arm", "graph", "placement", "start_ns", "end_ns"],
  sampleColumns: ["turn", "calls", "span_ns", "host_min_ns", "host_max_ns"],
  getSchema: (name) => schemaCache.getOrInsertComputed(name, buildSchema),
  decodeRecord,
  encodeSummary,
  fixedTableLayouts: README_LAYOUTS
};

// src/format/versions.ts
var CURRENT_FORMAT = {
  version: FORMAT_VERSION,
  files: FILES,
  timelineColumns: MEASUREMENT_COLUMNS,
  sampleColumns: SAMPLE_COLUMNS,
  getSchema: (name) => SCHEMAS[name](),
  decodeRecord: (_, record) => record,
  encodeSummary: (summary) => summary
};
var FORMATS = [FORMAT_1, CURRENT_FORMAT];
var getFormat = (version) => FORMATS.find((format) => format.version === version) ?? CURRENT_FORMAT;
var getStoredVersion = (record) => record?.format;

// replay/json.ts
var decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
var [QUOTE, BACKSLASH, COLON, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [34, 92, 58, 123, 125, 91, 93];
function readText(file, bytes, report) {
  if (bytes.length > LIMITS.text_bytes) {
    report("limit-exceeded", file, "is too large to parse", {
      expected: `at most ${LIMITS.text_bytes} bytes`,
      actual: bytes.length
    });
    return void 0;
  }
  try {
    return decoder.decode(bytes);
  } catch {
    report("record-malformed", file, "is not UTF-8 text");
    return void 0;
  }
}
function measureJson(bytes) {
  let [keys, containers, depth, maxDepth] = [0, 0, 0, 0];
  const { length } = bytes;
  for (let i = 0; i < length; i++) {
    const byte = bytes[i];
    if (byte === QUOTE) {
      for (i++; i < length && bytes[i] !== QUOTE; i++) if (bytes[i] === BACKSLASH) i++;
    } else if (byte === COLON) keys++;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth--;
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      containers++;
      if (++depth > maxDepth) maxDepth = depth;
    }
  }
  return { keys, containers, maxDepth };
}
function countKeys(value) {
  if (typeof value !== "object" || value === null) return 0;
  let keys = 0;
  if (Array.isArray(value)) for (let i = 0; i < value.length; i++) keys += countKeys(value[i]);
  else for (const key in value) keys += 1 + countKeys(value[key]);
  return keys;
}
function findDuplicateKey(text) {
  const openObjects = [];
  let [start, end] = [0, 0];
  for (let i = 0; i < text.length; i++) {
    if (text[i] === '"') {
      for (start = i++; text[i] !== '"'; i++) if (text[i] === "\\") i++;
      end = i + 1;
    } else if (text[i] === "{") openObjects.push(/* @__PURE__ */ new Set());
    else if (text[i] === "}") openObjects.pop();
    else if (text[i] === ":") {
      const key = JSON.parse(text.slice(start, end));
      if (openObjects.at(-1).has(key)) return key;
      openObjects.at(-1).add(key);
    }
  }
  return void 0;
}
function parseJson(file, bytes, report) {
  const text = readText(file, bytes, report);
  if (text === void 0) return void 0;
  const { keys, containers, maxDepth } = measureJson(bytes);
  if (maxDepth > LIMITS.json_depth || containers > LIMITS.json_containers || keys > LIMITS.json_keys) {
    const formatSize = (...counts) => `${counts[0]} objects and arrays, ${counts[1]} keys, ${counts[2]} deep`;
    report("limit-exceeded", file, "exceeds the limits on JSON structure", {
      expected: `at most ${formatSize(LIMITS.json_containers, LIMITS.json_keys, LIMITS.json_depth)}`,
      actual: formatSize(containers, keys, maxDepth)
    });
    return void 0;
  }
  let value;
  try {
    value = JSON.parse(text);
  } catch (error) {
    report("record-malformed", file, text.trim() === "" ? "is empty" : `is not JSON: ${error.message}`);
    return void 0;
  }
  if (countKeys(value) !== keys)
    report("duplicate-key", file, `has the key "${findDuplicateKey(text)}" twice in one object`);
  return value;
}
function reportTooNew(file, format, report) {
  const message = "was written by a newer aba: upgrade aba, or use a newer reproduce.js";
  report("format-too-new", file, message, { expected: `format ${FORMAT_VERSION}`, actual: `format ${format}` });
}
function readRecord(name, file, bytes, report, packetFormat) {
  const value = parseJson(file, bytes, report);
  if (value === void 0) return void 0;
  if (isNewerFormat(value)) {
    reportTooNew(file, value.format, report);
    return void 0;
  }
  const version = getStoredVersion(value);
  const format = packetFormat ?? getFormat(version);
  if (getFormat(version).version === version && version !== format.version) {
    const message = `format is ${version}, but its packet or run is in format ${format.version}, and may hold only one`;
    report("format-mismatch", file, message, { expected: format.version, actual: version });
    return void 0;
  }
  const violations = findViolations(format.getSchema(name), value);
  for (const { path, ...values } of violations)
    report(
      "schema-violation",
      file,
      `${formatJsonPath(path)} does not match the schema of format ${format.version}`,
      values
    );
  return violations.length === 0 ? format.decodeRecord(name, value) : void 0;
}
var readLeadingVersion = (bytes) => Number(/^\s*\{\s*"format"\s*:\s*(\d+)/.exec(String.fromCharCode(...bytes.subarray(0, 64)))?.[1]);
function isTooNew(files, report) {
  for (const [path, { bytes }] of files) {
    if (path !== BAG.index && !(path.endsWith(`/${FILES.plan}`) && path.split("/").length === 3)) continue;
    const format = readLeadingVersion(bytes);
    if (format > FORMAT_VERSION) {
      reportTooNew(path, format, report);
      return true;
    }
  }
  return false;
}

// replay/rules/bag.ts
var [CARRIAGE_RETURN, LINE_FEED] = [13, 10];
var LINE = /^([0-9a-f]{64}) {2}(.+)$/s;
function convertToLineFeeds({ bytes }) {
  const converted = new Uint8Array(bytes.length);
  let length = 0;
  for (let i = 0; i < bytes.length; i++)
    if (bytes[i] !== CARRIAGE_RETURN || bytes[i + 1] !== LINE_FEED) converted[length++] = bytes[i];
  return { bytes: converted.subarray(0, length), sha256: sha256(converted.subarray(0, length)) };
}
var isLfsPointer = ({ bytes }) => String.fromCharCode(...bytes.subarray(0, 32)).startsWith("version https://git-lfs.");
function readManifest(name, files, report) {
  const file = files.get(name);
  const text = file && readText(name, file.bytes, report);
  if (text === void 0) return null;
  const lines = text.split(/\r?\n/, LIMITS.entries + 2);
  if (lines.pop() !== "") report("bag-malformed", name, "is cut off, or lists more files than a packet may hold");
  const digests = /* @__PURE__ */ new Map();
  for (const [i, line] of lines.entries()) {
    const [, digest, path] = LINE.exec(line) ?? [];
    if (!digest || !path) report("bag-malformed", name, `line ${i + 1} is not a SHA-256, two spaces and a path`);
    else if (!isSafePath(path))
      report("unsafe-path", name, `line ${i + 1} names ${path}, which is not inside the packet`);
    else if (digests.has(path)) report("bag-malformed", name, `lists ${path} twice`);
    else digests.set(path, digest);
  }
  return digests;
}
function checkListed(name, isCovered, files, report) {
  const listed = readManifest(name, files, report);
  if (!listed) return [];
  const converted = [];
  for (const [path, expected] of listed) {
    const file = files.get(path);
    if (!isCovered(path)) report("bag-malformed", name, `lists ${path}, which does not belong in it`);
    else if (!file) report("file-missing", path, `is listed in ${name} and is not there (does git ignore it?)`);
    else if (file.sha256 !== expected) {
      const restored = convertToLineFeeds(file);
      if (restored.sha256 === expected) {
        files.set(path, restored);
        converted.push(path);
      } else {
        const cause = isLfsPointer(file) ? "is a Git LFS pointer. Fetch the file with `git lfs pull`" : `was changed after ${name} was written`;
        report("digest-mismatch", path, cause, { expected, actual: file.sha256 });
      }
    }
  }
  for (const path of files.keys())
    if (isCovered(path) && !listed.has(path)) report("file-unlisted", path, `is not listed in ${name}`);
  return converted;
}
function checkManifests(files, report) {
  const tagManifest = files.get(BAG.tagManifest);
  const converted = tagManifest?.bytes.includes(CARRIAGE_RETURN) ? [BAG.tagManifest] : [];
  if (converted.length > 0) files.set(BAG.tagManifest, convertToLineFeeds(tagManifest));
  const isTag = (path) => !path.startsWith(PAYLOAD) && path !== BAG.tagManifest && path !== BAG.signature;
  const convertedPaths = converted.concat(
    checkListed(BAG.tagManifest, isTag, files, report),
    checkListed(BAG.manifest, (path) => path.startsWith(PAYLOAD), files, report)
  );
  if (convertedPaths.length === 0) return;
  const fix = "Keep the packet's .gitattributes (`* -text`), delete the directory and check it out again";
  report(
    "line-endings",
    convertedPaths[0],
    `LF became CRLF in ${formatCount(convertedPaths.length, "file")}, as git's core.autocrlf does. ${fix}`
  );
}
var checkTagFiles = ({ files }, report) => {
  const required = [...TAG_FILES, BAG.tagManifest];
  for (const path of [...required, BAG.index])
    if (!files.has(path)) report("file-missing", path, "is required in every packet, and is absent");
  for (const path of files.keys()) {
    if (!path.startsWith(PAYLOAD) && !required.includes(path) && path !== BAG.signature)
      report("file-unexpected", path, "is not a file of the packet format");
  }
  for (const [path, expected] of [
    [BAG.declaration, BAG_DECLARATION],
    [BAG.attributes, GIT_ATTRIBUTES]
  ]) {
    const actual = files.has(path) ? readText(path, files.get(path).bytes, report) : void 0;
    if (actual !== void 0)
      expectEqual(report, ["bag-malformed", path, "differs from what pack writes"], expected, actual);
  }
};
var checkBagInfo = ({ files, experiments, complete }, report) => {
  const text = files.has(BAG.info) ? readText(BAG.info, files.get(BAG.info).bytes, report) : void 0;
  if (text === void 0) return;
  const expectTag = (label, expected) => {
    const actual = [...text.matchAll(new RegExp(`^${label}: (.*)$`, "gm"))].map(([, value]) => value).join(", ");
    expectEqual(
      report,
      ["bag-malformed", BAG.info, `${label} differs from the value computed from the payload`],
      expected,
      actual
    );
  };
  const payload = [...files].filter(([path]) => path.startsWith(PAYLOAD));
  expectTag("Payload-Oxum", formatPayloadOxum(payload.map(([, { bytes }]) => bytes.length)));
  if (complete) expectTag("Bagging-Date", getBaggingDate(experiments.map(({ environment }) => environment)));
};

// src/analysis/cache-state.ts
function isEveryCallCold(batch, l2_bytes) {
  const { sizes = [{ calls: 1, replays: 1 }], copies = 1, evict_bytes = 0, working_set_bytes = 0 } = batch;
  const minBytes = COLD_L2_MULTIPLE * l2_bytes;
  const isRoundCold = copies * working_set_bytes >= minBytes;
  const isFirstReplayCold = ({ calls }) => evict_bytes >= minBytes && (calls <= copies || isRoundCold);
  if (sizes.every((size) => size.replays === 1 && isFirstReplayCold(size))) return true;
  return isRoundCold && sizes.every(({ calls }) => calls % copies === 0);
}

// src/format/placement.ts
var LAYOUT_DIGITS = 6;
var BLOCK_DIGEST_DIGITS = 6;
var getLayoutDigest = (placement) => placement.slice(0, LAYOUT_DIGITS);
var appendBlockDigest = (planSha256, block, layout) => layout + sha256(`${planSha256} ${block.case} ${block.method} ${block.cache} ${block.block} ${layout}`).slice(
  0,
  BLOCK_DIGEST_DIGITS
);

// src/stats/verdict.ts
var VERDICTS = ["faster", "slower", "same", "unresolved", "drifted", "unreplicated"];
function decideVerdict({ drift, interval }, { threshold, drift_limit }) {
  if (drift !== null && (drift > 1 + drift_limit || drift < 1 - drift_limit)) return "drifted";
  if (interval === null) return "unreplicated";
  const [low, high] = interval;
  if (high < 1 - threshold) return "faster";
  if (low > 1 + threshold) return "slower";
  return low >= 1 - threshold && high <= 1 + threshold ? "same" : "unresolved";
}
var OVERALL_VERDICTS = [
  "faster",
  "mixed",
  "failed",
  "unavailable",
  "drifted",
  "unreplicated",
  "slower",
  "unresolved",
  "same"
];
function combineVerdicts(outcomes) {
  if (outcomes.every((outcome) => outcome === "faster")) return "faster";
  if (outcomes.includes("faster") && (outcomes.includes("same") || outcomes.includes("slower"))) return "mixed";
  return OVERALL_VERDICTS.find((verdict) => verdict !== "faster" && outcomes.includes(verdict));
}

// src/stats/statistics.ts
var getSortedMedian = (sorted) => (sorted[sorted.length - 1 >> 1] + sorted[sorted.length >> 1]) / 2;
function sortByInsertion(values) {
  for (let i = 1; i < values.length; i++) {
    const value = values[i];
    let index = i;
    for (; index > 0 && values[index - 1] > value; index--) values[index] = values[index - 1];
    values[index] = value;
  }
  return values;
}
var computeMedianInPlace = (values) => getSortedMedian(values.length <= 24 ? sortByInsertion(values) : values.sort());
var computeMedian = (values) => computeMedianInPlace(new Float64Array(values));
var DEFAULT_ERROR_RATE = 0.05;
function computeIntervalRank(n, errorRate = DEFAULT_ERROR_RATE) {
  let logTerm = -n * Math.LN2;
  let tail = 0;
  for (let k = 0; ; k++) {
    tail += Math.exp(logTerm);
    if (tail > errorRate / 2) return k;
    logTerm += Math.log((n - k) / (k + 1));
  }
}
function getSortedInterval(sorted, errorRate) {
  const rank = computeIntervalRank(sorted.length, errorRate);
  return rank === 0 ? null : [sorted[rank - 1], sorted[sorted.length - rank]];
}
var computeMedianInterval = (values) => getSortedInterval(new Float64Array(values).sort());
function computePairedRatios(numerators, denominators) {
  const ratios = new Float64Array(numerators.length);
  for (let i = 0; i < ratios.length; i++) ratios[i] = numerators[i] / denominators[i];
  return ratios.sort();
}
function compareBlocks({ control_ns, candidate_ns, recheck_ns, tickFactor = 1 }, limits) {
  const errorRate = limits.stopping?.error_rate;
  const ratios = computePairedRatios(candidate_ns, control_ns);
  const recheckRatios = recheck_ns && computePairedRatios(candidate_ns, recheck_ns);
  const [first, second] = [
    getSortedInterval(ratios, errorRate),
    recheckRatios && getSortedInterval(recheckRatios, errorRate)
  ];
  const interval = first && second && [Math.min(first[0], second[0]) / tickFactor, Math.max(first[1], second[1]) * tickFactor];
  const drift = recheck_ns && getSortedMedian(computePairedRatios(recheck_ns, control_ns));
  return {
    blocks: control_ns.length,
    control_us: computeMedian(control_ns) / 1e3,
    candidate_us: computeMedian(candidate_ns) / 1e3,
    recheck_us: recheck_ns && computeMedian(recheck_ns) / 1e3,
    ratio: getSortedMedian(ratios),
    ratio_recheck: recheckRatios && getSortedMedian(recheckRatios),
    drift,
    interval,
    verdict: decideVerdict({ drift, interval }, limits)
  };
}

// src/format/csv.ts
var CsvError = class extends Error {
  constructor(line, problem) {
    super(`line ${line}: ${problem}`);
  }
};
var NEWLINE = 10;
var COMMA = 44;
var POINT2 = 46;
var ZERO = 48;
var CHUNK_BYTES = 1 << 16;
var toBuffer = (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
function countRecords(bytes, limit = Number.POSITIVE_INFINITY) {
  let records = -1;
  for (let start = 0; start < bytes.length && records < limit; start += CHUNK_BYTES) {
    const chunk = toBuffer(bytes).toString("latin1", start, start + CHUNK_BYTES);
    for (let offset = chunk.indexOf("\n"); offset !== -1; offset = chunk.indexOf("\n", offset + 1)) records++;
  }
  return Math.max(records, 0);
}
function checkFrame(bytes, columns) {
  const header = `${columns.join(",")}
`;
  if (bytes.toString("latin1", 0, header.length) !== header) throw new CsvError(1, `expected ${header.trim()}`);
  if (bytes.at(-1) !== NEWLINE) throw new CsvError(countRecords(bytes) + 2, "the file is cut off in this line");
  return header.length;
}
var NAME2 = String.raw`\w[\w.=+-]{0,127}`;
var COUNT2 = String.raw`\d{1,16}`;
var NOT_AN_INTEGER = "must be a whole number";
var MEASUREMENT_FIELDS = {
  measurement: [COUNT2, NOT_AN_INTEGER],
  case: [NAME2, "is not a name"],
  method: [NAME2, "is not a name"],
  cache: [CACHE_LABELS.join("|"), `must be ${CACHE_LABELS.join(" or ")}`],
  block: [COUNT2, NOT_AN_INTEGER],
  arm: [NAME2, "is not a name"],
  graph: [`${NAME2}|`, "is not a name"],
  placement: [`${NAME2}|`, "is not a name"],
  start_ns: [`${COUNT2}|`, NOT_AN_INTEGER],
  end_ns: [`${COUNT2}|`, NOT_AN_INTEGER]
};
var MEASUREMENT_LINE = new RegExp(
  `${MEASUREMENT_COLUMNS.map((column) => `(${MEASUREMENT_FIELDS[column][0]})`).join(",")}
`,
  "y"
);
function* iterateChunks(bytes, from) {
  for (let start = from, end = from; start < bytes.length; start = end) {
    end = Math.min(bytes.indexOf(NEWLINE, start + CHUNK_BYTES) + 1 || bytes.length, start + 2 * CHUNK_BYTES);
    yield bytes.toString("latin1", start, end);
  }
}
function describeInvalidLine(line, header) {
  const fields = line.split(",", header.length + 1);
  for (const [i, field] of fields.slice(0, header.length).entries()) {
    const [pattern, problem] = MEASUREMENT_FIELDS[MEASUREMENT_COLUMNS[i]];
    if (!new RegExp(`^(?:${pattern})$`).test(field))
      return `${header[i]} ${problem}: ${JSON.stringify(field.slice(0, 40))}`;
  }
  return `${header[Math.min(fields.length, header.length) - 1]} does not end a line of ${header.length} fields`;
}
function parseTimeline(file, header = MEASUREMENT_COLUMNS) {
  const bytes = toBuffer(file);
  const measurements = [];
  const throwAtLine = (problem) => {
    throw new CsvError(measurements.length + 2, problem);
  };
  const parseCount = (digits) => {
    const count = +digits;
    return count <= Number.MAX_SAFE_INTEGER ? count : throwAtLine(`${digits} is too large, expected at most ${Number.MAX_SAFE_INTEGER}`);
  };
  const names = /* @__PURE__ */ new Map();
  const internName = (name, previous2) => name === previous2 ? previous2 : names.getOrInsert(name, name);
  let previous;
  for (const text of iterateChunks(bytes, checkFrame(bytes, header))) {
    for (let offset = 0; offset < text.length; offset = MEASUREMENT_LINE.lastIndex) {
      MEASUREMENT_LINE.lastIndex = offset;
      const fields = MEASUREMENT_LINE.exec(text) ?? throwAtLine(describeInvalidLine(text.slice(offset).split("\n", 1)[0], header));
      if (+fields[1] !== measurements.length)
        throwAtLine(
          `${header[0]} is ${fields[1]}, expected ${measurements.length}: a line was removed, added or moved`
        );
      previous = {
        measurement: measurements.length,
        case: internName(fields[2], previous?.case),
        method: internName(fields[3], previous?.method),
        cache: internName(fields[4], previous?.cache),
        block: parseCount(fields[5]),
        arm: internName(fields[6]),
        graph: fields[7] ? internName(fields[7]) : null,
        placement: fields[8] === previous?.placement ? previous.placement : fields[8] || null,
        start_ns: fields[9] ? parseCount(fields[9]) : null,
        end_ns: fields[10] ? parseCount(fields[10]) : null
      };
      measurements.push(previous);
    }
  }
  return measurements;
}
var DECIMAL = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;
function parseDecimal(bytes, start, end, line, column) {
  const text = end - start > 32 ? "" : bytes.toString("latin1", start, end);
  if (DECIMAL.test(text) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER) return Number(text);
  throw new CsvError(
    line,
    `${SAMPLE_COLUMNS[column]} is ${JSON.stringify(bytes.toString("latin1", start, Math.min(end, start + 40)))}, expected a decimal number below 2^53`
  );
}
function readNumbers(bytes, from, line, values) {
  const last = values.length - 1;
  let offset = from;
  for (let column = 0; column <= last; column++, offset++) {
    const start = offset;
    let value = 0;
    let byte = bytes[offset];
    for (; byte >= ZERO && byte <= ZERO + 9; byte = bytes[++offset]) value = value * 10 + (byte - ZERO);
    let scale = 1;
    if (byte === POINT2 && offset > start && bytes[offset + 1] >= ZERO) {
      for (byte = bytes[++offset]; byte >= ZERO && byte <= ZERO + 9; byte = bytes[++offset], scale *= 10)
        value = value * 10 + (byte - ZERO);
    }
    const digits = offset - start;
    while (byte !== COMMA && byte !== NEWLINE) byte = bytes[++offset];
    if (byte === NEWLINE !== (column === last)) throw new CsvError(line, `expected ${last + 1} fields`);
    if (offset === start) values[column] = Number.NaN;
    else
      values[column] = offset - start === digits && digits <= 15 ? value / scale : parseDecimal(bytes, start, offset, line, column);
  }
  return offset;
}
function parseSamples(file, measurementCount, header = SAMPLE_COLUMNS, sampleCount = countRecords(file)) {
  const bytes = toBuffer(file);
  const createColumn = () => new Float64Array(sampleCount);
  const [calls, span_ns, host_min_ns, host_max_ns] = [createColumn(), createColumn(), createColumn(), createColumn()];
  const [start_ns, marker_span_ns, sm_clock_mhz, power_mw] = [
    createColumn(),
    createColumn(),
    createColumn(),
    createColumn()
  ];
  const first = new Uint32Array(measurementCount + 1);
  const values = new Float64Array(header.length);
  let nextMeasurement = 0;
  for (let i = 0, offset = checkFrame(bytes, header); i < sampleCount; i++) {
    offset = readNumbers(bytes, offset, i + 2, values);
    const measurement = values[0];
    if (measurement >= measurementCount)
      throw new CsvError(
        i + 2,
        `${header[0]} is ${measurement}, but the timeline has ${measurementCount} measurements`
      );
    if (measurement === nextMeasurement) first[nextMeasurement++] = i;
    else if (measurement !== nextMeasurement - 1 || i === 0)
      throw new CsvError(
        i + 2,
        `${header[0]} is ${measurement}, expected ${nextMeasurement}: samples were dropped or moved`
      );
    if (!Number.isInteger(values[1]) || values[1] < 1)
      throw new CsvError(i + 2, `calls is ${values[1]}, expected a positive integer`);
    if (!(values[2] >= 1e-9)) throw new CsvError(i + 2, `span_ns is ${values[2]}, expected at least 1e-9`);
    calls[i] = values[1];
    span_ns[i] = values[2];
    host_min_ns[i] = values[3];
    host_max_ns[i] = values[4];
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

// src/format/records.ts
var COMMON_RECORDS = ["plan", "environment", "results"];
var COLLECTED_RECORDS = ["builds", "graphs", "validation", "conditions"];
var OPTIONAL_RECORDS = ["sanitizers", "profiles", "search"];
var getArmSize = ({ batch, measured }, arm) => batch.sizes?.[arm === RECHECK ? 0 : measured.findIndex((result) => result.arm === arm)];
function getTimedBatches({ plan, results, measurements }) {
  const cases = new Map(plan.cases.map((benchmarkCase) => [benchmarkCase.name, benchmarkCase]));
  const timedBatches = [];
  const byCase = /* @__PURE__ */ new Map();
  for (const caseResult of results) {
    const benchmarkCase = cases.get(caseResult.case);
    const measured = caseResult.arms.filter(({ status }) => status === "measured");
    const byCache = {
      warm: /* @__PURE__ */ new Map(),
      cold: /* @__PURE__ */ new Map(),
      unknown: /* @__PURE__ */ new Map()
    };
    if (!byCase.has(caseResult.case)) byCase.set(caseResult.case, byCache);
    for (const batch of caseResult.batches) {
      if (!benchmarkCase || batch.timed_as === null) continue;
      timedBatches.push({
        benchmarkCase,
        caseResult,
        batch,
        method: batch.timed_as,
        measured,
        measurements: [],
        measurementsByArm: /* @__PURE__ */ new Map()
      });
      if (!byCache[batch.cache].has(batch.method)) byCache[batch.cache].set(batch.method, timedBatches.at(-1));
    }
  }
  for (let i = 0; i < measurements.length; i++) {
    const measurement = measurements[i];
    const timed = byCase.get(measurement.case)?.[measurement.cache].get(measurement.method);
    if (!timed) continue;
    timed.measurements.push(measurement);
    timed.measurementsByArm.getOrInsertComputed(measurement.arm, () => []).push(i);
  }
  return timedBatches;
}
function getCallTimesNs({ first, calls, span_ns }, measurement, buffer) {
  const start = first[measurement];
  const length = first[measurement + 1] - start;
  const times = buffer?.length === length ? buffer : new Float64Array(length);
  for (let i = 0; i < length; i++) times[i] = span_ns[start + i] / calls[start + i];
  return times;
}
var measurementTimes = /* @__PURE__ */ new WeakMap();
function computeMeasurementTimesNs(samples) {
  const times = new Float64Array(samples.first.length - 1);
  let buffer;
  for (let measurement = 0; measurement < times.length; measurement++) {
    buffer = getCallTimesNs(samples, measurement, buffer);
    times[measurement] = computeMedianInPlace(buffer);
  }
  return times;
}
var getMeasurementTimesNs = (samples) => measurementTimes.getOrInsertComputed(samples, computeMeasurementTimesNs);

// src/stats/quantisation.ts
var USUAL_TICKS_NS = [1024, 1e3, 512, 100, 32, 10, 1];
var RELATIVE_PRECISION = 1e-6;
var MAX_LEVELS = 32;
var FINE_TICK_FRACTION = 1e-3;
var isMultiple = (span_ns, tick_ns) => Math.abs(span_ns - Math.round(span_ns / tick_ns) * tick_ns) <= Math.min(4 * RELATIVE_PRECISION * span_ns, tick_ns / 64);
function findSmallestStep(levels) {
  const steps = levels.toSorted((a, b) => a - b).map((level, i, sorted) => level - (sorted[i - 1] ?? -Infinity));
  return Math.min(...steps);
}
function inferTickNs(levelsByArm) {
  const levels = levelsByArm.flat();
  const step_ns = levelsByArm.reduce(
    (smallest, armLevels) => Math.min(smallest, findSmallestStep(armLevels)),
    Infinity
  );
  const ticks_ns = Number.isFinite(step_ns) ? [step_ns, ...USUAL_TICKS_NS] : USUAL_TICKS_NS;
  const tick_ns = ticks_ns.find((tick) => levels.every((level) => isMultiple(level, tick)));
  return tick_ns ?? RELATIVE_PRECISION * levels[0];
}
var estimateTickErrorNs = (tick_ns, levelCount, sampleCount) => tick_ns / (levelCount <= 2 ? 2 : Math.max(2, Math.sqrt(sampleCount)));
function interpolateMedian(values, median, tick) {
  const near = values.filter((value) => Math.abs(value - median) <= 1.5 * tick);
  return near.length > 0 ? near.reduce((total, value) => total + value) / near.length : median;
}

// src/stats/stopping.ts
function isDecided({ verdict, interval }, bounds) {
  if (verdict !== "faster" && verdict !== "slower" && verdict !== "same") return false;
  const [low, high] = interval;
  return bounds.every((bound) => high <= bound || low > bound);
}

// src/analysis/comparison.ts
function listLevels({ first, span_ns }, measurements) {
  const levels = /* @__PURE__ */ new Set();
  for (const measurement of measurements)
    for (let i = first[measurement]; i < first[measurement + 1] && levels.size < MAX_LEVELS; i++)
      levels.add(span_ns[i]);
  return [...levels];
}
function findTickNs(plan, device, method, { spans, measurementsByArm }) {
  if (plan.format === 1) return 0;
  if (plan.origin === "collected") return method.endsWith("-event") ? device?.probed_tick_ns ?? 0 : 0;
  return inferTickNs([...measurementsByArm.values()].map((measurements) => listLevels(spans, measurements)));
}
var createBatchSamples = (plan, device, method, batch) => ({
  ...batch,
  tick_ns: findTickNs(plan, device, method, batch),
  isTickInferred: plan.origin === "imported"
});
function computeArmTimes({ spans, tick_ns, isTickInferred }, measurements) {
  const { first, calls } = spans;
  const medians_ns = getMeasurementTimesNs(spans);
  const block_ns = measurements.map((measurement) => medians_ns[measurement]);
  if (tick_ns === 0) return { block_ns, tickError: 0 };
  const span_ns = Math.max(computeMedian(block_ns) * calls[first[measurements[0]]], tick_ns);
  if (isTickInferred || tick_ns < FINE_TICK_FRACTION * span_ns) return { block_ns, tickError: tick_ns / 2 / span_ns };
  const sampleCount = measurements.reduce(
    (count, measurement) => count + first[measurement + 1] - first[measurement],
    0
  );
  const effectiveCount = sampleCount / measurements.length;
  return {
    block_ns: measurements.map(
      (measurement) => interpolateMedian(
        getCallTimesNs(spans, measurement),
        medians_ns[measurement],
        tick_ns / calls[first[measurement]]
      )
    ),
    tickError: estimateTickErrorNs(tick_ns, listLevels(spans, measurements).length, effectiveCount) / span_ns
  };
}
function compareArms(plan, batch, candidate, blockCount = batch.measurementsByArm.get(candidate)?.length ?? 1) {
  const computeTimes = (arm) => {
    const measurements = batch.measurementsByArm.get(arm) ?? [];
    if (measurements.length >= blockCount) return computeArmTimes(batch, measurements.slice(0, blockCount));
    throw new Error(`${arm} has ${measurements.length} measurements, but its comparison needs ${blockCount}`);
  };
  const [control, other] = [computeTimes(plan.arms[0].name), computeTimes(candidate)];
  const recheck = batch.measurementsByArm.has(RECHECK) ? computeTimes(RECHECK) : null;
  const tickFactor = 1 / ((1 - other.tickError) * (1 - Math.max(control.tickError, recheck?.tickError ?? 0)));
  return compareBlocks(
    { control_ns: control.block_ns, candidate_ns: other.block_ns, recheck_ns: recheck?.block_ns ?? null, tickFactor },
    plan.protocol
  );
}
var getLooks = ({ protocol }) => protocol.stopping?.looks ?? [protocol.blocks];
function findFinalLook(plan, key, batch, candidate) {
  const { stopping, blocks } = plan.protocol;
  if (!stopping) return blocks;
  const hypotheses = plan.hypotheses.filter(
    ({ case: name, method, cache: cache2, candidates }) => name === key.case && method === key.method && key.caches.includes(cache2) && candidates.includes(candidate)
  );
  const bounds = [1 + stopping.slowdown_limit, ...hypotheses.map(({ speedup }) => 1 / speedup)];
  const blockCount = batch.measurementsByArm.get(candidate)?.length ?? 0;
  const isFinal = (look) => look > blockCount || isDecided(compareArms(plan, batch, candidate, look), bounds);
  return stopping.looks.find(isFinal) ?? blocks;
}
var listServedCaches = (batch, batches) => batches.filter((other) => other === batch || other.method === batch.method && other.served_by === batch.cache).map(({ cache: cache2 }) => cache2);

// src/analysis/power.ts
var CAPPED_CLOCK_FRACTION = 0.98;
var isCapped = (clock_mhz, idle_mhz) => clock_mhz !== void 0 && idle_mhz !== void 0 && clock_mhz < CAPPED_CLOCK_FRACTION * idle_mhz;
function computeMedianReading(samples, column, measurements = []) {
  const { first, [column]: readings } = samples;
  const values = measurements.flatMap((measurement) => [...readings.subarray(first[measurement], first[measurement + 1])]).filter(Boolean);
  return values.length > 0 ? computeMedian(values) : void 0;
}
function computePowerFigures(samples, { caseResult, batch, measured, measurementsByArm }, { control, candidate, control_us, candidate_us, power_mode }) {
  const figures = {};
  const { idle_clock_mhz } = caseResult;
  const isSustained = power_mode === "sustained";
  const getReading = (arm, column) => computeMedianReading(samples, column, measurementsByArm.get(arm));
  const arms = measured.filter(({ arm }) => arm === control || arm === candidate);
  const wouldBeCapped = arms.some(({ probe_clock_mhz }) => isCapped(probe_clock_mhz, idle_clock_mhz));
  const isClockPrecise = wouldBeCapped || isSustained || batch.order === "interleaved";
  if (isClockPrecise && arms.some(({ arm }) => isCapped(getReading(arm, "sm_clock_mhz"), idle_clock_mhz)))
    figures.power_cap = "reached";
  else if (wouldBeCapped && !isSustained) figures.power_cap = "if_sustained";
  if (!isSustained) return figures;
  const [control_mw, candidate_mw] = [getReading(control, "power_mw"), getReading(candidate, "power_mw")];
  if (!control_mw || !candidate_mw) return figures;
  return { ...figures, control_mj: control_mw * control_us / 1e6, candidate_mj: candidate_mw * candidate_us / 1e6 };
}

// src/analysis/summarise.ts
function getBatchSamples({ plan, environment, samples }, { method, measurementsByArm }) {
  return createBatchSamples(plan, environment.device, method, { spans: samples, measurementsByArm });
}
function summariseBatch(records, timed, roles) {
  const { plan, samples } = records;
  const { benchmarkCase, caseResult, batch, method, measured, measurementsByArm } = timed;
  if (measured.some(({ arm }) => !measurementsByArm.has(arm)))
    throw new Error(`a measured arm of ${benchmarkCase.name} has no measurements`);
  const batchSamples = getBatchSamples(records, timed);
  const summary = { comparisons: [], references: [] };
  for (const cache2 of listServedCaches(batch, caseResult.batches)) {
    const key = { case: benchmarkCase.name, method, cache: cache2 };
    for (const { arm } of measured) {
      if (roles.get(arm) === "reference") {
        const { block_ns } = computeArmTimes(batchSamples, measurementsByArm.get(arm));
        summary.references.push({ ...key, arm, time_us: computeMedian(block_ns) / 1e3 });
      }
      if (roles.get(arm) !== "candidate") continue;
      const figures = compareArms(plan, batchSamples, arm);
      const comparison = {
        ...key,
        control: plan.arms[0].name,
        candidate: arm,
        ...figures,
        speedup: 1 / figures.ratio,
        speedup_interval: figures.interval && [1 / figures.interval[1], 1 / figures.interval[0]],
        overall_verdict: figures.verdict,
        power_mode: plan.protocol.power_mode ?? null
      };
      if (method !== batch.method) comparison.fallback_from = batch.method;
      if (cache2 !== batch.cache && batch.cache !== "unknown") comparison.served_by = batch.cache;
      summary.comparisons.push(Object.assign(comparison, computePowerFigures(samples, timed, comparison)));
    }
  }
  return summary;
}
function setOverallVerdicts(comparisons, unmeasured) {
  const incomplete = new Set(unmeasured.map((entry) => `${entry.case} ${entry.arm}`));
  for (const [key, group] of Map.groupBy(comparisons, (entry) => `${entry.case} ${entry.candidate}`)) {
    const verdicts = group.map(({ verdict }) => verdict);
    const overall = combineVerdicts(incomplete.has(key) ? [...verdicts, "unavailable"] : verdicts);
    for (const comparison of group) comparison.overall_verdict = overall;
  }
}
function summariseExperiment(records, batches = getTimedBatches(records)) {
  const { plan, environment, results } = records;
  const roles = new Map(plan.arms.map(({ name, role }) => [name, role]));
  const batchSummaries = batches.map((timed) => summariseBatch(records, timed, roles));
  const comparisons = batchSummaries.flatMap((summary) => summary.comparisons);
  const unmeasured = [...listUnmeasured(results), ...listOmitted(plan)];
  setOverallVerdicts(comparisons, unmeasured);
  const isInOtherShard = (name) => plan.shard.cases?.includes(name) && !plan.cases.some((benchmarkCase) => benchmarkCase.name === name);
  return {
    name: plan.name,
    origin: plan.origin,
    device: environment.device?.name ?? environment.imported?.device ?? "unknown",
    comparisons,
    references: batchSummaries.flatMap((summary) => summary.references),
    unmeasured,
    hypotheses: plan.hypotheses.filter((hypothesis) => !isInOtherShard(hypothesis.case)).map((hypothesis) => evaluateHypothesis(hypothesis, comparisons))
  };
}
var listUnmeasured = (results) => results.flatMap(
  (caseResult) => caseResult.arms.flatMap(({ arm, status, cause, reason }) => {
    const key = { case: caseResult.case, arm };
    if (status !== "measured") return [{ ...key, status, reason: reason ?? cause ?? "" }];
    return caseResult.batches.filter(({ timed_as, served_by }) => timed_as === null && !served_by).map((batch) => ({
      ...key,
      status: "unavailable",
      reason: `${batch.method}, ${batch.cache}: ${batch.reason}`
    }));
  })
);
var listOmitted = ({ omitted_cases = [], arms, shard }) => (shard.index === 1 ? omitted_cases : []).flatMap(
  (name) => arms.filter(({ role }) => role === "candidate").map((arm) => ({
    case: name,
    arm: arm.name,
    status: "unavailable",
    reason: "the case was not selected with --case"
  }))
);
function evaluateHypothesis(hypothesis, comparisons) {
  const { statement, method, cache: cache2 } = hypothesis;
  const matching = comparisons.filter(
    (comparison) => comparison.case === hypothesis.case && comparison.method === method && comparison.cache === cache2
  );
  const named = hypothesis.candidates.map((name) => matching.find(({ candidate }) => candidate === name));
  if (!named.every((comparison) => comparison?.interval)) return { statement, speedup: null, met: false };
  const speedup = named.reduce(
    (minimum, comparison) => Math.min(minimum, 1 / comparison.interval[1]),
    Number.POSITIVE_INFINITY
  );
  return {
    statement,
    speedup,
    met: speedup >= hypothesis.speedup && named.every((comparison) => comparison.verdict !== "drifted")
  };
}
var isSummarised = (experiment) => experiment.summary !== null;

// replay/rules/results.ts
var UNAVAILABLE_CAUSES = ["declined", "budget", "no-control", "missing"];
var formatBatchLabel = ({ benchmarkCase, batch }) => `${benchmarkCase.name} (${batch.method}, ${batch.cache})`;
var formatTimelineLine = ({ measurement }) => `line ${measurement + 2}`;
function findResultError({ status, cause, reason }, control, plan) {
  if (status === "measured") {
    if (cause !== void 0 || reason !== void 0) return "it has a cause or a reason";
    return control.status !== "measured" && `its control is ${control.status}`;
  }
  if (cause === void 0 || !reason) return "it lacks a cause or a reason";
  if (UNAVAILABLE_CAUSES.includes(cause) !== (status === "unavailable"))
    return `the cause ${cause} requires the status ${status === "failed" ? "unavailable" : "failed"}`;
  if (cause === "budget" && plan.protocol.budget_s === void 0)
    return "its cause is budget, and the plan has no protocol.budget_s";
  if (cause === "missing" && plan.origin !== "imported")
    return `its cause is missing, and the plan's origin is ${plan.origin}, not imported`;
  return cause === "no-control" && (control.status === "measured" || control.cause === cause) && `its cause is no-control, and its control is ${control.cause ?? control.status}`;
}
function checkCase(benchmarkCase, { arms: armResults, batches }, plan, report) {
  const reportMismatch = (message) => report("rows-mismatch", FILES.results, message);
  const expectPlanned = (field, planned, recorded) => expectEqual(
    report,
    ["rows-mismatch", FILES.results, `the ${field} of ${benchmarkCase.name} differ from the plan`],
    planned,
    recorded
  );
  if (!expectPlanned(
    "arms",
    benchmarkCase.arms.map(({ arm }) => arm),
    armResults.map(({ arm }) => arm)
  ))
    return;
  for (const armResult of armResults) {
    const problem = findResultError(armResult, armResults[0], plan);
    if (problem) reportMismatch(`${armResult.arm} in ${benchmarkCase.name} is ${armResult.status}, but ${problem}`);
  }
  const formatTiming2 = ({ method, cache: cache2 }) => `${method} ${cache2}`;
  expectPlanned(
    "timings",
    armResults[0].status === "measured" ? benchmarkCase.timings.map(formatTiming2) : [],
    batches.map(formatTiming2)
  );
  for (const { method, timed_as, reason, served_by } of batches) {
    if (timed_as === null && !reason && !(served_by && plan.origin === "collected"))
      reportMismatch(`${benchmarkCase.name} was not timed by ${method}, and no reason is given`);
    if (timed_as !== null && timed_as !== method && !(method === "graph-event" && timed_as === "direct-event"))
      reportMismatch(`${benchmarkCase.name} was timed as ${timed_as}, which cannot replace ${method}`);
  }
}
var checkResults = ({ plan, results }, report) => {
  const [planned, recorded] = [plan.cases.map(({ name }) => name), results.map((caseResult) => caseResult.case)];
  const caseResults = new Map(results.map((caseResult) => [caseResult.case, caseResult]));
  const absentCase = planned.find((name) => !caseResults.has(name));
  const message = absentCase ? `the planned case ${absentCase} is absent` : "the cases differ from plan.cases in number or order";
  expectEqual(report, ["rows-mismatch", FILES.results, message], planned, recorded);
  for (const benchmarkCase of plan.cases)
    if (caseResults.has(benchmarkCase.name))
      checkCase(benchmarkCase, caseResults.get(benchmarkCase.name), plan, report);
};
function countRequiredBlocks(experiment, timed, report) {
  const { plan } = experiment;
  const { benchmarkCase, caseResult, batch, method, measured, measurementsByArm } = timed;
  const arms = measured.map(({ arm }) => arm);
  if (plan.origin === "collected" || measurementsByArm.has(RECHECK)) arms.push(RECHECK);
  const finalLooks = /* @__PURE__ */ new Map();
  if (plan.protocol.stopping) {
    const key = { case: benchmarkCase.name, method, caches: listServedCaches(batch, caseResult.batches) };
    const samples = getBatchSamples(experiment, timed);
    for (const { name } of plan.arms.filter(({ name: name2, role }) => role === "candidate" && arms.includes(name2))) {
      const look = runGuarded(FILES.timeline, report, () => findFinalLook(plan, key, samples, name));
      const actual = measurementsByArm.get(name)?.length ?? 0;
      const message = `${name} in ${formatBatchLabel(timed)} did not stop at the block count that protocol.stopping gives`;
      if (look) expectEqual(report, ["stopping-mismatch", FILES.timeline, message], look, actual);
      finalLooks.set(name, actual);
    }
  }
  const blockCount = Math.max(getLooks(plan)[0], ...finalLooks.values());
  return new Map(arms.map((arm) => [arm, finalLooks.get(arm) ?? blockCount]));
}
function checkBlocks(timed, blockCounts, report) {
  const { measurements } = timed;
  const counts = [...blockCounts].map(([arm, count]) => `${count} of ${arm}`);
  const message = `${formatBatchLabel(timed)} needs these measurements: ${counts.join(", ")}`;
  const total = blockCounts.values().reduce((sum, count) => sum + count, 0);
  expectEqual(report, ["turns-mismatch", FILES.timeline, message], total, measurements.length);
  let [arms, armIndex, block] = [[...blockCounts.keys()], -1, 0];
  for (let i = 0; i < Math.min(measurements.length, total); i++) {
    const measurement = measurements[i];
    if (++armIndex === arms.length) {
      [armIndex, block] = [0, block + 1];
      arms = arms.filter((arm) => blockCounts.get(arm) > block);
    }
    if (measurement.arm !== arms[armIndex] || measurement.block !== block) {
      const values = {
        expected: `${arms[armIndex]} in block ${block}`,
        actual: `${measurement.arm} in block ${measurement.block}`
      };
      report(
        "turns-mismatch",
        FILES.timeline,
        `${formatTimelineLine(measurement)}: a measurement of ${formatBatchLabel(timed)} is out of order`,
        values
      );
      return;
    }
    if (armIndex > 0 && measurement.measurement !== measurements[i - 1].measurement + 1)
      report(
        "turns-mismatch",
        FILES.timeline,
        `${formatTimelineLine(measurement)}: block ${block} of ${formatBatchLabel(timed)} is interrupted`
      );
  }
}
var checkMeasurements = (experiment, report) => {
  const { plan, measurements, timed, batchIndices } = experiment;
  for (const batch of timed) checkBlocks(batch, countRequiredBlocks(experiment, batch, report), report);
  if (plan.origin !== "imported" && !batchIndices.includes(-1)) return;
  for (const measurement of measurements) {
    if (batchIndices[measurement.measurement] === -1)
      report(
        "turns-mismatch",
        FILES.timeline,
        `${formatTimelineLine(measurement)}: ${measurement.case} has no timing by ${measurement.method}, ${measurement.cache}`
      );
    if (plan.origin === "imported" && (measurement.graph ?? measurement.placement ?? measurement.start_ns ?? measurement.end_ns) !== null)
      report(
        "turns-mismatch",
        FILES.timeline,
        `${formatTimelineLine(measurement)}: graph, placement, start_ns and end_ns must be empty in an import`
      );
  }
};
var checkSampleCounts = ({ plan, measurements, timed, batchIndices, samples: { first } }, report) => {
  const planned = plan.protocol.samples;
  if (planned === null) return;
  for (let measurement = 0; measurement < measurements.length; measurement++) {
    const expected = planned === "auto" ? timed[batchIndices[measurement]]?.batch.samples : planned;
    const actual = first[measurement + 1] - first[measurement];
    if (actual === expected) continue;
    const { arm, block, case: name } = measurements[measurement];
    const message = `the sample count of ${arm} in block ${block} of ${name}`;
    report("samples-mismatch", FILES.samples, message, { expected, actual });
  }
};

// replay/rules/batches.ts
function getPlannedSize({ method, batch, benchmarkCase }, { sample_ms }) {
  if (method === "single-call") return { calls: 1, replays: 1 };
  if (batch.cache === "cold") return {};
  return { calls: benchmarkCase.calls, replays: benchmarkCase.replays ?? (sample_ms ? void 0 : 1) };
}
var checkPlannedSizes = ({ plan, timed: timedBatches }, report) => {
  for (const timed of timedBatches) {
    const [planned, actual] = [getPlannedSize(timed, plan.protocol), timed.batch.sizes?.[0]];
    for (const size of ["calls", "replays"]) {
      const expected = planned[size] ?? actual?.[size] ?? "a number";
      expectEqual(
        report,
        ["calls-mismatch", FILES.results, `the ${size} of ${formatBatchLabel(timed)}`],
        expected,
        actual?.[size]
      );
    }
  }
};
var checkCalls = ({ timed: timedBatches, samples: { first, calls } }, report) => {
  for (const timed of timedBatches) {
    for (const [arm, measurements] of timed.measurementsByArm) {
      const size = getArmSize(timed, arm);
      const expected = size && size.calls * size.replays;
      for (const measurement of measurements) {
        for (let i = first[measurement]; i < first[measurement + 1]; i++) {
          if (calls[i] === expected) continue;
          const message = `line ${i + 2}: calls differs from calls \xD7 replays of ${arm} in ${formatBatchLabel(timed)}`;
          report("calls-mismatch", FILES.samples, message, { expected, actual: calls[i] });
        }
      }
    }
  }
};
var checkCache = ({ timed: timedBatches, environment: { device } }, report) => {
  if (!device) return;
  for (const timed of timedBatches) {
    const { sizes, copies, evict_bytes, working_set_bytes, cache: cache2 } = timed.batch;
    const reportMismatch = (message, expected, actual = { sizes, copies, evict_bytes }) => report("cache-mismatch", FILES.results, `${formatBatchLabel(timed)} ${message}`, { expected, actual });
    const bytes = getWorkingSetBytes(timed.benchmarkCase);
    if (working_set_bytes !== bytes)
      reportMismatch(
        "has a working_set_bytes that differs from the size of its tensors",
        `${bytes} bytes`,
        working_set_bytes ?? null
      );
    if (copies === void 0 || evict_bytes === void 0)
      reportMismatch("lacks copies or evict_bytes", "copies and evict_bytes");
    else if (cache2 === "cold" && !isEveryCallCold(timed.batch, device.l2_bytes)) {
      const minimum = `${COLD_L2_MULTIPLE * device.l2_bytes} bytes`;
      reportMismatch(
        "has cache cold, but not every call is cold",
        `one call on each copy after evicting ${minimum}, or whole rounds of copies that total as much`
      );
    } else if (cache2 === "warm" && (evict_bytes > 0 || copies > 1))
      reportMismatch("has cache warm, but evicts or rotates", "one copy and no eviction");
  }
};
var isSameBlock = (a, b) => a.block === b.block && a.case === b.case && a.method === b.method && a.cache === b.cache;
var checkPlacements = ({ measurements, environment }, report) => {
  const mismatches = [];
  let blockCount = 0;
  let blockStart;
  for (const measurement of measurements) {
    const { placement } = measurement;
    if (!blockStart || !isSameBlock(measurement, blockStart)) {
      blockStart = measurement;
      blockCount++;
      const expected = appendBlockDigest(environment.plan_sha256, measurement, getLayoutDigest(placement ?? ""));
      if (placement !== expected) mismatches.push([measurement, expected]);
    } else if (placement !== blockStart.placement) {
      const message = `${formatTimelineLine(measurement)}: the placement of ${measurement.arm} differs from that of its block's control`;
      report("placement-mismatch", FILES.timeline, message, { expected: blockStart.placement, actual: placement });
    }
  }
  if (blockCount > 0 && mismatches.length === blockCount) {
    const [measurement, expected] = mismatches[0];
    const message = `no block digest in ${FILES.timeline} matches this plan; the first placement is shown`;
    report("plan-changed", FILES.plan, message, { expected, actual: measurement.placement });
    return;
  }
  for (const [measurement, expected] of mismatches) {
    const message = `${formatTimelineLine(measurement)}: the block digest in placement belongs to another block or plan`;
    report("placement-mismatch", FILES.timeline, message, { expected, actual: measurement.placement });
  }
};

// replay/rules/bindings.ts
var POINTER = /^(\w[\w.=+-]*)\+(\d+)(?:~\d+)?$/;
var VALUE = /^=0x(?:[0-9a-f]{2})+$/;
function isArgument(planned, actual) {
  if ("tensor" in planned) return actual === `${planned.tensor}+${planned.offset_bytes}`;
  const bits = actual.slice("=0x".length);
  const isEncodedAs = (dtype) => 2 * CODECS[dtype].bytes === bits.length && encodeBits(dtype, [planned.value]) === bits;
  return VALUE.test(actual) && (isEncodedAs("int32") || DTYPES.some(isEncodedAs));
}
function checkLaunch(label, launch, { nodes }, report) {
  const expectPlanned = (field, expected, actual) => actual === "unknown" || expectEqual(
    report,
    ["launch-mismatch", FILES.graphs, `${label}: ${field} differs from the plan`],
    expected,
    actual
  );
  const types = nodes.map(({ type }) => type);
  if (!expectPlanned("the list of nodes", ["kernel"], types)) return;
  const { grid, block, cluster, shared_bytes, attributes, args } = nodes[0];
  expectPlanned("the grid", launch.grid, grid);
  expectPlanned("the block", launch.block, block);
  expectPlanned("the dynamic shared memory", launch.shared_bytes, shared_bytes);
  expectPlanned("the cooperative flag", launch.cooperative ? 1 : 0, attributes?.cooperative ?? 0);
  if (launch.cluster) expectPlanned("the cluster", launch.cluster, cluster);
  if (args === "unknown" || !expectPlanned("the number of arguments", launch.args.length, args.length)) return;
  for (const [index, expected] of launch.args.entries()) {
    if (isArgument(expected, args[index])) continue;
    const message = `${label}: argument ${index + 1} differs from the plan`;
    report("launch-mismatch", FILES.graphs, message, { expected, actual: args[index] });
  }
}
var isStructure = (arg) => arg.startsWith("{");
var expandPointers = (arg) => arg.includes("|") ? [arg, ...arg.match(/(?<=\|\d+:)[^|}]+/g) ?? []] : [arg];
function collectArguments(nodes) {
  const values = /* @__PURE__ */ new Set();
  for (const { args } of nodes) {
    for (const arg of args === "unknown" ? [args] : args) {
      if (!values.has(arg)) for (const value of expandPointers(arg)) values.add(value);
    }
  }
  return values;
}
function isPassedTwice({ args }, names) {
  const given = (args === "unknown" ? [] : args.flatMap(expandPointers)).map((value) => POINTER.exec(value)?.[1]);
  return names.some((name) => given.indexOf(name) !== given.lastIndexOf(name));
}
function checkPointers({ label, benchmarkCase, result, isReference }, { nodes }, report) {
  const reportOverlap = (message) => report("output-overlap", FILES.graphs, `${label}: ${message}`);
  const tensors = new Map(benchmarkCase.tensors.map((tensor) => [tensor.name, tensor]));
  const bound = /* @__PURE__ */ new Set();
  const opaque = [];
  for (const value of collectArguments(nodes)) {
    const [, name, offset] = POINTER.exec(value) ?? [];
    if (name === void 0) {
      if (!VALUE.test(value)) opaque.push(value);
      continue;
    }
    bound.add(name);
    const tensor = tensors.get(name);
    if (!tensor || Number(offset) > getStorageBytes(tensor))
      reportOverlap(`the pointer ${value} lies in no tensor of the case`);
  }
  for (const [index, { type, args }] of nodes.entries()) {
    const target = type === "memcpy" || type === "memset" ? POINTER.exec(args[0] ?? "")?.[1] : void 0;
    if (target && tensors.get(target)?.role === "in")
      reportOverlap(`node ${index} is a ${type} into the input ${target}`);
  }
  if (isReference || !opaque.every(isStructure)) return;
  for (const { name, role, discarded } of benchmarkCase.tensors) {
    if (role !== "out" || discarded || bound.has(name) || result.own_buffers?.includes(name)) continue;
    const inputs = benchmarkCase.tensors.filter((tensor) => tensor.role === "in").map((tensor) => tensor.name);
    if (opaque.length > 0 && !nodes.some((node) => isPassedTwice(node, inputs))) continue;
    reportOverlap(
      `no node is given the output ${name}, so what the call writes lies in ${[...bound].join(", ") || "nothing"}`
    );
  }
}
var checkBindings = (experiment, report) => {
  for (const arm of getAuditedArms(experiment)) {
    for (const graph of arm.graphs) {
      if (arm.planned.launch) checkLaunch(arm.label, arm.planned.launch, graph, report);
      checkPointers(arm, graph, report);
    }
    for (const name of arm.result.own_buffers ?? []) {
      const role = arm.benchmarkCase.tensors.find((tensor) => tensor.name === name)?.role;
      if (arm.subject.kind === "python" && (role === "out" || role === "inout")) continue;
      report(
        "output-overlap",
        FILES.results,
        `${arm.label}: ${name} is in own_buffers, which may list only the outputs of a Python subject`
      );
    }
  }
};

// src/analysis/graph.ts
var countKernels = (graph) => graph.nodes.filter(({ type }) => type === "kernel").length;
function canCallsOverlap({ calls, nodes, edges, links }) {
  if (calls === 1) return false;
  if (links.some(({ kind }) => kind !== "full")) return true;
  const [hasSuccessor, hasPredecessor] = [new Set(edges.map(({ from }) => from)), new Set(edges.map(({ to }) => to))];
  const linked = new Set(links.map(({ from, to }) => `${from}>${to}`));
  const entryNodes = [...nodes.keys()].filter((node) => !hasPredecessor.has(node));
  return [...nodes.keys()].some(
    (last) => !hasSuccessor.has(last) && entryNodes.some((first) => !linked.has(`${last}>${first}`))
  );
}

// src/analysis/expectations.ts
function getSourceDigests(plan, { subject }) {
  const files = new Set(plan.subjects[subject]?.sources);
  return new Map(plan.sources.filter(({ file }) => files.has(file)).map(({ path, sha256: sha2562 }) => [path, sha2562]));
}
function findDifferingFiles(plan, first, second) {
  const [a, b] = [getSourceDigests(plan, first), getSourceDigests(plan, second)];
  return [.../* @__PURE__ */ new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path)).sort();
}
function findUnexpectedFiles(plan, benchmarkCase, plannedArm) {
  const allowed = plan.expect.differing_files;
  if (!allowed || plan.arms.find(({ name }) => name === plannedArm.arm)?.role !== "candidate") return null;
  const others = findDifferingFiles(plan, benchmarkCase.arms[0], plannedArm).filter((path) => !allowed.includes(path));
  return others.length === 0 ? null : `it differs from the control in ${others.join(", ")}, which expect.differing_files does not list`;
}
var getBinaryIdentity = ({ cubins, binaries, sources }) => String((cubins.length > 0 ? cubins : binaries).map(({ sha256: sha2562 }) => sha2562).sort()) || String(Object.values(sources).sort());
function findBinaryMismatch(plan, builds, benchmarkCase, plannedArm) {
  const build = builds.subjects[plannedArm.subject];
  for (const arms of plan.expect.same_binary ?? []) {
    if (!arms.includes(plannedArm.arm)) continue;
    const first = benchmarkCase.arms.find(
      ({ arm, subject }) => arms.includes(arm) && builds.subjects[subject]?.status === "built"
    );
    if (first && getBinaryIdentity(builds.subjects[first.subject]) !== getBinaryIdentity(build)) {
      return `its binary is not that of ${first.arm}, as expect.same_binary says it is`;
    }
  }
  return null;
}
function findUnmetExpectation(plan, builds, benchmarkCase, plannedArm, graph) {
  const { kernels, marker } = plannedArm.expect ?? {};
  if (graph && kernels !== void 0 && countKernels(graph) !== kernels) {
    return `the number of kernels in a call is ${countKernels(graph)}, and the plan expects ${kernels}`;
  }
  const { markers } = builds.subjects[plannedArm.subject];
  if (marker !== void 0 && !markers.includes(marker)) {
    return `the plan expects the marker "${marker}", and the binary has ${markers.map((text) => `"${text}"`).join(", ") || "none"}`;
  }
  return findBinaryMismatch(plan, builds, benchmarkCase, plannedArm) ?? findUnexpectedFiles(plan, benchmarkCase, plannedArm);
}

// replay/rules/builds.ts
var hasFlag = ({ flags }, option) => flags.some((flag) => option.test(flag));
function checkBuildRecord(id, subject, build, digests, report) {
  const listed = new Set(subject.sources);
  for (const file of /* @__PURE__ */ new Set([...listed, ...Object.keys(build.sources)])) {
    const planned = listed.has(file) ? digests.get(file) : void 0;
    const message = `${id} was not built from the plan's ${file}`;
    expectEqual(report, ["build-mismatch", FILES.builds, message], planned, getOwnProperty(build.sources, file));
  }
  if (build.status === "built" === (build.reason !== void 0)) {
    const values = build.reason === void 0 ? { expected: "a reason", actual: void 0 } : { expected: void 0, actual: build.reason };
    report("build-mismatch", FILES.builds, `${id}: reason does not match the status ${build.status}`, values);
  }
  if (subject.kind === "kernel" && build.cubins.length > 0) {
    const [binaries, cubins] = [build.binaries, build.cubins].map((list) => list.map(({ sha256: sha2562 }) => sha2562));
    expectEqual(
      report,
      ["build-mismatch", FILES.builds, `${id}: a kernel's cubins differ from its binaries`],
      binaries,
      cubins
    );
  }
}
var checkBuilds = ({ plan, builds, results }, report) => {
  const [planned, recorded] = [plan.subjects, builds.subjects].map((subjects) => Object.keys(subjects).sort());
  expectEqual(report, ["build-mismatch", FILES.builds, "subjects differs from plan.subjects"], planned, recorded);
  const digests = new Map(plan.sources.map(({ file, sha256: sha2562 }) => [file, sha2562]));
  for (const [id, subject] of Object.entries(plan.subjects)) {
    const build = getOwnProperty(builds.subjects, id);
    if (build) checkBuildRecord(id, subject, build, digests, report);
  }
  const cases = new Map(plan.cases.map((benchmarkCase) => [benchmarkCase.name, benchmarkCase]));
  for (const caseResult of results) {
    const plannedArms = indexByArm(cases.get(caseResult.case)?.arms ?? []);
    for (const { arm, status, cause } of caseResult.arms) {
      const subject = plannedArms.get(arm)?.subject;
      const built = subject && getOwnProperty(builds.subjects, subject)?.status;
      if (built && (built === "built" ? cause === "build" : status === "measured")) {
        const message = `${arm} in ${caseResult.case} is ${cause ? `${status} with the cause ${cause}` : status}, but its build's status is ${built}`;
        report("build-mismatch", FILES.builds, message);
      }
    }
  }
};
function findExpectedCubins({ subject, build }, name, loaded) {
  const listDigests = (list) => list.map(({ sha256: sha2562 }) => sha2562);
  const definingCubins = listDigests(
    build.cubins.filter(({ functions }) => functions.some((entry) => entry.name === name))
  );
  if (definingCubins.includes(loaded)) return null;
  if (subject.kind === "kernel" && subject.path.endsWith(".cubin")) {
    return listDigests(build.binaries).includes(loaded) ? null : listDigests(build.binaries);
  }
  if (listDigests(build.cubins).includes(loaded)) return definingCubins;
  if (subject.kind === "kernel" && build.cubins.length > 0) return definingCubins;
  return definingCubins.length > 0 && !hasFlag(subject, /compute_|^(-arch|--gpu-architecture)=(all|native)/) ? definingCubins : null;
}
function checkResources(arm, loaded, report) {
  const { name, registers, shared_bytes, local_bytes, cubin_sha256 } = loaded;
  const reported = arm.build.cubins.filter(({ sha256: sha2562 }) => sha2562 === cubin_sha256 || cubin_sha256 === "unknown" && arm.subject.kind === "kernel").flatMap(({ functions }) => functions.filter((entry) => entry.name === name));
  const linked = hasFlag(arm.subject, /^(-rdc|--relocatable-device-code)/);
  const isConsistent = (actual, compiled, mayGrow) => actual === "unknown" || actual === compiled || mayGrow && actual > compiled;
  const agrees = reported.some(
    (entry) => isConsistent(registers, entry.registers, linked) && isConsistent(shared_bytes, entry.shared_bytes, linked) && isConsistent(local_bytes, entry.local_bytes, true)
  );
  if (agrees || reported.length === 0) return;
  const { name: _, ...expected } = reported[0];
  const message = `${arm.label}: the driver and the compiler disagree on the resources of ${name}`;
  report("resources-mismatch", FILES.graphs, message, { expected, actual: { registers, shared_bytes, local_bytes } });
}
var checkLoadedCode = (experiment, report) => {
  for (const arm of getAuditedArms(experiment)) {
    const functions = arm.graphs.flatMap((graph) => graph.functions);
    for (const loaded of functions) checkResources(arm, loaded, report);
    const [file, executed] = arm.graph ? [FILES.graphs, functions] : [FILES.validation, arm.trace?.kernels ?? []];
    const compiled = arm.build.cubins.flatMap((cubin) => cubin.functions.map(({ name }) => name));
    for (const { name, cubin_sha256 } of new Map(
      executed.map((entry) => [entry.name + entry.cubin_sha256, entry])
    ).values()) {
      if (name === "unknown") continue;
      if (arm.subject.kind === "kernel" && compiled.length > 0 && !compiled.includes(name)) {
        const message2 = `${arm.label} ran a function that its build does not hold`;
        report("binary-mismatch", file, message2, { expected: compiled, actual: name });
        continue;
      }
      const expected = cubin_sha256 !== "unknown" && findExpectedCubins(arm, name, cubin_sha256);
      const message = `${arm.label} ran ${name} from a cubin other than the one that was built for it`;
      if (expected) report("binary-mismatch", file, message, { expected: expected.join(), actual: cubin_sha256 });
    }
  }
};
var checkExpectations = (experiment, report) => {
  for (const { label, benchmarkCase, planned, graph } of getAuditedArms(experiment)) {
    const unmet = findUnmetExpectation(experiment.plan, experiment.builds, benchmarkCase, planned, graph);
    if (unmet) report("expectation-unmet", FILES.plan, `${label} is measured, but ${unmet}`);
  }
};

// src/analysis/sizing.ts
var TARGET_CALLS = 24;
var SAMPLE_NS = { min: 1e5, max: 25e4 };
var MAX_ROTATION_NS = 2e5;
var MIN_TICKS = 1024;
var MAX_CALLS = 4096;
var MIN_EVICT_BYTES = 256 * 2 ** 20;
var SHARED_SIZE_FACTOR = 2;
var MAX_UNROTATED_FRACTION = 0.01;
var MIN_MEASUREMENT_NS = 3e5;
var SAMPLE_COUNT = { min: 3, max: 16, sustained: 4 };
var STEADY_SAMPLE = { ns: 5e6, calls: 4 };
var SUSTAINED_SAMPLE_NS = 1e8;
var isPrimed = (call_ns) => call_ns < 1e7;
var clamp = (value, min, max) => Math.max(min, Math.min(value, max));
var sumBytes = ({ tensors }, role) => tensors.reduce((bytes, tensor) => bytes + (tensor.role === role ? getStorageBytes(tensor) : 0), 0);
var getColdBytes = ({ l2_bytes }) => COLD_L2_MULTIPLE * l2_bytes;
var getEvictBytes = (device) => Math.max(MIN_EVICT_BYTES, getColdBytes(device));
function limitCalls(calls, { memory_bytes }, bytesPerCall) {
  return Math.max(1, Math.floor(Math.min(calls, MAX_CALLS, memory_bytes / 8 / bytesPerCall)));
}
function countWarmCalls({ device }, call_ns) {
  const sample_ns = clamp(TARGET_CALLS * call_ns, SAMPLE_NS.min, SAMPLE_NS.max);
  return Math.max(1, Math.round(Math.max(sample_ns, MIN_TICKS * device.probed_tick_ns) / call_ns));
}
function canRotate({ benchmarkCase, protocol, pilots }) {
  const max_bytes = MAX_UNROTATED_FRACTION * getWorkingSetBytes(benchmarkCase) - sumBytes(benchmarkCase, "state");
  return protocol.cold === "rotate" && pilots.every(({ external_bytes }) => external_bytes !== "unknown" && external_bytes <= max_bytes);
}
function countReplays({ benchmarkCase, protocol }, batch_ns) {
  if (sumBytes(benchmarkCase, "inout") > 0) return 1;
  const sample_ns = protocol.sample_ms ? protocol.sample_ms * 1e6 : protocol.power_mode === "sustained" ? SUSTAINED_SAMPLE_NS : 0;
  return benchmarkCase.replays ?? Math.max(1, Math.round(sample_ns / batch_ns));
}
function designWarmBatch(sizing, isSingleCall) {
  const { benchmarkCase, device } = sizing;
  const inout_bytes = sumBytes(benchmarkCase, "inout");
  if (!isSingleCall && (benchmarkCase.replays ?? 1) > 1 && inout_bytes > 0)
    return "a batch cannot be replayed within a sample, as each call needs its own copy of an inout tensor";
  const sizeArm = (call_ns) => {
    if (isSingleCall) return { calls: 1, replays: 1 };
    const calls = benchmarkCase.calls ?? limitCalls(countWarmCalls(sizing, call_ns), device, inout_bytes);
    return { calls, replays: countReplays(sizing, calls * call_ns) };
  };
  return { sizeArm, maxCopies: 1, evict_bytes: 0 };
}
function designColdBatch(sizing, isSingleCall) {
  const { benchmarkCase, protocol, device } = sizing;
  const working_set_bytes = getWorkingSetBytes(benchmarkCase);
  const roundCalls = Math.ceil(getColdBytes(device) / working_set_bytes);
  const rotates = !isSingleCall && canRotate(sizing);
  const isSustained = protocol.power_mode === "sustained";
  const isReplayed = isSustained || protocol.sample_ms !== void 0 || (benchmarkCase.replays ?? 1) > 1;
  const calls = Math.max(2, roundCalls);
  const maxCopies = rotates ? calls : 1;
  if (isReplayed && rotates && calls <= MAX_CALLS && sumBytes(benchmarkCase, "inout") === 0) {
    const sizeArm2 = (call_ns) => {
      const warmCalls = benchmarkCase.calls ?? countWarmCalls(sizing, call_ns);
      const scale = benchmarkCase.replays ? warmCalls / calls : 1;
      return { calls, replays: Math.max(1, Math.round(scale * countReplays(sizing, calls * call_ns))) };
    };
    return { sizeArm: sizeArm2, maxCopies, evict_bytes: 0 };
  }
  if (isSustained)
    return "its calls cannot be made cold by rotation alone, and an eviction would interrupt a sustained load";
  const sizeArm = (call_ns) => {
    if (!rotates) return { calls: 1, replays: 1 };
    const calls2 = benchmarkCase.calls ?? Math.max(countWarmCalls(sizing, call_ns), Math.min(roundCalls, MAX_ROTATION_NS / call_ns));
    return { calls: limitCalls(calls2, device, working_set_bytes), replays: 1 };
  };
  return { sizeArm, maxCopies, evict_bytes: getEvictBytes(device) };
}
function countSamples({ protocol, pilots }, sizes) {
  if (protocol.samples !== "auto") return protocol.samples;
  if (protocol.power_mode === "sustained") return SAMPLE_COUNT.sustained;
  const spans_ns = sizes.map(({ calls, replays }, index) => calls * replays * pilots[index].call_ns);
  if (Math.max(...spans_ns) >= STEADY_SAMPLE.ns) return 1;
  if (sizes.every(({ calls }) => calls >= STEADY_SAMPLE.calls)) return 1;
  return clamp(Math.round(MIN_MEASUREMENT_NS / Math.min(...spans_ns)), SAMPLE_COUNT.min, SAMPLE_COUNT.max);
}
function sizeBatch(sizing, timing) {
  const { benchmarkCase, captured, pilots } = sizing;
  const { method, cache: cache2 } = timing;
  const fallsBackToDirect = method.startsWith("graph-") && !captured;
  const isDirectPlanned = benchmarkCase.timings.some(
    (other) => other.method === "direct-event" && other.cache === cache2
  );
  if (fallsBackToDirect && (method !== "graph-event" || isDirectPlanned))
    return { ...timing, timed_as: null, reason: "an arm cannot be captured as a graph" };
  const design = (cache2 === "cold" ? designColdBatch : designWarmBatch)(sizing, method === "single-call");
  if (typeof design === "string") return { ...timing, timed_as: null, reason: design };
  const control_ns = pilots[0].call_ns;
  const isNearControl = (call_ns) => Math.max(call_ns / control_ns, control_ns / call_ns) <= SHARED_SIZE_FACTOR;
  const sizes = pilots.map(({ call_ns }) => design.sizeArm(isNearControl(call_ns) ? control_ns : call_ns));
  const copies = Math.min(design.maxCopies, Math.max(...sizes.map(({ calls }) => calls)));
  return {
    ...timing,
    timed_as: fallsBackToDirect ? "direct-event" : method,
    sizes,
    samples: countSamples(sizing, sizes),
    copies,
    evict_bytes: design.evict_bytes,
    working_set_bytes: getWorkingSetBytes(benchmarkCase)
  };
}
function sizeBatches(sizing) {
  const { benchmarkCase, device } = sizing;
  const batches = benchmarkCase.timings.map((timing) => sizeBatch(sizing, timing));
  if (getWorkingSetBytes(benchmarkCase) < getColdBytes(device)) return batches;
  const hasColdBatch = (method) => batches.some((batch) => batch.method === method && batch.cache === "cold" && batch.timed_as);
  return batches.map((batch) => {
    const { method, cache: cache2 } = batch;
    return cache2 === "warm" && hasColdBatch(method) ? { method, cache: cache2, timed_as: null, served_by: "cold" } : batch;
  });
}
function canInterleave({ benchmarkCase, protocol, pilots }, method) {
  const min_ns = 1e3 * (protocol.interleave_above_us ?? Number.POSITIVE_INFINITY);
  return protocol.power_mode === "burst" && method.endsWith("-event") && sumBytes(benchmarkCase, "state") === 0 && pilots.every(({ call_ns }) => call_ns >= min_ns);
}

// src/stats/tick.ts
var getRoundingErrorNs = (span_ns) => 0.5 + span_ns * 2 ** -22;
var isOnTick = (span_ns, tick_ns) => Math.abs(span_ns - Math.round(span_ns / tick_ns) * tick_ns) <= getRoundingErrorNs(span_ns);

// replay/rules/clocks.ts
var ONE_SAMPLE = { ns: 2e4, fraction: 0.01 };
var OUTLIER = { ns: 2e5, fraction: 0.01 };
var SAMPLES_PER_OUTLIER = 500;
var getBiasAllowance = (format) => format === 1 ? { ns: 3e3, fraction: 5e-3 } : { ns: 250, fraction: 2e-3 };
var WALL_CLOCK = { ns: 2e9, fraction: 0.1 };
var getAllowanceNs = ({ ns, fraction }, span_ns) => ns + fraction * span_ns;
var isEventTimed = ({ method }) => method.endsWith("-event");
function reportSpan({ span_ns, host_min_ns, host_max_ns }, i, report) {
  const values = { expected: `${host_min_ns[i]} to ${host_max_ns[i]} ns`, actual: span_ns[i] };
  report("clock-mismatch", FILES.samples, `line ${i + 2}: span_ns is outside host_min_ns to host_max_ns`, values);
}
function checkEventSpans(samples, measurement, { tick, bias }, outliers, report) {
  const { first, span_ns, host_min_ns, host_max_ns } = samples;
  let biasedCount = 0;
  for (let i = first[measurement]; i < first[measurement + 1]; i++) {
    const span = span_ns[i];
    const low = host_min_ns[i];
    const high = host_max_ns[i];
    if (!Number.isInteger(span) || !isOnTick(span, tick)) {
      const values = { expected: `a multiple of ${tick} ns`, actual: span };
      report("tick-mismatch", FILES.samples, `line ${i + 2}: span_ns is not a multiple of timer_tick_ns`, values);
    }
    if (low >= 0 && low <= span && span <= high) continue;
    const excess = Math.max(low - span, span - high) - tick;
    if (!(low >= 0 && low <= high && excess <= getAllowanceNs(OUTLIER, span))) reportSpan(samples, i, report);
    else if (excess > getAllowanceNs(ONE_SAMPLE, span)) outliers.push(i);
    if (excess > getAllowanceNs(bias, span)) biasedCount++;
  }
  return biasedCount;
}
function checkHostSpans({ first, span_ns, host_min_ns, host_max_ns }, measurement, report) {
  for (let i = first[measurement]; i < first[measurement + 1]; i++) {
    if (!Number.isInteger(span_ns[i]) || !Number.isNaN(host_min_ns[i]) || !Number.isNaN(host_max_ns[i]))
      report(
        "clock-mismatch",
        FILES.samples,
        `line ${i + 2}: span_ns, host_min_ns and host_max_ns are invalid for a host timer`,
        { expected: "an integer span and no bounds", actual: [span_ns[i], host_min_ns[i], host_max_ns[i]] }
      );
  }
}
function checkBias(timed, { first }, biasedCounts, bias, report) {
  for (const [arm, measurements] of timed.measurementsByArm) {
    const biasedCount = measurements.reduce((total, measurement) => total + biasedCounts[measurement], 0);
    const count = measurements.reduce((total, measurement) => total + first[measurement + 1] - first[measurement], 0);
    if (count < 3 || biasedCount <= count / 2) continue;
    report(
      "clock-mismatch",
      FILES.samples,
      `most spans of ${arm} in ${formatBatchLabel(timed)} lie outside the host's bounds`,
      {
        expected: `at most half beyond ${bias.ns} ns + ${100 * bias.fraction}%`,
        actual: `${biasedCount} of ${count}`
      }
    );
  }
}
var checkSpans = ({ plan, timed: timedBatches, batchIndices, samples, environment }, report) => {
  const limits = { tick: environment.device?.timer_tick_ns ?? 1, bias: getBiasAllowance(plan.format) };
  const byEvents = timedBatches.map(isEventTimed);
  const outliers = [];
  const biasedCounts = new Uint32Array(batchIndices.length);
  const biasedBatches = /* @__PURE__ */ new Set();
  for (let measurement = 0; measurement < batchIndices.length; measurement++) {
    const index = batchIndices[measurement];
    if (index < 0) continue;
    if (byEvents[index]) biasedCounts[measurement] = checkEventSpans(samples, measurement, limits, outliers, report);
    else checkHostSpans(samples, measurement, report);
    if (biasedCounts[measurement] > 0) biasedBatches.add(timedBatches[index]);
  }
  for (const timed of biasedBatches) checkBias(timed, samples, biasedCounts, limits.bias, report);
  if (outliers.length > samples.span_ns.length / SAMPLES_PER_OUTLIER)
    for (const i of outliers) reportSpan(samples, i, report);
};
var getElapsedNs = ({ frozen_at, finished_at }) => 1e6 * (Date.parse(finished_at) - Date.parse(frozen_at));
var isWithinRun = (at_ns, environment) => at_ns <= getElapsedNs(environment) + getAllowanceNs(WALL_CLOCK, at_ns);
function sharesPreviousWindow({ measurements, timed, batchIndices }, index) {
  if (timed[batchIndices[index]]?.batch.order !== "interleaved" || batchIndices[index - 1] !== batchIndices[index])
    return false;
  const [previous, current] = [measurements[index - 1], measurements[index]];
  return previous.block === current.block && previous.start_ns === current.start_ns && previous.end_ns === current.end_ns;
}
var checkTimeline = (experiment, report) => {
  const { measurements, samples, environment } = experiment;
  let [now, spans] = [0, 0];
  for (let index = 0; index < measurements.length; index++) {
    const measurement = measurements[index];
    const { start_ns: start, end_ns: end } = measurement;
    const sharesWindow = sharesPreviousWindow(experiment, index);
    if (start === null || end === null || start < now && !sharesWindow || end <= start) {
      const values = { expected: `a start at or after ${now} ns, then an end`, actual: `${start} to ${end}` };
      report(
        "timeline-order",
        FILES.timeline,
        `${formatTimelineLine(measurement)}: start_ns and end_ns are out of order`,
        values
      );
    }
    if (start === null || end === null) continue;
    now = end;
    if (!sharesWindow) spans = 0;
    let maxHostNs = 0;
    for (let i = samples.first[index]; i < samples.first[index + 1]; i++) {
      spans += samples.span_ns[i];
      if (samples.host_max_ns[i] > maxHostNs) maxHostNs = samples.host_max_ns[i];
    }
    const required = Math.max(spans, maxHostNs);
    if (required > end - start + getAllowanceNs(ONE_SAMPLE, required)) {
      const values = { expected: `at least ${required} ns`, actual: `${end - start} ns` };
      report(
        "clock-mismatch",
        FILES.timeline,
        `${formatTimelineLine(measurement)}: end_ns - start_ns is less than the duration of its samples`,
        values
      );
    }
  }
  if (!isWithinRun(now, environment)) {
    const values = { expected: `at most ${getElapsedNs(environment)} ns`, actual: `${now} ns` };
    report(
      "timeline-order",
      FILES.timeline,
      "the last measurement's end_ns is later than environment.finished_at",
      values
    );
  }
};
var MIN_UNTIMED_SHARE = 0.75;
var matchesUntimedBatch = ({ method, batch, benchmarkCase }) => method === "graph-event" && batch.order !== "interleaved" && !batch.evict_bytes && benchmarkCase.tensors.every(({ role }) => role !== "inout");
function computeSlack({ measurements, samples: { first, span_ns } }) {
  const slack_ns = new Float64Array(measurements.length);
  const shortest_ns = new Float64Array(measurements.length).fill(Number.POSITIVE_INFINITY);
  for (let measurement = 0; measurement < measurements.length; measurement++) {
    slack_ns[measurement] = measurements[measurement].end_ns - measurements[measurement].start_ns;
    for (let i = first[measurement]; i < first[measurement + 1]; i++) {
      slack_ns[measurement] -= span_ns[i];
      if (span_ns[i] < shortest_ns[measurement]) shortest_ns[measurement] = span_ns[i];
    }
  }
  return { slack_ns, shortest_ns };
}
var checkUntimedBatch = (experiment, report) => {
  if (experiment.plan.protocol.power_mode === "sustained") return;
  const { slack_ns, shortest_ns } = computeSlack(experiment);
  for (const timed of experiment.timed.filter(matchesUntimedBatch)) {
    for (const [arm, measurements] of timed.measurementsByArm) {
      const pilot = (arm === RECHECK ? timed.measured[0] : timed.measured.find((result) => result.arm === arm))?.pilot;
      if (measurements.length < 6 || pilot && !isPrimed(pilot.call_ns)) continue;
      let shortest = Number.POSITIVE_INFINITY;
      const slacks = measurements.map((measurement) => {
        shortest = Math.min(shortest, shortest_ns[measurement]);
        return slack_ns[measurement];
      });
      const required = Math.round(MIN_UNTIMED_SHARE * shortest / (getArmSize(timed, arm)?.replays ?? Number.NaN));
      if (slacks.filter((slack) => slack < required).length <= measurements.length / 2) continue;
      const message = `the measurements of ${arm} in ${formatBatchLabel(timed)} are too short for their samples and the untimed batch`;
      report("clock-mismatch", FILES.timeline, message, {
        expected: `${required} ns outside the samples`,
        actual: `${computeMedian(slacks)} ns`
      });
    }
  }
};

// replay/rules/conditions.ts
var MIN_STAGE_SHARE = 0.9;
var checkConditions = (experiment, report) => {
  const { plan, environment, conditions, timed: timedBatches, measurements } = experiment;
  const reportMismatch = (message, values) => report("conditions-mismatch", FILES.conditions, message, values);
  const planned = new Set(plan.cases.map(({ name }) => name));
  const caseGroups = /* @__PURE__ */ new Map();
  for (const caseGroup of conditions.case_groups) {
    if (!isWithinRun(caseGroup.after.at_ns, environment))
      reportMismatch("a case group's after.at_ns is later than environment.finished_at", {
        expected: `at most ${getElapsedNs(environment)} ns`,
        actual: `${caseGroup.after.at_ns} ns`
      });
    for (const name of caseGroup.cases) {
      if (!planned.has(name) || caseGroups.has(name))
        reportMismatch(`${name} is in two case groups, or is not in plan.cases`);
      caseGroups.set(name, caseGroup);
    }
  }
  for (const timed of timedBatches) {
    const caseGroup = caseGroups.get(timed.benchmarkCase.name);
    const [start, end] = [timed.measurements[0]?.start_ns ?? null, timed.measurements.at(-1)?.end_ns ?? null];
    if (!caseGroup) reportMismatch(`${formatBatchLabel(timed)} was timed, but no case group lists its case`);
    else if (start !== null && end !== null && (start < caseGroup.before.at_ns || end > caseGroup.after.at_ns)) {
      const values = {
        expected: `${caseGroup.before.at_ns} to ${caseGroup.after.at_ns} ns`,
        actual: `${start} to ${end} ns`
      };
      reportMismatch(
        `the measurements of ${formatBatchLabel(timed)} do not lie between their case group's readings`,
        values
      );
    }
  }
  const stages_s = conditions.stage_durations.reduce((total, { duration_s }) => total + duration_s, 0);
  const timed_s = measurements.reduce(
    (total, { start_ns, end_ns }, index) => sharesPreviousWindow(experiment, index) ? total : total + (end_ns ?? 0) - (start_ns ?? 0),
    0
  ) / 1e9;
  if (stages_s + 1e-3 * conditions.stage_durations.length < MIN_STAGE_SHARE * timed_s)
    reportMismatch(`the stage durations total less than the measurements in ${FILES.timeline}`, {
      expected: `at least ${timed_s} s`,
      actual: `${stages_s} s`
    });
};

// replay/rules/copies.ts
function hashLeadingSamples({ first, host_min_ns, host_max_ns }) {
  const hashes = new Int32Array(first.length - 1).fill(-1);
  for (let measurement = 0; measurement < hashes.length; measurement++) {
    const i = first[measurement];
    if (i + 3 > host_max_ns.length) continue;
    let hash2 = 0;
    for (let k = i; k < i + 3; k++) hash2 = Math.imul(hash2 ^ host_max_ns[k], 16777619) + host_min_ns[k];
    hashes[measurement] = hash2 & 1073741823;
  }
  return hashes;
}
var checkNoCopiedMeasurement = ({ timed: timedBatches, samples }, report) => {
  const { first, span_ns, host_min_ns, host_max_ns } = samples;
  const areEqual2 = (i, j) => span_ns[i] === span_ns[j] && host_min_ns[i] === host_min_ns[j] && host_max_ns[i] === host_max_ns[j];
  const hashes = hashLeadingSamples(samples);
  for (const timed of timedBatches.filter(isEventTimed)) {
    const seen = /* @__PURE__ */ new Map();
    const checkMeasurement = (measurement) => {
      const hash2 = hashes[measurement];
      if (hash2 < 0) return;
      const i = first[measurement];
      const j = seen.get(hash2);
      if (j !== void 0 && areEqual2(i, j) && areEqual2(i + 1, j + 1) && areEqual2(i + 2, j + 2))
        report("samples-mismatch", FILES.samples, `line ${i + 2}: these samples repeat those at line ${j + 2}`);
      else seen.set(hash2, i);
    };
    for (const measurements of timed.measurementsByArm.values()) measurements.forEach(checkMeasurement);
  }
};
var BLOCKS_COMPARED = 16;
var MIN_DISTINCT_SAMPLES = 6;
var checkNoCopiedArm = ({ plan, timed: timedBatches, samples }, report) => {
  const { first, span_ns, host_min_ns, host_max_ns } = samples;
  const formatFirstSamples = (measurements) => measurements.map((measurement) => first[measurement]).map((i) => `${span_ns[i]} ${host_min_ns[i]} ${host_max_ns[i]}`);
  for (const timed of timedBatches) {
    if (isEventTimed(timed) && (timed.batch.samples ?? Number(plan.protocol.samples)) >= 3) continue;
    const byTotal = /* @__PURE__ */ new Map();
    for (const [arm, armMeasurements] of timed.measurementsByArm) {
      const measurements = armMeasurements.slice(0, BLOCKS_COMPARED);
      const total = measurements.reduce(
        (sum, measurement) => sum + span_ns[first[measurement]] + (host_max_ns[first[measurement]] || 0),
        0
      );
      const [otherArm, otherMeasurements] = byTotal.get(total) ?? [];
      if (otherMeasurements && isEqual(formatFirstSamples(otherMeasurements), formatFirstSamples(measurements)) && new Set(formatFirstSamples(measurements)).size >= MIN_DISTINCT_SAMPLES)
        report(
          "samples-mismatch",
          FILES.samples,
          `the samples of ${arm} in ${formatBatchLabel(timed)} repeat those of ${otherArm}`
        );
      else byTotal.set(total, [arm, measurements]);
    }
  }
};

// replay/rules/graphs.ts
var LAUNCH_FIELDS = ["function", "grid", "block", "cluster", "shared_bytes", "attributes"];
var computeProduct = (sizes) => sizes.reduce((total, size) => total * size, 1);
function findNodeError(node, { functions }) {
  const fieldCount = LAUNCH_FIELDS.filter((field) => node[field] !== void 0).length;
  if (node.type !== "kernel") return fieldCount > 0 ? `has type ${node.type}, but has launch fields` : void 0;
  if (fieldCount < LAUNCH_FIELDS.length)
    return `is a kernel, but lacks ${LAUNCH_FIELDS.filter((field) => node[field] === void 0).join(", ")}`;
  const limit = functions[node.function]?.max_threads;
  if (limit === void 0) return `has function ${node.function}, expected an index below ${functions.length}`;
  if (limit !== "unknown" && computeProduct(node.block) > limit)
    return `has ${computeProduct(node.block)} threads in a block, but max_threads is ${limit}`;
  return void 0;
}
function checkStructure(name, graph, report) {
  const { calls, functions, nodes, edges, links } = graph;
  const reportMalformed = (message) => report("graph-malformed", FILES.graphs, `${name}: ${message}`);
  for (const [index, node] of nodes.entries()) {
    const error = findNodeError(node, graph);
    if (error) reportMalformed(`node ${index} ${error}`);
  }
  const usedCount = new Set(nodes.flatMap((node) => node.function ?? [])).size;
  if (usedCount < functions.length)
    reportMalformed(`functions has ${functions.length} entries, but the nodes use ${usedCount}`);
  const edge = edges.find(({ from, to }) => from >= to || to >= nodes.length);
  if (edge) reportMalformed(`an edge runs from ${edge.from} to ${edge.to}, expected from < to < ${nodes.length}`);
  const link = links.find(({ from, to }) => Math.max(from, to) >= nodes.length);
  if (link) reportMalformed(`a link runs from ${link.from} to ${link.to}, expected indices below ${nodes.length}`);
  if (calls === 1 && links.length > 0) reportMalformed(`links has ${links.length} entries, expected 0 when calls is 1`);
  const expectCount = (field, expected, actual) => expectEqual(
    report,
    ["graph-malformed", FILES.graphs, `${name}: ${field} does not match calls, nodes, edges and links`],
    expected,
    actual
  );
  expectCount("node_count", calls * nodes.length, graph.node_count);
  expectCount("edge_count", calls * edges.length + (calls - 1) * links.length, graph.edge_count);
}
var checkGraphs = ({ graphs, results, validation }, report) => {
  const referenced = /* @__PURE__ */ new Set([
    ...results.flatMap(({ batches }) => batches.flatMap((batch) => batch.graphs ?? [])),
    ...validation.flatMap((audit) => audit.arms.flatMap(({ graph }) => graph ?? []))
  ]);
  for (const [digest, graph] of Object.entries(graphs)) {
    const name = `graph ${digest.slice(0, GRAPH_PREFIX)}`;
    const message = `${name} differs from the digest that it is stored under`;
    if (!expectEqual(report, ["graph-mismatch", FILES.graphs, message], digest, computeJsonDigest(graph))) continue;
    if (!referenced.has(digest)) report("graph-mismatch", FILES.graphs, `${name} belongs to no measured arm`);
    checkStructure(name, graph, report);
    if (canCallsOverlap(graph)) {
      report("calls-overlap", FILES.graphs, `${name}: its edges let a call start before the one before it has ended`);
    }
  }
  for (const digest of referenced) {
    if (!getOwnProperty(graphs, digest))
      report("graph-mismatch", FILES.graphs, `graph ${digest} is referenced, but not stored`);
  }
};
var checkTimedGraphs = (experiment, report) => {
  for (const { benchmarkCase, batch, method, measured, measurements } of experiment.timed) {
    const label = `${benchmarkCase.name} (${method}, ${batch.cache})`;
    const expectedCount = method.startsWith("graph-") ? measured.length : 0;
    const digests = batch.graphs ?? [];
    if (!expectEqual(
      report,
      ["graph-mismatch", FILES.results, `${label}: the number of graphs`],
      expectedCount,
      digests.length
    )) {
      continue;
    }
    for (const [armIndex, digest] of digests.entries()) {
      const graph = getOwnProperty(experiment.graphs, digest);
      const message = `${label}: the batch's calls differs from that of the graph of ${measured[armIndex].arm}`;
      if (graph)
        expectEqual(report, ["calls-mismatch", FILES.results, message], graph.calls, batch.sizes?.[armIndex]?.calls);
    }
    const prefixes = new Map(
      measured.map(({ arm }, armIndex) => [arm, digests[armIndex]?.slice(0, GRAPH_PREFIX) ?? null])
    );
    if (measured[0]) prefixes.set(RECHECK, prefixes.get(measured[0].arm));
    for (const { measurement, arm, graph } of measurements) {
      const expected = prefixes.get(arm);
      if (expected === void 0 || expected === graph) continue;
      const owner = arm === RECHECK ? "the control's" : "its own";
      const message = `line ${measurement + 2}: ${arm} in ${label} ran a graph other than ${owner}`;
      report("graph-mismatch", FILES.timeline, message, { expected, actual: graph });
    }
  }
};
var getCallStructure = ({ functions, nodes, edges }) => [
  functions,
  nodes.map((node) => ({ ...node, args: null })),
  edges
];
var checkValidatedGraphs = (experiment, report) => {
  for (const { label, audit, graph, graphs } of getAuditedArms(experiment)) {
    if (audit.graph === null && graphs.length > 0) {
      report("graph-mismatch", FILES.validation, `${label} was timed as a graph, and no graph of it was validated`);
    } else if (graph && graphs.some((other) => other !== graph && !isEqual(getCallStructure(other), getCallStructure(graph)))) {
      report(
        "graph-mismatch",
        FILES.results,
        `${label}: a timed graph differs from the validated graph in its functions, nodes or edges`
      );
    }
  }
};

// replay/rules/index-file.ts
function findTransformError(name, { transform, raw }, file) {
  if (name === FILES.summary)
    return (transform !== "derived" || raw !== null) && `a summary needs transform derived and raw null, and raw is ${raw}`;
  if (transform === "derived") return "only a summary is derived";
  if (transform === "exact") return raw !== file.sha256 && `raw is ${raw}, expected ${file.sha256}`;
  if (isByteExact(name)) return "this file is always exact";
  const hasToken = Buffer.from(file.bytes.buffer, file.bytes.byteOffset, file.bytes.length).includes("${");
  return (raw === null || raw === file.sha256 || !hasToken) && "it lacks a redaction token, or raw is not a keyed digest";
}
var checkIndex = ({ index, files, experiments }, report) => {
  if (!index) return;
  const reportMismatch = (message) => report("index-mismatch", BAG.index, message);
  const named = new Set(index.experiments);
  if (named.size < index.experiments.length)
    reportMismatch(`experiments has ${index.experiments.length} entries, of which ${named.size} are distinct`);
  for (const { directory, plan } of experiments) {
    if (!named.has(directory)) reportMismatch(`experiments does not list ${directory}`);
    const planPath = `${PAYLOAD}${directory}/${FILES.plan}`;
    expectEqual(
      report,
      ["index-mismatch", planPath, "the directory is not named after its plan"],
      getExperimentDirectory(plan),
      directory
    );
  }
  for (const path in index.files) {
    if (!files.has(PAYLOAD + path) || PAYLOAD + path === BAG.index)
      reportMismatch(`files lists ${path}, which is not a payload file`);
  }
  for (const [path, file] of files) {
    if (!path.startsWith(PAYLOAD) || path === BAG.index) continue;
    const relative2 = path.slice(PAYLOAD.length);
    const entry = Object.hasOwn(index.files, relative2) ? index.files[relative2] : void 0;
    const actual = { bytes: file.bytes.length, sha256: file.sha256 };
    if (!entry) report("index-mismatch", path, `has no entry in ${BAG.index}`);
    else if (entry.public.bytes !== actual.bytes || entry.public.sha256 !== actual.sha256)
      report("index-mismatch", path, `differs from its file digest in ${BAG.index}`, {
        expected: entry.public,
        actual
      });
    else {
      const problem = findTransformError(relative2.slice(relative2.indexOf("/") + 1), entry, file);
      if (problem) report("index-mismatch", path, `is listed as ${entry.transform}, but ${problem}`);
    }
  }
};

// src/numerics/row-steps.ts
function computeInverseRms(row, { epsilon }) {
  let energy = 0;
  for (let i = 0; i < row.length; i++) energy += row[i] * row[i];
  return 1 / Math.sqrt(energy / row.length + epsilon);
}
var SLOTS = 2 ** 15;
var expCache = new Float64Array(2 * SLOTS);
function exponentiateLong(values, { min, max, scale }) {
  expCache.fill(Number.NaN);
  const slotsPerUnit = (SLOTS - 1) / (max - min || 1);
  for (let i = 0; i < values.length; i++) {
    const below = values[i] - max;
    const offset = 2 * (0.5 - below * slotsPerUnit & SLOTS - 1);
    if (expCache[offset] !== below) {
      expCache[offset] = below;
      expCache[offset + 1] = Math.exp(below * scale);
    }
    values[i] = expCache[offset + 1];
  }
}
function exponentiate(values, scaling) {
  const { max, scale } = scaling;
  if (values.length > SLOTS) exponentiateLong(values, scaling);
  else for (let i = 0; i < values.length; i++) values[i] = Math.exp((values[i] - max) * scale);
}
function multiply(values, { scale }) {
  for (let i = 0; i < values.length; i++) values[i] *= scale;
}
var UNCHANGED = { scale: () => 1, apply: () => {
} };
var EXPONENTIALS = { scale: () => 1, apply: exponentiate };
var RMS_EXPONENTIALS = { scale: computeInverseRms, apply: exponentiate };
var RMS_SCALED = { scale: computeInverseRms, apply: multiply };
function findExtremes(row) {
  let min = Number.POSITIVE_INFINITY;
  let max = Number.NEGATIVE_INFINITY;
  for (let i = 0; i < row.length; i++) {
    if (row[i] < min) min = row[i];
    if (row[i] > max) max = row[i];
  }
  return { min, max };
}
function sumRow(row) {
  let total = 0;
  for (let i = 0; i < row.length; i++) total += row[i];
  return total;
}
function applyToRow(step, row, options) {
  const { min, max } = findExtremes(row);
  const totals = { min, max, scale: step.scale(row, options), total: Number.NaN };
  step.apply(row, totals);
  totals.total = sumRow(row);
  return totals;
}

// src/numerics/oracles.ts
function transformRows(step, { tensors, options, read, totals }, [first, last], visit) {
  const columns = countColumns(tensors.x);
  const values = read(tensors.x, first * columns, (last - first) * columns);
  for (let n = 0; n < last - first; n++) {
    const row = values.subarray(n * columns, (n + 1) * columns);
    const rowTotals = applyToRow(step, row, options);
    totals?.set(first + n, rowTotals);
    visit(row, rowTotals, n);
  }
  return values;
}
var createRowOutput = (step, finish) => (context, start, count) => {
  const columns = countColumns(context.tensors.x);
  const first = Math.floor(start / columns);
  const last = Math.ceil((start + count) / columns);
  const skipped = start - first * columns;
  if (!context.totals || last - first > 1)
    return transformRows(step, context, [first, last], finish(context, 0, columns)).subarray(
      skipped,
      skipped + count
    );
  if (!context.totals.has(first)) transformRows(step, context, [first, last], () => {
  });
  const totals = context.totals.get(first);
  const values = context.read(context.tensors.x, start, count);
  step.apply(values, totals);
  finish(context, skipped, count)(values, totals);
  return values;
};
var createTotalOutput = (step) => (context, start, count) => {
  const known = count === 1 && context.totals?.get(start);
  if (known) return Float64Array.of(known.total);
  const result = new Float64Array(count);
  transformRows(step, context, [start, start + count], (_, { total }, n) => {
    result[n] = total;
  });
  return result;
};
function normaliseRow(values, { total }) {
  for (let i = 0; i < values.length; i++) values[i] /= total;
}
var applyWeights = ({ tensors, read }, column, count) => {
  const weights = tensors.w && read(tensors.w, column, count);
  return (values) => {
    if (weights) for (let i = 0; i < values.length; i++) values[i] *= weights[i];
  };
};
var computeMatmul = ({ tensors, read }, start, count) => {
  const [inner, columns] = tensors.b.shape;
  const [first, last] = [Math.floor(start / columns), Math.ceil((start + count) / columns)];
  const a = read(tensors.a, first * inner, (last - first) * inner);
  const [from, width] = last - first === 1 ? [start % columns, count] : [0, columns];
  const result = new Float64Array((last - first) * width);
  for (let k = 0; k < inner; k++) {
    const b = read(tensors.b, k * columns + from, width);
    for (let row = 0; row < last - first; row++) {
      const factor = a[row * inner + k];
      for (let j = 0, offset = row * width; j < width; j++, offset++) result[offset] += factor * b[j];
    }
  }
  const skipped = start - first * columns - from;
  return result.subarray(skipped, skipped + count);
};
var checkRequirement = (isMet, requirement) => isMet ? void 0 : requirement;
var haveSameShape = (a, b) => String(a?.shape) === String(b?.shape);
var checkYShape = ({ x, y }) => checkRequirement(haveSameShape(x, y), "y has the shape of x");
var BUILTIN_ORACLES = {
  softmax: {
    inputs: ["x"],
    outputs: { y: createRowOutput(EXPONENTIALS, () => normaliseRow) },
    options: {},
    checkShapes: checkYShape
  },
  rmsnorm: {
    inputs: ["x"],
    optionalInputs: ["w"],
    outputs: { y: createRowOutput(RMS_SCALED, applyWeights) },
    options: { epsilon: 1e-5 },
    checkShapes: (tensors) => checkYShape(tensors) ?? checkRequirement(
      !tensors.w || countElements(tensors.w) === countColumns(tensors.x),
      "w has one element for each column of x"
    )
  },
  rms_softmax: {
    inputs: ["x"],
    outputs: {
      y: createRowOutput(RMS_EXPONENTIALS, () => normaliseRow),
      denominator: createTotalOutput(RMS_EXPONENTIALS)
    },
    options: { epsilon: 1e-5 },
    checkShapes: (tensors) => checkYShape(tensors) ?? checkRequirement(
      !tensors.denominator || countElements(tensors.denominator) === countRows(tensors.x),
      "denominator has one element for each row of x"
    )
  },
  add: {
    inputs: ["a", "b"],
    outputs: {
      c: ({ tensors, read }, start, count) => {
        const b = read(tensors.b, start, count);
        return read(tensors.a, start, count).map((a, i) => a + b[i]);
      }
    },
    options: {},
    checkShapes: ({ a, b, c }) => checkRequirement(haveSameShape(a, b) && haveSameShape(a, c), "a, b and c have one shape")
  },
  sum: {
    inputs: ["x"],
    outputs: { y: createTotalOutput(UNCHANGED) },
    options: {},
    checkShapes: ({ x, y }) => checkRequirement(countElements(y) === countRows(x), "y has one element for each row of x")
  },
  matmul: {
    inputs: ["a", "b"],
    outputs: { c: computeMatmul },
    options: {},
    checkShapes: ({ a, b, c }) => checkRequirement(
      a.shape.length === 2 && b.shape.length === 2 && a.shape[1] === b.shape[0] && String(c.shape) === `${a.shape[0]},${b.shape[1]}`,
      "a is [m, k], b is [k, n] and c is [m, n]"
    )
  },
  copy: {
    inputs: ["x"],
    outputs: { y: ({ tensors, read }, start, count) => read(tensors.x, start, count) },
    options: {},
    checkShapes: checkYShape
  }
};
var getBoundTensors = (oracle, benchmarkCase) => Object.fromEntries(
  Object.entries(oracle.bind).map(([oracleName, name]) => [
    oracleName,
    benchmarkCase.tensors.find((tensor) => tensor.name === name)
  ])
);
var getOracleOutputName = (oracle, output) => Object.keys(BUILTIN_ORACLES[oracle.name].outputs).find((oracleName) => oracle.bind[oracleName] === output.name);

// replay/rules/recompute.ts
var MAX_SHORT_ROW_LENGTH = 2 ** 14;
var MAX_CACHED_VALUES = 2e5;
var cache = /* @__PURE__ */ new Map();
var cachedValueCount = 0;
function getCacheEntry(key) {
  if (cachedValueCount > MAX_CACHED_VALUES) {
    cache.clear();
    cachedValueCount = 0;
  }
  return cache.getOrInsertComputed(key, () => ({ totals: /* @__PURE__ */ new Map(), values: /* @__PURE__ */ new Map() }));
}
var sharedRowBuffer = new Float64Array(0);
function getRowBuffer(length) {
  if (sharedRowBuffer.length < length) sharedRowBuffer = new Float64Array(length);
  return sharedRowBuffer.subarray(0, length);
}
function findOracleMismatch(oracle, benchmarkCase) {
  const { inputs, optionalInputs = [], outputs, options, checkShapes } = BUILTIN_ORACLES[oracle.name];
  const tensors = getBoundTensors(oracle, benchmarkCase);
  const unbound = [...inputs, Object.keys(outputs)[0]].find((name) => !getOwnProperty(tensors, name));
  if (unbound) return `its ${unbound} is a tensor of the case`;
  const nonInput = [...inputs, ...optionalInputs].find((name) => tensors[name] && !isInput(tensors[name]));
  if (nonInput) return `its ${nonInput} is an input`;
  const boundOutputs = Object.keys(outputs).flatMap((name) => tensors[name] ?? []);
  if (!boundOutputs.every(isOutput)) return "its outputs are not bound to inputs";
  const unboundOutput = benchmarkCase.tensors.find((tensor) => isOutput(tensor) && !boundOutputs.includes(tensor));
  if (unboundOutput) return `it has a value for ${unboundOutput.name}`;
  const option = Object.keys(options).find((name) => getOwnProperty(oracle.options, name) === void 0);
  return option ? `it is given ${option}` : checkShapes(tensors);
}
var getRunLength = (oracle, benchmarkCase, output) => oracle.name !== "sum" && oracle.bind.y === output.name && countReadsPerElement(oracle, benchmarkCase) > 1 ? countColumns(output) : 1;
function createRecomputer(oracle, benchmarkCase, output) {
  const { inputs, optionalInputs = [], outputs } = BUILTIN_ORACLES[oracle.name];
  const tensors = getBoundTensors(oracle, benchmarkCase);
  const bound = [...inputs, ...optionalInputs].map((name2) => tensors[name2]);
  const name = getOracleOutputName(oracle, output);
  const { options } = oracle;
  const length = getRunLength(oracle, benchmarkCase, output);
  const reads = countReadsPerElement(oracle, benchmarkCase);
  return (set, sampled, worst) => {
    const specs = bound.map((tensor) => tensor && getFixtureSpec(benchmarkCase, tensor, set));
    const { totals, values } = getCacheEntry(JSON.stringify([oracle.name, options, specs]));
    const cachedValues = values.getOrInsertComputed(name, () => /* @__PURE__ */ new Map());
    const read = (tensor, start, count) => {
      const buffer = tensor === tensors.x && count > 1 ? getRowBuffer(count) : new Float64Array(count);
      return roundToDtype(tensor.dtype, fillFixture(buffer, specs[bound.indexOf(tensor)], start));
    };
    const runs = sampled.map((index) => Math.floor(index / length));
    const indices = sampled.concat(
      worst.filter((index) => reads <= MAX_SHORT_ROW_LENGTH || runs.includes(Math.floor(index / length)))
    );
    const isOneRow = reads > 1 && inputs[0] === "x" && hasEqualRows(specs[0]);
    const context = { tensors, options, read, totals };
    const expected = /* @__PURE__ */ new Map();
    for (const index of indices) {
      const cacheIndex = isOneRow ? index % length : index;
      let value = cachedValues.get(cacheIndex);
      if (value === void 0) {
        value = outputs[name](context, cacheIndex, 1)[0];
        cachedValues.set(cacheIndex, value);
        cachedValueCount++;
      }
      expected.set(index, value);
    }
    return expected;
  };
}
function estimateRecomputeCost(oracle, benchmarkCase, output, armCount) {
  const reads = countReadsPerElement(oracle, benchmarkCase);
  const [rows, elements] = [3, 18];
  const sampled = getRunLength(oracle, benchmarkCase, output) > 1 || countColumns(output) === 1 ? rows : elements;
  const costFactor = oracle.name === "matmul" ? 32 : 1;
  return costFactor * reads * (sampled + (reads <= MAX_SHORT_ROW_LENGTH ? armCount : 0));
}

// replay/rules/outputs.ts
var FLOAT32_RANKING_ERROR = 1e-6;
var EXP_ROUNDING_ERROR = 1e-13;
var SUMMATION_ERROR = 1e-9;
function isWithin(actual, { expected, scale }, tolerance, share = 1) {
  if (computeErrorOverBound(actual, expected, tolerance, scale) === 0) return true;
  if (!Number.isFinite(actual) || !Number.isFinite(expected)) return false;
  const rounding = (scale > 0 ? SUMMATION_ERROR : EXP_ROUNDING_ERROR) * (Math.abs(expected) + scale);
  const bound = computeBound(expected, tolerance, scale) * (share * (1 + FLOAT32_RANKING_ERROR) + 2 ** -126);
  return Math.abs(actual - expected) <= bound + rounding;
}
var ROUNDING_TOLERANCE = { atol: Number.MIN_VALUE, rtol: 0, accepts_nan: true };
function checkWorstElement({ output, tolerance, expected }, { worst }, reportMismatch) {
  const label = `the worst element, ${worst.index},`;
  const actual = decodeBits(output.dtype, worst.bits)[0];
  const recorded = fromReal(worst.expected);
  if (!expected.has(worst.index)) expected.set(worst.index, recorded);
  const value = expected.get(worst.index);
  const element = { expected: value, scale: worst.scale ?? 0 };
  const error = computeErrorOverBound(actual, recorded, tolerance, element.scale);
  if (!isWithin(actual, element, tolerance, getMaxError(tolerance)))
    reportMismatch("output-wrong", `${label} is beyond its bound`, value, actual);
  else if (worst.error > getMaxError(tolerance))
    reportMismatch(
      "output-wrong",
      `${label} has an error over its bound`,
      `at most ${getMaxError(tolerance)}`,
      worst.error
    );
  else if (!isWithin(recorded, element, ROUNDING_TOLERANCE))
    reportMismatch("oracle-mismatch", `${label} has an incorrect worst.expected`, value, recorded);
  else if (!(Math.abs(error - worst.error) <= FLOAT32_RANKING_ERROR * worst.error + 2 ** -126)) {
    reportMismatch(
      "oracle-mismatch",
      `${label} has a worst.error that differs from the error of its bits`,
      error,
      worst.error
    );
  }
}
function checkInexactCount({ tolerance }, { inexact_count }, reportMismatch) {
  const bound = tolerance.max_inexact_count;
  if (bound === void 0) return;
  if (inexact_count === void 0)
    reportMismatch("audit-incomplete", "inexact_count has a bound, but is not recorded", "a number", inexact_count);
  else if (inexact_count > bound)
    reportMismatch("output-wrong", "too many elements are one step off", `at most ${bound}`, inexact_count);
}
function checkRowErrors({ output }, check, reportMismatch) {
  for (const field of ["row_sum", "row_l1"]) {
    const bound = output.tolerance?.[field];
    if (bound === void 0) continue;
    const error = check[field];
    if (error === void 0)
      reportMismatch("audit-incomplete", `${field} has a tolerance, but is not recorded`, "a number", error);
    else if (error > bound) reportMismatch("output-wrong", `a row's ${field} error is beyond its bound`, bound, error);
  }
}
function checkOutput(expectation, check, reportMismatch) {
  const { output, tolerance, sampled, scales, expected } = expectation;
  const { bits, worst, mismatch_count } = check;
  const digits = 2 * CODECS[output.dtype].bytes;
  if (bits.length !== digits * sampled.length || worst.bits.length !== digits) {
    const actualCounts = `${bits.length / digits} and ${worst.bits.length / digits}`;
    reportMismatch(
      "audit-incomplete",
      "the number of sampled and of worst elements",
      `${sampled.length} and 1`,
      actualCounts
    );
    return;
  }
  const maxCount = tolerance.outliers?.max_count ?? 0;
  if (mismatch_count > maxCount)
    reportMismatch("output-wrong", "mismatch_count reports elements beyond their bound", maxCount, mismatch_count);
  if (worst.index < countElements(output)) checkWorstElement(expectation, check, reportMismatch);
  else reportMismatch("oracle-mismatch", "worst.index is out of range", `below ${countElements(output)}`, worst.index);
  checkRowErrors(expectation, check, reportMismatch);
  checkInexactCount(expectation, check, reportMismatch);
  const values = decodeBits(output.dtype, bits);
  const getSampledBits = (position) => bits.slice(position * digits, (position + 1) * digits);
  for (let position = 0; position < sampled.length; position++) {
    const index = sampled[position];
    const actual = values[position];
    const value = expected.get(index);
    const element = { expected: value, scale: scales[position] ?? 0 };
    if (isWithin(actual, element, tolerance, Math.min(worst.error, getMaxError(tolerance)))) {
      if (index === worst.index && getSampledBits(position) !== worst.bits)
        reportMismatch(
          "oracle-mismatch",
          `element ${index} differs between bits and worst.bits`,
          getSampledBits(position),
          worst.bits
        );
    } else if (isWithin(actual, element, tolerance, getMaxError(tolerance))) {
      const error = computeErrorOverBound(actual, value, tolerance, element.scale);
      reportMismatch(
        "oracle-mismatch",
        `element ${index} has a larger error than worst.error`,
        `at most ${worst.error}`,
        error
      );
    } else reportMismatch("output-wrong", `element ${index} is beyond its bound`, value, actual);
  }
}
function findRecomputableOracle(plan, benchmarkCase) {
  const oracle = benchmarkCase.oracle ?? plan.oracle;
  return oracle.kind === "builtin" && isRecomputable(oracle, benchmarkCase) ? oracle : void 0;
}
function checkTensor(plan, { benchmarkCase, audit, arms }, output, report) {
  const oracle = findRecomputableOracle(plan, benchmarkCase);
  const recompute = oracle && createRecomputer(oracle, benchmarkCase, output);
  for (const [index, set] of plan.protocol.inputs.entries()) {
    const outputChecks = arms.flatMap(
      (arm) => arm.audit.checks.flatMap((check) => {
        const result = check.input_set === index && getOwnProperty(check.outputs, output.name);
        return result ? [{ label: formatCheckLabel(arm, check), result }] : [];
      })
    );
    const sampled = getSampledIndices(output, set);
    const recorded = getOwnProperty(audit.input_sets[index]?.expected ?? {}, output.name);
    if (outputChecks.length === 0 || !oracle && recorded?.length !== sampled.length) continue;
    const worst = outputChecks.map(({ result }) => result.worst.index).filter((worstIndex) => worstIndex < countElements(output));
    const expected = recompute ? recompute(set, sampled, worst) : new Map(sampled.map((elementIndex, position) => [elementIndex, fromReal(recorded[position])]));
    const { derivations = {}, scales: recordedScales = {} } = audit.input_sets[index] ?? {};
    const derivation = getOwnProperty(derivations, output.name);
    const scales = getOwnProperty(recordedScales, output.name) ?? [];
    if (derivation && scales.length !== sampled.length) {
      const message = `${benchmarkCase.name}, input set ${index}: the number of scales of ${output.name}`;
      report("audit-incomplete", FILES.validation, message, { expected: sampled.length, actual: scales.length });
      continue;
    }
    const tolerance = derivation?.tolerance ?? output.tolerance ?? { atol: 0, rtol: 0 };
    const expectation = { output, tolerance, sampled, scales, expected };
    for (const { label, result } of outputChecks) {
      checkOutput(
        expectation,
        result,
        (code, message, expected2, actual) => report(code, FILES.validation, `${label}, ${output.name}: ${message}`, { expected: expected2, actual })
      );
    }
  }
}
function estimateTotalCost(plan, cases) {
  let cost = 0;
  for (const { benchmarkCase, arms } of cases) {
    const oracle = findRecomputableOracle(plan, benchmarkCase);
    for (const output of oracle ? benchmarkCase.tensors.filter(isOutput) : []) {
      cost += plan.protocol.inputs.length * estimateRecomputeCost(oracle, benchmarkCase, output, arms.length);
    }
  }
  return cost;
}
var checkOutputs = (experiment, report) => {
  const { plan } = experiment;
  const cases = getAuditedCases(experiment).filter(({ arms }) => arms.length > 0);
  const cost = estimateTotalCost(plan, cases);
  if (cost > LIMITS.oracle_reads) {
    const values = { expected: `at most ${LIMITS.oracle_reads}`, actual: cost };
    report("limit-exceeded", FILES.plan, "its oracle reads too many input elements to be computed again", values);
    return;
  }
  for (const auditedCase of cases) {
    const oracle = findRecomputableOracle(plan, auditedCase.benchmarkCase);
    const requirement = oracle && findOracleMismatch(oracle, auditedCase.benchmarkCase);
    if (requirement)
      report(
        "oracle-mismatch",
        FILES.plan,
        `${auditedCase.benchmarkCase.name}: ${oracle.name} requires that ${requirement}`
      );
    else
      for (const output of auditedCase.benchmarkCase.tensors.filter(isOutput))
        checkTensor(plan, auditedCase, output, report);
  }
};

// replay/rules/parts.ts
var getPayloadPath = (directory, file = FILES.plan) => `${PAYLOAD}${directory}/${file}`;
function checkAllPresent({ name, repeat, shard }, files, report) {
  for (let i = 0, missing = 0; i < repeat.count * shard.count && missing <= LIMITS.findings; i++) {
    const [run, part] = [Math.floor(i / shard.count) + 1, i % shard.count + 1];
    const directory = getExperimentDirectory({
      name,
      repeat: { index: run, count: repeat.count },
      shard: { index: part, count: shard.count }
    });
    if (files.has(getPayloadPath(directory))) continue;
    missing++;
    report(
      "experiment-missing",
      BAG.index,
      `${directory} was planned and is not here: pack all repeats and shards together`
    );
  }
}
var omitSeeds = (protocol) => ({
  ...protocol,
  inputs: protocol.inputs.map(({ fixture }) => ({ fixture }))
});
var getSharedFields = ({ origin, arms, protocol, expect, repeat, shard }) => ({
  ...{ origin, arms, protocol: omitSeeds(protocol), expect },
  ...{ repeats: repeat.count, shards: shard.count, cases: shard.cases }
});
function checkPlansAgree(parts, selectFields, report) {
  for (const { directory, plan } of parts.slice(1)) {
    for (const { path, ...values } of findDifferences(selectFields(parts[0].plan), selectFields(plan)))
      report(
        "plans-disagree",
        getPayloadPath(directory),
        `${path} differs from that of ${parts[0].directory}`,
        values
      );
  }
}
function checkShards(shards, report) {
  const [{ directory, plan }] = shards;
  if (shards.length !== plan.shard.count || plan.shard.count === 1 && !plan.shard.cases) return;
  const actualCases = shards.flatMap((shard) => shard.plan.cases.map(({ name }) => name)).sort();
  const message = "the shards together must hold each planned case once";
  expectEqual(
    report,
    ["plans-disagree", getPayloadPath(directory), message],
    plan.shard.cases?.toSorted(),
    actualCases
  );
  for (const [file, versions] of Map.groupBy(
    shards.flatMap((shard) => shard.plan.sources),
    ({ file: file2 }) => file2
  )) {
    if (versions.some(({ sha256: sha2562 }) => sha2562 !== versions[0].sha256))
      report("plans-disagree", getPayloadPath(directory), `the shards were built from different versions of ${file}`);
  }
}
function checkRepeats(repeats, report) {
  checkPlansAgree(
    repeats,
    (plan) => ({ ...plan, protocol: omitSeeds(plan.protocol), repeat: plan.repeat.count }),
    report
  );
  const timed = repeats.filter(({ measurements }) => measurements.length > 0);
  for (const [first, ...copies] of Map.groupBy(timed, ({ files }) => files.get(FILES.samples).sha256).values()) {
    for (const { directory } of copies)
      report(
        "samples-mismatch",
        getPayloadPath(directory, FILES.samples),
        `is a copy of the samples of ${first.directory}, not a repeat`
      );
  }
}
var checkParts = ({ experiments, files }, report) => {
  for (const parts of Map.groupBy(experiments, ({ plan }) => plan.name).values()) {
    checkAllPresent(parts[0].plan, files, report);
    checkPlansAgree(parts, getSharedFields, report);
    for (const shards of Map.groupBy(parts, ({ plan }) => String(plan.repeat.index)).values())
      checkShards(shards, report);
    for (const repeats of Map.groupBy(parts, ({ plan }) => String(plan.shard.index)).values())
      checkRepeats(repeats, report);
  }
};

// replay/rules/plan.ts
var checkFrozen = ({ files, environment }, report) => {
  const getDigest = (name) => files.get(name).sha256;
  const changed = "differs from the plan that was frozen before sampling";
  expectEqual(report, ["plan-changed", FILES.plan, changed], environment.plan_sha256, getDigest(FILES.plan));
  expectEqual(
    report,
    ["timings-changed", FILES.samples, `this file or ${FILES.timeline} was changed after the run ended`],
    environment.timings_sha256,
    sha256(getDigest(FILES.timeline) + getDigest(FILES.samples))
  );
};
function findDuplicate(names) {
  const seen = /* @__PURE__ */ new Set();
  return names.find((name) => seen.size === seen.add(name).size);
}
var checkPlan = ({ plan }, report) => {
  const reportInvalid = (message) => report("plan-invalid", FILES.plan, message);
  const expectDistinct = (kind, names) => {
    const repeated = findDuplicate(names);
    if (repeated !== void 0) reportInvalid(`the ${kind} ${repeated} is planned twice`);
  };
  const arms = plan.arms.map(({ name }) => name);
  const imported = plan.origin === "imported";
  expectDistinct("arm", [RECHECK, ...arms]);
  expectDistinct(
    "case",
    plan.cases.map(({ name }) => name)
  );
  expectDistinct(
    "source",
    plan.sources.map(({ file }) => file)
  );
  if (plan.arms.some(({ role }, i) => role === "control" !== (i === 0)))
    reportInvalid(
      `the roles of arms are ${plan.arms.map(({ role }) => role).join(", ")}; expected control first and only once`
    );
  for (const part of ["repeat", "shard"])
    if (plan[part].index > plan[part].count)
      reportInvalid(`${part}.index is ${plan[part].index}, expected at most ${plan[part].count}`);
  const { stopping, blocks, power_mode } = plan.protocol;
  if (stopping && (imported || stopping.looks.at(-1) !== blocks || stopping.looks.some((look, i, looks) => look <= (looks[i - 1] ?? 0))))
    reportInvalid(
      `protocol.stopping.looks is ${stopping.looks.join(", ")}; expected a collected plan's ascending counts up to ${blocks}`
    );
  if (plan.format > 1 && power_mode === void 0 !== imported)
    reportInvalid(
      `protocol.power_mode is ${power_mode ?? "absent"}; expected one exactly where the origin is collected`
    );
  const importIndicators = [plan.file === null, plan.oracle.kind === "none", plan.protocol.samples === null];
  if (importIndicators.some((indicator) => indicator !== imported) || Object.values(plan.subjects).some(({ kind }) => kind === "imported" !== imported))
    reportInvalid(`its origin is ${plan.origin}, which its file, oracle, samples or subjects contradict`);
  for (const { name, arms: plannedArms, timings } of plan.cases) {
    const planned = plannedArms.map(({ arm }) => arm);
    expectEqual(report, ["plan-invalid", FILES.plan, `the arms of ${name} differ from plan.arms`], arms, planned);
    expectDistinct(
      `timing of ${name} as`,
      timings.map(({ method, cache: cache2 }) => `${method}, ${cache2}`)
    );
    for (const { subject } of plannedArms)
      if (!Object.hasOwn(plan.subjects, subject)) reportInvalid(`${name} uses the unknown subject ${subject}`);
    for (const { method } of timings)
      if (!imported && !METHODS.some((known) => known === method))
        reportInvalid(`${name} uses the unknown method ${method}`);
    if (!imported && timings.some(({ cache: cache2 }) => cache2 === "unknown"))
      reportInvalid(`${name} has cache unknown; expected warm or cold where the origin is collected`);
  }
};
var checkSources = ({ plan, files }, report) => {
  for (const { file, bytes, sha256: sha2562, ...origin } of plan.sources) {
    const expectedFile = origin.revision === null ? origin.path : `@${origin.revision.slice(0, 12)}/${origin.path}`;
    expectEqual(
      report,
      ["source-mismatch", FILES.plan, "a source's file does not match its path and revision"],
      expectedFile,
      file
    );
    const path = `${SOURCES_DIRECTORY}/${file}`;
    const stored = files.get(path);
    if (!stored) report("file-missing", path, "is in plan.sources, and is absent");
    else {
      const actual = { bytes: stored.bytes.length, sha256: stored.sha256 };
      expectEqual(
        report,
        ["source-mismatch", path, "differs from its size or digest in plan.sources"],
        { bytes, sha256: sha2562 },
        actual
      );
    }
  }
  const listed = new Set(plan.sources.map(({ file }) => file));
  const used = Object.values(plan.subjects).flatMap(({ sources }) => sources);
  for (const file of new Set(plan.file === null ? used : [plan.file, ...used]))
    if (!listed.has(file)) report("source-mismatch", FILES.plan, `uses ${file}, which is not among its sources`);
};
var checkEnvironment = ({ plan, environment }, report) => {
  const imported = plan.origin === "imported";
  const expected = { device: !imported, imported };
  const actual = { device: environment.device !== null, imported: environment.imported !== void 0 };
  const message = `the presence of device and imported does not match the plan's origin, ${plan.origin}`;
  expectEqual(report, ["environment-mismatch", FILES.environment, message], expected, actual);
  const { frozen_at, finished_at } = environment;
  if (!(Date.parse(frozen_at) <= Date.parse(finished_at)))
    report("environment-mismatch", FILES.environment, "frozen_at and finished_at are invalid or out of order", {
      expected: "two ascending dates",
      actual: `${frozen_at}, ${finished_at}`
    });
};

// src/analysis/results/device-limits.ts
var FLOPS_PER_SM_CLOCK = {
  "7.5": { fp64: 4, fp32: 128, fp16: 1024, int8: 2048 },
  "8.0": { fp64: 128, fp32: 128, tf32: 1024, fp16: 2048, bf16: 2048, int8: 4096 },
  "8.6": { fp64: 4, fp32: 256, tf32: 512, fp16: 1024, bf16: 1024, int8: 2048 },
  "8.9": { fp64: 4, fp32: 256, tf32: 512, fp16: 1024, bf16: 1024, fp8: 2048, int8: 2048 },
  "9.0": { fp64: 256, fp32: 256, tf32: 2048, fp16: 4096, bf16: 4096, fp8: 8192, int8: 8192 },
  "10.0": { fp64: 128, fp32: 256, tf32: 4096, fp16: 8192, bf16: 8192, fp8: 16384, int8: 16384 },
  "12.0": { fp64: 4, fp32: 256, tf32: 512, fp16: 1024, bf16: 1024, fp8: 2048, int8: 2048 }
};
var L1_BYTES_PER_SM_CLOCK = 128;
var computePeakBytesPerS = ({ clock_khz, bus_bits }) => clock_khz * 1e3 * (bus_bits / 8) * 2 || "unknown";
var getPeakBytesPerS = (device) => typeof device?.peak_bytes_per_s === "number" ? device.peak_bytes_per_s : null;
var getSmClocksPerS = ({ multiprocessors, sm_clock_mhz = 0 }) => multiprocessors * sm_clock_mhz * 1e6;
var getPeakCacheBytesPerS = (device) => getSmClocksPerS(device) * L1_BYTES_PER_SM_CLOCK || Number.POSITIVE_INFINITY;
function listComputeLimits(device) {
  if (!device?.sm_clock_mhz || !Object.hasOwn(FLOPS_PER_SM_CLOCK, device.compute_capability)) return [];
  return Object.entries(FLOPS_PER_SM_CLOCK[device.compute_capability]).map(([precision, flops_per_sm_clock]) => ({
    precision,
    flops_per_sm_clock,
    flop_per_s: flops_per_sm_clock * getSmClocksPerS(device)
  }));
}
function findComputeLimit(limits, dtype = "") {
  const findLimit = (name) => limits.find(({ precision }) => precision === name);
  return dtype === "fp32" && findLimit("tf32") || findLimit(dtype.replace(/(?<=^fp8).*|^u(?=int8)/, "")) || null;
}

// src/analysis/results/throughput.ts
var LIMIT_MARGIN = 1.1;
var sumTensorBytes = (tensors) => tensors.reduce((bytes, tensor) => bytes + Math.min(getDataBytes(tensor), getStorageBytes(tensor)), 0);
function findMatmulOperands(plan, { tensors, oracle = plan.oracle }) {
  if (oracle.kind !== "builtin" || oracle.name !== "matmul") return void 0;
  const [a, b] = [oracle.bind.a, oracle.bind.b].map((name) => tensors.find((tensor) => tensor.name === name));
  return a && b && { operands: [a, b], flops: 2 * countElements(a) * countColumns(b) };
}
function describeWork(plan, benchmarkCase, device, control) {
  const { tensors, bytes, flops = findMatmulOperands(plan, benchmarkCase)?.flops } = benchmarkCase;
  const { usage = {}, pilot } = control ?? {};
  const { weight_bytes = 0, unread_bytes = 0 } = usage;
  const inputs = tensors.filter(isInput);
  const read_bytes = Math.max(sumTensorBytes(inputs) - unread_bytes, 0) + weight_bytes;
  const outputs = tensors.filter((tensor) => isOutput(tensor) && !tensor.variable);
  const written_bytes = sumTensorBytes(outputs);
  const footprint_bytes = read_bytes + sumTensorBytes(outputs.filter(({ role }) => role === "out"));
  const external_bytes = typeof pilot?.external_bytes === "number" ? pilot.external_bytes : 0;
  const hasUnseenMemory = !weight_bytes && !usage.flops && external_bytes > read_bytes + written_bytes;
  const [largestInput] = inputs.sort((a, b) => getDataBytes(b) - getDataBytes(a));
  return {
    bytes: bytes ?? read_bytes + written_bytes,
    isBytesLowerBound: bytes === void 0 && hasUnseenMemory,
    written_bytes,
    footprint_bytes: hasUnseenMemory ? Math.max(footprint_bytes, bytes ?? external_bytes) : footprint_bytes,
    flops: flops ?? usage.flops ?? 0,
    isFlopsCounted: flops === void 0 && usage.flops !== void 0,
    computeLimit: findComputeLimit(listComputeLimits(device), usage.flop_dtype ?? largestInput?.dtype)
  };
}
function canMoveBytes(work, device, isWarm, time_s) {
  const cached_bytes = (isWarm ? device.l2_bytes : 0) + Math.min(work.written_bytes, device.l2_bytes);
  const memory_s = (work.bytes - cached_bytes) / (getPeakBytesPerS(device) ?? Number.POSITIVE_INFINITY);
  const isMemoryBypassed = isWarm && work.footprint_bytes <= device.l2_bytes;
  return LIMIT_MARGIN * time_s >= Math.max(isMemoryBypassed ? 0 : memory_s, work.bytes / getPeakCacheBytesPerS(device));
}
function computeThroughput(work, device, { method, cache: cache2, served_by }, time_us) {
  const isWorkTimed = time_us > 0 && !method.endsWith("-submit");
  const isWarm = (served_by ?? cache2) === "warm";
  const computeRate = (amount, unit = null) => isWorkTimed && amount > 0 && unit ? 1e6 * amount / time_us / unit : null;
  const bandwidth_fraction = computeRate(work.bytes, getPeakBytesPerS(device));
  const compute_fraction = computeRate(work.flops, work.computeLimit?.flop_per_s);
  const exceedsBandwidth = bandwidth_fraction !== null && !canMoveBytes(work, device, isWarm, time_us / 1e6);
  const exceedsCompute = compute_fraction !== null && compute_fraction > LIMIT_MARGIN;
  const fitsInL2 = isWarm && device !== null && work.footprint_bytes <= device.l2_bytes;
  return {
    gb_per_s: exceedsBandwidth ? null : computeRate(work.bytes, 1e9),
    tflop_per_s: exceedsCompute ? null : computeRate(work.flops, 1e12),
    bandwidth_fraction: exceedsBandwidth ? null : bandwidth_fraction,
    compute_fraction: exceedsCompute ? null : compute_fraction,
    isCacheResident: !exceedsBandwidth && (fitsInL2 || (bandwidth_fraction ?? 0) > 1),
    impossibleCounts: [
      ...exceedsBandwidth ? [{ name: "bytes", fraction: bandwidth_fraction }] : [],
      ...exceedsCompute ? [{ name: "flops", fraction: compute_fraction }] : []
    ]
  };
}
function getBindingLimit({ bandwidth_fraction, compute_fraction, impossibleCounts }) {
  if (impossibleCounts.length > 0 || bandwidth_fraction === null && compute_fraction === null) return null;
  return (compute_fraction ?? 0) > (bandwidth_fraction ?? 0) ? { kind: "compute", fraction: compute_fraction } : { kind: "memory", fraction: bandwidth_fraction };
}

// replay/rules/plausibility.ts
var TRACING_NS = 1500;
var MAX_SPEEDUP = 3;
var MAX_SLOWDOWN = 8;
var NODE_NS = 5e3;
var BATCH_NS = 1e5;
var BANDWIDTH_MARGIN = 1.5;
var COMPUTE_MARGIN = 4;
var formatMicroseconds = (ns) => `${formatFigure(ns / 1e3)} \xB5s`;
function getMinCallNs({ trace, graph }) {
  const ends = new Float64Array(graph?.nodes.length ?? 0);
  let longest = 0;
  for (const { node, duration_ns } of trace?.kernels ?? []) {
    const net = Math.max(duration_ns - TRACING_NS, 0);
    longest = Math.max(longest, net);
    if (node !== null) ends[node] = net;
  }
  const durations = ends.slice();
  for (const { from, to, kind } of graph?.edges.toSorted((a, b) => a.to - b.to) ?? []) {
    if (kind !== "full" || from >= to || to >= ends.length) continue;
    ends[to] = Math.max(ends[to], ends[from] + durations[to]);
    longest = Math.max(longest, ends[to]);
  }
  return longest / MAX_SPEEDUP;
}
function checkAgainstTrace({ samples }, { arm, timed, label, call_ns }, report) {
  const min_ns = getMinCallNs(arm);
  if (call_ns < min_ns) {
    const values2 = { expected: `at least ${formatMicroseconds(min_ns)}`, actual: formatMicroseconds(call_ns) };
    report("trace-timing", FILES.samples, `${label} took less time than its traced kernels allow`, values2);
  }
  const { trace, graph } = arm;
  if (!trace || timed.method !== "graph-event" || timed.batch.cache !== "warm") return;
  if (!graph?.nodes.every(({ type }) => type === "kernel") || trace.kernels.length !== graph.nodes.length) return;
  const traced = trace.kernels.reduce((total, { duration_ns }) => total + duration_ns + NODE_NS, 0);
  const max_ns = MAX_SLOWDOWN * traced + BATCH_NS / (getArmSize(timed, arm.planned.arm)?.calls ?? 1);
  if (call_ns <= max_ns) return;
  const measurements = timed.measurementsByArm.get(arm.planned.arm) ?? [];
  if (measurements.some((measurement) => getCallTimesNs(samples, measurement).some((time) => time <= max_ns))) return;
  const values = { expected: `at most ${formatMicroseconds(max_ns)}`, actual: formatMicroseconds(call_ns) };
  report("trace-timing", FILES.samples, `${label} took far longer than its traced kernels in every sample`, values);
}
var isRandom = ({ fill }) => fill?.kind === "fixture" && Object.keys(fill).length === 1;
function getMinTrafficBytes(plan, { l2_bytes }, { arm, timed }) {
  const { benchmarkCase, batch } = timed;
  const oracle = benchmarkCase.oracle ?? plan.oracle;
  const oracleInputs = oracle.kind === "builtin" ? BUILTIN_ORACLES[oracle.name].inputs.map((name) => oracle.bind[name]) : [];
  const read = sumTensorBytes(
    benchmarkCase.tensors.filter((tensor) => oracleInputs.includes(tensor.name) && isRandom(tensor))
  );
  const written = sumTensorBytes(
    benchmarkCase.tensors.filter(({ role, discarded, variable }) => role === "out" && !discarded && !variable)
  );
  const copies = Math.min(batch.copies ?? 1, getArmSize(timed, arm.planned.arm)?.calls ?? 1);
  return Math.max(read + written - 2 * l2_bytes / copies, batch.evict_bytes ? read : 0);
}
function checkBandwidth({ plan, environment }, timedArm, report) {
  const { device } = environment;
  if (!device || device.peak_bytes_per_s === "unknown" || timedArm.arm.isReference) return;
  const bytes = getMinTrafficBytes(plan, device, timedArm);
  const min_ns = 1e9 * bytes / (BANDWIDTH_MARGIN * device.peak_bytes_per_s);
  if (timedArm.call_ns >= min_ns) return;
  const message = `${timedArm.label} must move ${Math.round(bytes)} bytes, which the device's memory cannot do in that time`;
  report("bandwidth-exceeded", FILES.samples, message, {
    expected: `at least ${formatMicroseconds(min_ns)}`,
    actual: formatMicroseconds(timedArm.call_ns)
  });
}
function checkCompute({ plan, environment }, { arm, timed, label, call_ns }, report) {
  const matmul = findMatmulOperands(plan, timed.benchmarkCase);
  const limits = listComputeLimits(environment.device);
  if (!matmul?.operands.every(isRandom) || limits.length === 0 || arm.isReference) return;
  const { flops } = matmul;
  const min_ns = 1e9 * flops / (COMPUTE_MARGIN * Math.max(...limits.map(({ flop_per_s }) => flop_per_s)));
  if (call_ns >= min_ns) return;
  report(
    "compute-exceeded",
    FILES.samples,
    `${label} must do ${flops} FLOPs, which the device cannot do in that time`,
    {
      expected: `at least ${formatMicroseconds(min_ns)}`,
      actual: formatMicroseconds(call_ns)
    }
  );
}
function checkPeakBandwidth({ memory_interface, peak_bytes_per_s }, report) {
  if (!memory_interface) return;
  const message = "device.peak_bytes_per_s does not follow from device.memory_interface";
  const expected = computePeakBytesPerS(memory_interface);
  expectEqual(report, ["environment-mismatch", FILES.environment, message], expected, peak_bytes_per_s);
}
function getPublishedTimesUs({ comparisons, references }) {
  const times = /* @__PURE__ */ new Map();
  const addTime = (timing, arm, time_us) => times.set(`${arm} in ${timing.case} (${timing.method}, ${timing.cache})`, time_us);
  for (const comparison of comparisons) {
    addTime(comparison, comparison.control, comparison.control_us);
    addTime(comparison, comparison.candidate, comparison.candidate_us);
  }
  for (const reference of references) addTime(reference, reference.arm, reference.time_us);
  return times;
}
var checkPlausibility = (experiment, report) => {
  if (experiment.environment.device) checkPeakBandwidth(experiment.environment.device, report);
  if (!experiment.summary) return;
  const times = getPublishedTimesUs(experiment.summary);
  const cases = new Map(getAuditedCases(experiment).map(({ benchmarkCase, arms }) => [benchmarkCase, arms]));
  for (const timed of experiment.timed) {
    if (timed.method.endsWith("-submit")) continue;
    for (const arm of cases.get(timed.benchmarkCase) ?? []) {
      const label = `${arm.label} (${timed.method}, ${timed.batch.cache})`;
      const time_us = times.get(label);
      if (time_us === void 0) continue;
      const timedArm = { arm, timed, label, call_ns: 1e3 * time_us };
      checkAgainstTrace(experiment, timedArm, report);
      checkBandwidth(experiment, timedArm, report);
      checkCompute(experiment, timedArm, report);
    }
  }
};

// src/privacy/redact.ts
var formatToken = (name) => `\${${name}}`;

// src/privacy/syntax.ts
var WORD = String.raw`\w\u00c0-\u1fff\u3040-\ud7ff`;
var SLASH = String.raw`(?:\\{0,8}/|\\{1,16})`;
var PART = `[${WORD}.$@+-]{1,64}`;
var START = String.raw`(?<=^|[^\w\u00c0-\u1fff.)\]}~*/\\-]|(?:^|[\s"',=])-(?![IL][A-Za-z]{1,9}[/\\])[A-Za-z]{1,10}|\\[nrt]|\[[\d;]{0,12}[mK]|file:/{2,3})`;
var END = `(?![${WORD}]|[.+-][${WORD}])`;
var DRIVE = `(?:[A-Za-z]:|(?:${SLASH}(?:mnt|cygdrive))?${SLASH}[A-Za-z](?=${SLASH}))`;
var WSL_SHARE = String.raw`(?:${SLASH}{1,2}wsl(?:\$|\.localhost)${SLASH}${PART})`;

// src/privacy/common-patterns.ts
var DIRECTORY_NAME = `[${WORD}](?:[${WORD}.@%-]{0,62}[${WORD}])?`;
var PLACEHOLDER = `(?!(?:user|username|you|me|name|linuxbrew|Shared|Public|Default)${END})`;
var CREDENTIALS = [
  "-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|$)",
  String.raw`(?<![A-Za-z\d](?<!\\[nrt]))(?:gh[pousr]_\w{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|npm_[A-Za-z\d]{36,})`,
  String.raw`(?<![A-Za-z\d](?<!\\[nrt]))(?:hf_[A-Za-z\d]{34,}|A[KS]IA[A-Z\d]{16}\b|xox[abprs]-[\w-]{20,}|(?:sk|nvapi)-[\w-]{40,})`,
  String.raw`(?<=://)[\w.%-]{1,64}:[\w.%!+=~-]{1,256}(?=@)`,
  String.raw`(?<=(?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)=)(?=[\w/+-]{0,64}\d)(?=[\w/+-]{0,64}[a-z])[\w/+-]{16,}`
];
var COMMON_SECRETS = [
  {
    kind: "a credential",
    token: formatToken("SECRET"),
    pattern: new RegExp(CREDENTIALS.join("|"), "g"),
    hint: /KEY|TOKEN=|SECRET=|PASSWORD=|gh[pousr]_|_pat_|glpat-|npm_|hf_|A[KS]IA|xox|sk-|nvapi-|:\/\//,
    confidential: true
  },
  {
    kind: "a user's temporary directory",
    token: formatToken("USER_TEMP"),
    pattern: new RegExp(String.raw`${START}(?:/private)?/var/folders/\w\w/[\w+-]{8,64}(?:/T${END})?`, "g"),
    hint: /\/var\/folders\//
  },
  {
    kind: "a home directory",
    token: formatToken("USER"),
    pattern: new RegExp(
      `${START}(?:(?:${WSL_SHARE}|(?:${SLASH}${PART}){0,3}?)${SLASH}home${SLASH}${PLACEHOLDER}${DIRECTORY_NAME}|${DRIVE}?${SLASH}Users${SLASH}${PLACEHOLDER}${DIRECTORY_NAME}(?:(?: ${DIRECTORY_NAME}){1,2}(?=${SLASH}))?|${WSL_SHARE}?${SLASH}root(?=${SLASH}[${WORD}.]))`,
      "g"
    ),
    hint: /[\\/](?:home|Users|root)[\\/]/
  },
  {
    kind: "a GPU's UUID",
    token: formatToken("DEVICE"),
    pattern: /(?:GPU|MIG)-[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi,
    hint: /(?:GPU|MIG)-/i,
    confidential: true
  },
  {
    // Linux maps device memory just below 2^47. A graph's `=0x` argument may be two small integers, which have zeros here.
    kind: "a memory address",
    token: formatToken("ADDRESS"),
    pattern: /0x(?:7(?!f{11})[\da-f]{11}|00007[\da-f]{3}(?!00)[\da-f]{6}00)(?![\da-f])/g,
    hint: /0x(?:0000)?7/,
    only: "records"
  }
];

// src/privacy/scan.ts
var WAIVER_MARKER = "aba:allow-private";
var supportsWaivers = (formatVersion) => formatVersion >= 2;
var MAX_LEAKS_PER_PATTERN = 5;
var isSource = (path) => path.split("/")[2] === SOURCES_DIRECTORY;
var isScanned = (path) => path !== BAG.verifier && (isSource(path) || ![FILES.samples, FILES.timeline].some((name) => name === path.split("/")[2]));
function decodeText({ buffer, byteOffset, length }) {
  const bytes = Buffer.from(buffer, byteOffset, length);
  const byteOrderMark = bytes.toString("hex", 0, 2);
  if (byteOrderMark === "feff" && length % 2 === 0) return Buffer.from(bytes).swap16().toString("utf16le");
  return bytes.toString(byteOrderMark === "fffe" ? "utf16le" : "utf8");
}
function* findMatches(text, patterns2, inSource) {
  for (const { kind, pattern, hint, only, confidential, confirm } of patterns2) {
    if (only === "redact" || only === "records" && inSource || hint && !hint.test(text)) continue;
    for (const match of text.matchAll(pattern)) {
      if (confirm && !confirm(match)) continue;
      yield { index: match.index, text: match[0], description: confidential ? kind : `${kind} (${match[0]})` };
    }
  }
}
function* locateMatches(text, matches) {
  let [line, lineStart, lineEnd] = [0, 0, -1];
  for (const match of matches) {
    if (match.index < lineStart) [line, lineEnd] = [0, -1];
    while (lineEnd < match.index) {
      [line, lineStart] = [line + 1, lineEnd + 1];
      const newline = text.indexOf("\n", lineStart);
      lineEnd = newline === -1 ? text.length : newline;
    }
    yield { ...match, line, lineText: text.slice(lineStart, lineEnd) };
  }
}
function findLeaks(name, content, patterns2, inSource, allowsWaivers = false) {
  const text = decodeText(content);
  const leaks = /* @__PURE__ */ new Map();
  const [nameMatch] = findMatches(name, patterns2, inSource);
  if (nameMatch) leaks.set(null, nameMatch.description);
  for (const pattern of patterns2) {
    let leakCount = 0;
    for (const { line, lineText, description } of locateMatches(text, findMatches(text, [pattern], inSource))) {
      if (allowsWaivers && lineText.includes(WAIVER_MARKER)) continue;
      if (!leaks.has(line)) leaks.set(line, description);
      if (++leakCount === MAX_LEAKS_PER_PATTERN) break;
    }
  }
  return [...leaks].map(([line, description]) => ({ line, description })).sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
}

// replay/rules/privacy.ts
var cleanSources = /* @__PURE__ */ new Set();
var EMPTY = new Uint8Array();
var checkPrivacy = ({ files, format }, report) => {
  for (const [path, { bytes, sha256: sha2562 }] of files) {
    if (!isScanned(path)) continue;
    const inSource = isSource(path);
    const cacheKey = `${format.version} ${sha2562}`;
    const content = inSource && cleanSources.has(cacheKey) ? EMPTY : bytes;
    const leaks = findLeaks(path, content, COMMON_SECRETS, inSource, inSource && supportsWaivers(format.version));
    if (inSource && leaks.length === 0) cleanSources.add(cacheKey);
    for (const { line, description } of leaks)
      report("private-data", path, `${line === null ? "the file name" : `line ${line}`} contains ${description}`);
  }
};

// replay/rules/provenance.ts
var isPlain = (argument) => /^[\w.=+-]+$/.test(argument);
var isTarget = (flag) => /^(-arch|--gpu-architecture|-gencode|--generate-code)/.test(flag);
var isPlainPath = (path) => path.split("/").every(isPlain);
function getLiteralIncludeDirectories({ include, revision }) {
  if (revision !== null) return [];
  return include.filter((directory) => isPlainPath(directory) && !/(^|\/)\./.test(directory));
}
function getExpectedArguments(subject) {
  const { kind, path, defines, flags } = subject;
  const settings = Object.entries(defines).map(([name, value]) => `-D${name}=${value}`);
  const given = flags.filter((flag, i) => flag !== "native" || !isTarget(flags[i - 1] ?? ""));
  return [
    kind === "kernel" ? "-cubin" : "-shared",
    ...[path].filter(isPlainPath),
    ...getLiteralIncludeDirectories(subject).map((directory) => `-I${directory}`),
    ...[...settings, ...given].filter((argument) => isPlain(argument) && !isTarget(argument))
  ];
}
function checkCompilation(subject, { command, cubins }, arch, reportMismatch) {
  if (subject.kind === "python") reportMismatch("its kind is python, but it has cubins or a .cu path");
  for (const argument of getExpectedArguments(subject))
    if (!command.includes(argument)) reportMismatch(`the compiler's command lacks ${argument}`);
  const namesArch = (argument) => argument.endsWith(`=${arch}`) || argument.endsWith(`=${arch}a`);
  if (!subject.flags.some(isTarget) && !command.some(namesArch)) reportMismatch(`it was not compiled for ${arch}`);
  const hasDefaultFlags = subject.flags.length === 0 && !command.some((argument) => argument.startsWith("NVCC_"));
  if (cubins.length === 0 && (subject.kind === "kernel" || hasDefaultFlags))
    reportMismatch("it was compiled, but cubins is empty");
}
var checkProvenance = ({ plan, builds, environment, results }, report) => {
  const revisions = new Map(plan.sources.map(({ file, revision }) => [file, revision]));
  for (const [id, subject] of Object.entries(plan.subjects)) {
    const reportMismatch = (message) => report("build-mismatch", FILES.builds, `${id}: ${message}`);
    const build = getOwnProperty(builds.subjects, id);
    if (!build) continue;
    const isBuilt = build.status === "built";
    const isCompiled = build.cubins.length > 0 || isBuilt && subject.path.endsWith(".cu");
    if (isCompiled) checkCompilation(subject, build, builds.arch, reportMismatch);
    const needsSource = isCompiled || isBuilt && subject.sources.length > 0;
    if (needsSource && !subject.sources.some((file) => revisions.get(file) === subject.revision))
      reportMismatch(`it has no source from ${subject.revision ?? "the working tree"}`);
  }
  const capability = environment.device?.compute_capability;
  const hasMeasuredArm = results.some((caseResult) => caseResult.arms.some(({ status }) => status === "measured"));
  if (hasMeasuredArm && Number(/\d+/.exec(builds.arch)) > Math.round(10 * Number(capability)))
    report(
      "environment-mismatch",
      FILES.environment,
      `a device of capability ${capability} cannot run code for ${builds.arch}`
    );
};

// src/render/table.ts
var getCellText = (cell) => typeof cell === "string" ? cell : cell.text;
var isNumeric = ({ rows }, column) => rows.some((row) => typeof row[column] !== "string");
function foldConstantColumns(table, columns) {
  const [first = []] = table.rows;
  const isFolded = table.columns.map(
    (name, i) => columns.includes(name) && table.rows.every((row) => row[i] === first[i])
  );
  const foldedLabels = table.columns.flatMap(
    (name, i) => isFolded[i] ? [`${name.toLowerCase()}: ${getCellText(first[i] ?? "")}`] : []
  );
  if (foldedLabels.length === 0) return table;
  const filterCells = (row) => row.filter((_, i) => !isFolded[i]);
  const title = `${table.title} (${foldedLabels.join(", ")})`;
  return { ...table, title, columns: filterCells(table.columns), rows: table.rows.map(filterCells) };
}
function renderTerminal(table) {
  const lines = [table.columns, ...table.rows].map((row) => row.map((cell) => toPrintable(getCellText(cell))));
  const layout = table.columns.map((_, i) => ({
    width: lines.reduce((width, line) => Math.max(width, line[i].length), 0),
    right: isNumeric(table, i)
  }));
  const body = lines.map((line) => {
    const cells = layout.map(({ width, right }, i) => right ? line[i].padStart(width) : line[i].padEnd(width));
    return `  ${cells.join("  ")}`.trimEnd();
  });
  return [toPrintable(table.title), ...body, table.note && `  ${toPrintable(table.note)}`].filter(Boolean).join("\n");
}

// src/analysis/input-restrictions.ts
var lacksStressSets = ({ inputs }) => inputs[0]?.fixture === "normal" && !STRESS_FIXTURES.every((name) => inputs.some(({ fixture }) => fixture === name));
var listInputRestrictions = (protocol, { tensors }) => [
  ...tensors.flatMap(({ name, domain }) => domain ? `${name} in ${formatDomain(domain)}` : []),
  ...lacksStressSets(protocol) ? ["no stress sets"] : [],
  ...protocol.seed === void 0 ? [] : ["fixed seed"]
];

// src/analysis/tables/experiment.ts
var MIB2 = 2 ** 20;
function listWorkingSets({ environment: { device }, results }) {
  if (!device) return [];
  return results.flatMap((caseResult) => {
    const distinct = /* @__PURE__ */ new Map();
    for (const { timed_as, cache: cache2, working_set_bytes: bytes, copies = 1, evict_bytes = 0 } of caseResult.batches) {
      if (timed_as === null || bytes === void 0) continue;
      distinct.set(`${cache2} ${copies} ${evict_bytes}`, {
        case: caseResult.case,
        cache: cache2,
        working_set_mib: bytes / MIB2,
        copies,
        l2_multiple: bytes * copies / device.l2_bytes,
        evicted_mib: evict_bytes > 0 ? evict_bytes / MIB2 : null
      });
    }
    return [...distinct.values()];
  });
}
function listRestrictedInputs({ plan }) {
  const restrictions = plan.cases.flatMap((benchmarkCase) => listInputRestrictions(plan.protocol, benchmarkCase));
  return [...Map.groupBy(restrictions, String)].map(([restriction, { length }]) => ({
    restriction,
    case_count: length
  }));
}
function listExperimentFigures(experiment) {
  const { plan, environment, summary } = experiment;
  const { blocks, threshold, drift_limit } = plan.protocol;
  const scope = getExperimentDirectory(plan);
  const hypotheses = summary.hypotheses.map(({ met, ...others }) => ({ ...others, outcome: met ? "met" : "not met" }));
  const l2_mib = (environment.device?.l2_bytes ?? 0) / MIB2;
  return [
    { key: "comparisons", scope, rows: summary.comparisons, context: { blocks, threshold, drift_limit } },
    { key: "references", scope, rows: summary.references },
    { key: "unmeasured", scope, rows: summary.unmeasured },
    { key: "hypotheses", scope, rows: hypotheses },
    { key: "input_restrictions", scope, rows: listRestrictedInputs(experiment) },
    { key: "working_sets", scope, rows: listWorkingSets(experiment), context: { l2_mib } }
  ];
}
function compareRepeats(runs) {
  const ratios = runs.map(({ ratio }) => ratio).sort((a, b) => a - b);
  const [low, high] = [ratios[0], ratios.at(-1)];
  const verdicts = [...new Set(runs.map(({ verdict }) => verdict))].sort();
  const { case: name, candidate, method, cache: cache2 } = runs[0];
  return {
    case: name,
    candidate,
    method,
    cache: cache2,
    run_count: runs.length,
    ratio_range: [low, high],
    ratio_spread: high / low,
    verdicts: verdicts.join(", "),
    agree: runs.length < 2 ? null : verdicts.length === 1 ? "yes" : "no"
  };
}
function listRepeatFigures(experiments) {
  const repeated = experiments.filter(({ plan }) => plan.repeat.count > 1);
  return [...Map.groupBy(repeated, ({ plan }) => plan.name)].map(([scope, runs]) => {
    const comparisons = runs.flatMap(({ summary }) => summary.comparisons);
    const groups = Map.groupBy(
      comparisons,
      (entry) => `${entry.case} ${entry.candidate} ${entry.method} ${entry.cache}`
    );
    return { key: "repeats", scope, rows: [...groups.values()].map(compareRepeats) };
  });
}

// src/analysis/tables/layouts.ts
var CASE2 = ["case", "Case"];
var ARM2 = ["arm", "Arm"];
var CANDIDATE2 = ["candidate", "Candidate"];
var METHOD2 = ["method", "Method"];
var CACHE3 = ["cache", "Cache"];
var POINT3 = ["point", "Point"];
var TIME2 = ["time_us", "Time \xB5s", formatNumber];
var INTERVAL2 = ["interval", "Interval", formatRange];
var TO_CHOICE2 = ["ratio_to_choice", "To the choice", formatRatioValue];
var CANDIDATE_COUNT2 = ["candidate_count", "Candidates", formatInteger];
var toHeading = (key) => key[0].toUpperCase() + key.slice(1).replaceAll("_", " ");
var PAIRED_RATIO_NOTE = "Ratios are paired by block, so they need not equal the quotient of the times; below 1 favours the candidate.";
var TABLE_LAYOUTS = {
  comparisons: {
    title: "comparisons",
    columns: [
      CASE2,
      ["control", "Control"],
      CANDIDATE2,
      METHOD2,
      CACHE3,
      ["control_us", "Control \xB5s", formatNumber],
      ["candidate_us", "Candidate \xB5s", formatNumber],
      ["recheck_us", "Recheck \xB5s", formatNumber],
      ["ratio", "Ratio", formatRatioValue],
      ["ratio_recheck", "To recheck", formatRatioValue],
      ["drift", "Drift", formatRatioValue],
      INTERVAL2,
      ["blocks", "Blocks", formatInteger],
      ["verdict", "Verdict"],
      ["overall_verdict", "Overall"],
      ["power_mode", "Power mode", formatText, "optional"],
      ["power_cap", "Power cap", formatText, "optional"],
      ["control_mj", "Control mJ", formatNumber, "optional"],
      ["candidate_mj", "Candidate mJ", formatNumber, "optional"],
      ["fallback_from", "In place of", formatText, "optional"],
      ["served_by", "Timed as", formatText, "optional"]
    ],
    formatNote: ({ threshold, drift_limit }) => `${PAIRED_RATIO_NOTE} Threshold: ${formatPercent(Number(threshold))}. Drift limit: ${formatPercent(Number(drift_limit))}.`
  },
  references: {
    title: "references",
    columns: [CASE2, ["arm", "Reference"], METHOD2, CACHE3, TIME2],
    formatNote: () => "A reference is timed in the same blocks, and has no validation and no verdict."
  },
  unmeasured: { title: "arms without figures", columns: [CASE2, ARM2, ["status", "Status"], ["reason", "Reason"]] },
  hypotheses: {
    title: "hypotheses",
    columns: [
      ["statement", "Hypothesis"],
      ["speedup", "Speed-up shown", formatRatioValue],
      ["outcome", "Outcome"]
    ],
    formatNote: () => "Declared before sampling. The speed-up is the least that the intervals show."
  },
  input_restrictions: {
    title: "restrictions on the inputs",
    columns: [
      ["restriction", "Restriction"],
      ["case_count", "Cases", formatInteger]
    ],
    formatNote: () => "The author chose these, and the arms were validated only within them."
  },
  working_sets: {
    title: "working sets",
    columns: [
      CASE2,
      CACHE3,
      ["working_set_mib", "Working set MiB", formatNumber],
      ["copies", "Copies", formatInteger],
      ["l2_multiple", "All copies over L2", formatNumber],
      ["evicted_mib", "Evicted MiB", formatNumber]
    ],
    formatNote: ({ l2_mib }) => `L2 holds ${formatFigure(Number(l2_mib))} MiB.`
  },
  repeats: {
    title: "agreement between repeats",
    columns: [
      CASE2,
      CANDIDATE2,
      METHOD2,
      CACHE3,
      ["run_count", "Runs", formatInteger],
      ["ratio_range", "Ratios", formatRange],
      ["ratio_spread", "Highest over lowest", formatRatioValue],
      ["verdicts", "Verdicts"],
      ["agree", "Agree"]
    ],
    formatNote: () => "Each repeat ran in a fresh process. Repeats are never pooled."
  },
  search: {
    title: "search",
    columns: [
      ARM2,
      CASE2,
      CANDIDATE_COUNT2,
      ...CANDIDATE_STATUSES.map((status) => [status, toHeading(status), formatInteger, "optional"])
    ],
    formatNote: ({ devices, stage_durations }) => `On ${devices}. Seconds: ${stage_durations}.`
  },
  finalists: {
    title: "finalists",
    columns: [
      ARM2,
      CASE2,
      POINT3,
      TIME2,
      TO_CHOICE2,
      INTERVAL2,
      ["rank", "Rank"],
      ["limited_by", "Interval limited by", formatText, "optional"],
      ["sanitizers", "Sanitizers"]
    ],
    formatNote: () => "These times made the choice, so they are biased in its favour. Only a run on held-out inputs is evidence."
  },
  rejected: {
    title: "fastest rejected by a sanitizer",
    columns: [ARM2, CASE2, POINT3, TO_CHOICE2, ["reason", "Reason", formatTruncated]]
  },
  stopped: {
    title: "candidates that were stopped",
    columns: [ARM2, CASE2, ["cause", "Cause"], CANDIDATE_COUNT2, ["reason", "First reason", formatTruncated]]
  }
};

// src/analysis/points.ts
function enumerateCombinations(dimensions) {
  return dimensions.reduce(
    (points, [key, values]) => points.flatMap((point) => values.map((value) => ({ ...point, [key]: value }))),
    [{}]
  );
}
var computePointId = (point) => computeJsonDigest(point).slice(0, 12);
var describePoint = (point) => Object.entries(point).map(([name, value]) => `${name}=${value}`).join(" ");
function shardCandidates(items, seed, shards) {
  const keyed = items.map((item) => ({ item, key: sha256(`${seed} ${item.id}`) }));
  const shardLists = Array.from({ length: shards }, () => []);
  for (const [index, { item }] of keyed.sort((a, b) => a.key < b.key ? -1 : 1).entries()) {
    shardLists[index % shards].push(item);
  }
  return shardLists;
}

// src/analysis/ranking.ts
var FINALIST_TOOLS = ["racecheck", "synccheck"];
var isViable = ({ cause }) => cause === void 0;
var isPruned = ({ cause = "" }) => ["where", "limits", "analyser", "barrier-divergence"].includes(cause);
var getScreenSpanNs = (screen) => Math.min(...screen.flat());
var getMedianSpanNs = (rounds) => computeMedian(rounds.map(computeMedian));
function rankInStage(stage, candidates) {
  const getSpanNs = stage === "screen" ? getScreenSpanNs : getMedianSpanNs;
  return candidates.flatMap((candidate) => candidate[stage] ? [{ candidate, span_ns: getSpanNs(candidate[stage]) }] : []).sort((a, b) => a.span_ns - b.span_ns || (a.candidate.id < b.candidate.id ? -1 : 1)).map(({ candidate }) => candidate);
}
function selectForRefinement(shardList, rules) {
  const ranked = rankInStage("screen", shardList);
  const isClose = ({ screen }, index) => {
    const factor = index < rules.refinement_min ? rules.refinement_never_beyond : rules.refinement_within;
    return factor === null || getScreenSpanNs(screen) <= factor * getScreenSpanNs(ranked[0].screen);
  };
  return ranked.filter(isClose).slice(0, rules.refinement_max);
}
function rankForFinal(shardList) {
  const refinement = rankInStage("refinement", shardList).filter(isViable);
  return refinement.length > 0 ? refinement : rankInStage("screen", shardList).filter(isViable);
}
var selectFinalists = (shardList, rules) => rankForFinal(shardList).slice(0, rules.finalists);
function rankFinalists(candidates, rules, seed, shards) {
  const finalists = shardCandidates(candidates, seed, shards).flatMap((shardList) => selectFinalists(shardList, rules));
  return finalists.length > 1 ? rankInStage("final", finalists) : finalists;
}
function getCandidateStatus(candidate, finalists) {
  const { cause, duplicate_of, refinement } = candidate;
  if (isPruned(candidate)) return "pruned";
  if (cause) return cause === "budget" ? "skipped" : cause === "sanitizer" ? "rejected" : "failed";
  if (duplicate_of) return "duplicate";
  if (finalists.includes(candidate)) return finalists[0] === candidate ? "chosen" : "finalist";
  return refinement ? "eliminated" : "screened_out";
}
function computeMargin(rounds, other) {
  const ratios = rounds.map((spans, round) => computeMedian(spans) / computeMedian(other[round]));
  const interval = computeMedianInterval(ratios);
  const ratio = computeMedian(ratios);
  if (!interval) return { ratio, interval, rank: "unreplicated", onTick: false };
  const [low, high] = interval;
  return {
    ratio,
    interval,
    rank: low > 1 ? "slower" : high < 1 ? "faster" : "indistinguishable",
    onTick: low === high
  };
}

// src/analysis/tables/search.ts
var MAX_REJECTED_ROWS = 5;
function createPointDescriber({ dimensions, candidates }) {
  const size = Object.values(dimensions).reduce((product, values) => product * values.length, 1);
  const points = size === candidates.length ? enumerateCombinations(Object.entries(dimensions)) : [];
  return (candidate) => describePoint(points[candidates.indexOf(candidate)] ?? { id: candidate.id });
}
function countCandidates({ candidates }) {
  const groups = Map.groupBy(candidates, ({ status }) => status);
  const counts = CANDIDATE_STATUSES.map((status) => [status, groups.get(status)?.length ?? 0]);
  return [{ candidate_count: candidates.length, ...Object.fromEntries(counts) }];
}
function listFinalists(search, { seed, shards }) {
  const finalists = rankFinalists(search.candidates, search.rules, seed, shards.length);
  const describeCandidate = createPointDescriber(search);
  return finalists.map((finalist, index) => {
    const refinementBatch = shards.length === 1 ? search.batches[0]?.refinement : void 0;
    const batch = finalist.final ? search.final_batch : refinementBatch;
    const rounds = finalist.final ?? finalist.refinement;
    const margin = index > 0 ? computeMargin(finalist.final, finalists[0].final) : void 0;
    const toolStatuses = FINALIST_TOOLS.map((tool) => finalist[tool] ?? "not run");
    return {
      point: describeCandidate(finalist),
      time_us: batch && rounds ? getMedianSpanNs(rounds) / batch.calls / 1e3 : null,
      ratio_to_choice: margin?.ratio ?? null,
      interval: margin?.interval ?? null,
      rank: margin?.rank ?? "chosen",
      limited_by: margin?.onTick ? "timer tick" : null,
      sanitizers: toolStatuses.find((status) => status !== "passed") ?? "passed"
    };
  });
}
function listRejected(search, { shards }) {
  const describeCandidate = createPointDescriber(search);
  const chosen = shards.length === 1 && search.candidates.find(({ status }) => status === "chosen")?.refinement;
  return search.candidates.filter(({ status }) => status === "rejected").map((candidate) => ({
    candidate,
    ratio: candidate.refinement && chosen ? computeMargin(candidate.refinement, chosen).ratio : null
  })).sort((a, b) => (a.ratio ?? Number.MAX_VALUE) - (b.ratio ?? Number.MAX_VALUE)).slice(0, MAX_REJECTED_ROWS).map(({ candidate, ratio }) => ({
    point: describeCandidate(candidate),
    ratio_to_choice: ratio,
    reason: candidate.reason ?? null
  }));
}
function listStopCauses({ candidates }) {
  const stopped = candidates.filter(({ cause }) => cause && cause !== "sanitizer");
  return [...Map.groupBy(stopped, ({ cause }) => cause)].map(([cause, group]) => ({
    cause,
    candidate_count: group.length,
    reason: group[0].reason ?? null
  }));
}
function listSearchFigures(scope, record) {
  const collectRows = (listRows) => record.searches.flatMap(
    (search) => listRows(search, record).map((row) => ({ arm: search.arm, case: search.case, ...row }))
  );
  const context = {
    devices: [...new Set([record.device, ...record.shards].map(({ name }) => name))].join(", "),
    stage_durations: record.stage_durations.map(({ stage, duration_s }) => `${stage} ${duration_s.toFixed(1)}`).join(", ")
  };
  return [
    { key: "search", scope, rows: collectRows(countCandidates), context },
    { key: "finalists", scope, rows: collectRows(listFinalists) },
    { key: "rejected", scope, rows: collectRows(listRejected) },
    { key: "stopped", scope, rows: collectRows(listStopCauses) }
  ];
}
var listTuningFigures = (experiments) => [...Map.groupBy(experiments, ({ plan }) => plan.search_sha256).values()].flatMap(
  ([first]) => first.search ? listSearchFigures(getExperimentDirectory(first.plan), first.search) : []
);

// src/analysis/tables/index.ts
var hasRows = ({ rows }) => rows.length > 0;
var createTables = (figures, layouts = TABLE_LAYOUTS) => figures.filter((table) => hasRows(table) && table.key in layouts).map((table) => applyLayout(table, layouts));
var createExperimentTables = (experiment, layouts) => createTables(listExperimentFigures(experiment), layouts);
var createAgreementTables = (experiments, layouts) => createTables(listRepeatFigures(experiments), layouts);
var listPacketFigures = (experiments) => [
  ...experiments.flatMap(listExperimentFigures),
  ...listRepeatFigures(experiments),
  ...listTuningFigures(experiments)
].filter(hasRows);
var renderCompactTable = (table) => renderTerminal(
  foldConstantColumns(table, ["Control", "Candidate", "Reference", "Method", "Cache", "Blocks", "Power mode"])
);

// src/format/table-keys.ts
var REQUIRED_COLUMNS = {
  comparisons: ["case", "candidate", "method", "cache", "verdict"],
  unmeasured: ["case", "arm", "status"],
  input_restrictions: ["restriction"],
  hypotheses: ["statement", "outcome"]
};
var KEY = "`([^`]+)`";
var CAPTION = new RegExp(`^${KEY} of ${KEY}:((?: ${KEY})+)$`);
function parseCaption(line) {
  const [, table, scope, columns] = CAPTION.exec(line) ?? [];
  return table ? { table, scope, columns: columns.slice(2, -1).split("` `") } : null;
}

// replay/markdown.ts
var MAX_CELLS = 100;
var FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
var isBlank = (line) => /^[ \t]*$/.test(line);
var isDelimiterRow = (line) => /^[\s>|:-]+$/.test(line) && line.includes("-") && /[|:]/.test(line);
var ESCAPE_CODE_OR_TAG = /\\.|`[^`]*`|(<(?:[!?/]|[a-z][a-z0-9-]*(?:[\s/>]|$)))/gi;
var hasHtml = (line) => line.includes("<") && [...line.matchAll(ESCAPE_CODE_OR_TAG)].some(([, tag]) => tag);
function splitCells(line) {
  if (!line.startsWith("|")) return [];
  return line.split(line.includes("\\") ? /(?<!\\)\|/ : "|", MAX_CELLS).slice(1, -1).map((cell) => unescapeMarkdown(cell.trim()));
}
function readMarkdown(lines) {
  const tables = [];
  const hidingLines = [];
  let fence;
  let currentTable;
  for (const [i, line] of lines.entries()) {
    const [, fenceMarker] = FENCE.exec(line) ?? [];
    if (fence) {
      if (fenceMarker?.startsWith(fence) && isBlank(line.replace(fenceMarker, ""))) fence = void 0;
      continue;
    }
    if (hasHtml(line) || fenceMarker && line.startsWith(" ")) hidingLines.push(i + 1);
    if (fenceMarker || isBlank(line)) {
      if (currentTable) currentTable.note = unescapeMarkdown(lines[i + 1] ?? "");
      [fence, currentTable] = [fenceMarker, void 0];
    } else if (currentTable) currentTable.rows.push(splitCells(line));
    else if (i > 0 && isDelimiterRow(line)) {
      const caption = lines[i - 2] || (lines[i - 3] ?? "");
      const [, title = ""] = /^#{1,6} (.*)/.exec(caption) ?? [];
      currentTable = {
        line: i,
        title: unescapeMarkdown(title),
        caption,
        columns: splitCells(lines[i - 1]),
        rows: [],
        note: ""
      };
      tables.push(currentTable);
    }
  }
  return { tables, hidingLines };
}

// replay/rules/summary.ts
var RELATIVE_ROUNDING_ERROR = 1e-12;
var checkSummary = ({ format, summary, storedSummary }, report) => {
  if (!summary || !storedSummary) return;
  for (const { path, ...values } of findDifferences(
    format.encodeSummary(summary),
    storedSummary,
    RELATIVE_ROUNDING_ERROR
  ))
    report("summary-mismatch", FILES.summary, `${path} differs from the recomputed value`, values);
};

// replay/rules/readme.ts
var MAX_RELATIVE_DISPLAY_ERROR = 5e-4;
var DECIMAL2 = /^\d+(?:\.\d+)?$/;
var NUMBER2 = /\d+(?:\.\d+)?(?:e[+-]\d+)?/g;
var FigureCell = class {
  figures;
  constructor(figures) {
    this.figures = figures;
  }
  get text() {
    return this.figures.join(" to ");
  }
};
function isValidRounding(shown, figure) {
  const decimalCount = shown.includes(".") ? shown.length - shown.indexOf(".") - 1 : 0;
  const halfStep = shown.includes("e") ? 0 : 0.5 * 10 ** -decimalCount;
  const allowed = Math.min(halfStep, MAX_RELATIVE_DISPLAY_ERROR * figure) + RELATIVE_ROUNDING_ERROR * figure;
  return Math.abs(Number(shown) - figure) <= allowed;
}
var maskNumbers = (text) => text.replace(NUMBER2, "#");
var normaliseHeading = (heading) => heading.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
var toShownText = (text) => toPrintable(text).trim();
function showsCell(text, cell) {
  if (cell instanceof FigureCell && cell.figures.length === 1 && DECIMAL2.test(text) && isValidRounding(text, cell.figures[0]))
    return true;
  if (text === toShownText(getCellText(cell))) return true;
  if (typeof cell === "string") return text === toShownText(truncateText(cell, TRUNCATED_LENGTH));
  if (maskNumbers(text) !== maskNumbers(cell.text)) return false;
  const numbers = text.match(NUMBER2) ?? [];
  return numbers.length === cell.figures.length && numbers.every((shown, i) => isValidRounding(shown, cell.figures[i]));
}
function checkTable({ title, columns, rows, note }, shown, report) {
  const expectShown = (field, expected, actual) => expectEqual(
    report,
    ["readme-mismatch", BAG.readme, `line ${shown.line}: ${field} of "${title}"`],
    expected,
    actual
  );
  if (!expectShown("the columns", columns, shown.columns)) return;
  if (!expectShown("the number of rows", rows.length, shown.rows.length)) return;
  for (const [rowIndex, row] of rows.entries()) {
    for (let column = 0; column < columns.length; column++) {
      const actual = shown.rows[rowIndex][column] ?? "";
      if (showsCell(actual, row[column])) continue;
      const message = `line ${shown.line + 2 + rowIndex}: "${columns[column]}" differs from the recomputed value`;
      report("readme-mismatch", BAG.readme, message, { expected: getCellText(row[column]), actual });
    }
  }
  if (note && maskNumbers(note) === maskNumbers(shown.note)) expectShown("the note", note, shown.note);
}
function createTitleMatcher(figures, layouts) {
  const tables = figures.filter(({ key }) => key in layouts).map((table) => applyLayout(table, layouts));
  const byTitle = new Map(tables.map((table) => [table.title, table]));
  return {
    requiredIds: [...byTitle.keys()],
    matchTable: ({ title }) => byTitle.has(title) ? { id: title, expected: byTitle.get(title) } : void 0
  };
}
function toCell(value) {
  if (value === null || typeof value === "string") return value ?? ABSENT;
  return new FigureCell(Array.isArray(value) ? value : [value]);
}
function checkHeadings({ table, columns }, shown, report) {
  const layouts = TABLE_LAYOUTS[table]?.columns ?? [];
  for (const [index, key] of columns.entries()) {
    const heading = shown.columns[index] ?? "";
    const [otherKey] = layouts.find(([, standard]) => normaliseHeading(standard) === normaliseHeading(heading)) ?? [
      key
    ];
    if (otherKey === key) continue;
    const message = `line ${shown.line}: the column ${key} has the heading of the column ${otherKey}`;
    const expected = layouts.find(([layoutKey]) => layoutKey === key)?.[1] ?? "another heading";
    report("readme-mismatch", BAG.readme, message, { expected, actual: heading });
  }
}
function createKeyMatcher(figures, report) {
  const formatId = (table, scope) => `${table} of ${scope}`;
  const byId = new Map(figures.map((table) => [formatId(table.key, table.scope), table]));
  return {
    requiredIds: [...byId].filter(([, { key }]) => key in REQUIRED_COLUMNS).map(([id]) => id),
    matchTable(shown) {
      const { caption, columns: headings, line } = shown;
      const keys = parseCaption(caption);
      const id = keys ? formatId(keys.table, keys.scope) : "";
      const table = byId.get(id);
      if (!keys || !table || !keys.columns.every((key) => table.rows.some((row) => Object.hasOwn(row, key))))
        return void 0;
      const absent = REQUIRED_COLUMNS[table.key]?.find((key) => !keys.columns.includes(key));
      if (absent) report("readme-mismatch", BAG.readme, `line ${line}: "${id}" lacks the required column ${absent}`);
      checkHeadings(keys, shown, report);
      const expected = {
        title: id,
        columns: headings.length === keys.columns.length ? headings : keys.columns,
        rows: table.rows.map((row) => keys.columns.map((key) => toCell(row[key] ?? null))),
        note: TABLE_LAYOUTS[table.key]?.formatNote?.(table.context ?? {})
      };
      return { id, expected };
    }
  };
}
var checkReadme = ({ format, files, experiments, complete }, report) => {
  const text = files.has(BAG.readme) ? readText(BAG.readme, files.get(BAG.readme).bytes, report) : void 0;
  if (text === void 0) return;
  const reportMismatch = (message) => report("readme-mismatch", BAG.readme, message);
  const lines = text.split(/\r\n|\r|\n/, LIMITS.readme_lines + 1);
  if (lines.length > LIMITS.readme_lines) {
    const values = { expected: `at most ${LIMITS.readme_lines}`, actual: "more" };
    report("limit-exceeded", BAG.readme, "has too many lines", values);
    return;
  }
  const { tables, hidingLines } = readMarkdown(lines);
  for (const line of hidingLines)
    reportMismatch(`line ${line}: HTML or an indented fence could hide a table, or show another`);
  const figures = listPacketFigures(experiments.filter(isSummarised));
  const layouts = format.fixedTableLayouts;
  const { requiredIds, matchTable } = layouts ? createTitleMatcher(figures, layouts) : createKeyMatcher(figures, report);
  const seen = /* @__PURE__ */ new Set();
  for (const shown of tables) {
    const match = matchTable(shown);
    if (match && !seen.has(match.id)) {
      seen.add(match.id);
      checkTable(match.expected, shown, report);
    } else if (complete) reportMismatch(`line ${shown.line}: this table is repeated, or corresponds to no record`);
  }
  for (const id of requiredIds) if (!seen.has(id)) reportMismatch(`the table "${id}" is missing`);
};

// src/analysis/reuse.ts
var MIN_RATIO = 1.1;
var MIN_DIFFERENCE_NS = 2048;
var FALSE_ALARM_RATE = 1e-6;
var MAX_REUSE_PAIRS = 64;
var hasFasterRepeat = ({ first_ns, repeat_ns }) => first_ns > MIN_RATIO * repeat_ns + MIN_DIFFERENCE_NS;
var countFasterRepeats = (pairs) => pairs.filter(hasFasterRepeat).length;
function computeSignTestTail(successCount, trialCount) {
  let [term, tail] = [0.5 ** trialCount, 0];
  for (let failures = 0; failures <= trialCount - successCount; failures++) {
    tail += term;
    term *= (trialCount - failures) / (failures + 1);
  }
  return tail;
}
function isTimedInputFaster({ pairs, timed_input_ns }) {
  if (timed_input_ns.length === 0) return false;
  const times_ns = pairs.map(({ first_ns, repeat_ns }) => Math.min(first_ns, repeat_ns));
  const [timed_ns, min_ns] = [computeMedian(timed_input_ns), Math.min(...times_ns)];
  return hasFasterRepeat({ first_ns: min_ns, repeat_ns: timed_ns }) && min_ns - timed_ns > computeMedian(times_ns) - min_ns;
}
function evaluateReuse(times) {
  const [pairCount, fasterCount] = [times.pairs.length, countFasterRepeats(times.pairs)];
  const isComplete = pairCount >= MAX_REUSE_PAIRS;
  if (computeSignTestTail(fasterCount, pairCount) < FALSE_ALARM_RATE) return "failed";
  if (isTimedInputFaster(times)) return isComplete ? "failed" : "undecided";
  return isComplete || 2 * fasterCount < pairCount ? "passed" : "undecided";
}
function describeReuse(times) {
  const { pairs, timed_input_ns } = times;
  const formatMedian = (times_ns) => `${(computeMedian(times_ns) / 1e3).toFixed(1)} \xB5s`;
  const onNewValues = `a call takes ${formatMedian(pairs.map(({ first_ns }) => first_ns))} on new input values`;
  const fasterCount = countFasterRepeats(pairs);
  if (2 * fasterCount < pairs.length && isTimedInputFaster(times))
    return `${onNewValues} and ${formatMedian(timed_input_ns)} on the timed ones, less than on any of ${pairs.length} others`;
  return `${onNewValues} and ${formatMedian(pairs.map(({ repeat_ns }) => repeat_ns))} when they repeat, and was faster in ${fasterCount} of ${pairs.length} pairs`;
}

// replay/rules/reuse.ts
var checkReuse = (experiment, report) => {
  for (const { result, arms } of getAuditedCases(experiment)) {
    const isTimed = result.batches.some(({ timed_as }) => timed_as !== null);
    for (const { label, isReference, audit } of arms) {
      const { reuse } = audit;
      const field = `${label}: whether reuse is recorded`;
      expectEqual(report, ["audit-incomplete", FILES.validation, field], isTimed && !isReference, reuse !== void 0);
      if (!reuse || "unavailable" in reuse) continue;
      const outcome = evaluateReuse(reuse);
      if (outcome === "passed") continue;
      report(
        outcome === "failed" ? "result-reuse" : "audit-incomplete",
        FILES.validation,
        `${label} is measured, but its reuse record has not passed: ${describeReuse(reuse)}`
      );
    }
  }
};

// replay/rules/schedule.ts
function checkCaseSizes({ plan: { protocol }, environment, validation }, benchmarkCase, { arms, batches }, caseIndex, report) {
  const reportMismatch = (message, values) => report("calls-mismatch", FILES.results, `${benchmarkCase.name}: ${message}`, values);
  const unpiloted = arms.find(({ status, pilot }) => status === "measured" && !pilot);
  if (unpiloted) {
    reportMismatch(`${unpiloted.arm} is measured, but has no pilot`);
    return;
  }
  const piloted = arms.filter(({ pilot }) => pilot);
  const captured = validation[caseIndex]?.arms[0]?.graph !== null;
  const sizing = {
    benchmarkCase,
    protocol,
    device: environment.device,
    captured,
    pilots: piloted.map(({ pilot }) => pilot)
  };
  for (const [index, { reason, ...expected }] of sizeBatches(sizing).entries()) {
    const { graphs, order, gap_ratio, reason: _, ...actual } = batches[index];
    const label = `the batch for ${expected.method}, ${expected.cache}`;
    if (expected.sizes)
      expected.sizes = expected.sizes.filter((_2, armIndex) => piloted[armIndex].status === "measured");
    for (const { path, ...values } of findDifferences(expected, actual))
      reportMismatch(`${path} of ${label} does not follow from the plan and the pilot`, values);
    if (expected.timed_as === null) continue;
    if (order === void 0 || gap_ratio === void 0) reportMismatch(`${label} lacks order or gap_ratio`);
    else if (order === "interleaved" && !(gap_ratio >= 1 && canInterleave(sizing, expected.timed_as)))
      reportMismatch(`${label} is interleaved, which its plan, pilot or gap_ratio does not allow`);
  }
}
var checkSizes = (experiment, report) => {
  const { plan, results, environment } = experiment;
  const { probed_tick_ns, timer_tick_ns } = environment.device;
  if (!probed_tick_ns || probed_tick_ns % timer_tick_ns !== 0) {
    const values = { expected: `a multiple of ${timer_tick_ns}`, actual: probed_tick_ns };
    return report("tick-mismatch", FILES.environment, "probed_tick_ns is not a multiple of timer_tick_ns", values);
  }
  for (const [index, caseResult] of results.entries()) {
    const benchmarkCase = plan.cases[index];
    if (benchmarkCase?.name === caseResult.case && caseResult.batches.length > 0 && caseResult.batches.length === benchmarkCase.timings.length)
      checkCaseSizes(experiment, benchmarkCase, caseResult, index, report);
  }
};
function listRunOrder({ first }, measurements, isInterleaved) {
  const indices = [];
  const [start, end] = [first[measurements[0]], first[measurements.at(-1) + 1]];
  const stride = isInterleaved ? first[measurements[0] + 1] - start : 1;
  for (let offset = 0; offset < stride; offset++) for (let i = start + offset; i < end; i += stride) indices.push(i);
  return indices;
}
var areEqual = ({ start_ns, span_ns, host_max_ns }, i, j) => start_ns[i] === start_ns[j] && span_ns[i] === span_ns[j] && Object.is(host_max_ns[i], host_max_ns[j]);
function checkRunOrder(samples, timed, report) {
  const { start_ns } = samples;
  for (const block of Map.groupBy(timed.measurements, ({ block: block2 }) => block2).values()) {
    const indices = listRunOrder(
      samples,
      block.map(({ measurement }) => measurement),
      timed.batch.order === "interleaved"
    );
    for (let position = 1; position < indices.length; position++) {
      const [previous, i] = [indices[position - 1], indices[position]];
      if (start_ns[i] < start_ns[previous]) {
        const values = { expected: `at least ${start_ns[previous]}`, actual: start_ns[i] };
        report(
          "timeline-order",
          FILES.samples,
          `line ${i + 2}: start_ns is before that of the sample at line ${previous + 2}`,
          values
        );
      } else if (areEqual(samples, i, previous))
        report("samples-mismatch", FILES.samples, `line ${i + 2}: this sample repeats the one at line ${previous + 2}`);
    }
  }
}
var checkSampleStarts = ({ measurements, samples, timed: timedBatches }, report) => {
  const { first, start_ns } = samples;
  for (const { measurement, start_ns: start, end_ns: end } of measurements) {
    for (let i = first[measurement]; i < first[measurement + 1]; i++) {
      if (start_ns[i] >= start && start_ns[i] < end) continue;
      const values = { expected: `${start} to ${end}`, actual: start_ns[i] };
      report("timeline-order", FILES.samples, `line ${i + 2}: start_ns is outside its measurement`, values);
    }
  }
  for (const timed of timedBatches) checkRunOrder(samples, timed, report);
};
var MARKER_ERROR_NS = 2048;
var MAX_CLOCK_FACTOR = 1.5;
var MIN_CLOCK_MHZ = 100;
var checkMarkers = ({ timed: timedBatches, samples, environment }, report) => {
  const { first, span_ns, marker_span_ns, sm_clock_mhz } = samples;
  const max_mhz = MAX_CLOCK_FACTOR * (environment.device?.sm_clock_mhz ?? Number.POSITIVE_INFINITY);
  for (const timed of timedBatches.filter(isEventTimed)) {
    for (const [arm, measurements] of timed.measurementsByArm) {
      let [markedCount, longCount, clockCount] = [0, 0, 0];
      for (const measurement of measurements) {
        for (let i = first[measurement]; i < first[measurement + 1]; i++) {
          if (marker_span_ns[i] === 0) continue;
          markedCount++;
          if (span_ns[i] > 1.001 * marker_span_ns[i] + MARKER_ERROR_NS) longCount++;
          if (sm_clock_mhz[i] < MIN_CLOCK_MHZ || sm_clock_mhz[i] > max_mhz) clockCount++;
        }
      }
      const reportMajority = (count, problem) => count > markedCount / 2 && report("clock-mismatch", FILES.samples, `most samples of ${arm} in ${formatBatchLabel(timed)} ${problem}`, {
        expected: "at most half",
        actual: `${count} of ${markedCount}`
      });
      reportMajority(longCount, "have a span_ns above their marker_span_ns");
      reportMajority(clockCount, `have an sm_clock_mhz outside ${MIN_CLOCK_MHZ} to ${max_mhz}`);
    }
  }
};

// src/numerics/tolerances.ts
var DEFAULT_TOLERANCES = {
  fp64: { atol: 1e-12, rtol: 1e-10 },
  fp32: { atol: 1e-6, rtol: 1e-4 },
  fp16: { atol: 1e-5, rtol: 2e-3 },
  bf16: { atol: 1e-5, rtol: 0.016 },
  fp8e4m3: { atol: 2 ** -9, rtol: 0.125 },
  fp8e5m2: { atol: 2 ** -16, rtol: 0.25 }
};
var getDefaultTolerance = (dtype) => DEFAULT_TOLERANCES[dtype] ?? { atol: 0, rtol: 0 };
var addDefaultTolerance = (tensor) => tensor.tolerance || !isOutput(tensor) ? tensor : { ...tensor, tolerance: getDefaultTolerance(tensor.dtype) };
var CONTROL_FACTOR = 3;
var SMALL_OUTPUT_FACTOR = 24;
var STRESS_FACTOR = 4;
var OUTLIERS = { share: 1e-4, max_error: 3, stressShare: 0.01 };
var MAX_DERIVED_RTOL = 0.25;
var MAX_CONTROL_ERRORS = {
  fp64: 1e-6,
  fp32: 5e-3,
  fp16: 0.02,
  bf16: 0.08,
  fp8e4m3: 0.08,
  fp8e5m2: 0.08
};
var UNDERFLOW_ERRORS = {
  fp64: 2 ** -1022,
  fp32: 2 ** -126,
  bf16: 2 ** -126,
  fp16: 2 ** -24
};
var QUANTISATION_STEPS = {
  fp8e4m3: DEFAULT_TOLERANCES.fp8e4m3,
  fp8e5m2: DEFAULT_TOLERANCES.fp8e5m2,
  int8: { atol: 1, rtol: 0 }
};
var INEXACT_SHARES = { bf16: 0.125, other: 0.02, max: 0.25 };
var isContinuous = ({ dtype }) => dtype in UNDERFLOW_ERRORS;
var listInputDtypes = ({ tensors }) => tensors.filter(isInput).map(({ dtype }) => dtype);
function getMaxControlError({ benchmarkCase, oracle, output }) {
  const dtypes = oracle.kind === "control" ? ["bf16"] : [output.dtype, ...listInputDtypes(benchmarkCase)];
  return Math.max(...dtypes.map((dtype) => MAX_CONTROL_ERRORS[dtype] ?? 0));
}
var isControlFar = (subject, { control_error }) => control_error !== null && !(typeof control_error === "number" && control_error <= getMaxControlError(subject));
function deriveQuantisedBounds({ benchmarkCase, output }, control_inexact_count) {
  const step = QUANTISATION_STEPS[output.dtype];
  const inputDtypes = listInputDtypes(benchmarkCase).filter((dtype) => dtype in UNDERFLOW_ERRORS);
  if (!step || output.dtype === "int8" && inputDtypes.length === 0) return { atol: 0, rtol: 0, scale_rtol: 0 };
  const elementCount = countElements(output);
  const floorCount = INEXACT_SHARES[inputDtypes.includes("bf16") ? "bf16" : "other"] * elementCount;
  const meanCount = Math.min(
    Math.max(floorCount, CONTROL_FACTOR * control_inexact_count),
    INEXACT_SHARES.max * elementCount
  );
  return {
    ...step,
    // Near zero, fp8's steps are finer than the error of the arithmetic before it.
    scale_rtol: output.dtype === "int8" ? 0 : Math.max(...inputDtypes.map(getFloor), getFloor("fp32")),
    max_inexact_count: Math.ceil(meanCount + 3 * Math.sqrt(meanCount))
  };
}
var getFloor = (dtype) => DEFAULT_TOLERANCES[dtype].rtol;
function deriveBounds(subject, measurement, isStress = false) {
  const { output } = subject;
  if (!isContinuous(output)) return deriveQuantisedBounds(subject, measurement.control_inexact_count ?? 0);
  const error = isControlFar(subject, measurement) ? 0 : Number(measurement.control_error);
  const factor = CONTROL_FACTOR + SMALL_OUTPUT_FACTOR / countElements(output);
  const rtol = Math.min(
    Math.max(getFloor(output.dtype), factor * error) * (isStress ? STRESS_FACTOR : 1),
    MAX_DERIVED_RTOL
  );
  const max_count = Math.floor((isStress ? OUTLIERS.stressShare : OUTLIERS.share) * countElements(output));
  const outliers = { max_count, ...!isStress && { max_error: OUTLIERS.max_error } };
  return { atol: UNDERFLOW_ERRORS[output.dtype], rtol, scale_rtol: rtol, ...max_count > 0 && { outliers } };
}
function computeAppliedTolerance(subject, measurement, timed, isStress) {
  const accepts_nan = measurement.reference !== "control";
  const { tolerance, dtype } = subject.output;
  if (!tolerance) return { ...deriveBounds(subject, measurement, isStress), accepts_nan };
  const { atol, rtol } = tolerance;
  const scales = isStress && timed.typical_scale > 0 && dtype in DEFAULT_TOLERANCES;
  return { atol, rtol, scale_rtol: scales ? atol / timed.typical_scale : 0, accepts_nan };
}
function findSkipReason(subject, measurement, timed) {
  const { name, tolerance } = subject.output;
  const { control_nonfinite_count, control_error, control_passed } = measurement;
  if (control_nonfinite_count > timed.control_nonfinite_count)
    return `the control's ${name} has ${control_nonfinite_count} elements that are not finite`;
  const isIllConditioned = isControlFar(subject, measurement) || 2 * Number(control_error) > getMaxControlError(subject);
  if (!tolerance && isIllConditioned) return `the control's ${name} is far from the reference`;
  return control_passed === false ? `the control's ${name} is beyond the tolerance` : void 0;
}
function computeToleranceMultiple(subject, timed) {
  const { typical_scale } = timed;
  const explicit = computeBound(typical_scale, subject.output.tolerance, typical_scale);
  const derived = computeBound(typical_scale, deriveBounds(subject, timed), typical_scale);
  return explicit === derived ? 1 : explicit / derived;
}

// src/analysis/choice.ts
function computeChoiceDigest({ params, tensors }, plannedArm, subject, build) {
  const { host, sources, ...buildSettings } = subject;
  const code = [build.sources, build.cubins.map(({ sha256: sha2562 }) => sha2562)];
  return computeJsonDigest([
    params,
    tensors.map(addDefaultTolerance),
    plannedArm.options ?? {},
    plannedArm.launch ?? null,
    buildSettings,
    code
  ]);
}
var wasDeclined = ({ candidates }) => candidates.some(({ cause }) => cause === "declined") && candidates.every(({ cause, status }) => cause === "declined" || status === "pruned" || status === "duplicate");
function findDeviation(searchRecord, plan, builds, benchmarkCase, index) {
  const [{ name, tuned_as }, plannedArm] = [plan.arms[index], benchmarkCase.arms[index]];
  const search = searchRecord.searches.find(
    (entry) => entry.arm === (tuned_as ?? name) && entry.case === benchmarkCase.name
  );
  const label = `${name} in case ${benchmarkCase.name}`;
  if (!search) return tuned_as && benchmarkCase.timings.length > 0 ? `${label} was not searched` : null;
  if (!search.choice) return wasDeclined(search) ? null : `no candidate passed for ${label}`;
  const subject = plan.subjects[plannedArm.subject];
  const settings = { ...subject.defines, ...plannedArm.options };
  const differing = Object.entries(search.choice.point).find(([key, value]) => String(settings[key]) !== String(value));
  if (differing) return `${label} does not run with ${differing.join("=")}, as was chosen`;
  if (search.arm !== name) return null;
  const build = builds.subjects[plannedArm.subject];
  if (computeChoiceDigest(benchmarkCase, plannedArm, subject, build) === search.choice.sha256) return null;
  const edited = Object.keys(build.sources).find((file) => build.sources[file] !== searchRecord.sources[file]);
  return `${edited ?? `the tensors, settings or compiled code of ${label}`} changed after the search`;
}
var findDeviationsFromChoice = (searchRecord, plan, builds) => [
  ...new Set(
    plan.cases.flatMap(
      (benchmarkCase) => plan.arms.flatMap((_, index) => findDeviation(searchRecord, plan, builds, benchmarkCase, index) ?? [])
    )
  )
];

// replay/rules/search.ts
var formatSearchLabel = (search) => `${search.arm} in ${search.case}`;
var checkPinned = ({ plan, files }, report) => {
  const pinned = plan.search_sha256 ?? (plan.arms.some(({ tuned_as }) => tuned_as) ? "a search" : void 0);
  const message = "its digest differs from plan.search_sha256";
  expectEqual(report, ["search-changed", FILES.search, message], pinned, files.get(FILES.search)?.sha256);
};
var checkHeldOut = ({ plan, environment, search: searchRecord }, report) => {
  if (!searchRecord) return;
  if (searchRecord.frozen_at > environment.frozen_at) {
    const values = { expected: `before ${environment.frozen_at}`, actual: searchRecord.frozen_at };
    report("not-held-out", FILES.search, "the choice was frozen after the run began", values);
  }
  if (plan.protocol.inputs[0]?.seed === searchRecord.seed)
    report("not-held-out", FILES.plan, "protocol.inputs[0].seed is the seed that the search was timed on", {
      expected: `any seed but ${searchRecord.seed}`,
      actual: searchRecord.seed
    });
};
function findCandidateError(candidate, earlier) {
  const { cause, reason, duplicate_of, screen, refinement, final } = candidate;
  const neverRan = isPruned(candidate) || cause === "budget" || duplicate_of !== void 0;
  if (neverRan && (screen ?? refinement ?? final))
    return `has samples, but ${cause ? `its cause is ${cause}` : "it is a duplicate"}`;
  if (!cause && !duplicate_of && !screen) return "has neither samples nor a cause";
  if (cause && cause !== "budget" && !reason) return `has the cause ${cause} and no reason`;
  const original = duplicate_of && earlier.get(duplicate_of);
  if (duplicate_of && (!original || original.duplicate_of || isPruned(original) || original.cause === "budget"))
    return `is a duplicate of ${duplicate_of}, which is not an earlier candidate that ran`;
  const failedTool = FINALIST_TOOLS.some((tool) => candidate[tool] === "failed");
  return failedTool === (cause === "sanitizer") ? null : `has the cause ${cause ?? "none"}, but ${failedTool ? "a" : "no"} sanitizer failed`;
}
function checkShard(search, shardList, reportIncomplete) {
  const { rules } = search;
  const refined = new Set(selectForRefinement(shardList, rules));
  const earlier = /* @__PURE__ */ new Map();
  let isBudgetSpent = false;
  for (const candidate of shardList) {
    const { cause, refinement } = candidate;
    const error = findCandidateError(candidate, earlier);
    if (error) reportIncomplete(candidate, error);
    earlier.set(candidate.id, candidate);
    if (cause === "budget" && rules.budget_s === null)
      reportIncomplete(candidate, "has the cause budget, but rules.budget_s is null");
    if (isBudgetSpent && cause !== "budget" && !isPruned(candidate))
      reportIncomplete(candidate, "ran after an earlier candidate was skipped for the budget");
    isBudgetSpent ||= cause === "budget";
    const rounds = refined.has(candidate) && (refinement || isViable(candidate)) ? rules.refinement_rounds : 0;
    if ((refinement?.length ?? 0) !== rounds)
      reportIncomplete(candidate, `has ${refinement?.length ?? 0} refinement rounds, expected ${rounds}`);
  }
}
function checkChoice({ seed, shards }, search, report) {
  const { candidates, rules, choice } = search;
  const finalists = rankFinalists(candidates, rules, seed, shards.length);
  const expectChoice = (field, expected, actual) => expectEqual(
    report,
    ["choice-mismatch", FILES.search, `${field} of ${formatSearchLabel(search)}`],
    expected,
    actual
  );
  const chosen = finalists[0]?.id;
  expectChoice("choice.id", chosen, choice?.id);
  if (choice) expectChoice("the id of choice.point", choice.id, computePointId(choice.point));
  for (const candidate of candidates)
    expectChoice(`the status of candidate ${candidate.id}`, getCandidateStatus(candidate, finalists), candidate.status);
}
function checkSearch(searchRecord, search, report) {
  const { candidates, dimensions, rules } = search;
  const message = `the candidates of ${formatSearchLabel(search)} are not the points of its space`;
  const expectPoints = (expected, actual) => expectEqual(report, ["search-incomplete", FILES.search, message], expected, actual);
  const size = Object.values(dimensions).reduce((count, values) => count * values.length, 1);
  const ids = candidates.map(({ id }) => id);
  if (!expectPoints(size, ids.length) || !expectPoints(enumerateCombinations(Object.entries(dimensions)).map(computePointId), ids))
    return;
  const reportIncomplete = ({ id }, problem) => report("search-incomplete", FILES.search, `candidate ${id} of ${formatSearchLabel(search)} ${problem}`);
  const shardLists = shardCandidates(candidates, searchRecord.seed, searchRecord.shards.length);
  for (const shardList of shardLists) checkShard(search, shardList, reportIncomplete);
  const finalists = new Set(shardLists.flatMap((shardList) => selectFinalists(shardList, rules)));
  for (const candidate of candidates) {
    const rounds = finalists.size > 1 && finalists.has(candidate) ? rules.final_rounds : 0;
    const actualRounds = candidate.final?.length ?? 0;
    if (actualRounds !== rounds) reportIncomplete(candidate, `has ${actualRounds} final rounds, expected ${rounds}`);
    if (rules.sanitize && finalists.has(candidate) && FINALIST_TOOLS.some((tool) => !candidate[tool]))
      reportIncomplete(candidate, `is a finalist, but lacks a result of ${FINALIST_TOOLS.join(" or ")}`);
  }
  checkChoice(searchRecord, search, report);
}
var checkSearches = ({ search: searchRecord }, report) => {
  for (const search of searchRecord?.searches ?? []) checkSearch(searchRecord, search, report);
};
var checkChoiceWasRun = ({ search: searchRecord, plan, builds }, report) => {
  if (!searchRecord) return;
  const deviations = builds ? findDeviationsFromChoice(searchRecord, plan, builds) : ["an import cannot follow a search"];
  for (const deviation of deviations) report("choice-mismatch", FILES.plan, deviation);
};
var SEARCH_RULES = [checkPinned, checkHeldOut, checkSearches, checkChoiceWasRun];

// replay/ssh/signature.ts
var import_node_crypto2 = require("node:crypto");
var NAMESPACE = "aba-packet";
var KEY_TYPE = "ssh-ed25519";
var MAGIC = Buffer.from("SSHSIG");
var VERSION = 1;
var MAX_ARMOUR_BYTES = 16384;
var ARMOUR = /^-----BEGIN SSH SIGNATURE-----\r?\n([A-Za-z0-9+/=\r\n]+)\n-----END SSH SIGNATURE-----(?:\r?\n)?$/;
function readStrings(bytes, count) {
  const strings = [];
  let offset = 0;
  while (strings.length < count && offset + 4 <= bytes.length) {
    const end = offset + 4 + bytes.readUInt32BE(offset);
    strings.push(bytes.subarray(offset + 4, end));
    offset = end;
  }
  return strings.length === count && offset === bytes.length ? strings : null;
}
function writeString(content) {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(content)]);
  bytes.writeUInt32BE(bytes.length - 4);
  return bytes;
}
function readEd25519(blob, length) {
  const [type, bytes] = readStrings(blob, 2) ?? [];
  return type?.toString() === KEY_TYPE && bytes.length === length ? bytes : null;
}
function readArmour(armoured) {
  if (armoured.length > MAX_ARMOUR_BYTES) return null;
  const base64 = ARMOUR.exec(Buffer.from(armoured).toString())?.[1]?.replace(/[\r\n]/g, "");
  const blob = Buffer.from(base64 ?? "", "base64");
  if (blob.toString("base64") !== base64 || blob.length < MAGIC.length + 4) return null;
  if (!blob.subarray(0, MAGIC.length).equals(MAGIC) || blob.readUInt32BE(MAGIC.length) > VERSION) return null;
  return readStrings(blob.subarray(MAGIC.length + 4), 5);
}
var computeFingerprint = (key) => `SHA256:${(0, import_node_crypto2.createHash)("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
function verifySignature(armoured, message) {
  const [key, namespace, , hashName, signature] = readArmour(armoured) ?? [];
  if (!key || !signature) return { problem: "is not one that `ssh-keygen -Y sign` writes" };
  const [point, signatureBytes, hash2] = [readEd25519(key, 32), readEd25519(signature, 64), String(hashName)];
  if (!point || !signatureBytes)
    return { problem: `is not by a plain Ed25519 key (${KEY_TYPE}), the one type that aba checks` };
  if (String(namespace) !== NAMESPACE) return { problem: `was made for another namespace than ${NAMESPACE}` };
  if (hash2 !== "sha256" && hash2 !== "sha512") return { problem: "uses a hash other than SHA-256 or SHA-512" };
  const signed = Buffer.concat([
    MAGIC,
    ...[NAMESPACE, "", hash2, (0, import_node_crypto2.createHash)(hash2).update(message).digest()].map(writeString)
  ]);
  const publicKey = (0, import_node_crypto2.createPublicKey)({
    format: "jwk",
    key: { kty: "OKP", crv: "Ed25519", x: point.toString("base64url") }
  });
  if (!(0, import_node_crypto2.verify)(null, signed, publicKey, signatureBytes))
    return { problem: "does not match: the packet changed after it was signed" };
  return { key: key.toString("base64"), fingerprint: computeFingerprint(key) };
}

// replay/ssh/signers.ts
var LINE2 = new RegExp(
  String.raw`^[ \t]*(?:"([^"]*)"|([^\s"]+))[ \t]+(?:((?:"(?:\\"|[^"\\]|\\(?!"))*"|[^\s"])+)[ \t]+)??${KEY_TYPE}[ \t]+(\S+)`
);
var OPTION = /(?:(cert-authority)|(namespaces|valid-after|valid-before)="((?:\\"|[^"\\]|\\(?!"))*)")(?:,(?!$)|$)/giy;
var TIME3 = /^(\d{4})(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:([01]\d|2[0-3])([0-5]\d)([0-5]\d)?)?(Z|UTC)?$/i;
function matchesPatternList(list, name) {
  const matching = list.split(",").filter((pattern) => {
    const source = pattern.replace(/^!/, "").replace(/\*+|\?|[^*?]+/g, (token) => token[0] === "*" ? ".*" : token === "?" ? "." : RegExp.escape(token));
    return new RegExp(`^${source}$`).test(name);
  });
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}
function parseTimeMs(time) {
  const [, year, month, day, hour = "00", minute = "00", second = "00", zone] = TIME3.exec(time) ?? [];
  return year ? Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}${zone ? "Z" : ""}`) : Number.NaN;
}
function findOptionError(options, now) {
  const parsed = [...options.matchAll(OPTION)];
  const values = new Map(parsed.map(([, flag, name, value]) => [(flag ?? name).toLowerCase(), value]));
  if (parsed.map(([text]) => text).join("") !== options || values.size < parsed.length) {
    return "has an option that is unknown, repeated or lacks its double quotes";
  }
  if (values.has("cert-authority")) return "trusts the key only to issue certificates";
  if (!matchesPatternList(values.get("namespaces") ?? "*", NAMESPACE))
    return `does not allow the namespace ${NAMESPACE}`;
  for (const [name, sign] of [["valid-after", 1], ["valid-before", -1]]) {
    const time = values.get(name);
    if (time === void 0) continue;
    const limit = parseTimeMs(time);
    if (!(limit > 0)) return `has a ${name} that is not YYYYMMDD[HHMM[SS]][Z]`;
    if (sign * (now - limit) < 0) return `allows the key only ${name.slice("valid-".length)} ${time}`;
  }
  return void 0;
}
function findPrincipals(signers, key, now) {
  const principals = /* @__PURE__ */ new Set();
  const lineErrors = signers.includes(KEY_TYPE) ? [] : [`the file names no ${KEY_TYPE} key, or is not UTF-8 text`];
  for (const [i, line] of signers.replace(/^\ufeff/, "").split("\n").entries()) {
    if (/^\s*#/.test(line) || !line.includes(key)) continue;
    const [, quoted, plain, options = "", listed] = LINE2.exec(line) ?? [];
    const list = quoted ?? plain ?? "";
    const names = list.split(",").filter((name) => name !== "" && !name.startsWith("!") && matchesPatternList(list, name));
    const reason = listed !== key ? `is not of the form: NAME [OPTIONS] ${KEY_TYPE} KEY` : findOptionError(options, now) ?? (names.length === 0 ? "allows no principal" : void 0);
    if (reason) lineErrors.push(`line ${i + 1} ${reason}`);
    else for (const name of names) principals.add(name);
  }
  return { principals: [...principals], lineErrors };
}

// replay/rules/signature.ts
function checkSignature({ files }, signers, report) {
  const armoured = files.get(BAG.signature)?.bytes;
  if (!armoured) {
    if (signers !== void 0)
      report(
        "signature-missing",
        BAG.signature,
        "allowed signers were given, and the packet is unsigned. Its author signs it with `aba pack --sign KEY`"
      );
    return null;
  }
  const verified = verifySignature(armoured, files.get(BAG.tagManifest)?.bytes ?? new Uint8Array());
  if ("problem" in verified) {
    report("signature-invalid", BAG.signature, `the signature ${verified.problem}`);
    return null;
  }
  const { key, fingerprint } = verified;
  if (signers === void 0) return { fingerprint, principals: null };
  const { principals, lineErrors } = findPrincipals(signers, key, Date.now());
  if (principals.length === 0) {
    const message = ["the key is not among the allowed signers", ...lineErrors].join("; ");
    report("signer-unknown", BAG.signature, message, { expected: "an allowed signer's key", actual: fingerprint });
  }
  return { fingerprint, principals };
}

// replay/rules/tolerances.ts
function checkDerivation(subject, context, report) {
  const { name, tolerance } = subject.output;
  const { isStress, audit, timedAudit } = context;
  const label = `${context.label}, ${name}`;
  const [derivation, timed] = [audit, timedAudit].map(({ derivations = {} }) => getOwnProperty(derivations, name));
  if (!derivation || !timed) {
    if (isStress || !tolerance || derivation || timed)
      report("audit-incomplete", FILES.validation, `${label}: the derivation of its tolerance is not recorded`);
    return void 0;
  }
  const expected = computeAppliedTolerance(subject, derivation, timed, isStress);
  const message = `${label}: the tolerance does not follow from the plan and the control's error`;
  expectEqual(report, ["oracle-mismatch", FILES.validation, message], expected, derivation.tolerance);
  return isStress ? findSkipReason(subject, derivation, timed) : void 0;
}
var checkTolerances = (experiment, report) => {
  const { plan } = experiment;
  for (const { benchmarkCase, audit } of getAuditedCases(experiment)) {
    const oracle = benchmarkCase.oracle ?? plan.oracle;
    const outputs = oracle.kind === "predicate" ? [] : benchmarkCase.tensors.filter(isOutput);
    for (const [index, setAudit] of audit.input_sets.slice(0, plan.protocol.inputs.length).entries()) {
      const context = {
        label: `${benchmarkCase.name}, input set ${index}`,
        isStress: index > 0 && isStressSet(plan.protocol.inputs[index]),
        audit: setAudit,
        timedAudit: audit.input_sets[0]
      };
      const reasons = outputs.map((output) => checkDerivation({ benchmarkCase, oracle, output }, context, report));
      if (context.isStress && oracle.kind === "predicate") continue;
      const message = `${context.label}: skipped does not follow from the control's results`;
      expectEqual(report, ["audit-incomplete", FILES.validation, message], reasons.find(Boolean), setAudit.skipped);
    }
  }
};

// src/analysis/sanitizers.ts
var SANITIZER_TOOLS = ["memcheck", "racecheck", "synccheck"];
function findSanitizerFailure({ errors, warnings, exit_code, proof }, isReference) {
  if (errors === null) return "the log has no summary line, so the tool did not finish";
  if (errors > 0 || (warnings ?? 0) > 0) return `the tool counted ${errors} errors and ${warnings ?? 0} warnings`;
  if (exit_code !== 0) return `the program ended with ${exit_code === null ? "a signal" : `exit code ${exit_code}`}`;
  if (!proof.finished) return "the program did not run to its end";
  if (proof.calls === 0) return "no call ran under the tool";
  if (!proof.validated && !isReference) return "the outputs were not right under the tool";
  return null;
}

// replay/rules/tools.ts
var checkSanitizers = ({ plan, results, sanitizers }, report) => {
  const reportMismatch = (message) => report("sanitizer-mismatch", FILES.sanitizers, message);
  if (plan.protocol.sanitize !== (sanitizers !== void 0)) {
    reportMismatch(
      sanitizers ? "the plan does not ask for sanitizers" : "the plan asks for sanitizers, and this file is absent"
    );
    return;
  }
  const toolsByArm = /* @__PURE__ */ new Map();
  const failed = /* @__PURE__ */ new Set();
  for (const entry of sanitizers ?? []) {
    const label = `${entry.arm} in ${entry.case}`;
    toolsByArm.getOrInsert(label, []).push(entry.tool);
    if (entry.status === "failed") failed.add(label);
    const isReference = plan.arms.some(({ name, role }) => name === entry.arm && role === "reference");
    const failure = entry.status === "passed" && findSanitizerFailure(entry, isReference);
    if (failure) reportMismatch(`${entry.tool} of ${label} is recorded as passed, but ${failure}`);
    if (entry.status === "passed" === Boolean(entry.reason)) {
      reportMismatch(`${entry.tool} of ${label} is ${entry.status}, and ${entry.reason ? "has a" : "has no"} reason`);
    }
  }
  const tools = [...SANITIZER_TOOLS].sort();
  for (const caseResult of results) {
    for (const { arm, status, cause } of caseResult.arms) {
      const label = `${arm} in ${caseResult.case}`;
      const reached = status === "measured" || cause === "sanitizer" || toolsByArm.has(label);
      if (!sanitizers || !reached) continue;
      const recorded = toolsByArm.get(label)?.sort() ?? [];
      expectEqual(report, ["sanitizer-mismatch", FILES.sanitizers, `the tools that ran on ${label}`], tools, recorded);
      toolsByArm.delete(label);
      if (failed.has(label) && status !== "failed")
        reportMismatch(`${label} failed a sanitizer, but its status is ${status}`);
      if (cause === "sanitizer" && !failed.has(label))
        reportMismatch(`${label} has the cause sanitizer, but no entry of it is failed`);
    }
  }
  for (const label of toolsByArm.keys()) reportMismatch(`${label} is not an arm and case of the plan`);
};
var checkProfiles = ({ plan, results, profiles }, report) => {
  const reportMismatch = (message) => report("profile-mismatch", FILES.profiles, message);
  const hasMeasuredArm = results.some((caseResult) => caseResult.arms.some(({ status }) => status === "measured"));
  if (plan.protocol.profile && hasMeasuredArm && !profiles?.length)
    reportMismatch("the plan asks for a profile, and none is recorded");
  if (!plan.protocol.profile && profiles?.length === 0) reportMismatch("holds no profile, and the plan asks for none");
  for (const [index, profile] of (profiles ?? []).entries()) {
    const label = `profile ${index + 1}`;
    for (const [reference, planned] of [
      [profile.case, plan.cases],
      [profile.arm, plan.arms]
    ]) {
      if (reference !== void 0 && !planned.some(({ name }) => name === reference))
        reportMismatch(`${label} names ${reference}, which the plan does not`);
    }
    if (profile.status === "unavailable") {
      if (!profile.reason || profile.records.length > 0)
        reportMismatch(`${label} is unavailable, so it needs a reason and no records`);
    } else if (!profile.file || profile.reason !== void 0 || !profile.records.some(({ metrics }) => metrics.length > 0)) {
      reportMismatch(`${label} is measured, so it needs its file digest, a metric, and no reason`);
    }
  }
};
var TOOL_RULES = [checkSanitizers, checkProfiles];

// replay/rules/trace.ts
function compareWithGraph({ calls, kernels }, graph, expectTraced) {
  const nodes = [...graph.nodes.keys()].filter((node) => graph.nodes[node].type === "kernel");
  const tracedNodes = kernels.map(({ node }) => node).sort((a, b) => a - b);
  if (!expectTraced("the nodes that ran are not the graph's kernel nodes", nodes, tracedNodes)) return;
  for (const { node, name, cubin_sha256, runs } of kernels) {
    const described = graph.functions[graph.nodes[node].function];
    if (runs !== calls) expectTraced(`node ${node} did not run once in each call`, calls, runs);
    if (!described || described.name === "unknown") continue;
    if (described.name !== name) expectTraced(`node ${node} ran another function`, described.name, name);
    else if (described.cubin_sha256 !== cubin_sha256) {
      expectTraced(`node ${node} ran from another cubin`, described.cubin_sha256, cubin_sha256);
    }
  }
}
var checkTraces = (experiment, report) => {
  for (const { label, audit, trace, graph } of getAuditedArms(experiment)) {
    const expectTraced = (message, expected, actual) => expectEqual(report, ["trace-mismatch", FILES.validation, `${label}: ${message}`], expected, actual);
    if (!trace) {
      const identified = graph?.functions.find(({ cubin_sha256 }) => cubin_sha256 !== "unknown");
      if (identified)
        expectTraced("its graph names a loaded cubin, and it has no trace", "unknown", identified.cubin_sha256);
      continue;
    }
    expectTraced("trace.outside_graph_count shows work outside the timed graph", 0, trace.outside_graph_count);
    if (graph) compareWithGraph(trace, graph, expectTraced);
    else if (audit.graph === null) {
      const nodes = trace.kernels.flatMap(({ node }) => node ?? []);
      expectTraced("it has no graph, and its trace names nodes", [], nodes);
    }
  }
};

// replay/checklist.ts
var PACKET_RULES = [
  checkTagFiles,
  // the bag has its own files and no others
  checkBagInfo,
  // its size and date follow from the payload
  checkIndex,
  // every payload file has its size and digest
  checkParts,
  // all repeats and shards are here, and follow one plan
  checkReadme,
  // the README's tables show the recomputed figures
  checkPrivacy
  // no home directory, credential, GPU UUID or device pointer is published
];
var EXPERIMENT_RULES = [
  checkFrozen,
  // the plan and the timings are as the run left them
  checkPlan,
  // the plan is self-consistent
  checkSources,
  // its sources are here, byte for byte
  checkEnvironment,
  // a collected run has a device, and an import says that it is one
  checkResults,
  // every planned arm is measured, or has a reason
  checkMeasurements,
  // each comparison stopped where the plan says, and every block has its measurements in A/B/A order
  checkSampleCounts,
  // every measurement has its samples
  checkSummary,
  // every figure and verdict follows from them
  ...TOOL_RULES,
  // a sanitizer's pass has its proof, and profiles stay apart from timings
  ...SEARCH_RULES
  // every candidate has its status, the choice follows from the samples, and it was frozen first
];
var COLLECTED_RULES = [
  checkCalls,
  // each sample spans its batch's calls
  checkCache,
  // warm and cold are what the records show
  checkPlacements,
  // the arms of a block shared addresses, under this plan
  checkSpans,
  // each span lies on the timer's tick and within the host's bounds
  checkNoCopiedMeasurement,
  // no measurement repeats another's samples
  checkNoCopiedArm,
  // and no arm another's
  checkTimeline,
  // measurements are sequential and long enough for their samples
  checkUntimedBatch,
  // and for the untimed batch that precedes those
  checkConditions,
  // readings enclose the measurements, and the stage durations cover them
  checkBuilds,
  // each subject was built from the plan's sources
  checkProvenance,
  // with its flags, for this device
  checkLoadedCode,
  // the cubins that ran are the ones built, with the resources that the compiler reported
  checkGraphs,
  // each graph is what its digest says, and keeps its calls apart
  checkTimedGraphs,
  // each measurement ran its arm's graph, and the recheck ran the control's
  checkValidatedGraphs,
  // what was timed is what was validated
  checkBindings,
  // launches are the plan's, and no output lies in an input
  checkExpectations,
  // kernel counts, markers, differing files and shared binaries are as planned
  checkAudits,
  // each measured arm passed every check, on the inputs that all arms share
  checkTolerances,
  checkOutputs,
  // sampled and worst elements are within their bounds, by FP64 values computed here where possible
  checkTraces,
  // each kernel node ran in each call, and nothing ran beside them
  checkPlausibility
  // the times fit the traced durations and the device's limits
];
var SCHEDULE_RULES = [
  checkSizes,
  // each batch's sizes follow from the plan and the pilot
  checkSampleStarts,
  // each sample has its own start, in the order in which they ran
  checkMarkers,
  // spans fit between their markers, and the SM clocks are possible
  checkReuse
  // no timed arm was faster on input values that it had seen
];
var isCollected = (experiment) => experiment.plan.origin === "collected";
function applyRules(rules, subject, file, report) {
  for (const rule of rules) runGuarded(file, report, () => rule(subject, report));
}
function checkContents(packet, report) {
  for (const experiment of packet.experiments) {
    const scopedReport = scopeReport(experiment.directory, packet.format, report);
    applyRules(EXPERIMENT_RULES, experiment, FILES.plan, scopedReport);
    if (!isCollected(experiment)) continue;
    const scheduleRules = packet.format.version === 1 ? [checkPlannedSizes] : SCHEDULE_RULES;
    applyRules([...scheduleRules, ...COLLECTED_RULES], experiment, FILES.plan, scopedReport);
  }
  applyRules(PACKET_RULES, packet, BAG.index, report);
}
function checkOrigin(packet, trust, report) {
  if (trust.id !== void 0 && !packet.id?.startsWith(trust.id))
    report("id-mismatch", BAG.tagManifest, "the packet's id does not start with the value of --id", {
      expected: trust.id,
      actual: packet.id
    });
  return checkSignature(packet, trust.signers, report);
}

// replay/load.ts
function groupByDirectory(files, index, report) {
  const directories = new Map(
    index?.experiments.slice(0, LIMITS.entries).map((directory) => [directory, /* @__PURE__ */ new Map()])
  );
  for (const [path, file] of files) {
    if (!path.startsWith(PAYLOAD) || path === BAG.index) continue;
    const slash = path.indexOf("/", PAYLOAD.length);
    const directory = path.slice(PAYLOAD.length, slash);
    if (slash > 0 && !directories.has(directory) && files.has(`${PAYLOAD}${directory}/${FILES.plan}`))
      directories.set(directory, /* @__PURE__ */ new Map());
    if (slash > 0 && directories.has(directory)) directories.get(directory).set(path.slice(slash + 1), file);
    else report("file-unexpected", path, "belongs to no experiment");
  }
  return directories;
}
function reserveRecords(kind, name, bytes, quota, report) {
  const count = countRecords(bytes, quota[kind] + 1);
  if (count <= quota[kind]) {
    quota[kind] -= count;
    return count;
  }
  report("limit-exceeded", name, `too many ${kind} in the packet`, {
    expected: `at most ${LIMITS[kind]}`,
    actual: "more"
  });
  return void 0;
}
function readTimings(files, format, quota, report, parsed) {
  const readCsv = (kind, name, parse) => {
    const file = files.get(name);
    const count = file && reserveRecords(kind, name, file.bytes, quota, report);
    if (!file || count === void 0) return void 0;
    try {
      return parsed?.getValue(format, name, file.sha256) ?? parse(file.bytes, count);
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      report("record-malformed", name, error.message);
      return void 0;
    }
  };
  const measurements = readCsv("measurements", FILES.timeline, (bytes) => parseTimeline(bytes, format.timelineColumns));
  const samples = measurements && readCsv(
    "samples",
    FILES.samples,
    (bytes, count) => parseSamples(bytes, measurements.length, format.sampleColumns, count)
  );
  return samples && { measurements, samples };
}
function loadExperiment(directory, files, format, quota, report, parsed) {
  const readStored = (name) => {
    const path = format.files[name];
    const file = files.get(path);
    return file && (parsed?.getValue(format, path, file.sha256) ?? readRecord(name, path, file.bytes, report, format));
  };
  const plan = readStored("plan");
  const [common, collected] = [COMMON_RECORDS, plan?.origin === "collected" ? COLLECTED_RECORDS : []];
  const required = [...common, ...collected, "timeline", "samples", "summary"];
  for (const name of required)
    if (!files.has(format.files[name]))
      report("file-missing", format.files[name], "is required in this experiment, and is absent");
  if (!plan) return null;
  const known = new Set([...required, ...OPTIONAL_RECORDS].map((name) => format.files[name]));
  for (const { file } of plan.sources) known.add(`${SOURCES_DIRECTORY}/${file}`);
  for (const path of files.keys())
    if (!known.has(path)) report("file-unexpected", path, "is neither a record of the format nor in plan.sources");
  const names = [...common, ...collected, ...OPTIONAL_RECORDS.filter((name) => files.has(format.files[name]))];
  const json = Object.fromEntries(names.map((name) => [name, name === "plan" ? plan : readStored(name)]));
  const storedSummary = readStored("summary") ?? null;
  const timings = readTimings(files, format, quota, report, parsed);
  if (!timings || Object.values(json).includes(void 0)) return null;
  const records = { ...json, ...timings };
  const timed = getTimedBatches(records);
  const batchIndices = new Int32Array(records.measurements.length).fill(-1);
  for (const [batchIndex, { measurementsByArm }] of timed.entries())
    for (const measurements of measurementsByArm.values())
      for (let i = 0; i < measurements.length; i++) batchIndices[measurements[i]] = batchIndex;
  const summary = runGuarded(FILES.timeline, report, () => summariseExperiment(records, timed)) ?? null;
  return { ...records, directory, files, timed, batchIndices, format, summary, storedSummary };
}
function findPlanVersion(files) {
  const plan = files.entries().find(([path]) => path.endsWith(`/${FILES.plan}`));
  return plan && readLeadingVersion(plan[1].bytes);
}
function loadPacket(files, report, parsed) {
  const indexFile = files.get(BAG.index);
  const index = (indexFile && readRecord("index", BAG.index, indexFile.bytes, report)) ?? null;
  const format = getFormat(index?.format ?? findPlanVersion(files));
  const quota = { measurements: LIMITS.measurements, samples: LIMITS.samples };
  const loaded = [...groupByDirectory(files, index, report)].map(
    ([directory, experimentFiles]) => loadExperiment(directory, experimentFiles, format, quota, scopeReport(directory, format, report), parsed)
  );
  const experiments = loaded.filter((experiment) => experiment !== null);
  const complete = loaded.length > 0 && loaded.every((experiment) => experiment?.summary);
  return { id: files.get(BAG.tagManifest)?.sha256 ?? null, format, files, index, experiments, complete };
}

// src/analysis/results/accuracy.ts
function getToleranceMultiples(benchmarkCase, oracle, audit) {
  const derivations = new Map(Object.entries(audit.input_sets[0]?.derivations ?? {}));
  return new Map(
    benchmarkCase.tensors.flatMap((output) => {
      const timed = output.tolerance && derivations.get(output.name);
      return timed ? [[output.name, computeToleranceMultiple({ benchmarkCase, oracle, output }, timed)]] : [];
    })
  );
}
function readAccuracy(benchmarkCase, oracle, audit, { checks }) {
  const isStress = (set) => Object.values(audit.input_sets[set]?.derivations ?? {}).some((entry) => "control_passed" in entry);
  const entries = checks.filter(({ input_set: input_set2 }) => !isStress(input_set2)).flatMap(
    ({ input_set: input_set2, outputs }) => Object.entries(outputs).map(([name2, { worst: worst2 }]) => ({ input_set: input_set2, name: name2, worst: worst2 }))
  );
  if (entries.length === 0) return null;
  const { input_set, name, worst } = entries.reduce((a, b) => b.worst.error > a.worst.error ? b : a);
  const output = benchmarkCase.tensors.find((tensor) => tensor.name === name);
  const derivation = audit.input_sets[input_set]?.derivations?.[name];
  const tolerance = output?.tolerance ?? derivation?.tolerance;
  if (!output || !tolerance) return null;
  const actual = decodeBits(output.dtype, worst.bits)[0];
  return {
    output: name,
    share: worst.error,
    error: worst.scale === void 0 ? null : computeRelativeError(actual, fromReal(worst.expected), worst.scale),
    tolerance,
    is_derived: !output.tolerance,
    multiple: getToleranceMultiples(benchmarkCase, oracle, audit).get(name) ?? null,
    reference: derivation?.reference ?? null
  };
}

// src/analysis/results/memory.ts
function computeGraphPeakBytes({ nodes }) {
  let [live_bytes, peak_bytes] = [0, 0];
  for (const { type, bytes } of nodes) {
    if (type === "mem_alloc" && bytes === void 0) return null;
    if (type === "mem_alloc" || type === "mem_free") live_bytes += (type === "mem_alloc" ? 1 : -1) * (bytes ?? 0);
    peak_bytes = Math.max(peak_bytes, live_bytes);
  }
  return peak_bytes;
}
function listReferencedTensors({ nodes }) {
  const workNodes = nodes.filter(({ type }) => !["mem_alloc", "mem_free", "empty"].includes(type));
  if (workNodes.some(({ args }) => args === "unknown")) return null;
  const parts = workNodes.flatMap(({ args }) => args).flatMap((argument) => argument.split(/[{}|:]/));
  return new Set(parts.map((part) => part.replace(/\+\d+(~\d+)?$/, "")));
}
function getOwnBytes(kind, { usage, pilot }, graph) {
  if (kind === "kernel") return 0;
  if (kind === "python") return usage?.allocated_bytes ?? null;
  const graph_bytes = graph ? computeGraphPeakBytes(graph) : null;
  return graph_bytes !== null && typeof pilot?.external_bytes === "number" ? pilot.external_bytes + graph_bytes : null;
}
function computePeakMemoryBytes({ tensors }, kind, result, graph) {
  const own_bytes = getOwnBytes(kind, result, graph);
  if (own_bytes === null) return null;
  const referenced = graph && tensors.some(({ role }) => role === "scratch") ? listReferencedTensors(graph) : null;
  const isUsed = ({ name, role }) => !result.own_buffers?.includes(name) && (role !== "scratch" || (referenced?.has(name) ?? true));
  return tensors.filter(isUsed).reduce((bytes, tensor) => bytes + getStorageBytes(tensor), own_bytes);
}

// src/analysis/results/model.ts
function readArmFigures({ graphs }, name, accuracy, audit) {
  const [error, tolerance] = [accuracy?.share ?? null, accuracy?.tolerance ?? null];
  const figures = { name, error, tolerance, accuracy, kernel_count: null, tracedKernels: [] };
  if (!audit) return figures;
  if ("kernels" in audit.trace) {
    figures.tracedKernels = audit.trace.kernels;
    figures.kernel_count = audit.trace.kernels.length;
  }
  const graph = audit.graph && graphs?.[audit.graph];
  if (graph) figures.kernel_count = countKernels(graph);
  return figures;
}
function readMemoryBytes({ plan, graphs }, benchmarkCase, results, audit) {
  const index = results.findIndex(({ arm }) => arm === audit?.arm);
  const subject = plan.subjects[benchmarkCase.arms[index]?.subject ?? ""];
  const graph = audit?.graph ? graphs?.[audit.graph] : void 0;
  return subject ? computePeakMemoryBytes(benchmarkCase, subject.kind, results[index], graph) : null;
}
function listCandidateResults(source) {
  const { plan, environment, summary, validation = [] } = source;
  const { device } = environment;
  const experiment = getExperimentDirectory(plan);
  const armResultsByCase = new Map(source.results.map((result) => [result.case, result.arms]));
  const caseAudits = new Map(validation.map((audit) => [audit.case, audit]));
  const audits = new Map(validation.map((audit) => [audit.case, new Map(audit.arms.map((arm) => [arm.arm, arm]))]));
  const comparisonsByCase = Map.groupBy(summary.comparisons, (comparison) => comparison.case);
  const references = Map.groupBy(summary.references, (entry) => `${entry.case} ${entry.method} ${entry.cache}`);
  return plan.cases.flatMap((benchmarkCase) => {
    const { name } = benchmarkCase;
    const armResults = armResultsByCase.get(name) ?? [];
    const readArm = (arm) => {
      const audit = audits.get(name)?.get(arm);
      const memory_bytes = readMemoryBytes(source, benchmarkCase, armResults, audit);
      const oracle = benchmarkCase.oracle ?? plan.oracle;
      const accuracy = audit ? readAccuracy(benchmarkCase, oracle, caseAudits.get(name), audit) : null;
      return { ...readArmFigures(source, arm, accuracy, audit), memory_bytes };
    };
    const work = describeWork(plan, benchmarkCase, device, armResults[0]);
    const createTiming = (comparison) => ({
      comparison,
      control: computeThroughput(work, device, comparison, comparison.control_us),
      candidate: computeThroughput(work, device, comparison, comparison.candidate_us),
      references: references.get(`${name} ${comparison.method} ${comparison.cache}`) ?? []
    });
    const control = readArm(plan.arms[0].name);
    const inputRestrictions = listInputRestrictions(plan.protocol, benchmarkCase);
    const byCandidate = Map.groupBy(comparisonsByCase.get(name) ?? [], ({ candidate }) => candidate);
    return [...byCandidate].map(([candidate, comparisons]) => {
      const timings = comparisons.map(createTiming);
      const worst = timings.reduce((a, b) => b.comparison.speedup < a.comparison.speedup ? b : a);
      const verdict = worst.comparison.overall_verdict;
      return {
        experiment,
        benchmarkCase,
        work,
        control,
        candidate: readArm(candidate),
        verdict,
        inputRestrictions,
        resetsBuffers: armResults.some(({ usage }) => usage?.resets_buffers),
        timings,
        worst
      };
    });
  });
}
function listFailures({ plan, results, summary }) {
  const armsByCase = new Map(results.map((result) => [result.case, result.arms]));
  const groups = Map.groupBy(summary.unmeasured, ({ arm, status, reason }) => `${arm} ${status} ${reason}`);
  const failures = [...groups.values()].map((entries) => {
    const { case: name, arm, status, reason } = entries[0];
    const cause = armsByCase.get(name)?.find((result) => result.arm === arm)?.cause;
    const cases = entries.map((entry) => entry.case);
    return { experiment: getExperimentDirectory(plan), arm, status, cause, reason, cases };
  });
  return failures.sort((a, b) => Number(b.status === "failed") - Number(a.status === "failed"));
}
function listVerdicts({ plan, results: caseResults, summary }) {
  const candidates = new Set(plan.arms.filter(({ role }) => role === "candidate").map(({ name }) => name));
  const verdicts = /* @__PURE__ */ new Map();
  for (const { case: name, candidate, overall_verdict } of summary.comparisons)
    verdicts.set(`${name} ${candidate}`, overall_verdict);
  for (const { case: name, arm, status } of summary.unmeasured)
    if (candidates.has(arm)) verdicts.getOrInsert(`${name} ${arm}`, status);
  for (const { case: name, arms } of caseResults)
    for (const { arm, status } of arms) if (status !== "measured") verdicts.set(`${name} ${arm}`, status);
  return [...verdicts.values()];
}
var resultsBySource = /* @__PURE__ */ new WeakMap();
var getResults = (source) => resultsBySource.getOrInsertComputed(source, () => ({
  results: listCandidateResults(source),
  failures: listFailures(source),
  verdicts: listVerdicts(source),
  peak_bytes_per_s: getPeakBytesPerS(source.environment.device)
}));
var sortResultsWorstFirst = (results) => results.toSorted((a, b) => a.worst.comparison.speedup - b.worst.comparison.speedup);
var DISPLAY_ORDER = [.../* @__PURE__ */ new Set(["faster", "mixed", "slower", "same", ...OVERALL_VERDICTS])];
function countOverallVerdicts(experiments) {
  const verdicts = experiments.flatMap((experiment) => experiment.verdicts);
  const groups = Map.groupBy(verdicts, (verdict) => verdict);
  return DISPLAY_ORDER.flatMap((verdict) => groups.has(verdict) ? [[verdict, groups.get(verdict).length]] : []);
}

// src/analysis/results/wording.ts
var MAX_NAMED_CASES = 3;
var MAX_NAMED_TIMINGS = 2;
function countDecimals(factor) {
  if (Math.abs(factor - 1) < 0.05) return 3;
  return factor > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(factor)), 0), 20) : 0;
}
var formatFactor = (factor) => `${factor.toFixed(countDecimals(factor))}\xD7`;
function formatSpeedup({ verdict, speedup, speedup_interval, ratio, interval }) {
  const [factor, ends] = verdict === "slower" ? [ratio, interval] : [speedup, speedup_interval];
  let decimals = countDecimals(factor);
  if (ends && ends[0].toFixed(decimals) === ends[1].toFixed(decimals) && decimals < 3) decimals++;
  const range = ends ? ` (${ends.map((end) => end.toFixed(decimals)).join(" to ")})` : "";
  return `${factor.toFixed(decimals)}\xD7${verdict === "faster" || verdict === "slower" ? ` ${verdict}` : ""}${range}`;
}
var formatNamedSpeedup = (comparison) => (["faster", "slower"].includes(comparison.verdict) ? "" : "speed-up ") + formatSpeedup(comparison);
var formatShortSpeedup = ({ verdict, speedup, ratio }) => `${formatFactor(verdict === "slower" ? ratio : speedup)} ${verdict}`;
var formatTiming = ({ method, cache: cache2 }) => cache2 === "unknown" ? method : method === "graph-event" ? cache2 : `${method} ${cache2}`;
var formatTimingScope = (comparisons) => `${comparisons[0].method === "graph-event" ? "when" : "in"} ${comparisons.map(formatTiming).join(", ")}`;
function formatOverall({ verdict, timings }) {
  const cause = verdict === "mixed" ? "faster" : verdict;
  const causing = timings.map(({ comparison }) => comparison).filter((comparison) => comparison.verdict === cause);
  if (verdict === "slower" || causing.length === 0 || causing.length === timings.length) return verdict;
  const scope = causing.length > MAX_NAMED_TIMINGS ? `in ${causing.length} of ${timings.length} timings` : formatTimingScope(causing);
  return `${verdict} (${verdict === "mixed" ? "faster " : ""}only ${scope})`;
}
function listConditions({ timings, inputRestrictions, resetsBuffers }) {
  const comparisons = timings.map(({ comparison }) => comparison);
  const { power_mode } = comparisons[0];
  const caps = comparisons.map(({ power_cap }) => power_cap);
  return [
    power_mode && `${power_mode} mode`,
    caps.includes("reached") ? "clock limited by power" : caps.includes("if_sustained") && "power-capped if sustained",
    comparisons.some(({ fallback_from }) => fallback_from) && "direct calls, as an arm cannot be captured",
    resetsBuffers && "times include a reset of module buffers",
    ...inputRestrictions
  ].filter((condition) => typeof condition === "string");
}
var formatRate = (value) => value >= 100 ? value.toFixed(0) : value.toPrecision(3);
function formatShare(fraction) {
  const percent = 100 * fraction;
  return `${percent === 0 || percent >= 10 ? percent.toFixed(0) : percent < 0.01 ? "<0.01" : Number(percent.toPrecision(2))}%`;
}
function formatPair(control = null, candidate = null, format = formatFigure) {
  if (control === null && candidate === null) return "";
  return [control, candidate].map((value) => value === null ? "n/a" : format(value)).join(" \u2192 ");
}
var formatBound = (bound) => bound === 0 ? "0" : Number(bound.toPrecision(3)).toExponential();
function formatTolerance({ candidate: { accuracy } }) {
  if (!accuracy) return "";
  const { tolerance, is_derived, multiple } = accuracy;
  if (is_derived && tolerance.max_inexact_count !== void 0) return "one quantisation step";
  if (accuracy.share > 1)
    return `${formatBound(tolerance.rtol)}, derived, which ${tolerance.outliers?.max_count} elements may exceed`;
  if (is_derived) return tolerance.rtol === 0 ? "exact" : `${formatBound(tolerance.rtol)}, derived`;
  const explicit = `atol ${formatBound(tolerance.atol)}, rtol ${formatBound(tolerance.rtol)}`;
  if (multiple === null) return explicit;
  return `${explicit}, ${Number.isFinite(multiple) ? `${Number(multiple.toPrecision(2))}\xD7 the derived one` : "where an exact match is the default"}`;
}
var SANITIZE = "Run aba collect --sanitize to locate the access.";
var NEXT_STEPS = {
  build: "Run aba build for the compiler's full output.",
  "barrier-divergence": "Make every thread of a block reach the barrier; aba build names the line.",
  setup: "Correct the error that the arm raised while it was loaded or called.",
  crash: SANITIZE,
  hang: "Look for a divergent barrier or an infinite loop, or raise protocol.timeout_s.",
  memory: "Use a smaller case, or free device memory.",
  "empty-graph": "Launch the work on the stream that aba passes.",
  "outside-graph": "Launch all work on the stream that aba passes, or join other streams to it with events.",
  "uneven-calls": "Make every call launch the same work, and move one-time work into the setup.",
  "overlapping-calls": "Make a call's first kernel wait for the previous call to complete.",
  expectation: "Correct the arm, or its expect: setting.",
  "wrong-output": "Correct the kernel, or set tolerance: on the output if this error is acceptable.",
  "unwritten-output": "Check that the grid and the bounds tests cover every output element.",
  nan: "Look for overflow, division by zero and reads of uninitialised memory.",
  "stale-output": "Compute the outputs from the current inputs in every call.",
  "result-reuse": "Remove the cache: timed calls repeat their inputs, which calls in production do not.",
  "skipped-call": "Do the work in every call, and reset any state that a call leaves.",
  "timing-mismatch": "Leave the timers and the harness's responses alone.",
  "input-changed": "Do not write to an input, or declare it with role: inout or role: clobbered.",
  "out-of-bounds": SANITIZE,
  sanitizer: "Correct the error that the sanitizer reports.",
  declined: "Use a device and a case that the arm supports.",
  budget: "Raise --budget or protocol.budget_s.",
  "no-control": "Correct the control first.",
  missing: "Measure this case in both arms, and import again."
};
var getNextStep = ({ cause }) => cause ? NEXT_STEPS[cause] : "";
function listSharedConditions(results) {
  const [first = [], ...others] = results.map(listConditions);
  return first.filter((condition) => others.every((other) => other.includes(condition)));
}
function formatFailedCases({ cases }) {
  const omittedCount = cases.length - MAX_NAMED_CASES;
  const named = cases.slice(0, MAX_NAMED_CASES).join(", ");
  return omittedCount > 0 ? `${named} and ${formatCount(omittedCount, "more case")}` : named;
}

// replay/rules/work-counts.ts
var checkWorkCounts = ({ experiments, format }, report) => {
  for (const experiment of experiments.filter(isSummarised)) {
    const reportNote = scopeReport(experiment.directory, format, report);
    const reportedKeys = /* @__PURE__ */ new Set();
    for (const result of getResults(experiment).results) {
      for (const timing of result.timings) {
        for (const arm of ["candidate", "control"]) {
          for (const { name, fraction } of timing[arm].impossibleCounts) {
            const key = `${result.benchmarkCase.name} ${name}`;
            if (reportedKeys.has(key)) continue;
            reportedKeys.add(key);
            const label = `${result[arm].name} in ${result.benchmarkCase.name} (${formatTiming(timing.comparison)})`;
            const rate = `${formatShare(fraction)} of the device's peak for ${Math.round(result.work[name])} ${name}`;
            reportNote("limit-exceeded", FILES.plan, `${label} would need ${rate}. Set ${name}: to what a call does`);
          }
        }
      }
    }
  }
};

// replay/source.ts
var import_node_fs = require("node:fs");
var import_node_path = require("node:path");
function openDirectory(root) {
  const base = (0, import_node_path.join)(root, "./");
  function* walkDirectory(prefix) {
    for (const name of (0, import_node_fs.readdirSync)(base + prefix)) {
      const path = prefix + name;
      const stat = (0, import_node_fs.lstatSync)(base + path, { throwIfNoEntry: false });
      if (stat?.isDirectory()) {
        yield { path, kind: "directory", bytes: 0 };
        yield* walkDirectory(`${path}/`);
      } else if (stat?.isFile()) yield { path, kind: "file", bytes: stat.size };
      else yield { path, kind: stat?.isSymbolicLink() ? "link" : "other", bytes: 0 };
    }
  }
  return { path: root, entries: () => walkDirectory(""), read: (path) => (0, import_node_fs.readFileSync)(base + path) };
}
var MARKER_FILES = ["bagit.txt", "tagmanifest-sha256.txt", "manifest-sha256.txt", "data/index.json"];
var isPacket = (path) => MARKER_FILES.some((marker) => (0, import_node_fs.existsSync)((0, import_node_path.join)(path, marker)));
function findPackets(paths) {
  const searchDirectory = (path) => {
    if (isPacket(path)) return [path];
    return (0, import_node_fs.readdirSync)(path, { withFileTypes: true }).filter(({ name }) => !name.startsWith(".") && name !== "node_modules").filter((child) => child.isDirectory() || child.isSymbolicLink() && isPacket((0, import_node_path.join)(path, child.name))).map(({ name }) => (0, import_node_path.join)(path, name)).sort().flatMap(searchDirectory);
  };
  return [...new Set(paths.flatMap((path) => (0, import_node_fs.statSync)(path).isDirectory() ? searchDirectory(path) : [path]))];
}
function findArchives(path) {
  if (!(0, import_node_fs.statSync)(path).isDirectory() || isPacket(path)) return [];
  return (0, import_node_fs.readdirSync)(path).filter((name) => /^[^.].*\.zip$/i.test(name)).sort().map((name) => (0, import_node_path.join)(path, name));
}

// replay/render-results.ts
var import_node_util = require("node:util");

// src/analysis/results/resource-wording.ts
var BYTE_UNITS = ["B", "KiB", "MiB", "GiB"];
var MIN_COMPUTE_BOUND_US = 30;
var MAX_COMPUTE_BOUND_SHARE = 0.3;
var mayLackFlops = ({ work }, { comparison, control, candidate }) => work.flops === 0 && Math.min(comparison.control_us, comparison.candidate_us) > MIN_COMPUTE_BOUND_US && Math.max(control.bandwidth_fraction ?? 1, candidate.bandwidth_fraction ?? 1) < MAX_COMPUTE_BOUND_SHARE;
var getBoundSign = ({ work }) => work.isBytesLowerBound ? "\u2265" : "";
var formatBandwidths = (result, { control, candidate }) => formatPair(control.gb_per_s, candidate.gb_per_s, (rate) => getBoundSign(result) + formatRate(rate));
function formatLimitShare(result, { candidate }) {
  const limit = getBindingLimit(candidate);
  if (!limit) return "";
  const isNegligible = limit.fraction < 0.01;
  const share = isNegligible ? "<1%" : formatShare(limit.fraction);
  if (limit.kind === "compute") return `${share} of ${result.work.computeLimit.precision} peak`;
  if (result.work.isBytesLowerBound) return "";
  return `${share} of DRAM peak${candidate.isCacheResident && !isNegligible ? " (L2)" : ""}`;
}
function formatMemory({ control, candidate }) {
  const max_bytes = Math.max(control.memory_bytes ?? 0, candidate.memory_bytes ?? 0);
  if (max_bytes === 0) return "";
  const exponent = Math.min(Math.floor(Math.log2(max_bytes) / 10), BYTE_UNITS.length - 1);
  const formatBytes = (bytes) => String(Number(formatRate(bytes / 1024 ** exponent)));
  return `${formatPair(control.memory_bytes, candidate.memory_bytes, formatBytes)} ${BYTE_UNITS[exponent]}`;
}
function describePeaks(device, results) {
  const usesBandwidth = results.some(
    (result) => result.timings.some((timing) => formatLimitShare(result, timing).includes("DRAM"))
  );
  const limits = results.flatMap(({ work }) => work.flops > 0 && work.computeLimit || []);
  const memory = device.memory_interface;
  const memoryFactors = memory ? `${memory.clock_khz / 1e3} MHz \xD7 ${memory.bus_bits} bits` : "memory clock \xD7 bus width";
  return [
    ...usesBandwidth ? [`DRAM peak: ${formatRate(getPeakBytesPerS(device) / 1e9)} GB/s = ${memoryFactors} \xD7 2.`] : [],
    ...limits.map(
      ({ precision, flop_per_s, flops_per_sm_clock }) => `${precision} peak: ${formatRate(flop_per_s / 1e12)} TFLOP/s = ${device.multiprocessors} SMs \xD7 ${device.sm_clock_mhz} MHz \xD7 ${flops_per_sm_clock}${precision === "tf32" ? ", for fp32 operands on tensor cores" : ""}.`
    )
  ];
}
function listLimitNotes(results, getDevice) {
  const peaks = [...Map.groupBy(results, ({ experiment }) => experiment)].flatMap(([experiment, group]) => {
    const device = getDevice(experiment);
    return device ? describePeaks(device, group) : [];
  });
  const hasTiming = (predicate) => results.some((result) => result.timings.some((timing) => predicate(result, timing)));
  const notes = [
    ...new Set(peaks),
    hasTiming((result, timing) => formatLimitShare(result, timing).endsWith("(L2)")) && "(L2): the cache holds some or all of the data, so the DRAM peak is no bound.",
    hasTiming(mayLackFlops) && "No FLOP count is known. If arithmetic is the limit, set flops: to compare with its peak.",
    hasTiming(({ work }, { candidate }) => work.isFlopsCounted && candidate.tflop_per_s !== null) && "TFLOP/s counts the control's matrix products, convolutions and attention in PyTorch.",
    hasTiming(({ work }, { candidate }) => work.isBytesLowerBound && candidate.gb_per_s !== null) && "\u2265: only the case's tensors are counted, and the control holds more memory itself. Set bytes:.",
    hasTiming((_, { control, candidate }) => control.impossibleCounts.length + candidate.impossibleCounts.length > 0) && "A rate above the device's peak is omitted: that arm does less than the case's bytes or flops."
  ];
  return notes.filter((note) => typeof note === "string");
}

// src/analysis/results/verdict-wording.ts
var EXPLANATIONS = {
  mixed: "faster in some timings and not in others, often from data that stays in L2 between calls.",
  drifted: "the control's own time changed during a timing. The case's other timings still hold.",
  unresolved: "an interval straddles the threshold. More blocks or an idle device may resolve it.",
  unreplicated: "there are too few blocks for an interval."
};
function explainVerdicts(results) {
  const verdicts = new Set(results.map(({ verdict }) => verdict));
  return Object.entries(EXPLANATIONS).flatMap(
    ([verdict, text]) => verdicts.has(verdict) ? `${verdict}: ${text}` : []
  );
}
function listMethodCounts(results) {
  const comparisons = results.flatMap(({ timings }) => timings.map(({ comparison }) => comparison));
  const byMethod = Map.groupBy(comparisons, ({ method }) => method);
  if (!results.some(({ timings }) => new Set(timings.map(({ comparison }) => comparison.method)).size > 1)) return [];
  return [...byMethod].map(([method, group]) => {
    const byVerdict = Map.groupBy(group, ({ verdict }) => verdict);
    const counts = VERDICTS.flatMap(
      (verdict) => byVerdict.has(verdict) ? `${byVerdict.get(verdict).length} ${verdict}` : []
    );
    return [method, counts.join(", ")];
  });
}

// replay/render-results.ts
var MAX_COLUMNS = 100;
var MAX_RESULTS = 24;
var MAX_FAILURES = 40;
var VERBOSE_HINT = "aba replay --verbose lists them all.";
var COLOURS = { faster: "green", slower: "red", failed: "red" };
var applyColour = (verdict, text) => verdict === "same" ? text : (0, import_node_util.styleText)(COLOURS[verdict] ?? "yellow", text);
var getWidth = (text) => (0, import_node_util.stripVTControlCharacters)(text).length;
function wrapParts(parts, separator, indent, hangingIndent = 2) {
  const lines = [];
  for (const part of parts.filter(Boolean)) {
    const joined = `${lines.at(-1)}${separator}${part}`;
    if (lines.length > 0 && getWidth(joined.trimEnd()) <= MAX_COLUMNS) lines[lines.length - 1] = joined;
    else lines.push(" ".repeat(lines.length > 0 ? indent + hangingIndent : indent) + part);
  }
  return lines.map((line) => line.trimEnd()).join("\n");
}
var splitWords = (text) => toPrintable(text).match(/\S{1,90}/gu) ?? [];
var wrapText = (text, indent) => wrapParts(splitWords(text), " ", indent, 0);
var appendUnit = (figure, unit) => figure && `${figure} ${unit}`;
function renderFailure(failure) {
  const { experiment, arm, status, reason } = failure;
  const location = splitWords(`${arm} in ${formatFailedCases(failure)} (${experiment})`);
  const nextStep = getNextStep(failure);
  return [
    wrapParts([applyColour(status, status.toUpperCase()), ...location], " ", 0),
    wrapText(reason, 2),
    nextStep && wrapText(`Next: ${nextStep}`, 2)
  ].filter(Boolean).join("\n");
}
function listTimingCells(timing, result) {
  const { comparison, control, candidate, references } = timing;
  return [
    formatTiming(comparison) + (comparison.served_by ? "*" : ""),
    appendUnit(formatPair(comparison.control_us, comparison.candidate_us), "\xB5s"),
    result.timings.length > 1 ? formatShortSpeedup(comparison) : "",
    appendUnit(formatPair(control.tflop_per_s, candidate.tflop_per_s, formatRate), "TFLOP/s"),
    appendUnit(formatBandwidths(result, timing), "GB/s"),
    formatLimitShare(result, timing),
    appendUnit(formatPair(comparison.control_mj, comparison.candidate_mj), "mJ"),
    ...references.map(({ arm, time_us }) => `${arm} ${formatFigure(time_us)} \xB5s`)
  ];
}
function renderCandidateResult(result, { namesCandidate, widths, sharedConditions }) {
  const { benchmarkCase, control, candidate, verdict, timings, worst } = result;
  const conditions = listConditions(result).filter((condition) => !sharedConditions.includes(condition));
  const headline = [
    ...splitWords(`${benchmarkCase.name}${namesCandidate ? `, ${candidate.name}` : ""}:`).map(
      (word) => (0, import_node_util.styleText)("bold", word)
    ),
    `${applyColour(worst.comparison.verdict, formatNamedSpeedup(worst.comparison))},`,
    `overall ${applyColour(verdict, formatOverall(result))}`,
    ...splitWords(conditions.length > 0 ? `(${conditions.join("; ")})` : "")
  ];
  const timingLines = timings.map((timing) => {
    const cells = listTimingCells(timing, result).map((cell, i) => cell ? cell.padEnd(widths[i]) : "");
    return wrapParts(cells, "  ", 4, widths[0] + 2);
  });
  const errors = formatPair(control.error, candidate.error, formatShare);
  const kernelCounts = formatPair(control.kernel_count, candidate.kernel_count, String);
  const memory = formatMemory(result);
  const audit = [
    kernelCounts && `kernels ${kernelCounts}`,
    memory && `memory ${memory}`,
    errors && `error ${errors} of tolerance (${formatTolerance(result)})`
  ];
  return [wrapParts(headline, " ", 2, 4), ...timingLines, wrapParts(audit, "  ", 4, 0)].filter(Boolean).join("\n");
}
function renderExperiment(source, caveat, verbose) {
  const { plan, summary } = source;
  const model = getResults(source);
  const { results } = model;
  const isTruncated = !verbose && results.length > MAX_RESULTS;
  const shown = isTruncated ? sortResultsWorstFirst(results).slice(0, MAX_RESULTS) : results;
  const candidates = plan.arms.filter(({ role }) => role === "candidate").map(({ name }) => name);
  const widths = [];
  for (const cells of shown.flatMap((result) => result.timings.map((timing) => listTimingCells(timing, result))))
    for (const [i, { length }] of cells.entries()) widths[i] = Math.max(widths[i] ?? 0, length);
  const sharedConditions = listSharedConditions(results);
  const layout = { namesCandidate: candidates.length > 1, widths, sharedConditions };
  const conditionsText = sharedConditions.length > 0 ? ` (${sharedConditions.join("; ")})` : "";
  const counts = countOverallVerdicts([model]).map(
    ([verdict, count], i, all) => applyColour(verdict, `${count} ${verdict}`) + (i < all.length - 1 ? "," : "")
  );
  const arms = `${plan.arms[0].name} \u2192 ${candidates.length > 1 ? formatCount(candidates.length, "candidate") : candidates[0]}:`;
  const notes = [
    isTruncated && `These are the worst ${MAX_RESULTS} of ${results.length} results. ${VERBOSE_HINT}`,
    ...summary.hypotheses.map(
      ({ statement, speedup, met }) => `Hypothesis ${met ? "met" : "not met"}${speedup === null ? "" : ` (at least ${formatFactor(speedup)})`}: ${statement}`
    ),
    shown.some(({ timings }) => timings.length > 1) && "A case's speed-up is that of its worst timing; its overall verdict combines them all.",
    shown.some(({ timings }) => timings.some(({ comparison }) => comparison.served_by)) && "*: timed cold, since the tensors far exceed L2.",
    ...explainVerdicts(results),
    ...listLimitNotes(shown, () => source.environment.device),
    ...caveat.split("\n")
  ];
  return [
    [
      wrapText(`${getExperimentDirectory(plan)}: ${summary.origin}, on ${summary.device}${conditionsText}`, 0),
      wrapParts([...splitWords(arms), ...counts.length > 0 ? counts : ["nothing was timed"]], " ", 2),
      ...listMethodCounts(results).map(([method, counts2]) => wrapText(`by ${method}: ${counts2}`, 4))
    ].join("\n"),
    shown.map((result) => renderCandidateResult(result, layout)).join("\n"),
    notes.flatMap((note) => note ? wrapText(note, 2) : []).join("\n"),
    ...verbose ? createExperimentTables(source).map(renderCompactTable) : []
  ].filter(Boolean).join("\n\n");
}
function renderAgreement(experiments) {
  return listRepeatFigures(experiments).map(({ scope, rows }) => {
    const countRows2 = (agree) => rows.filter((row) => row.agree === agree).length;
    const counts = `${countRows2("yes")} of ${formatCount(rows.length, "comparison")}`;
    return wrapText(`${scope}: the repeats agree on the verdict in ${counts}, and disagree in ${countRows2("no")}.`, 0);
  });
}
function renderResults(experiments, { verbose = false, caveats = [] } = {}) {
  const failures = experiments.flatMap((experiment) => getResults(experiment).failures);
  const shown = verbose ? failures : failures.slice(0, MAX_FAILURES);
  const omittedCount = failures.length - shown.length;
  return [
    shown.map(renderFailure).join("\n"),
    omittedCount > 0 && `Not shown: ${formatCount(omittedCount, "more failure")}. ${VERBOSE_HINT}`,
    ...experiments.map((experiment, i) => renderExperiment(experiment, caveats[i] ?? "", verbose)),
    ...verbose ? createAgreementTables(experiments).map(renderCompactTable) : renderAgreement(experiments)
  ].filter(Boolean).join("\n\n");
}

// replay/render.ts
var CORRECTNESS = {
  recomputed: "Sampled outputs were compared with FP64 values that replay computed itself.",
  "recorded-oracle": "Sampled outputs were compared with the values that the author's oracle recorded.",
  "agrees-with-control": "Sampled outputs were compared with the control's; nothing shows that the control is right.",
  "recorded-predicate": "Outputs were validated by the author's predicate, which replay cannot repeat.",
  unavailable: "No output was checked."
};
function renderFinding({ code, file, message, expected, actual }) {
  const values = expected === void 0 ? [] : [`    expected: ${expected}`, `    actual:   ${actual}`];
  return [`  ${code}  ${file}: ${message}`, ...values].map(toPrintable).join("\n");
}
function formatCaveat({ correctness, unavailable }) {
  const unavailableNote = unavailable.length > 0 ? `
Unavailable evidence: ${unavailable.join(", ")}.` : "";
  return CORRECTNESS[correctness] + unavailableNote;
}
function renderSigner({ signature }) {
  if (!signature) return "unsigned";
  const { fingerprint, principals } = signature;
  return principals ? `signed by ${principals.join(", ")} (${fingerprint})` : `signed by ${fingerprint}, not checked against --signers`;
}
function renderPacket({ result, packet }, verbose = false) {
  const notes = result.notes.map(renderFinding);
  if (!result.ok) {
    const heading = toPrintable(`REFUSED ${result.path}: ${formatCount(result.findings.length, "finding")}`);
    return [heading, ...result.findings.map(renderFinding), ...notes].join("\n");
  }
  const experiments = packet.experiments.filter(isSummarised);
  const caveats = result.experiments.map(
    (coverage, i) => [formatCaveat(coverage), ...describeLiveInputs(experiments[i])].join(" ")
  );
  return [
    [toPrintable(`VERIFIED ${result.path}`), toPrintable(`  id ${result.id}, ${renderSigner(result)}`), ...notes].join(
      "\n"
    ),
    renderResults(experiments, { verbose, caveats })
  ].join("\n\n");
}
function renderResult({ packets }) {
  const rejected = packets.filter(({ ok }) => !ok).length;
  if (rejected > 0) return `${rejected} of ${formatCount(packets.length, "packet")} refused.`;
  return `${formatCount(packets.length, "packet")} verified: every figure was recomputed from the raw records.`;
}

// replay/index.ts
function openPacket(source, report, note, parsed) {
  const files = readFiles(source, report, note);
  if (!files || isTooNew(files, report)) return null;
  checkManifests(files, report);
  return loadPacket(files, report, parsed);
}
function verifyPacket(from, trust = {}, parsed) {
  const source = typeof from === "string" ? openDirectory(from) : from;
  const [findings, notes] = [new Findings(), new Findings()];
  const packet = openPacket(source, findings.report, notes.report, parsed);
  if (packet) checkContents(packet, findings.report);
  const signature = packet && checkOrigin(packet, trust, findings.report);
  const describeExperiment = (experiment) => {
    const { summary, directory } = experiment;
    return (summary && runGuarded(BAG.index, findings.report, () => [
      { ...summary, folder: directory, ...getCoverage(experiment) }
    ])) ?? [];
  };
  const experiments = packet?.experiments.flatMap(describeExperiment) ?? [];
  const allFindings = findings.listFindings();
  if (packet && allFindings.length === 0) checkWorkCounts(packet, notes.report);
  const outcome = { ok: allFindings.length === 0, findings: allFindings, notes: notes.listFindings() };
  return { packet, result: { path: source.path, id: packet?.id ?? null, ...outcome, signature, experiments } };
}

// replay/command.ts
function readTrust({ signers, id }) {
  if (id !== void 0 && !/^[0-9a-f]{32,64}$/i.test(id))
    throw new UserError("--id takes the packet's id, or at least its first 32 hexadecimal digits.");
  if (signers !== void 0 && (!(0, import_node_fs2.existsSync)(signers) || (0, import_node_fs2.statSync)(signers).isDirectory()))
    throw new UserError(`There is no file ${toPrintable(signers)}. --signers takes an OpenSSH allowed-signers file.`);
  return { id: id?.toLowerCase(), signers: signers === void 0 ? void 0 : (0, import_node_fs2.readFileSync)(signers, "utf8") };
}
var UNPACK_HINT = "This verifier reads directories: unpack an archive first, or use `aba replay`.";
function requireDirectory(path) {
  if ((0, import_node_fs2.statSync)(path).isDirectory()) return openDirectory(path);
  throw new UserError(`${toPrintable(path)} is a file. ${UNPACK_HINT}`);
}
function listPackets(paths, withArchives = true) {
  const found = paths.flatMap((path) => {
    if (!(0, import_node_fs2.existsSync)(path))
      throw new UserError(`${toPrintable(path)} does not exist. Name a packet, or a directory of packets.`);
    const archives = findArchives(path);
    if (!withArchives)
      for (const archive of archives) console.error(`${toPrintable(archive)} was not verified. ${UNPACK_HINT}`);
    const packets = [...findPackets([path]), ...withArchives ? archives : []];
    if (packets.length === 0)
      throw new UserError(`${toPrintable(path)} holds no packet. \`aba pack\` makes one from a run.`);
    return packets;
  });
  return [...new Set(found)];
}
function runReplay(paths, options, open) {
  const trust = readTrust(options);
  const packets = listPackets(paths, open !== void 0).map((path) => {
    const verified = verifyPacket((open ?? requireDirectory)(path), trust);
    if (!options.json) printLine(`${renderPacket(verified, options.verbose)}
`);
    return verified.result;
  });
  const result = { ok: packets.every(({ ok }) => ok), packets };
  printLine(options.json ? formatPrintableJson(result) : renderResult(result));
  return result.ok ? EXIT.ok : EXIT.failure;
}
var formatPrintableJson = (value) => JSON.stringify(value, null, 2).replace(
  /[\u007f-\uffff]/g,
  (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`
);

// replay/main.ts
var USAGE = `Usage: node reproduce.js [options] [PACKET...]

Verifies aba packets and recomputes every figure. It needs no GPU, and runs nothing from a packet.
PACKET is a packet or a directory of packets. By default: the packet that this file lies in, or all of packets/.

  --json           print the results as JSON
  --verbose        print every result, and the tables of ratios, drift and working sets
  --signers FILE   reject a packet unless a key in this OpenSSH allowed-signers file signed it
  --id ID          reject a packet unless it has this id
  -h, --help       print this text

Exit code: 0 verified, 1 refused, 2 usage error or unreadable input.`;
function getDefaultPath() {
  const scriptDirectory = (0, import_node_path2.dirname)((0, import_node_fs3.realpathSync)(process.argv[1]));
  if (isPacket(scriptDirectory)) return (0, import_node_path2.relative)("", scriptDirectory) || ".";
  const isDirectory = (path) => (0, import_node_fs3.statSync)(path, { throwIfNoEntry: false })?.isDirectory();
  if (isDirectory("packets")) return "packets";
  if (isPacket(".")) return ".";
  const siblingPackets = (0, import_node_path2.relative)("", (0, import_node_path2.join)(scriptDirectory, "..", "packets")) || ".";
  return (0, import_node_path2.basename)(scriptDirectory) === "replay" && isDirectory(siblingPackets) ? siblingPackets : "packets";
}
function main() {
  const { values, positionals } = (0, import_node_util2.parseArgs)({
    allowPositionals: true,
    options: {
      json: { type: "boolean" },
      verbose: { type: "boolean" },
      signers: { type: "string" },
      id: { type: "string" },
      help: { type: "boolean", short: "h" }
    }
  });
  if (!values.help) return runReplay(positionals.length > 0 ? positionals : [getDefaultPath()], values);
  console.log(USAGE);
  return EXIT.ok;
}
failOnOutputError("reproduce");
try {
  process.exitCode = main();
} catch (error) {
  const { message, code, syscall } = error;
  const isArgumentError = code?.startsWith("ERR_PARSE_ARGS");
  if (!(error instanceof UserError || syscall || isArgumentError)) throw error;
  console.error(`reproduce: ${toPrintable(message)}${isArgumentError ? "\nAdd --help for usage." : ""}`);
  process.exitCode = EXIT.usage;
}
if (process.exitCode !== EXIT.usage)
  process.stdout.write("", (error) => error || process.stderr.write("", () => process.exit()));
})(process.getBuiltinModule);
