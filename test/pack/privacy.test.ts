import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { verifyPacket } from "../../replay/index.ts";
import { BAG } from "../../src/format/bag.ts";
import { sha256 } from "../../src/format/digest.ts";
import {
  COMMON_SECRETS,
  createSecretPatterns,
  findLeaks,
  type MachineIdentity,
  redact,
} from "../../src/privacy/patterns.ts";
import { createRecordSanitizer } from "../../src/privacy/sanitize.ts";
import { assertSourcesArePublic } from "../../src/support/leak-scan.ts";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import { createSyntheticRun, SYNTHETIC_MACHINE } from "../support/synthetic-run.ts";
import { createSyntheticPacket, getFindingsAfter, packToTemporary } from "../support/tamper.ts";
import { expandTokens } from "./private-values.ts";

const createMachine = (home: string, repo: string, overrides: Partial<MachineIdentity> = {}): MachineIdentity => ({
  ...SYNTHETIC_MACHINE,
  home,
  repo,
  user: home.split(/[\\/]/).at(-1)!,
  ...overrides,
});
const MACHINES = {
  linux: createMachine("/home/ada", "/home/ada/kernels", {
    device_ids: ["GPU-1f2e3d4c-5b6a-7988-a7b6-c5d4e3f2a1b0", "1650123045678"],
  }),
  macos: createMachine("/Users/Zoë Ng", "/Users/Zoë Ng/my kernels", { temp: "/var/folders/zz/k3j2h1g0f9e8d7/T" }),
  windows: createMachine("C:\\Users\\Ada L", "C:\\Users\\Ada L\\kernels", {
    temp: "C:\\Users\\Ada L\\AppData\\Local\\Temp",
  }),
  wsl: createMachine("/home/ada", "/mnt/c/Users/Ada L/kernels"),
  cluster: createMachine("/gpfs/u/alovelace", "/scratch/alovelace/kernels", { host: "node17.hpc.example.org" }),
  root: createMachine("/root", "/tmp/tmp.X4b/clone", { host: "modal" }),
  a: createMachine("/home/a", "/home/a/k", { host: "b" }),
};
type MachineName = keyof typeof MACHINES;

// Assembled at run time, so that secret scanners do not flag this file.
const CREDENTIAL = ["ghp", "0aB1cD2eF3gH4iJ5kL6mN7oP8qR9sT0uV1wX"].join("_");

const REDACTIONS: [MachineName, string, string][] = [
  ["linux", "/home/ada/kernels/a.cu(3): error", "<REPO>/a.cu(3): error"],
  ["linux", "-I/home/ada/kernels/include -o /tmp/x.o", "-I<REPO>/include -o <USER_TEMP>/x.o"],
  ["linux", "-Wl,-rpath,/home/ada/lib:/home/ada/kernels", "-Wl,-rpath,<USER>/lib:<REPO>"],
  ["linux", "‘/home/ada/kernels’ is not /home/ada.", "‘<REPO>’ is not <USER>."],
  ["linux", "/home/ada/kernels-old /home/ada/kernels2", "<USER>/kernels-old <USER>/kernels2"],
  ["linux", "/home/adam/kernels", "<USER>/kernels"],
  ["linux", "../../../home/ada/notes", "../../..<USER>/notes"],
  ["linux", "file:///home/ada/kernels/o.ts:3", "file://<REPO>/o.ts:3"],
  ["linux", "\u001b[01m/home/ada/kernels/a.cu", "\u001b[01m<REPO>/a.cu"],
  ["linux", String.raw`{"at":"\/home\/ada\/kernels\/a"}`, String.raw`{"at":"<REPO>\/a"}`],
  ["linux", "/tmp/torchinductor_ada/x.py", "<USER_TEMP>/torchinductor_<USER>/x.py"],
  ["linux", "ada@gpu-box-17:~$", "<USER>@<HOST>:~$"],
  ["linux", "GPU-1f2e3d4c-5b6a-7988-a7b6-c5d4e3f2a1b0, serial 1650123045678", "<DEVICE>, serial <DEVICE>"],
  ["linux", "illegal access at 0x7f3a5c000200", "illegal access at <ADDRESS>"],
  [
    "linux",
    `token ${CREDENTIAL} https://${["ada", "pass1"].join(":")}@example.org`,
    "token <SECRET> https://<SECRET>@example.org",
  ],
  ["macos", "/Users/Zoë Ng/my kernels/a.cu", "<REPO>/a.cu"],
  ["macos", "/Users/Zoë Ng/my kernels/a.cu".normalize("NFD"), "<REPO>/a.cu"],
  ["macos", "file:///Users/Zo%C3%AB%20Ng/x", "file://<USER>/x"],
  ["macos", String.raw`"/Users/Zo\u00eb Ng/x"`, '"<USER>/x"'],
  ["macos", "/private/var/folders/zz/k3j2h1g0f9e8d7/T/x", "<USER_TEMP>/x"],
  ["windows", String.raw`C:\Users\Ada L\kernels\a.cu`, String.raw`<REPO>\a.cu`],
  ["windows", "c:/users/ada l/kernels/a.cu", "<REPO>/a.cu"],
  ["windows", String.raw`"C:\\Users\\Ada L\\AppData\\Local\\Temp\\x"`, String.raw`"<USER_TEMP>\\x"`],
  ["windows", "/mnt/c/Users/Ada L/x /c/Users/Ada L/kernels", "<USER>/x <REPO>"],
  ["wsl", String.raw`C:\Users\Ada L\kernels\a.cu`, String.raw`<REPO>\a.cu`],
  ["wsl", String.raw`\\wsl.localhost\Ubuntu\home\ada\x`, String.raw`<USER>\x`],
  ["cluster", "/scratch/alovelace/kernels/a /gpfs/u/alovelace/b /work/alovelace/c", "<REPO>/a <USER>/b /work/<USER>/c"],
  ["cluster", "on node17.hpc.example.org", "on <HOST>"],
  ["root", "/tmp/tmp.X4b/clone/a.cu /tmp/other /root/.cache/aba", "<REPO>/a.cu <USER_TEMP>/other <USER>/.cache/aba"],
  ["a", "-Isrc/tmp -Llib/home/a -I/home/a/k -isystem/home/a", "-Isrc/tmp -Llib/home/a -I<REPO> -isystem<USER>"],
  ["a", "/home/a/k/a/b.cu", "<REPO>/a/b.cu"],
];

