/**
 * experiment.yaml. `npm run schemas` publishes it, and the loader reads the published copy, since typebox is slow to
 * import. A `title` completes "expected ..." in an error; a `description` is what an editor shows.
 */

import { type Static, type TArrayOptions, type TSchema, Type } from "typebox";
import {
  CACHES,
  DISTRIBUTIONS,
  FIXTURES,
  MAX_RANK,
  METHODS,
  ORACLES,
  POWER_MODES,
  TENSOR_ROLES,
  VIEW_DTYPES,
} from "../format/constants.ts";
import { Closed, Name as PlanName } from "../format/schema/common.ts";

const Optional = <T extends TSchema>(schema: T, description: string) =>
  Type.Optional(Type.Unsafe<Static<T>>({ ...schema, description }));
const MapOf = <T extends TSchema>(names: TSchema, values: T) =>
  Type.Unsafe<Record<string, Static<T>>>({ type: "object", propertyNames: names, additionalProperties: values });

/** Chooses by the value's type, so that an error refers to the one form that the author meant. */
const ByType = <A extends TSchema, B extends TSchema>(type: string, matching: A, other: B) =>
  // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
  Type.Unsafe<Static<A> | Static<B>>({ if: { type }, then: matching, else: other });
const OneOrList = <T extends TSchema>(item: T, limits: TArrayOptions = { minItems: 1 }) =>
  ByType("array", Type.Array(item, limits), item);

const Name = Type.Unsafe<string>({ ...PlanName, title: "a name of letters, digits and _ . = + -" });
const Identifier = Type.String({
  pattern: "^(?!__proto__$)[A-Za-z_][A-Za-z0-9_]{0,127}$",
  title: "a name of letters, digits and _, that starts with no digit",
});
const Text = Type.String({ minLength: 1, title: "text" });
const Texts = OneOrList(Text, {});
const Flag = Type.Boolean();
const PositiveInteger = (maximum: number) => Type.Integer({ minimum: 1, maximum });
const NonNegativeNumber = Type.Number({ minimum: 0 });
const Seconds = Type.Number({ exclusiveMinimum: 0, maximum: 1e6 });
const Fraction = Type.Number({ minimum: 0, exclusiveMaximum: 1, title: "a fraction below 1, such as 0.005 for 0.5%" });
const Scalar = Type.Unsafe<string | number | boolean>({ type: ["string", "number", "boolean"] });
const Formula = Type.Unsafe<string | number>({ type: ["string", "number"], title: "a number or an expression" });
const Condition = Type.Unsafe<string | boolean>({ type: ["string", "boolean"], title: "a condition" });
const Ref = Type.Unsafe<string | number>({ type: ["string", "number"], title: "a git branch, tag or commit" });
const Dimensions = Type.Array(Formula, { maxItems: MAX_RANK, title: `a list of up to ${MAX_RANK} sizes` });
const Extent = OneOrList(Formula, { minItems: 1, maxItems: 3 });
/** Any text passes, since a parameter may supply it. */
const Suggested = (examples: readonly string[]) => Type.String({ examples: [...examples] });

const Fill = Closed({
  fixture: Optional(Type.Enum(FIXTURES), "Pins the fixture. Otherwise each input set chooses it."),
  scale: Optional(Formula, "Floating point: multiplies the fixture's values."),
  range: Optional(
    Type.Array(Formula, { minItems: 2, maxItems: 2 }),
    "The lowest and the highest value of integers, and of uniform, permutation and offsets.",
  ),
  distribution: Optional(Type.Enum(DISTRIBUTIONS), "Every input set draws from this, instead of its fixture."),
  mean: Optional(Formula, "Of normal, and of the logarithm of log_normal. Default: 0."),
  std: Optional(Formula, "The standard deviation of normal, and of the logarithm of log_normal. Default: 1."),
  per_row: Optional(Flag, "Each row is a permutation of its own. Default: the whole tensor is one."),
  generator: Optional(Text, "A TypeScript, JavaScript or Python file that makes the values."),
  function: Optional(Text, "The generator's function."),
  npy: Optional(Text, "A NumPy file that holds the values."),
  vary: Optional(Flag, "false: every input set has the NumPy file's values, and not only the timed one."),
});

