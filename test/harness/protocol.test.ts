import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempDisposableSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, before, describe, test } from "node:test";
import * as fc from "fast-check";
import { generateProtocolFiles, listFields, toHarnessSchema } from "../../scripts/protocol-doc.ts";
import { DTYPES, MAX_RANK, TENSOR_ROLES } from "../../src/format/constants.ts";
import { findViolations, type Schema } from "../../src/format/schema-validator.ts";
import { COMMANDS, ERROR_KINDS, ErrorResponse, type HarnessRequest } from "../../src/harness/protocol/index.ts";
import { CODECS } from "../../src/numerics/dtypes.ts";

const HARNESS_DIRECTORY = join(import.meta.dirname, "../../harness");
const SOURCE_TEXT = readdirSync(HARNESS_DIRECTORY)
  .filter((name) => /\.(cpp|cu)$/.test(name))
  .map((name) => readFileSync(join(HARNESS_DIRECTORY, name), "utf8"))
  .join("\n");

const findInSource = (pattern: RegExp): string[] => [...SOURCE_TEXT.matchAll(pattern)].map((match) => match[1]!);
const listMessageFields = (direction: "request" | "response") =>
  Object.values(COMMANDS).flatMap((command) => listFields(command[direction] as Schema));
const listFieldNames = (direction: "request" | "response") =>
  new Set(listMessageFields(direction).map(({ name }) => name));

describe("the protocol's definition", () => {
  for (const [path, expected] of generateProtocolFiles()) {
    test(`${basename(path)} is up to date`, () => {
      assert.ok(readFileSync(path, "utf8") === expected, `${path} is stale. Run: node scripts/protocol-doc.ts`);
    });
  }

  test("every field has a description", () => {
    const fields = [...listMessageFields("request"), ...listMessageFields("response")];
    const undescribed = fields.filter(({ schema }) => !schema.description).map(({ path }) => path);
    assert.deepEqual(undescribed, []);
  });

  test("only the error response has the field `error`", () => {
    assert.ok(!listFieldNames("response").has("error"));
  });

  test("a request cannot use a keyword that the harness would ignore", () => {
    const schema = { properties: { name: { pattern: "^a" } } };
    assert.throws(() => toHarnessSchema(schema, "define_case"), /define_case\.name: .* the keyword pattern/);
  });
});