for (const [machineName, raw, published] of REDACTIONS) {
  test(`on ${machineName}, ${JSON.stringify(raw)} becomes ${JSON.stringify(published)}`, () => {
    assert.equal(redact(raw, createSecretPatterns(MACHINES[machineName])), expandTokens(published));
  });
}

const HARMLESS = `#include "/usr/local/cuda/include/cuda.h"
// The root of a tree; a / b; multimodal, modal; see https://example.org/home/page and src/home/ada/x, docs/root/y.
// Ada GPUs (sm_89, "ada"), readable. /tmpfs /rootfs/x /opt/nvidia/nsight-compute /home/user/project
const unsigned long long kMax = 0x7fffffffffffffffull, kMask = 0x7fffffffffff; float a = root(b) / tmp / 2;`;

test("ordinary code and tool paths are neither changed nor reported, whoever the user is", () => {
  for (const identity of Object.values(MACHINES)) {
    assert.equal(redact(HARMLESS, createSecretPatterns(identity)), HARMLESS);
    assertSourcesArePublic(new Map([["root/a.cu", Buffer.from(HARMLESS)]]), identity);
  }
});

test("a source may name /tmp, and is scanned in UTF-16 too", () => {
  assertSourcesArePublic(new Map([["a.cu", Buffer.from('fopen("/tmp/dump.bin")')]]), MACHINES.root);
  const littleEndian = Buffer.from("\ufeffname: x\r\ninclude: [/home/ada/include]\r\n", "utf16le");
  for (const bytes of [littleEndian, Buffer.from(littleEndian).swap16()]) {
    assert.throws(
      () => assertSourcesArePublic(new Map([["x.yaml", bytes]]), MACHINES.linux),
      /x\.yaml:2: contains the home directory/,
    );
  }
});

const sanitizeJson = (json: string, machine: MachineIdentity): string =>
  createRecordSanitizer(machine, "{}")(json, false, JSON.parse(json));

const directoryName = fc.stringMatching(/^Q[a-zé李]{3,6}( [A-Z][a-z]{2,5})?$/u);
const arbitraryMachine = fc
  .tuple(fc.constantFrom("/home/", "/Users/", "C:\\Users\\", "/mnt/d/Users/", "/nfs/u/"), directoryName, directoryName)
  .map(([parent, user, project]) => {
    const slash = parent.at(-1)!;
    return createMachine(parent + user, parent + user + slash + project);
  });
const prefix = fc.constantFrom("", " ", "\n", "\t", "'", '"', "(", "=", " -I", ",", "[", "é: ");
const suffix = fc.constantFrom("", "/a.cu", "\\a.cu", " ", ":12", ")", '"', "\n", ". ");
const encoding = fc.constantFrom<((path: string) => string)[]>(
  (path) => path,
  (path) => path.replaceAll("\\", "/"),
  (path) => JSON.stringify(path).slice(1, -1),
  (path) => path.normalize("NFD"),
);
const mentions = fc.array(fc.tuple(prefix, fc.constantFrom("home", "repo"), encoding, suffix), {
  minLength: 1,
  maxLength: 4,
});

