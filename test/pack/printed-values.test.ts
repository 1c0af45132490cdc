import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createReasonSanitizer } from "../../src/privacy/sanitize.ts";
import { createDirectory } from "../import/run-import.ts";
import { runAba } from "../support/cli.ts";
import { createSyntheticRun, SYNTHETIC_MACHINE } from "../support/synthetic-run.ts";
import { expandTokens, runPack, WORD_PASSWORD } from "./private-values.ts";

const REASONS: [printed: string, published: string][] = [
  ["jdoe has no quota on Zeus (job jdoe_17)", "<USER> has no quota on <HOST> (job <USER>_17)"],
  ["jdoe@zeus.lab.example: denied", "<USER>@<HOST>: denied"],
  ["ask jane.roe+gpu@acme.example or <jdoe@acme.example>.", "ask <EMAIL> or <<EMAIL>>."],
  [`login with password ${WORD_PASSWORD} failed`, "login with password <SECRET> failed"],
  [`the password '${WORD_PASSWORD} two' has expired`, "the password <SECRET> has expired"],
];
const PUBLIC_REASON = "a password is required; undefined memcpy@GLIBC_2.14, f@libcudart.so.13 in y = x @ w; zeuses";

test("a reason loses short names, e-mail addresses and passwords, and a source that has the same words still packs", () => {
  const reason = [...REASONS.map(([printed]) => printed), PUBLIC_REASON].join("\n");
  const { status, stderr, packet } = runPack(
    createSyntheticRun({
      cases: 1,
      private: { user: "jdoe", host: "zeus.lab.example" },
      sources: { tuned: [{ path: "k.cu", text: "// By jane.roe@acme.example\nint zeus, jdoe;\n" }] },
      failed: [{ arm: "tuned", cause: "crash", reason }],
    }),
  );
  assert.equal(status, 0, stderr);
  const [{ arms }] = JSON.parse(readFileSync(join(packet, "data/synthetic/results.json"), "utf8"));
  const expected = [...REASONS.map(([, published]) => expandTokens(published)), PUBLIC_REASON];
  assert.deepEqual(arms[1].reason.split("\n"), expected);
});

test("a name that diagnostics use as a word is replaced only after a label", () => {
  const sanitizeReason = createReasonSanitizer({ ...SYNTHETIC_MACHINE, user: "max", host: "ws" });
  assert.equal(
    sanitizeReason("max error in ws; user 'max' on host ws"),
    expandTokens("max error in ws; user '<USER>' on host <HOST>"),
  );
});

test("a credential from the collection's environment is removed by a pack that lacks the variable", () => {
  const benchmarks = [
    { name: "add", run_type: "iteration", iterations: 1, real_time: 1, time_unit: "us" },
    { name: "load", run_type: "iteration", error_occurred: true, error_message: `no access (${WORD_PASSWORD})` },
  ];
  const text = JSON.stringify({ context: {}, benchmarks });
  const cwd = createDirectory({ "a.json": text, "b.json": `${text}\n` });
  const args = [
    "import",
    "--format",
    "google-benchmark",
    "--control",
    "a.json",
    "--candidate",
    "b.json",
    "--out",
    "run",
  ];
  const imported = runAba(args, { cwd, env: { PGPASSWORD: WORD_PASSWORD, OTHER_TOKEN: "unprinted" } });
  assert.equal(imported.status, 0, imported.stderr);
  assert.doesNotMatch(readFileSync(join(cwd, "run/run.json"), "utf8"), /unprinted/);
  const { status, stderr, published } = runPack(join(cwd, "run"));
  assert.equal(status, 0, stderr);
  assert.ok(published.includes(expandTokens("no access (<SECRET>)")));
  assert.ok(!published.includes(WORD_PASSWORD));
});
