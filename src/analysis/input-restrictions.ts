/** The ways in which an author narrowed the inputs that the arms are validated on. */
import { STRESS_FIXTURES } from "../format/constants.ts";
import type { Case, Protocol } from "../format/schema/plan.ts";
import { formatDomain } from "../numerics/domain.ts";

/** An import has no input sets, and format 1, which timed `random`, had no stress sets to remove. */
export const lacksStressSets = ({ inputs }: Protocol): boolean =>
  inputs[0]?.fixture === "normal" && !STRESS_FIXTURES.every((name) => inputs.some(({ fixture }) => fixture === name));

/** A packet's README holds these texts as figures, so they are part of the format. */
export const listInputRestrictions = (protocol: Protocol, { tensors }: Case): string[] => [
  ...tensors.flatMap(({ name, domain }) => (domain ? `${name} in ${formatDomain(domain)}` : [])),
  ...(lacksStressSets(protocol) ? ["no stress sets"] : []),
  ...(protocol.seed === undefined ? [] : ["fixed seed"]),
];