test("redaction removes every encoding of a private directory, is idempotent, and passes both scans", () => {
  const property = fc.property(arbitraryMachine, mentions, (owner, parts) => {
    const secrets = createSecretPatterns(owner);
    const raw = parts.map(([start, directory, encode, end]) => start + encode(owner[directory]) + end).join(" ");
    const json = sanitizeJson(JSON.stringify({ reason: raw }), owner);
    assert.doesNotMatch(json, /Q/);
    assert.equal(sanitizeJson(json, owner), json);
    for (const patterns of [secrets, COMMON_SECRETS])
      assert.deepEqual(findLeaks("results.json", Buffer.from(json), patterns, false), []);
    assert.notDeepEqual(findLeaks("a.cu", Buffer.from(raw), secrets, true), []);
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

test("redaction leaves every number, and any JSON with nothing private, byte for byte", () => {
  const createRecord = (path: string) =>
    `{ "n": [18446744073709551615, 1.10, 1e-7, -0, 1650123045678],\n"p":"${path}" }`;
  assert.equal(sanitizeJson(createRecord("/home/ada/x.cu"), MACHINES.linux), createRecord(expandTokens("<USER>/x.cu")));
  const property = fc.property(fc.json({ stringUnit: "binary" }), (json) =>
    assert.equal(sanitizeJson(json, MACHINES.linux), json),
  );
  fc.assert(property, { seed: 3 });
});

test("a packet holds nothing of its machine, and a redacted file's digest is keyed with the salt", () => {
  const reason = `/home/ada/kernels/tuned.cu: fault at 0x7f3a5c000200 on gpu-box-17 (${MACHINES.linux.device_ids[0]})`;
  const run = createSyntheticRun({ private: MACHINES.linux, failed: [{ arm: "tuned", cause: "crash", reason }] });
  const { files, index, experiments } = verifyPacket(packToTemporary(run)).packet!;
  const raw = readFileSync(join(run, "synthetic/results.json"));
  const { salt } = JSON.parse(readFileSync(join(run, "run.json"), "utf8"));

  assert.equal(
    experiments[0]!.summary!.unmeasured[0]!.reason,
    expandTokens("<REPO>/tuned.cu: fault at <ADDRESS> on <HOST> (<DEVICE>)"),
  );
  assert.equal(index!.files["synthetic/results.json"]!.raw, createHmac("sha256", salt).update(raw).digest("hex"));
  const forbidden = new RegExp(`/home/ada|gpu-box|1f2e3d4c|0x7f3a|${salt}|${sha256(raw)}`);
  for (const [path, { bytes }] of files) assert.doesNotMatch(bytes.toString(), forbidden, path);
});

test("a leak in a source stops the pack with its file and line, and a credential is not repeated", () => {
  const text = `// tuned\n#include "/home/ada/secret/tile.cuh"\n// ${CREDENTIAL}\n`;
  const run = createSyntheticRun({ sources: { tuned: [{ path: "gpu-box-17.cu", text }] } });
  const { status, stderr } = runAba(["pack", run, "--out", createTemporaryDirectory()]);
  assert.equal(status, 1);
  assert.match(stderr, /sources\/gpu-box-17\.cu: the file name contains the host name/);
  assert.match(stderr, /sources\/gpu-box-17\.cu:2: contains the home directory \(\/home\/ada\)/);
  assert.match(stderr, /sources\/gpu-box-17\.cu:3: contains a credential\n/);
  assert.ok(!stderr.includes(CREDENTIAL));
});

test("replay finds a leak on its own, in a record, a source or the README", () => {
  const packet = createSyntheticPacket({ cases: 1 });
  const findings = getFindingsAfter(packet, (edit) => {
    edit.editRecord("environment", ({ command }) => command.push(String.raw`C:\Users\Ada L\x.yaml`));
    edit.editText(edit.getPath("sources/synthetic.yaml"), (text) => `${text}# ${CREDENTIAL}\n`);
    edit.editText(BAG.readme, (text) => `${text}\nRan on ${MACHINES.linux.device_ids[0]}.\n`);
  });
  assert.deepEqual(
    findings.map(({ code, file }) => `${code} ${file}`),
    ["README.md", "data/synthetic/environment.json", "data/synthetic/sources/synthetic.yaml"].map(
      (file) => `private-data ${file}`,
    ),
  );
});
