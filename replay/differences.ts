/** Comparing JSON values, whatever the order of their keys. */

export interface Difference {
  path: string;
  expected: unknown;
  actual: unknown;
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

export const formatJsonPath = (path: (string | number)[]): string =>
  path.map((step, i) => (typeof step === "number" ? `[${step}]` : i === 0 ? step : `.${step}`)).join("") ||
  "the record";

export function isEqual(left: unknown, right: unknown): boolean {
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

/** Each path at which two JSON values differ. Numbers may differ by the fraction `tolerance`. */
export function findDifferences(expected: unknown, actual: unknown, tolerance = 0): Difference[] {
  const differences: Difference[] = [];
  const path: (string | number)[] = [];
  const visit = (left: unknown, right: unknown): void => {
    if (left === right) return;
    if (typeof left === "number" && typeof right === "number" && Math.abs(left - right) <= tolerance * Math.abs(left))
      return;
    if (!isObject(left) || !isObject(right) || Array.isArray(left) !== Array.isArray(right)) {
      differences.push({ path: formatJsonPath(path), expected: left, actual: right });
      return;
    }
    if (isEqual(left, right)) return;
    for (const key of new Set([...Object.keys(left), ...Object.keys(right)])) {
      path.push(Array.isArray(left) ? Number(key) : key);
      visit(left[key], right[key]);
      path.pop();
    }
  };
  visit(expected, actual);
  return differences;
}
