import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { promisify } from "node:util";
import { analyseBarriers } from "../../src/ptx/analyse.ts";
import { type PtxModule, parsePtx } from "../../src/ptx/parser.ts";

const DIRECTORY = join(import.meta.dirname, "../../fixtures/barriers/corpus");
const FILES = ["rules.cu", "applications.cu"];
const EXPECTED_STATUS: Record<string, string> = { safe: "safe", divergent: "divergent", "data-dependent": "unknown" };

function readLaunches(file: string) {
  const text = readFileSync(join(DIRECTORY, file), "utf8");
  return [...text.matchAll(/((?:^\/\/ expect .*\n)+)KERNEL\((\w+)\)/gm)].flatMap(([, lines, kernelName]) =>
    [...lines!.matchAll(/expect (\S+) (.*)/g)].map(([, label, settings]) => {
      const readNumbers = (key: string) =>
        new RegExp(`\\b${key}=(\\S+)`).exec(settings!)?.[1]?.split(",").map(Number) ?? [];
      const launch = {
        block: readNumbers("block"),
        grid: readNumbers("grid"),
        cluster: readNumbers("cluster"),
        arguments: [undefined, BigInt(readNumbers("n")[0] ?? 0)],
      };
      return { file, sourceLines: text.split("\n"), kernelName: kernelName!, label: label!, settings, launch };
    }),
  );
}

async function compileCorpus(flag: string): Promise<PtxModule> {
  const args = ["-ptx", "-arch=sm_90", "-std=c++17", flag, "-w", FILES[0]!, "-include", FILES[1]!, "-o", "-"];
  return parsePtx((await promisify(execFile)("nvcc", args, { cwd: DIRECTORY, maxBuffer: 2 ** 26 })).stdout);
}

describe("the corpus", { skip: spawnSync("nvcc", ["--version"]).status !== 0 && "nvcc is not installed" }, () => {
  let [module, debugModule]: PtxModule[] = [];
  before(async () => {
    [module, debugModule] = await Promise.all(["-lineinfo", "-G"].map(compileCorpus));
  });

  for (const { file, sourceLines, kernelName, label, settings, launch } of FILES.flatMap(readLaunches)) {
    test(`${kernelName} with ${settings} is ${label}`, () => {
      const optimised = analyseBarriers(module!, kernelName, launch);
      const unoptimised = analyseBarriers(debugModule!, kernelName, launch);
      // As in a build, unoptimised code that is proved safe overrules the optimised code.
      const result = unoptimised.status === "safe" && optimised.status !== "safe" ? unoptimised : optimised;
      assert.equal(result.status, EXPECTED_STATUS[label], JSON.stringify({ ...result, witness: undefined }));
      if (result.status !== "divergent") return;
      const { source } = result.location;
      assert.ok(source?.file.endsWith(file), source?.file);
      if (file === "rules.cu" && kernelName !== "barrier_in_each_branch")
        assert.match(sourceLines[source!.line - 1]!, /divergent here/);
      assert.ok(result.witness.arrivingThreads.length > 0);
    });
  }
});
