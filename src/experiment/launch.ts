/** The launch of a `__global__` function in one case. */

import type { Launch, Tensor } from "../format/schema/plan.ts";
import { getElementBytes, getView } from "../numerics/views.ts";
import { getItems, getValue, requireOneOf, type SettingRef, throwSettingError } from "./locations.ts";
import type { ArmEntry } from "./schema.ts";
import type { Scope } from "./scope.ts";

function readArgument(setting: SettingRef, tensors: Tensor[], scope: Scope): Launch["args"][number] {
  const value = getValue(setting);
  if (typeof value !== "string") return { value: Number(value) };
  if (value === "nullptr") return { value: 0 };
  const [, identifier, offset] = /^([A-Za-z_]\w*)\s*(?:\+(.*))?$/s.exec(value) ?? [];
  if (identifier)
    requireOneOf(
      setting,
      identifier,
      [...tensors.map(({ name }) => name), ...Object.keys(scope.params)],
      "tensor or parameter",
    );
  const tensor = tensors.find(({ name }) => name === identifier);
  if (!tensor) return { value: scope.readNumber(setting) };
  const offsetElements = offset === undefined ? 0 : scope.readInteger(setting, 0, offset.trim());
  return { tensor: tensor.name, offset_bytes: offsetElements * getElementBytes(getView(tensor).dtype) };
}

export function readLaunch(entry: ArmEntry, tensors: Tensor[], scope: Scope): Launch {
  const missing = ["grid", "block", "args"].find((key) => getValue([entry, key]) === undefined);
  if (missing) throwSettingError([entry], `"${missing}:" is missing. A kernel needs grid, block and args.`);
  const readExtent = (key: string) =>
    [...getItems([entry, key]).map((setting) => scope.readInteger(setting)), 1, 1].slice(0, 3);
  return {
    grid: readExtent("grid"),
    block: readExtent("block"),
    ...(entry.cluster !== undefined && { cluster: readExtent("cluster") }),
    ...(entry.cooperative && { cooperative: true }),
    shared_bytes: entry.shared === undefined ? 0 : scope.readInteger([entry, "shared"], 0),
    args: getItems([entry, "args"]).map((setting) => readArgument(setting, tensors, scope)),
  };
}