describe("the harness's source agrees with the definition", () => {
  test("on the commands", () => {
    assert.deepEqual(findInSource(/^COMMAND\((\w+)\)/gm).sort(), Object.keys(COMMANDS).sort());
  });

  test("on the request fields that it reads", () => {
    assert.deepEqual(
      new Set([...findInSource(/\["(\w+)"\]/g), ...findInSource(/(?:request\.|tolerance->)find_member\("(\w+)"/g)]),
      listFieldNames("request").add("command"),
    );
  });

  test("on the response fields that it writes", () => {
    const expected = listFieldNames("response").union(new Set(Object.keys(ErrorResponse.properties)));
    const written = new Set(findInSource(/\.set\("(\w+)"/g));
    // A key of the `attributes` map, and the fields that are written from a table of function attributes.
    assert.deepEqual(written.difference(expected), new Set(["access_policy_bytes"]));
    const tableKeys = new Set(findInSource(/\{"(\w+)", CU_FUNC_ATTRIBUTE/g));
    const writtenByPython = new Set([
      "dtype",
      "shape",
      ...Object.keys(COMMANDS.measure_usage.response.properties.usage.properties),
    ]);
    assert.deepEqual(expected.difference(written).difference(tableKeys).difference(writtenByPython), new Set());
  });

  test("on the error kinds", () => {
    const kinds = new Set(findInSource(/(?:CommandError|make_error_response)\("(\w+)"/g));
    assert.deepEqual(kinds.difference(new Set(Object.keys(ERROR_KINDS))), new Set());
  });

  test("on the largest rank", () => {
    const header = readFileSync(join(HARNESS_DIRECTORY, "../kernels/include/aba.h"), "utf8");
    assert.equal(Number(header.match(/max_rank = (\d+)/)![1]), MAX_RANK);
  });
});

const TENSOR = {
  ...{ name: "x", role: "in", dtype: "bf16", storage_bytes: 2 ** 40, shape: [2, 3], strides: [3, 1] },
  ...{ scale_length: 3, measure_row_errors: false },
} as const;
const KERNEL = {
  ...{ kind: "kernel", path: "/größe/a\tb.cubin", module_key: "tiled", symbol: "_Z1kPf" },
  ...{ grid: [4, 1, 1], block: [256, 1, 1], cooperative: false, shared_bytes: 0 },
  args: [{ tensor: "x", offset_bytes: 16 }, { hex: "0000803f" }],
} as const;
const makeDefineRequest = (changes = {}) => ({
  command: "define_case",
  case: "c",
  tensors: [{ ...TENSOR, ...changes }],
});
const makeBindRequest = (subject: object, params: object = { n: 1e21, mode: "7" }) => ({
  ...{ command: "bind_arm", binding: "c/a", case: "c" },
  ...{ params, subject },
});
const VALID_REQUESTS = [
  makeDefineRequest(),
  makeBindRequest(KERNEL),
  makeBindRequest({ ...KERNEL, cluster: [2, 1, 1] }),
  makeBindRequest({ kind: "launcher", path: "a.so" }),
  makeBindRequest({ kind: "python", path: "a.py", tree: "/", entry: "run", is_factory: true }),
  {
    command: "set_layout",
    case: "c",
    guard_bytes: 0,
    tensors: { x: { offset_bytes: 0, copy_count: 1, stride_bytes: 0 } },
  },
  {
    command: "validate_outputs",
    input_set: 1,
    sample_indices: { y: [0, 5] },
    tolerances: { y: { atol: 1e-7, rtol: 0, scale_rtol: 0.5, accepts_nan: true } },
  },
] as HarnessRequest[];

/** Every value that differs from `value` by one replaced, removed or added part. */
function* generateMutations(value: unknown): Generator<unknown> {
  yield* [null, true, -1, 0, 1.5, 2 ** 53, "text", [], {}];
  if (Array.isArray(value)) {
    yield* [value.slice(1), [...value, value[0]]];
    for (const [index, item] of value.entries())
      for (const next of generateMutations(item)) yield value.with(index, next);
  } else if (typeof value === "object" && value !== null) {
    yield { ...value, extra: 1 };
    for (const [key, member] of Object.entries(value)) {
      yield Object.fromEntries(Object.entries(value).filter(([other]) => other !== key));
      for (const next of generateMutations(member)) yield { ...value, [key]: next };
    }
  }
}

describe("the harness's request loop", { skip: spawnSync("g++", ["--version"]).status !== 0 && "needs g++" }, () => {
  let directory: ReturnType<typeof mkdtempDisposableSync>;
  before(() => {
    directory = mkdtempDisposableSync(join(tmpdir(), "aba-protocol-"));
    const sources = ["json_parser.cpp", "json_writer.cpp", "schema_validator.cpp", "protocol.cpp"];
    const flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-D_GLIBCXX_ASSERTIONS", "-I."];
    const stub = join(import.meta.dirname, "protocol-stub.cpp");
    execFileSync("g++", [...flags, ...sources, stub, "-o", join(directory.path, "stub")], { cwd: HARNESS_DIRECTORY });
  });
  after(() => directory.remove());

  function runStub(mode: "serve" | "parse" | "types", lines: string[] = []) {
    const input = lines.map((line) => `${line}\n`).join("");
    const output = execFileSync(join(directory.path, "stub"), [mode], { input, encoding: "utf8" });
    return output
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  }
  const toLines = (values: unknown[]) => values.map((value) => JSON.stringify(value));
  const sendRequests = (...requests: unknown[]) => runStub("serve", toLines(requests));
  const parseValues = (lines: string[]) => runStub("parse", lines).map(({ value }) => value);

  test("C++ has the same dtypes, element sizes and roles", () => {
    const [{ dtypes, roles }] = runStub("types");
    assert.deepEqual(dtypes, Object.fromEntries(DTYPES.map((dtype) => [dtype, CODECS[dtype].bytes])));
    assert.deepEqual(new Set(roles), new Set(TENSOR_ROLES));
  });

  test("strings survive, whether escaped or not", async () => {
    const strings = await fc.sample(fc.string({ unit: "binary" }), { numRuns: 300, seed: 1 });
    strings.push('"\\/\b\f\n\r\t\0');
    const escapeUnits = (text: string) =>
      `"${text.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
    assert.deepEqual(parseValues(toLines(strings)), strings);
    assert.deepEqual(parseValues(strings.map(escapeUnits)), strings);
    assert.deepEqual(parseValues([String.raw`"\u00E9\/"`]), ["é/"]);
  });

  test("an unpaired surrogate becomes U+FFFD", () => {
    const strings = ["\ud83d", "\ude00a", "\ud83d\ud83d\ude00", "\ud83d\u0001"];
    const expected = strings.map((text) => text.toWellFormed());
    assert.deepEqual(parseValues(toLines(strings)), expected);
  });

  test("doubles keep their bits and their text", async () => {
    const doubles = await fc.sample(fc.double({ noNaN: true, noDefaultInfinity: true }), { numRuns: 500, seed: 1 });
    const lines = toLines([...doubles, Number.MIN_VALUE, Number.MAX_VALUE, 0.1, 1e21]).concat("-0", "1E+2");
    for (const [index, { bits, text }] of parseValues(lines).entries()) {
      assert.equal(text, lines[index]);
      assert.equal(Buffer.from(bits, "hex").readDoubleBE(), Number(text));
    }
  });

  test("integers are exact over the range of int64_t, and nothing else is one", () => {
    const exact = ["9007199254740993", "9223372036854775807", "-9223372036854775808"];
    const integers = parseValues([...exact, "2.0", "1e3", "9223372036854775808", "1e19", "1.5"]).map((v) => v.integer);
    assert.deepEqual(integers, [...exact, "2", "1000", undefined, undefined, undefined]);
  });

  test("whitespace may surround every token", () => {
    assert.deepEqual(parseValues([' { "a" :\t[ true , null , [ ] ] , "" : { } }\r']), [
      { a: [true, null, []], "": {} },
    ]);
  });

  test("malformed JSON is rejected, with its position", () => {
    const numbers = ["01", "-", "1.", ".5", "+1", "1e", "0x10", "NaN", "1e999"];
    const strings = ['"a', '"\t"', '"\\x"', '"\\', '"\\u12"', '"\\u-123"', '"\\u', "'a'"];
    const containers = ["[", "[1,]", "[1 2]", "{", '{"a"}', '{"a":1,}', "{a:1}", '{"a":1,"a":2}', "[".repeat(1e5)];
    const lines = ["", "tru", "{} {}", "\0", ...numbers, ...strings, ...containers];
    const results = runStub("parse", lines);
    for (const [index, line] of lines.entries())
      assert.match(results[index].error ?? line, /^invalid JSON at byte \d+/);
    assert.deepEqual(runStub("parse", ["[1 2]"]), [{ error: `invalid JSON at byte 3: expected ',' or ']', got "2]"` }]);
  });

  test("a valid request reaches its handler unchanged", () => {
    assert.deepEqual(sendRequests(...VALID_REQUESTS), VALID_REQUESTS);
  });

  const INVALID_REQUESTS: [unknown, string][] = [
    [[], "request: expected object, got an array of length 0"],
    [{}, "command: expected the name of a command, got none"],
    [{ command: "run" }, 'command: expected the name of a command, got "run"'],
    [{ command: "open_device" }, "open_device.cpu_count: expected a value, got none"],
    [{ command: "open_device", cpu_count: "2" }, 'open_device.cpu_count: expected integer, got "2"'],
    [{ command: "open_device", cpu_count: -1 }, "open_device.cpu_count: expected at least 0, got -1"],
    [{ command: "stop_harness", force: true }, "stop_harness.force: expected no such field, got true"],
    [makeDefineRequest({ dtype: 3 }), `define_case.tensors[0].dtype: expected one of ${DTYPES.join(", ")}, got 3`],
    [
      makeDefineRequest({ role: "output" }),
      `define_case.tensors[0].role: expected one of ${TENSOR_ROLES.join(", ")}, got "output"`,
    ],
    [
      makeDefineRequest({ shape: Array(9).fill(1) }),
      "define_case.tensors[0].shape: expected a length of at most 8, got an array of length 9",
    ],
    [makeBindRequest(KERNEL, { n: null }), "bind_arm.params.n: expected number or string, got null"],
    [
      makeBindRequest({ kind: "ptx", path: "a" }),
      'bind_arm.subject.kind: expected "kernel" or "launcher" or "python", got "ptx"',
    ],
    [makeBindRequest({ kind: "python", path: "a" }), "bind_arm.subject.tree: expected a value, got none"],
    [makeBindRequest({ ...KERNEL, args: [{ hex: 1 }] }), "bind_arm.subject.args[0].hex: expected string, got 1"],
  ];
  for (const [request, message] of INVALID_REQUESTS) {
    test(`an invalid request is answered: ${message}`, () => {
      assert.deepEqual(sendRequests(request), [{ error: "protocol", message }]);
    });
  }

  test("C++ and TypeScript accept the same requests", () => {
    for (const { command, ...fields } of VALID_REQUESTS) {
      const mutations = [...generateMutations(fields)].filter((value) => value?.constructor === Object) as object[];
      const responses = sendRequests(...mutations.map((mutation) => ({ command, ...mutation })));
      for (const [index, mutation] of mutations.entries()) {
        const isValid = findViolations(COMMANDS[command].request as Schema, mutation).length === 0;
        assert.equal(responses[index].error, isValid ? undefined : "protocol", JSON.stringify(mutation));
      }
    }
  });

  test("the loop continues after an error, and ends at stop_harness", () => {
    const lines = toLines(["run_batch", "stop_harness", "probe_timer"].map((command) => ({ command })));
    const [malformed, ...responses] = runStub("serve", ["{", ...lines]);
    assert.deepEqual(findViolations(ErrorResponse as Schema, malformed), []);
    assert.deepEqual(responses, [{ error: "setup", message: "there is no live batch" }, {}]);
  });
});
