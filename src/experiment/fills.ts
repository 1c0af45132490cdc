/** Where a tensor's initial values come from: its `fill` and its `domain`. */

import type { DistributionName } from "../format/constants.ts";
import type { Fill, Tensor } from "../format/schema/plan.ts";
import { formatDomain, getDomainBounds } from "../numerics/domain.ts";
import { CODECS, roundToDtype } from "../numerics/dtypes.ts";
import { countColumns, countElements } from "../numerics/tensors.ts";
import { readFileDigest } from "../support/files.ts";
import { getItems, type SettingRef, throwSettingError } from "./locations.ts";
import { resolveExistingFile, toPlanPath } from "./paths.ts";
import type { Project } from "./project.ts";
import type { TensorEntry } from "./schema.ts";
import type { Scope } from "./scope.ts";

type FillEntry = NonNullable<TensorEntry["fill"]>;

const DISTRIBUTION_KEYS: Record<DistributionName, string[]> = {
  normal: ["mean", "std"],
  log_normal: ["mean", "std"],
  uniform: ["range"],
  permutation: ["range", "per_row"],
  offsets: ["range"],
};

function getAllowedKeys({ npy, generator, distribution }: FillEntry, isInteger: boolean): string[] {
  if (npy) return ["npy", "vary"];
  if (generator) return ["generator", "function"];
  if (!distribution) return ["fixture", "scale", "range"];
  return [...new Set(["distribution", ...DISTRIBUTION_KEYS[distribution], ...(isInteger ? ["range"] : [])])];
}

const isRepresentable = ({ dtype }: Tensor, values: number[]): boolean =>
  roundToDtype(dtype, Float64Array.from(values)).every((value, index) => value === values[index]);

/** The range that the fill states, or that a permutation implies. */
function readRange(fill: FillEntry, tensor: Tensor, scope: Scope): number[] | undefined {
  const { distribution } = fill;
  const setting: SettingRef = fill.range ? [fill, "range"] : [fill, "distribution"];
  const isContinuous = distribution === "uniform" && !CODECS[tensor.dtype].range;
  const period = fill.per_row ? countColumns(tensor) : countElements(tensor);
  if (!fill.range && distribution === "offsets")
    throwSettingError([fill], '"range:" is missing. Give the first and the last offset.');
  if (!fill.range && distribution !== "permutation") return undefined;
  const range = fill.range
    ? getItems([fill, "range"]).map((item) =>
        isContinuous ? scope.readNumber(item) : scope.readInteger(item, -Number.MAX_SAFE_INTEGER),
      )
    : [0, period - 1];
  const [low, high] = range as [number, number];
  if (low > high || !(isContinuous ? Number.isFinite(high - low) : isRepresentable(tensor, range)))
    scope.throwError(setting, `expected [minimum, maximum] within ${tensor.dtype}, but found [${low}, ${high}].`);
  if (distribution === "permutation" && (high - low + 1 < period || high - low >= 2 ** 32))
    scope.throwError(
      setting,
      `a permutation of ${period} elements needs a range of ${period} to 2^32 values, but [${low}, ${high}] has ${high - low + 1}.`,
    );
  return range;
}

export function readFill({ fill }: TensorEntry, tensor: Tensor, scope: Scope, project: Project): Fill {
  if (!fill) return { kind: "fixture" };
  const { dtype } = tensor;
  const isInteger = CODECS[dtype].range !== undefined;
  const allowedKeys = getAllowedKeys(fill, isInteger);
  const unexpectedKey = Object.keys(fill).find((key) => !allowedKeys.includes(key));
  if (unexpectedKey)
    throwSettingError(
      [fill, unexpectedKey],
      fill.distribution
        ? `the distribution ${fill.distribution} takes ${allowedKeys.slice(1).join(" and ")}. Remove this key.`
        : "a fill is one of {fixture, scale, range}, {distribution, its parameters}, {generator, function} and {npy, vary}. Remove this key.",
    );
  if (fill.npy) {
    const [setting, writtenPath] = [[fill, "npy"] as const, scope.readText([fill, "npy"])];
    const path = resolveExistingFile(setting, writtenPath, project.root);
    const file = readFileDigest(toPlanPath(setting, writtenPath, project.root), path);
    return { kind: "npy", file, ...(fill.vary === false && { vary: false }) };
  }
  if (fill.generator) {
    if (!fill.function) throwSettingError([fill], '"function:" is missing. Name the generator\'s function.');
    return { kind: "generator", source: project.addUserCode([fill, "generator"]), function: fill.function };
  }
  if (fill.range && !isInteger && !fill.distribution)
    scope.throwError([fill, "range"], `a range is for integers. Give ${dtype} a scale, or distribution: uniform.`);
  if (fill.scale !== undefined && isInteger) scope.throwError([fill, "scale"], `give ${dtype} a range, not a scale.`);
  const range = readRange(fill, tensor, scope);
  const readOptional = (key: "scale" | "mean" | "std") =>
    fill[key] !== undefined && { [key]: scope.readNumber([fill, key]) };
  if (fill.std !== undefined && scope.readNumber([fill, "std"]) < 0)
    scope.throwError([fill, "std"], `expected at least 0, but found ${scope.readNumber([fill, "std"])}.`);
  return {
    kind: "fixture",
    ...(fill.fixture && { fixture: fill.fixture }),
    ...(fill.distribution && { distribution: fill.distribution }),
    ...readOptional("scale"),
    ...readOptional("mean"),
    ...readOptional("std"),
    ...(range && { range }),
    ...(fill.per_row && { per_row: true }),
  };
}

/** Call after the tensor's fill is read. */
export function readDomain(entry: TensorEntry, tensor: Tensor, scope: Scope): Tensor["domain"] {
  const setting: SettingRef = [entry, "domain"];
  const { dtype, fill, role } = tensor;
  if (!fill)
    throwSettingError(setting, `a domain restricts inputs, and the role ${role} has no values. Remove domain:.`);
  const domain = getItems(setting).map((item, side) => (entry.domain![side] === null ? null : scope.readNumber(item)));
  const [low, high] = getDomainBounds({ dtype, domain });
  if (!(low <= high) || !isRepresentable(tensor, [low, high]) || !Number.isFinite(high - low))
    scope.throwError(setting, `expected [low, high] around values of ${dtype}, but found ${formatDomain(domain)}.`);
  const range = fill.kind === "fixture" ? fill.range : undefined;
  if (range && (range[0]! < (domain[0] ?? -Infinity) || range[1]! > (domain[1] ?? Infinity)))
    scope.throwError(
      setting,
      `the fill's range ${formatDomain(range)} exceeds ${formatDomain(domain)}. Narrow the range.`,
    );
  return domain;
}