const Tolerance = Closed({
  atol: Optional(Formula, "An element passes when |actual - expected| <= atol + rtol * |expected|."),
  rtol: Optional(Formula, "See atol."),
  row_sum: Optional(Formula, "Bounds the error of each row's sum."),
  row_l1: Optional(Formula, "Bounds the sum of each row's absolute errors."),
});

const Tensor = Closed({
  role: Optional(Type.Enum([...TENSOR_ROLES, "clobbered"]), "Required, unless an extended file gives it."),
  dtype: Optional(
    Suggested(VIEW_DTYPES),
    "A dtype, or $parameter. Default: fp32, or the control's if the shape is inferred.",
  ),
  shape: Optional(Dimensions, "Required, except for an output that a Python control returns."),
  max_shape: Optional(
    Dimensions,
    "Instead of shape: the upper bound of a returned output whose shape depends on the data.",
  ),
  strides: Optional(Dimensions, "In elements. 0 broadcasts an input along an axis. Default: contiguous."),
  fill: Optional(Fill, "Where an input's values come from. Default: the fixtures."),
  domain: Optional(
    Type.Array(Type.Unsafe<string | number | null>({ type: ["string", "number", "null"] }), {
      minItems: 2,
      maxItems: 2,
    }),
    "The lowest and the highest value in any input set. null leaves a side open.",
  ),
  tolerance: Optional(
    Tolerance,
    "How far an output may be from the oracle. Default: derived from the control's error.",
  ),
  if: Optional(Condition, "The tensor exists only in cases that meet this."),
});

const Method = Type.Enum(METHODS);
const Cache = Type.Enum(CACHES);
const timing = {
  methods: Optional(OneOrList(Method), "Timing methods. Default: graph-event."),
  cache: Optional(OneOrList(Cache), "Each method runs in each of these states. Default: warm and cold."),
  timings: Optional(
    Type.Array(Closed({ method: Method, cache: Cache }), { minItems: 1 }),
    "Exactly these pairs, instead of methods and cache.",
  ),
  calls: Optional(Formula, "Calls in a batch. Default: sized by a pilot."),
  replays: Optional(Formula, "Batches in a sample. Default: sized by a pilot."),
};

const caseSettings = {
  name: Optional(Text, "May use $parameter. Default: the parameters and their values."),
  timed: Optional(Flag, "false: the case is only validated."),
  ...timing,
};
const Case = Type.Unsafe<Static<ReturnType<typeof Closed<typeof caseSettings>>>>({
  ...Type.Object(caseSettings),
  ...MapOf(Identifier, OneOrList(Scalar)),
  title: "parameters and their values, such as {rows: 16}",
});

const armSettings = {
  source: Optional(Text, "A .cu or .py file, or a prebuilt .ptx, .cubin or .so."),
  kernel: Optional(Text, "A __global__ function, with its template arguments. Without it, the source is a launcher."),
  grid: Optional(Extent, "Blocks."),
  block: Optional(Extent, "Threads in a block."),
  cluster: Optional(Extent, "Blocks in a cluster."),
  cooperative: Optional(Flag, "Launches the kernel cooperatively."),
  shared: Optional(Formula, "Dynamic shared memory, in bytes."),
  args: Optional(Type.Array(Scalar), "The kernel's arguments: a tensor, a tensor + elements, or an expression."),
  function: Optional(Text, "A Python function that takes tensors and parameters by name."),
  setup: Optional(Text, "A Python function, called once a case, that returns the function to time."),
  defines: Optional(MapOf(Identifier, Scalar), "Macros for nvcc."),
  options: Optional(MapOf(Identifier, Scalar), "Values for the launcher, the Python function or the launch."),
  flags: Optional(Texts, "Arguments for nvcc, one an item."),
  include: Optional(Texts, "Directories of headers."),
  link: Optional(Texts, "Libraries for a launcher, such as cublas."),
  ref: Optional(Ref, "Takes the sources from this git revision."),
  host: Optional(Name, "Arms with the same label share a process."),
  build: Optional(
    Closed({ command: Text, sources: Optional(Texts, "Patterns for the files that the command builds from.") }),
    "The project's build command. It runs at the project's root.",
  ),
  expect: Optional(
    Closed({
      kernels: Optional(Formula, "Kernels in one call."),
      marker: Optional(Text, "The text of the binary's ABA_MARKER."),
    }),
    "An arm that violates one of these fails.",
  ),
};

