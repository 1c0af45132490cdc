import { hash } from "node:crypto";

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data);

function sortKeys(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(sortKeys);
  const keys = Object.keys(value).sort();
  // Assigning to this key would set the prototype, and so leave it out of the digest.
  const sorted = keys.includes("__proto__") ? Object.create(null) : {};
  for (const key of keys) sorted[key] = sortKeys(value[key as keyof typeof value]);
  return sorted;
}

/** The digest of a JSON value, whatever the order of its keys. */
export const computeJsonDigest = (value: unknown): string => sha256(JSON.stringify(sortKeys(value)));

export const combineTimingsDigests = (timelineSha256: string, samplesSha256: string): string =>
  sha256(timelineSha256 + samplesSha256);

/** `timings_sha256`: taken when a run ends, so that an edit between collecting and packing shows. */
export const computeTimingsDigest = (timelineCsv: string | Uint8Array, samplesCsv: string | Uint8Array): string =>
  combineTimingsDigests(sha256(timelineCsv), sha256(samplesCsv));
