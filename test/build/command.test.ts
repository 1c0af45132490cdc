import assert from "node:assert/strict";
import { chmodSync, cpSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { before, describe, test } from "node:test";
import { findExperimentsUnder } from "../../src/build/targets.ts";
import { createTemporaryDirectory, getNvccSkipReason, runAba } from "../support/cli.ts";
import { copyHarnessObjects } from "../support/harness-cache.ts";
import { ARCH, createProject, runShell, SCALE, writeFiles } from "./project.ts";

const createExperiment = ({ args = "x, y, n, 2.5", dtype = "fp32", kernel = "scale" } = {}) => `
tensors:
  x: {role: in, dtype: ${dtype}, shape: [n]}
  y: {role: out, dtype: fp32, shape: [n]}
cases: [{n: 256}]
common: {source: k.cu, grid: 1, block: 256}
control: {kernel: scale, args: [x, y, n, 2.5]}
candidates:
  other: {kernel: ${kernel}, args: [${args}]}
`;
const FILES = { "k.cu": SCALE, "experiment.yaml": createExperiment() };

/** Puts a script named nvcc first on PATH. */
function withNvcc(script: string): Record<string, string> {
  const directory = createProject({ nvcc: `#!/bin/sh\n${script}\n` });
  chmodSync(join(directory, "nvcc"), 0o755);
  return { PATH: directory + delimiter + process.env.PATH };
}

describe("aba build", { skip: getNvccSkipReason() }, () => {
  const root = createProject(FILES);
  const buildFile = (file: string, text: string) => {
    writeFiles(root, { [file]: text });
    return runAba(["build", file, "--arch", ARCH], { cwd: root });
  };
  let first: ReturnType<typeof runAba>;
  before(async () => {
    await copyHarnessObjects(root);
    first = runAba(["build", "--arch", ARCH], { cwd: root });
  });

  test("builds the nearest experiment and the harness under the project", () => {
    assert.equal(first.status, 0, first.stderr);
    assert.match(first.stdout, /^experiment\.yaml for sm_90\n.*Registers.*\n {2}control +built +1 +\d+/);
    assert.match(runShell(root, "ls .aba/cache/harness/*"), /^aba-harness$/m);
  });

  test("compiles nothing in another directory with a copied cache, and then does not start nvcc at all", () => {
    const copy = createTemporaryDirectory();
    writeFiles(copy, FILES);
    for (const part of [".aba/cache/builds", ".aba/cache/system", ".aba/cache/harness"])
      cpSync(join(root, part), join(copy, part), { recursive: true });
    const env = withNvcc(`echo "$*" >>"${copy}/calls"; exec "${runShell(root, "command -v nvcc")}" "$@"`);
    assert.equal(runAba(["build", "--arch", ARCH], { cwd: copy, env }).stdout, first.stdout);
    assert.doesNotMatch(runShell(copy, "cat calls && rm calls"), / -o /);
    assert.equal(runAba(["build", "--arch", ARCH], { cwd: copy, env }).stdout, first.stdout);
    assert.equal(existsSync(join(copy, "calls")), false);
  });

  test("a divergent barrier exits with 1 and names its cause and line", () => {
    writeFiles(root, { "barrier.cu": SCALE.replace("  if (i < n)", "  if (i < 32) __syncthreads();\n  if (i < n)") });
    const { status, stderr } = buildFile("barrier.yaml", createExperiment().replace("k.cu", "barrier.cu"));
    assert.equal(status, 1);
    assert.match(stderr, /^other: barrier-divergence in case \S+: barrier\.cu:3: .* bypassed by threads 32-255\.$/m);
  });

  test("a subject that does not build exits with 1 and says why", () => {
    const { status, stdout, stderr } = buildFile("name.yaml", createExperiment({ kernel: "scael" }));
    assert.equal(status, 1);
    assert.match(stdout, /other +failed/);
    assert.match(stderr, /^other: k\.cu has no kernel "scael"/m);
  });

  test("arguments that do not fit the kernel exit with 2, naming file, arm and case", () => {
    const { status, stderr } = buildFile("count.yaml", createExperiment({ args: "x, y, n" }));
    assert.equal(status, 2);
    assert.match(
      stderr,
      /count\.yaml: arm other, case n=256: the kernel takes 4 arguments \(float const\*, .* gives 3/,
    );
    assert.match(
      buildFile("dtype.yaml", createExperiment({ dtype: "fp16" })).stderr,
      /points to fp32, and the tensor x is fp16/,
    );
  });

  /** The shared bytes of each subject tell which WORDS the compiler found. */
  const SIZED = `__global__ void sized(float* y) {
  __shared__ float words[WORDS];
  words[threadIdx.x] = y[0];
  __syncthreads();
  y[threadIdx.x] = words[(int)y[1]];
}
`;
  const createSizedExperiment = (
    settings: string,
    rest = "candidates: {other: {}}",
  ) => `tensors: {y: {role: out, shape: [32]}}
common: {source: k.cu, kernel: sized, grid: 1, block: 32, args: [y], ${settings}}
control: {}
${rest}
`;
  function buildIn(directory: string, files: Record<string, string>, env?: Record<string, string>) {
    writeFiles(join(root, directory), files);
    return runAba(["build", directory, "--arch", ARCH], { cwd: root, env });
  }
  const readSharedBytes = ({ stdout }: { stdout: string }) => Number(/built +1 +\d+ +(\d+)/.exec(stdout)?.[1]);
  const defineWords = (count: number) => `#define WORDS ${count}\n`;

  for (const [directory, where, preamble, settings, shadowingHeader] of [
    ["beside", "beside the header that names it", '#include "lib/a.h"', "include: inc", "lib/words.h"],
    ["flags", "in a directory of flags", '#include "words.h"', "flags: -I flags/new -Iflags/inc", "new/words.h"],
    ["macro", "that a macro names", '#define NAME "words.h"\n#include NAME', "include: inc", "words.h"],
    [
      "system",
      "ahead of the system's",
      `#include <iso646.h>\n#ifndef WORDS\n${defineWords(32)}#endif`,
      "include: inc",
      "inc/iso646.h",
    ],
  ] as const) {
    test(`a new header ${where} is compiled, not ignored by the cache`, () => {
      const files = {
        "lib/a.h": '#include "words.h"\n',
        "inc/words.h": defineWords(32),
        "k.cu": `${preamble}\n${SIZED}`,
      };
      assert.equal(
        readSharedBytes(buildIn(directory, { ...files, "experiment.yaml": createSizedExperiment(settings) })),
        128,
      );
      assert.equal(readSharedBytes(buildIn(directory, { [shadowingHeader]: defineWords(64) })), 256);
    });
  }

  test("CPATH is followed from one of the project's directories to another, and never leads a revision there", () => {
    const files = {
      "a/words.h": defineWords(32),
      "b/words.h": defineWords(64),
      "k.cu": `#include "words.h"\n${SIZED}`,
    };
    const path = (name: string) => ({ CPATH: join(root, "cpath", name) });
    assert.equal(
      readSharedBytes(buildIn("cpath", { ...files, "experiment.yaml": createSizedExperiment("") }, path("a"))),
      128,
    );
    assert.equal(readSharedBytes(buildIn("cpath", {}, path("b"))), 256);

    runShell(root, "git init -q && git add cpath && git commit -qm first");
    const { status, stderr } = buildIn(
      "cpath",
      { "experiment.yaml": createSizedExperiment("", "base: HEAD") },
      path("b"),
    );
    assert.equal(status, 1);
    assert.match(stderr, /^base: The compiler read the working tree's cpath\/b\/words\.h, not the revision's/m);
  });

  test("a build command's sources are found in a directory with brackets, and a pattern that finds none fails", () => {
    const createFiles = (pattern: string) => ({
      "k.cu": defineWords(32) + SIZED,
      "src/notes.h": "",
      "experiment.yaml": createSizedExperiment(`build: {command: "true", sources: ["${pattern}"]}`),
    });
    assert.equal(buildIn("old (1) [a]", createFiles("src/*.h")).status, 0);
    const { status, stderr } = buildIn("typo", createFiles("src"));
    assert.equal(status, 1);
    assert.match(stderr, /No file matches typo\/src, .* DIRECTORY\/\*\*/);
  });

  test("-arch=native means the architecture that is asked for, whatever this machine has", () => {
    const files = { "k.cu": `#define WORDS (__CUDA_ARCH__ / 10)\n${SIZED}` };
    for (const flags of ["-arch=native", "-arch native"]) {
      assert.equal(
        readSharedBytes(buildIn("native", { ...files, "experiment.yaml": createSizedExperiment(`flags: ${flags}`) })),
        360,
      );
    }
  });

  test("a library that is linked by its path loads from any directory, and two of one name get a process each", () => {
    const createLinkedExperiment = (host: string) => `tensors: {y: {role: out, shape: [1]}}
control: {source: k.cu, link: [old/libown.so]}
candidates: {other: {source: k.cu, link: [new/libown.so], ${host}}}`;
    const launcher = "#include <aba.h>\nvoid own();\nvoid aba_launch(const aba::Call&) { own(); }\n";
    writeFiles(join(root, "linked"), { "k.cu": launcher, "own.cc": "void own() {}\n" });
    runShell(join(root, "linked"), "mkdir old new && g++ -shared -fPIC own.cc -o old/libown.so && cp old/* new");
    const clash = buildIn("linked", { "experiment.yaml": createLinkedExperiment("") });
    assert.match(clash.stderr, /cannot load both linked\/old\/libown\.so and linked\/new\/libown\.so/);
    assert.equal(buildIn("linked", { "experiment.yaml": createLinkedExperiment("host: second") }).status, 0);
    const loaded = runShell(root, 'cd .aba && find . -name launcher.so -exec ldd {} ";"');
    assert.match(loaded, /linked\/old\/libown\.so \(0x/);
    assert.match(loaded, /linked\/new\/libown\.so \(0x/);
  });

  test("a launch that the architecture does not allow exits with 1", () => {
    const { status, stderr } = buildFile("wide.yaml", createExperiment().replace("other: {", "other: {block: 2048, "));
    assert.equal(status, 1);
    assert.match(stderr, /^other: its launch in case n=256 is not possible: 2048 threads in a block/m);
  });

  test("an error in a Python arm fails its subject, and a missing oracle exits with 1 too", () => {
    writeFiles(root, { "arm.py": "def f(x, weight): pass\n", "oracle.ts": "export function check() {}\n" });
    const python = buildFile("python.yaml", `${createExperiment()}  torch: {source: arm.py, function: f}\n`);
    assert.equal(python.status, 1);
    assert.match(python.stdout, /torch +failed/);
    assert.match(python.stderr, /^torch: arm\.py:1: f requires "weight"/m);
    const oracle = buildFile("oracle.yaml", `${createExperiment()}oracle: {source: oracle.ts, function: chek}\n`);
    assert.equal(oracle.status, 1);
    assert.match(oracle.stderr, /^oracle: oracle\.ts exports no function "chek"/m);
  });

  test("an unknown architecture is rejected with the known ones", () => {
    const { status, stderr } = runAba(["build", "--arch", "90"], { cwd: root });
    assert.equal(status, 2);
    assert.match(stderr, /cannot build for "90".*sm_90/);
  });
});

test("without nvcc, build says what is missing and what works", () => {
  const { status, stderr } = runAba(["build"], { cwd: createProject(FILES), env: { PATH: "", CUDA_HOME: "" } });
  assert.equal(status, 2);
  assert.match(stderr, /nvcc is neither on PATH.*12\.4 or newer.*replay.*work without it/);
});

test("a toolkit older than 12.4 is rejected", () => {
  const env = withNvcc("echo 'Cuda compilation tools, release 12.3, V12.3.107'");
  const { status, stderr } = runAba(["build"], { cwd: createProject(FILES), env });
  assert.equal(status, 2);
  assert.match(stderr, /is CUDA 12\.3\.107, and aba needs 12\.4 or newer/);
});

test("a directory's experiments leave out the files that are only a common part", async () => {
  const root = createProject({
    "common.yaml": "tensors: {}",
    "small.yaml": "extends: common.yaml\ncandidates: [a]\ncases: [{n: 1}]",
    "more/large.yaml": "extends: [../small.yaml]",
  });
  assert.deepEqual(await findExperimentsUnder(root), [join(root, "more/large.yaml"), join(root, "small.yaml")]);
});