const Values = MapOf(Identifier, Type.Array(Formula, { minItems: 1, uniqueItems: true }));
const Tune = Closed({
  defines: Optional(Values, "Values to try for each macro."),
  options: Optional(Values, "Values to try for each option."),
  where: Optional(OneOrList(Condition), "Conditions that a point has to meet."),
  analyser: Optional(Text, "A command that checks a point before it is compiled."),
  budget_s: Optional(Seconds, "GPU seconds for the search."),
  calls: Optional(Type.Integer({ minimum: 1, maximum: 4096 }), "Calls in a batch. Default: as aba collect sizes it."),
  rounds: Optional(Type.Integer({ minimum: 1, maximum: 1000 }), "Rounds of the refinement stage. Default: 6."),
  finalists: Optional(Type.Integer({ minimum: 1, maximum: 64 }), "Candidates in the final. Default: 4."),
  sanitize: Optional(Flag, "Finalists have to pass racecheck and synccheck. Default: true."),
});

const Arm = Closed({
  name: Optional(Name, "The control's name. Other arms are named by their keys."),
  like: Optional(Name, "Starts from the settings of another arm."),
  ...armSettings,
  when: Optional(
    Type.Array(Closed({ if: Condition, ...armSettings })),
    "Settings for the cases that meet a condition.",
  ),
  tune: Optional(Tune, "A space for aba tune to search."),
  tuned_as: Optional(Name, "Takes the points chosen for this other arm, and is not searched itself."),
});
const ArmRef = Type.Unsafe<Static<typeof Arm>>({ $ref: "#/definitions/arm" });
const Arms = ByType("object", MapOf(Name, ArmRef), OneOrList(Name, {}));

const Oracle = Closed({
  builtin: Optional(Suggested(ORACLES), "A built-in oracle."),
  bind: Optional(MapOf(Identifier, Identifier), "The experiment's tensor for each of the oracle's tensor names."),
  options: Optional(MapOf(Identifier, Formula), "The options of a built-in oracle or predicate, such as epsilon."),
  source: Optional(Text, "A TypeScript, JavaScript or Python file."),
  framework: Optional(Type.Enum(["torch"]), "The function takes tensors on the GPU, as a Python arm does."),
  function: Optional(Text, "Returns the expected outputs. Without a framework, it takes (inputs, params)."),
  setup: Optional(Text, "With a framework: returns the function, as an arm's setup does."),
  predicate: Optional(
    Text,
    "Returns true, or what is wrong. Without a framework, it takes (inputs, outputs, params). Without a source: topk, argmax, argmin or sort.",
  ),
});

