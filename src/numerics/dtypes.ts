/** Elements as bytes and as numbers. Encoding rounds to nearest, ties to even. */
import type { Dtype } from "../format/constants.ts";

interface Codec {
  bytes: number;
  /** For integers, the values that fixtures draw from by default. */
  range?: [number, number];
  encode(values: Float64Array): Uint8Array;
  /** `bytes` starts on a multiple of the element's size. */
  decode(bytes: Uint8Array): Float64Array;
  /** In place, where that is quicker than encoding and decoding. */
  round?(values: Float64Array): void;
}

interface NumberArrayType {
  BYTES_PER_ELEMENT: number;
  new (values: ArrayLike<number>): { buffer: ArrayBufferLike };
  new (buffer: ArrayBuffer, offset: number, length: number): ArrayLike<number>;
}

const createView = (type: NumberArrayType, bytes: Uint8Array): ArrayLike<number> =>
  new type(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length / type.BYTES_PER_ELEMENT);

const createNativeCodec = (type: NumberArrayType, range?: [number, number]): Codec => ({
  bytes: type.BYTES_PER_ELEMENT,
  range,
  encode: (values) => new Uint8Array(new type(values).buffer),
  decode: (bytes) => new Float64Array(createView(type, bytes)),
});

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

/** A float narrower than fp32. E4M3 has no infinity: it saturates, and spends one code of each sign on NaN. */
function createNarrowFloatCodec(exponentBits: number, mantissaBits: number, hasInfinity = true): Codec {
  const width = 1 + exponentBits + mantissaBits;
  const bias = 2 ** (exponentBits - 1) - 1;
  const sign = 1 << (width - 1);
  const nan = sign - 1;
  const ceiling = hasInfinity ? (2 ** exponentBits - 1) << mantissaBits : nan - 1;
  const Codes = width === 8 ? Uint8Array : Uint16Array;
  // By biased exponent: the spacing of values there.
  const steps = new Float64Array(2 ** exponentBits);
  for (let e = 0; e < steps.length; e++) steps[e] = 2 ** ((e || 1) - bias - mantissaBits);

  const getBiasedExponent = (value: number): number => {
    double[0] = value;
    return Math.min(Math.max(((doubleWords[1]! >>> 20) & 0x7ff) - 1023 + bias, 1), steps.length - 1);
  };
  const toCode = (value: number): number => {
    if (Number.isNaN(value)) return nan;
    const exponent = getBiasedExponent(value);
    // Adding 2^52 makes the hardware round to an even integer; a carry moves into the exponent by itself.
    const units = Math.abs(value) / steps[exponent]! + 2 ** 52 - 2 ** 52;
    return Math.min(((exponent - 1) << mantissaBits) + units, ceiling) | ((doubleWords[1]! >> 31) & sign);
  };
  const toNumber = (code: number): number => {
    const magnitude = code & nan;
    const exponent = magnitude >> mantissaBits;
    const units = magnitude - (Math.max(exponent - 1, 0) << mantissaBits);
    if (magnitude > ceiling) return Number.NaN;
    const value = hasInfinity && magnitude === ceiling ? Number.POSITIVE_INFINITY : units * steps[exponent]!;
    return code & sign ? -value : value;
  };
  const largest = toNumber(hasInfinity ? ceiling - 1 : ceiling);

  return {
    bytes: width / 8,
    encode(values) {
      const codes = new Codes(values.length);
      for (let i = 0; i < values.length; i++) codes[i] = toCode(values[i]!);
      return new Uint8Array(codes.buffer);
    },
    decode(bytes) {
      const codes = createView(Codes, bytes);
      const values = new Float64Array(codes.length);
      for (let i = 0; i < values.length; i++) values[i] = toNumber(codes[i]!);
      return values;
    },
    round(values) {
      for (let i = 0; i < values.length; i++) {
        const value = values[i]!;
        // At this magnitude, a double's spacing equals the dtype's spacing at `value`.
        const large = 1.5 * 2 ** 52 * steps[getBiasedExponent(value)]!;
        const nearest = value + large - large;
        if (Math.abs(nearest) <= largest) values[i] = nearest === 0 ? 0 * value : nearest;
        else values[i] = toNumber(toCode(value));
      }
    },
  };
}

/** Values are doubles throughout, so a 64-bit integer is exact up to 2^53. */
const createBigIntCodec = (type: typeof BigInt64Array | typeof BigUint64Array, range: [number, number]): Codec => ({
  bytes: 8,
  range,
  encode: (values) => new Uint8Array(BigInt64Array.from(values, (value) => BigInt(Math.trunc(value))).buffer),
  decode: (bytes) =>
    Float64Array.from(new type(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length / 8), Number),
});

export const CODECS: Record<Dtype, Codec> = {
  fp64: createNativeCodec(Float64Array),
  fp32: {
    ...createNativeCodec(Float32Array),
    round(values) {
      for (let i = 0; i < values.length; i++) values[i] = Math.fround(values[i]!);
    },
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
    encode: (values) => Uint8Array.from(values, (value) => Number(value !== 0)),
  },
};

/** The values as a tensor of this dtype holds them. It may overwrite `values`. */
export function roundToDtype(dtype: Dtype, values: Float64Array): Float64Array {
  const { round, encode, decode } = CODECS[dtype];
  round?.(values);
  return round ? values : decode(encode(values));
}

/** Reads a record's `bits`: elements as big-endian hexadecimal numbers. */
export function decodeBits(dtype: Dtype, bits: string): Float64Array {
  const { bytes: size, decode } = CODECS[dtype];
  // A Buffer from a string starts on a multiple of eight.
  const bytes = Buffer.from(bits.slice(0, bits.length - (bits.length % (2 * size))), "hex");
  return decode(bytes.reverse()).reverse();
}

/** The inverse of decodeBits. */
export function encodeBits(dtype: Dtype, values: number[]): string {
  return Buffer.from(CODECS[dtype].encode(new Float64Array(values).reverse()))
    .reverse()
    .toString("hex");
}
