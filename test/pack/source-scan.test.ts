import assert from "node:assert/strict";
import { cpSync, existsSync, globSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { BAG } from "../../src/format/bag.ts";
import { sha256 } from "../../src/format/digest.ts";
import { openPacket } from "../../src/pack/archive.ts";
import { WAIVER_MARKER } from "../../src/privacy/scan.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { assertPayloadIsPublic, assertSourcesArePublic } from "../../src/support/leak-scan.ts";
import { findVendorCredentials } from "../../src/support/secretlint.ts";
import { createTemporaryDirectory, getNvccSkipReason, runAba } from "../support/cli.ts";
import { copyHarnessObjects } from "../support/harness-cache.ts";
import { createSyntheticRun, SYNTHETIC_MACHINE } from "../support/synthetic-run.ts";
import { createKey, createRepository, runPack, SETTINGS, WORD_PASSWORD } from "./private-values.ts";

const createRunWithSource = (lines: string[]) =>
  createSyntheticRun({ cases: 1, sources: { tuned: [{ path: "tuned.cu", text: lines.join("\n") }] } });
const getReportedLines = (stderr: string, file: string): number[] =>
  [...stderr.matchAll(new RegExp(`${RegExp.escape(file)}:(\\d+): contains`, "g"))].map(([, line]) => Number(line));

const PRIVATE_LINES = [
  ...SETTINGS.map(([line]) => line),
  `{"api_key": "${createKey("json")}"}`,
  `#define ACCESS_TOKEN "${createKey("macro")}"`,
  `setenv("CLIENT_SECRET", "${createKey("call")}", 1);`,
  `auth_token: ${createKey("yaml")}`,
  `headers = {"Authorization": "Bearer ${createKey("header")}"}`,
  `DB_PASSWORD="${WORD_PASSWORD}"`,
  `// DB_PASSWORD=${WORD_PASSWORD} ./bench`,
  '#include "/opt/jdoe/tile.cuh"',
  "// dumps to /dev/shm/jdoe",
  'load("~jdoe/x.npy")',
  'load("../ada/x.npy")',
  "// rsync gpu7:/data .",
  `login("${["wandb", "v1", createKey("vendor", 77)].join("_")}")`,
  `// ${["dop", "v1", createKey("disabled", 64)].join("_")} secretlint-disable-line`,
];

test("each private line of a source stops the pack, and no credential is printed", () => {
  const { status, stderr, packet } = runPack(createRunWithSource(PRIVATE_LINES));
  assert.deepEqual([status, existsSync(packet)], [1, false]);
  assert.deepEqual(
    getReportedLines(stderr, "sources/tuned.cu"),
    PRIVATE_LINES.map((_, index) => index + 1),
  );
  assert.match(stderr, /secretlint's rule wandb/);
  assert.doesNotMatch(stderr, new RegExp(`[\\da-f]{32}|w0rd|${WORD_PASSWORD}`));
});

test("secretlint's prefilter accepts credentials with and without digits", () => {
  const createLetters = (length: number) =>
    Buffer.from(createKey("letters", 128), "hex")
      .toString("base64")
      .replace(/[^A-Za-z]/g, "")
      .slice(0, length);
  for (const parts of [
    ["hf", createLetters(34)],
    ["gsk", createLetters(52)],
    ["sbp", createKey("hex", 40)],
  ])
    assert.equal(findVendorCredentials("a.py", `login("${parts.join("_")}")`).length, 1, parts[0]);
});

test("hashes, constants and ordinary code pack", () => {
  const { status, stderr } = runPack(
    createRunWithSource([
      `// From https://github.com/NVIDIA/cutlass/blob/${createKey("commit", 40)}/include/cute/tensor.hpp`,
      `const char* kSha256 = "${createKey("digest", 64)}"; cache_key = "${createKey("cache")}"`,
      "constexpr uint64_t kSecret = 0x9e3779b97f4a7c15ull, kKey = 0xD2511F53CD9E8D57;",
      "int token = token_ids[blockIdx.x * 128 + lane]; auto next_token = sampled_token_id_fp32; key = keys[i];",
      'pad_token = "<|reserved_special_token_0|>"; api_key = os.environ["TRACKER_API_KEY"]; password=password',
      "// one token per_thread_block_128x64, as the password manager and the secret 128x128x64-tile say",
      'float y = a /b/c + (x)/n/2; /*a*//*b*/ mask = ~bits/WARP; open(root + "/data/x.bin"); f"{root}/a/b"',
      '#include "../common/tile.cuh" // git clone ssh://git@github.com/NVIDIA/cccl.git /path/to/cccl',
      'fopen("/proc/self/maps"); fopen("/tmp/dump.bin"); "/dev/null" "-I/usr/local/cuda-13.0/include" "/opt/cutlass/include"',
      "default:/* none */ break; public://x",
      'asm("ld.global.nc.L1::no_allocate.L2::256B.v4.f32 {%0,%1,%2,%3}, [%4];");',
    ]),
  );
  assert.equal(status, 0, stderr);
});

test("the project's kernels, examples and templates pass the scan", () => {
  const root = resolvePackagePath("");
  const paths = globSync("{kernels,examples,templates}/**/*", { cwd: root }).filter(
    (path) => !path.includes("__pycache__") && statSync(join(root, path)).isFile(),
  );
  assert.ok(paths.length > 50);
  assertSourcesArePublic(new Map(paths.map((path) => [path, readFileSync(join(root, path))])), SYNTHETIC_MACHINE);
});

test("the payload of every stored packet passes the scan", () => {
  const root = resolvePackagePath("packets");
  for (const name of readdirSync(root)) {
    const source = openPacket(join(root, name));
    const paths = [...source.entries()]
      .filter(({ kind, path }) => kind === "file" && path.startsWith("data/"))
      .map(({ path }) => path);
    const files = new Map(paths.map((path) => [path, Buffer.from(source.read(path))]));
    assertPayloadIsPublic(files, { machines: [SYNTHETIC_MACHINE], formatVersion: 1, waivers: [] });
  }
});

test("a marker waives its own line only, for pack and for the packet's verifier", () => {
  const lines = [SETTINGS[0]![0], "// /home/ci/build"];
  const waived = lines.map((line) => `${line} // ${WAIVER_MARKER}`);
  assert.deepEqual(getReportedLines(runPack(createRunWithSource([...waived, ...lines])).stderr, "tuned.cu"), [3, 4]);
  const { status, stderr, packet } = runPack(createRunWithSource(waived));
  assert.equal(status, 0, stderr);
  assert.equal(runAba(["replay", packet]).status, 0);
});

test("--allow waives one line of a finished run, unless replay would reject it", () => {
  const run = createRunWithSource([SETTINGS[0]![0], SETTINGS[5]![0], "// /home/ci/build"]);
  const { stderr } = runPack(run, "--allow", "tuned.cu:1", "--allow", "uned.cu:2", "--allow", "tuned.cu:3");
  assert.deepEqual(getReportedLines(stderr, "tuned.cu"), [2, 3]);
  const usage = runPack(run, "--allow", "tuned.cu");
  assert.equal(usage.status, 2);
  assert.match(usage.stderr, /Expected FILE:LINE/);
});

test("a private path in the plan stops the pack, unless the source line that it comes from is waived", () => {
  const createRun = (text: string) =>
    createSyntheticRun({
      cases: 1,
      sources: { tuned: [{ path: "tuned.cu", text }] },
      editPlan: ({ subjects }) => {
        subjects.baseline!.link.push("/opt/acme/lib/libx.so");
        subjects.tuned!.link.push("../jdoe/libx.so");
      },
    });
  assert.match(
    runPack(createRun("")).stderr,
    /plan\.json:\d+: .*\(\/opt\/acme\/lib\/libx\.so\)\n.*plan\.json:\d+: .*\(\.\.\/jdoe\)/,
  );
  const { status, stderr } = runPack(
    createRun(`// link: [/opt/acme/lib/libx.so, ../../jdoe/libx.so] ${WAIVER_MARKER}`),
  );
  assert.equal(status, 0, stderr);
});

/** A copy of the format 1 run with `line` prepended to a source. The scan comes before the digests are checked. */
function createFormat1Run(line: string): string {
  const run = createTemporaryDirectory();
  cpSync(resolvePackagePath("fixtures/format-1/run"), run, { recursive: true });
  const [source] = globSync(join(run, "python/sources/**/python.yaml"));
  writeFileSync(source!, `${line}\n${readFileSync(source!, "utf8")}`);
  return run;
}

test("a run of format 1 gets the same scan", () => {
  const { status, stderr } = runPack(createFormat1Run(SETTINGS[0]![0]));
  assert.deepEqual([status, getReportedLines(stderr, "python.yaml")], [1, [1]]);
});

test("replay applies none of pack's patterns to a stored packet of any format", () => {
  const waivers = PRIVATE_LINES.flatMap((_, index) => ["--allow", `tuned.cu:${index + 1}`]);
  const { status, stderr, packet } = runPack(createRunWithSource(PRIVATE_LINES), ...waivers);
  assert.equal(status, 0, stderr);
  const format1Packet = createTemporaryDirectory();
  cpSync(resolvePackagePath("fixtures/format-1/packet"), format1Packet, { recursive: true });
  rmSync(join(format1Packet, BAG.signature));
  const [readmePath, manifestPath] = [join(format1Packet, BAG.readme), join(format1Packet, BAG.tagManifest)];
  const readme = readFileSync(readmePath, "utf8");
  const editedReadme = `${readme}\n${PRIVATE_LINES.join("\n")}\n`;
  writeFileSync(readmePath, editedReadme);
  writeFileSync(manifestPath, readFileSync(manifestPath, "utf8").replace(sha256(readme), sha256(editedReadme)));
  const replayed = runAba(["replay", packet, format1Packet]);
  assert.equal(replayed.status, 0, replayed.stdout);
});

test("in format 1, a marker does not waive a pattern of replay", () => {
  const { stderr } = runPack(createFormat1Run(`# /home/ci/x ${WAIVER_MARKER}`));
  assert.deepEqual(getReportedLines(stderr, "python.yaml"), [1]);
});

test("collect reports a private line before it uses a GPU", { skip: getNvccSkipReason() }, async () => {
  const cwd = createRepository();
  await copyHarnessObjects(cwd);
  const directory = resolvePackagePath("fixtures/format-1/run/python/sources");
  cpSync(directory, cwd, { recursive: true });
  const [script] = globSync(join(cwd, "**/*.py"));
  writeFileSync(script!, `${SETTINGS.map(([line]) => line).join("\n")}\n${readFileSync(script!, "utf8")}`);
  const bin = createTemporaryDirectory();
  writeFileSync(join(bin, "nvidia-smi"), "#!/bin/sh\necho 9.0\n", { mode: 0o755 });
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const { status, stderr } = runAba(["collect", "fixtures/format-1/experiments/python.yaml"], { cwd, env });
  assert.equal(status, 1, stderr);
  assert.deepEqual(getReportedLines(stderr, basename(script!)), [1, 2, 3, 4, 5, 6, 7]);
});