const Protocol = Closed({
  ...timing,
  cold: Optional(Type.Enum(["evict", "rotate"]), "How a cold call is made cold. Default: rotate."),
  power_mode: Optional(
    Type.Enum(POWER_MODES),
    "burst (default): idle gaps keep the card under its power cap. sustained: each arm runs until its clock settles.",
  ),
  interleave_above_us: Optional(NonNegativeNumber, "Where every call takes this long, the arms' samples alternate."),
  fixtures: Optional(
    OneOrList(Type.Enum([...FIXTURES, "all"])),
    "More inputs to validate on. all: every one but masked.",
  ),
  stress: Optional(Flag, "false: omits the input sets row_scales and large_scale."),
  seed: Optional(Type.Integer({ minimum: 0, maximum: 2 ** 32 - 1 }), "Fixes the inputs. Default: drawn for each run."),
  blocks: Optional(PositiveInteger(10_000), "A fixed number of A/B/A blocks. Default: until the result is clear."),
  samples: Optional(PositiveInteger(10_000), "Samples in each measurement of a block. Default: from a pilot."),
  threshold: Optional(Fraction, "A smaller difference counts as the same."),
  drift_limit: Optional(Fraction, "The most that the control may change within a block."),
  warmup_ms: Optional(NonNegativeNumber, "How long the clocks are warmed."),
  warm_each_arm: Optional(Flag, "Every arm gets warmup_ms, not only the control."),
  sample_ms: Optional(Type.Number({ exclusiveMinimum: 0 }), "How long a sample should last."),
  soak_replays: Optional(PositiveInteger(1_000_000), "Checked replays of one graph that cycle over the input sets."),
  sanitize: Optional(Flag, "Runs memcheck, racecheck and synccheck."),
  profile: Optional(Flag, "Runs Nsight Compute."),
  cpus: Optional(PositiveInteger(4096), "Pins the collector to this many CPUs."),
  timeout_s: Optional(Seconds, "One request to the GPU that takes longer has hung."),
  budget_s: Optional(Seconds, "GPU seconds for the run."),
});

const Hypothesis = Closed({
  statement: Text,
  case: Name,
  candidates: OneOrList(Name),
  speedup: Type.Number({ exclusiveMinimum: 0 }),
  method: Optional(Method, "Default: the case's first."),
  cache: Optional(Cache, "Default: the case's first."),
});

const ExperimentFile = Closed({
  extends: Optional(Texts, "Files whose settings this one starts from."),
  name: Optional(Name, "Default: the file's name, or its directory's for experiment.yaml."),
  notes: Optional(Text, "Free text for the packet."),
  params: Optional(MapOf(Identifier, Scalar), "Parameters of every case. $(expression) derives one from others."),
  tensors: Optional(MapOf(Identifier, Tensor), "The tensors, by name."),
  inputs: Optional(
    Closed({ source: Text, function: Text }),
    "A Python function that returns every input that has no fill, as framework tensors.",
  ),
  cases: Optional(OneOrList(Case), "The parameters of each case. A list of values makes a matrix."),
  flops: Optional(Formula, "Floating-point operations in one call, for TFLOP/s."),
  bytes: Optional(Formula, "Bytes that one call reads and writes, for GB/s. Default: the inputs' and outputs' sizes."),
  common: Optional(ArmRef, "Settings under every arm."),
  arms: Optional(MapOf(Name, ArmRef), "Arms for control, candidates, references and like to name."),
  control: Optional(ByType("object", ArmRef, Name), "The baseline arm."),
  candidates: Optional(Arms, "The arms to compare with the control."),
  references: Optional(Arms, "Arms that are timed but get no verdict and no validation."),
  base: Optional(Ref, "Compares the working tree with this git revision."),
  search: Optional(Text, "Takes the choices from the search of this other experiment file."),
  oracle: Optional(
    ByType("object", Oracle, Suggested([...ORACLES, "control"])),
    "Default: agreement with the control.",
  ),
  protocol: Optional(Protocol, "How to measure."),
  expect: Optional(
    Closed({
      differing_files: Optional(Texts, "The only files that may differ between the control and a candidate."),
      same_binary: Optional(Type.Array(Type.Array(Name, { minItems: 2 })), "Lists of arms that load one binary."),
    }),
    "An arm that violates one of these fails.",
  ),
  hypotheses: Optional(Type.Array(Hypothesis), "Gains declared before measuring."),
  accepted: Optional(
    Type.Array(Closed({ case: Name, candidate: Name, reason: Text })),
    "Losses that the author asks the maintainers to accept. aba check shows each reason with the failure.",
  ),
});

export const EXPERIMENT_SCHEMA = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "settings such as tensors:, cases: and control:",
  ...ExperimentFile,
  definitions: { arm: Arm },
};

export type ExperimentFile = Static<typeof ExperimentFile>;
export type ArmEntry = Static<typeof Arm>;
export type CaseEntry = Static<typeof Case>;
export type TensorEntry = Static<typeof Tensor>;
export type ProtocolEntry = Static<typeof Protocol>;
