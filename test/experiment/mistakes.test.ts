import assert from "node:assert/strict";
import { test } from "node:test";
import { runAba } from "../support/cli.ts";
import { createExperimentProject, getErrorMessage, loadPlan, SIMPLE } from "./project.ts";

const replaceText = (from: string, to: string): string => SIMPLE.replace(from, () => to);
const withShape = (to: string): string => replaceText("[n]", to);
const withCandidate = (settings: string): string => replaceText("source: b.cu", settings);
const withKernelArgs = (args: string): string =>
  withCandidate(`source: b.cu, kernel: k, grid: 1, block: 32, args: ${args}`);
const repeatUnderAnchor = (name: string, item: string): string => `${name}: &${name} [${Array(9).fill(item)}]\n`;
const ALIAS_EXPANSION = [..."abcdefgh"]
  .map((name, index) => repeatUnderAnchor(name, index ? `*${"abcdefgh"[index - 1]}` : "1"))
  .join("");

/** The file, and how its message goes on after "experiment.yaml:". */
const INVALID_FILES: Record<string, [string, RegExp]> = {
  "an empty file": ["# nothing\n", /^1:1: the file is empty/],
  "a Markdown fence": [`\`\`\`yaml\n${SIMPLE}\`\`\``, /^1:1: .*Markdown code fence/],
  "a tab": [replaceText("  x:", "\tx:"), /^2:1: .*Indent with spaces/],
  "a repeated key": [`${SIMPLE}${SIMPLE}`, /^8:1: .*unique/],
  "a second document": [`${SIMPLE}---\n${SIMPLE}`, /^8:1: a file holds one experiment/],
  "an alias of itself": ["params: &p { a: *p }", /nested too deeply/],
  "aliases that multiply": [ALIAS_EXPANSION, /repeats too much/],
  "a misspelt setting": [replaceText("candidates", "candidate"), /^6:1: .*Did you mean "candidates"\?/],
  "a misspelt setting of an arm": [withCandidate("sorce: b.cu"), /^7:11: candidates.mine.sorce: .*"source"/],
  "a missing space": [withCandidate("source:b.cu"), /^7:11: .*a colon and a space/],
  "a misspelt role": [replaceText("role: in", "role: inn"), /^2:14: tensors.x.role: .*Did you mean "in"\?/],
  "a role in full": [replaceText("role: in", "role: input"), /Did you mean "in"\?/],
  "a missing shape": [replaceText(", shape: [n]", ""), /^2:3: tensors.x: "shape:" is missing/],
  "a percentage": [`${SIMPLE}protocol: { threshold: 1% }`, /^8:24: .*0.005 for 0.5%, but found "1%"/],
  "too few blocks": [`${SIMPLE}protocol: { blocks: 0 }`, /^8:21: protocol.blocks: must be >= 1, but found 0/],
  "a name that is a path": [replaceText("mine", "../up"), /^7:3: .*expected a name of letters/],
  "PyTorch's name for a dtype": [replaceText("role: in", "role: in, dtype: bfloat16"), /^2:25: .*"bf16"/],
  "an unknown parameter": [withShape("[m]"), /^2:26: tensors.x.shape\[0\]: in case n=1000, .*"m". Did you mean "n"\?/],
  "a fraction for a size": [withShape("[n / 3]"), /^2:26: .*n \/ 3 is 333.3.*Use ceil/],
  "a negative dimension": [withShape("[n - 1001]"), /expected at least 0, but n - 1001 is -1/],
  "a comma within brackets": [withShape("[ceil_div(n, 2)]"), /^2:26: .*put it in quotes/],
  "an unquoted negation": [replaceText("role: in", "role: in, if: !n && 1"), /starts with "!" in quotes/],
  "a negation and a space": [replaceText("role: in", "role: in, if: ! n"), /starts with "!" in quotes/],
  "a huge tensor": [withShape("[n, 2 ** 40]"), /limit of 1 TiB/],
  "overlapping strides": [withShape("[4, n], strides: [n - 1, 1]"), /\[999, 1\] makes rows of \[4, 1000\] overlap/],
  "a range beyond the dtype": [withShape("[n], dtype: uint8, fill: { range: [0, n] }"), /within uint8/],
  "a fill on an output": [replaceText("role: out", "role: out, fill: {}"), /^3:\d+: .*poisoned, not filled/],
  "no output": [replaceText("role: out", "role: scratch"), /no tensor is out or inout/],
  "a singular for a case's setting": [replaceText("n: 1000", "n: 1000, method: single-call"), /did you mean "methods"/],
  "a typo beside a default": [
    replaceText("1000 }", "1, col: 2 }\nparams: { cols: 8 }"),
    /^4:\d+: .*did you mean "cols"/,
  ],
  "a repeated case": [replaceText("1000", "[4, 4]"), /two cases are named n=4/],
  "an oversized matrix": [
    replaceText("n: 1000", [..."abcdefgn"].map((key) => `${key}: [1,2,3,4]`).join()),
    /10000 cases/,
  ],
  "a misspelt file": [withCandidate("source: c.cu"), /^7:19: .*no file c.cu. Did you mean "a.cu"\?/],
  "a file outside the project": [withCandidate("source: ../b.cu"), /outside the project/],
  "a launch with no kernel": [withCandidate("source: b.cu, grid: 1"), /a launcher has no such setting.*"kernel:"/],
  "a define for a cubin": [
    withCandidate("source: b.cubin, kernel: k, defines: { N: 1 }"),
    /does not compile this file/,
  ],
  "a kernel with no block": [withCandidate("source: b.cu, kernel: k, grid: 1"), /^7:3: .*"block:" is missing/],
  "an unknown argument": [
    withKernelArgs("[x, yy]"),
    /args\[1\]: there is no tensor or parameter "yy". Did you mean "y"/,
  ],
  "Python with no function": [withCandidate("source: peer.py"), /needs one of "function:" and "setup:"/],
  "an option that hides a parameter": [withCandidate("source: b.cu, options: { n: 1 }"), /"n" is also a parameter/],
  "an arm like itself": [withCandidate("like: mine"), /like: mine forms a cycle/],
  "an unknown arm": [`${SIMPLE}references: [mines]`, /^8:14: .*Did you mean "mine"/],
  "one arm in two roles": [`${SIMPLE}references: [mine]`, /two arms are named mine/],
  "the reserved name": [replaceText("mine", "recheck"), /second measurement/],
  "no candidate": [SIMPLE.replace(/candidates.*/s, ""), /nothing is compared with the control/],
  "a source to link": [withCandidate("source: b.cu, link: [a.cu]"), /expected a library\. #include a\.cu/],
  "a ref without git": [withCandidate("source: b.cu, ref: main"), /needs a git repository/],
  "a misspelt oracle": [`${SIMPLE}oracle: sofmax`, /^8:9: .*Did you mean "softmax"/],
  "shapes that do not fit the oracle": [`${SIMPLE}oracle: sum`, /one element for each row of x, but x is \[1000\]/],
  "too few tensors for the oracle": [`${SIMPLE}oracle: add`, /add needs a tensor for "a"/],
  "an output that nothing checks": [
    replaceText("cases", "  z: { role: out, shape: [1] }\noracle: copy\ncases"),
    /does not check z/,
  ],
  "a hypothesis on an untimed cache": [
    `${SIMPLE}hypotheses: [{ statement: s, case: n=1000, candidates: mine, speedup: 2, cache: cold }]\nprotocol: { cache: warm }`,
    /not timed with this method and cache/,
  ],
  "a space with no fitting point": [
    withCandidate("source: b.cu, tune: { options: { w: [1] }, where: w > n }"),
    /no point/,
  ],
  "a file that extends itself": [`${SIMPLE}extends: experiment.yaml`, /^8:10: .*extends itself/],
};

for (const [description, [yaml, expected]] of Object.entries(INVALID_FILES)) {
  test(`${description} is rejected with its location and cause`, () => {
    const message = getErrorMessage(() => loadPlan(yaml));
    assert.match(message, /^experiment\.yaml:\d+:\d+: /);
    assert.match(message.slice("experiment.yaml:".length), expected);
  });
}

test("a mistake in an extended file is located in that file", () => {
  const message = getErrorMessage(() => loadPlan("extends: base.yaml", { "base.yaml": withShape("[rows]") }));
  assert.match(message, /^base\.yaml:2:26: /);
});

test("the command lists a file's mistakes in order, exits with 2 and prints no stack", () => {
  const { status, stderr } = runAba(["build"], {
    cwd: createExperimentProject(`protocl: {}\n${replaceText("role: out", "role: 1")}`),
  });
  assert.equal(status, 2);
  assert.match(stderr, /^aba: experiment\.yaml:1:1: .*"protocol"\?\nexperiment\.yaml:4:14: .*\n$/);
});
