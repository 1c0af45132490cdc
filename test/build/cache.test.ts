import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, test } from "node:test";
import { computeFileDigest } from "../../src/support/files.ts";
import { createTemporaryDirectory, getNvccSkipReason } from "../support/cli.ts";
import { buildTestSubject, createProject, runShell, writeFiles } from "./project.ts";

const FILES = {
  "src/fill.cu": '#include "value.h"\nnamespace { __global__ void fill(int* y) { *y = VALUE + EXTRA; } }\n',
  "second/value.h": "#define VALUE 1\n",
};
const FILL = { path: "src/fill.cu", entry: "fill", include: ["first", "second"], defines: { EXTRA: "0" } };
const getCubinDigest = ({ build: { cubins } }: Awaited<ReturnType<typeof buildTestSubject>>) => cubins[0]!.sha256;

describe("the build cache", { skip: getNvccSkipReason(), concurrency: true }, () => {
  test("builds again when a header or a define changes, and remembers the earlier builds", async () => {
    const root = createProject(FILES);
    const first = await buildTestSubject(root, FILL);
    assert.deepEqual(Object.keys(first.build.sources), ["second/value.h", "src/fill.cu"]);
    assert.notEqual(
      getCubinDigest(await buildTestSubject(root, { ...FILL, defines: { EXTRA: "5" } })),
      getCubinDigest(first),
    );
    writeFiles(root, { "second/value.h": "#define VALUE 2\n" });
    assert.notEqual(getCubinDigest(await buildTestSubject(root, FILL)), getCubinDigest(first));
    writeFiles(root, FILES);
    const again = await buildTestSubject(root, FILL);
    assert.deepEqual([first.cached, again.cached], [false, true]);
    assert.deepEqual(again.build, first.build);
  });

  test("notices a new header that hides the one it read", async () => {
    const root = createProject(FILES);
    await buildTestSubject(root, FILL);
    writeFiles(root, { "first/value.h": "#define VALUE 3\n" });
    assert.deepEqual(Object.keys((await buildTestSubject(root, FILL)).build.sources), ["first/value.h", "src/fill.cu"]);
  });

  test("notices that an optional header has arrived", async () => {
    const source = "#if __has_include(<extra.h>)\n#include <extra.h>\n#endif\n__global__ void fill() {}\n";
    const root = createProject({ "src/fill.cu": source });
    await buildTestSubject(root, FILL);
    assert.equal((await buildTestSubject(root, FILL)).cached, true);
    writeFiles(root, { "second/extra.h": "\n" });
    assert.ok("second/extra.h" in (await buildTestSubject(root, FILL)).build.sources);
  });

  test("hits in a copy of the project, and a fresh build there gives the same cubin", async () => {
    const root = createProject(FILES);
    const first = await buildTestSubject(root, FILL);
    const copy = createTemporaryDirectory();
    cpSync(root, copy, { recursive: true });
    const copied = await buildTestSubject(copy, FILL);
    assert.equal(copied.cached, true);
    assert.ok(copied.artifact!.path.startsWith(copy));
    assert.equal(getCubinDigest(await buildTestSubject(createProject(FILES), FILL)), getCubinDigest(first));
  });

  test("records a digest of each linked file, and links again when one changes", async () => {
    const launcher = "#include <aba.h>\nvoid own();\nvoid aba_launch(const aba::Call&) { own(); }\n";
    const [root, outside] = [
      createProject({ "k.cu": launcher, "lib/own.cc": "void own() {}\n" }),
      createTemporaryDirectory(),
    ];
    const files = ["lib/own.o", "lib/libown.a", join(outside, "libfar.so"), "lib/libnamed.so"];
    const names = files.with(2, "libfar.so");
    const rebuildLibrary = (file: string, level: number) => {
      const compile = `g++ -O${level} -fPIC lib/own.cc`;
      const outputFlags = file.endsWith(".a")
        ? `-c -o a.o && ar rc ${file} a.o`
        : `-${file.endsWith(".o") ? "c" : "shared"} -o ${file}`;
      runShell(root, `${compile} ${outputFlags}`);
    };
    const expectBuild = async (cached: boolean) => {
      const built = await buildTestSubject(root, { path: "k.cu", link: [...files.slice(0, 3), "-Llib", "named", "m"] });
      const fileDigests = files.map((file, i) => computeFileDigest(names[i]!, readFileSync(resolve(root, file))));
      assert.deepEqual(
        [built.build.reason, built.cached, built.build.binaries.slice(1)],
        [undefined, cached, fileDigests],
      );
      assert.deepEqual(Object.keys(built.build.sources), ["k.cu"]);
    };
    for (const file of files) rebuildLibrary(file, 0);
    await expectBuild(false);
    await expectBuild(true);
    for (const file of files.slice(0, 3)) {
      rebuildLibrary(file, 2);
      await expectBuild(false);
    }
  });

  test("links again when an archive that only a linker option names changes", async () => {
    const launcher = "#include <aba.h>\nvoid own();\nvoid aba_launch(const aba::Call&) { own(); }\n";
    const root = createProject({ "k.cu": launcher, "own.cc": "void own() {}\n" });
    const buildWithArchive = async (level: number) => {
      runShell(root, `g++ -O${level} -fPIC -c own.cc && ar rcD libown.a own.o`);
      const { build, cached } = await buildTestSubject(root, { path: "k.cu", link: ["-Xlinker=libown.a"] });
      assert.equal(build.reason, undefined);
      return cached;
    };
    assert.deepEqual([await buildWithArchive(0), await buildWithArchive(2)], [false, false]);
  });

  test("compiles again when a system header or the host compiler changes", () => {
    const system = createTemporaryDirectory();
    const root = createProject({ "k.cu": "#include <value.h>\n__global__ void fill(int* y) { *y = VALUE; }\n" });
    const compiler = runShell(root, "command -v gcc");
    const installCompiler = (flags: string) =>
      writeFileSync(join(system, "gcc"), `#!/bin/sh\nexec ${compiler} -isystem ${system} ${flags} "$@"\n`, {
        mode: 0o755,
      });
    const script = `import { buildTestSubject } from ${JSON.stringify(import.meta.resolve("./project.ts"))};
      const { cached, build } = await buildTestSubject(process.cwd(), { path: "k.cu", entry: "fill" });
      console.log(build.reason ?? cached);`;
    writeFiles(root, { "build.mjs": script });
    const isCached = () => JSON.parse(runShell(root, `PATH=${system}:$PATH node build.mjs`));
    installCompiler("");
    writeFiles(system, { "value.h": "#define VALUE 1\n" });
    assert.deepEqual([isCached(), isCached()], [false, true]);
    writeFiles(system, { "value.h": "#define VALUE 2\n" });
    assert.equal(isCached(), false);
    installCompiler("-funsigned-char");
    assert.equal(isCached(), false);
  });

  test("replaces a damaged binary", async () => {
    const root = createProject(FILES);
    const first = await buildTestSubject(root, FILL);
    writeFileSync(first.artifact!.path, "cut short");
    const rebuilt = await buildTestSubject(root, FILL);
    assert.deepEqual([rebuilt.cached, getCubinDigest(rebuilt)], [false, getCubinDigest(first)]);
  });

  test("builds a revision with its own headers, and leaves the working tree and the index alone", async () => {
    const root = createProject(FILES);
    const revision = runShell(root, "git init -q && git add . && git commit -qm first && git rev-parse HEAD");
    writeFiles(root, { "second/value.h": "#define VALUE 2\n", "staged.txt": "" });
    const status = runShell(root, "git add staged.txt && git status --porcelain");
    const [old, current] = await Promise.all([
      buildTestSubject(root, { ...FILL, revision }),
      buildTestSubject(root, FILL),
    ]);
    assert.notEqual(getCubinDigest(old), getCubinDigest(current));
    assert.equal(old.sources[0]!.source.file, `@${revision.slice(0, 12)}/second/value.h`);
    assert.equal(old.sources[0]!.content.toString(), FILES["second/value.h"]);
    assert.equal(runShell(root, "git status --porcelain"), status);
    assert.match(
      (await buildTestSubject(root, { path: join("src", "new.cu"), revision })).build.reason!,
      /no file .* in revision/,
    );
  });
});
