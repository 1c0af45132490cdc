/** `require_packet_for` covers every file that a required kernel is built from, and every kernel that a file affects. */
import assert from "node:assert/strict";
import { rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { KERNEL, NEW, OLD } from "./project.ts";
import {
  ARM,
  createProject,
  createPullRequest,
  DEFAULT_TIMINGS,
  EXPERIMENT,
  expectFailures,
  expectPass,
  formatExperiment,
  measure,
} from "./pull-request.ts";

const OTHER_KERNEL = "kernels/other.cu";

test("each way to depend on a file makes it required", { skip: process.platform === "win32" }, () => {
  const headers = {
    "lib/bom.h": '\uFEFF#include "../lib/bom.h"',
    "lib/macro.h": '#define TILE "../lib/macro.h"\n#include TILE',
    "lib/continued.h": '#include \\\n"../lib/continued.h"',
    "lib/comment.h": '/* a\n */ # /* b */ include "../lib/comment.h"',
    "lib/angle.h": "#include <angle.h>",
  };
  const modules = {
    "src/layout/tile.py": "from layout import tile",
    "parent/__init__.py": "import parent.child.tile",
    "inline.py": "if True: import inline",
    "dynamic/tile.py": 'importlib.import_module("dynamic.tile")',
    "tables/tiles.json": 'open("tables/tiles.json")',
  };
  const files = [...Object.keys({ ...headers, ...modules }), "lib/forced.h", "lib/tile.a", "linked/norm.cu"];
  const control = { source: ARM.source, flags: ["-include", "lib/forced.h"], link: "../lib/tile.a" };
  const project = createProject(
    {
      ...Object.fromEntries(files.map((file) => [file, OLD])),
      [KERNEL]: Object.values(headers).join("\n"),
      [EXPERIMENT]: formatExperiment({ control }),
      "kernels/angle.h": "",
      "kernels/norm.py": Object.values(modules).join("\n"),
      "kernels/tiles.yaml": "block: 64\n",
    },
    (main) => symlinkSync("../linked", main.resolvePath("kernels/linked")),
  );
  project.writeFiles(Object.fromEntries(files.map((file) => [file, NEW])));
  rmSync(project.resolvePath("kernels/tiles.yaml"));
  const [{ message }] = expectFailures(project, ["packet-required"]) as [{ message: string }];
  // The message names the first requirements, and counts the others.
  const [, named, remainingCount] = /the change to (.*) and (\d+) more/.exec(message)!;
  const otherRequirements = ["kernels/tiles.yaml", "kernels/norm.py", KERNEL];
  assert.equal(named!.split(", ").length + Number(remainingCount), files.length + otherRequirements.length, message);
});

test("a comment in an experiment file does not make a kernel part of its definition", () => {
  const project = createProject({ [OTHER_KERNEL]: OLD });
  project.writeFiles({ [OTHER_KERNEL]: NEW, [EXPERIMENT]: `#include "../${OTHER_KERNEL}"\n${formatExperiment()}` });
  expectFailures(project, ["packet-required"], /other\.cu/);
});

test("a header that a condition excludes at the merge base may change, and no other that the packet lacks", () => {
  const excluded = '#if 0\n# include "../lib/unused.h"\n#elif __has_include("../lib/slow.h")\n#endif\n';
  const added = '# include "../lib/on-cpath.h"\n# include "../site-packages/tile.h"\n';
  const project = createProject({ [KERNEL]: excluded + OLD, "lib/unused.h": OLD, "lib/on-cpath.h": OLD });
  measure(project.writeFiles({ [KERNEL]: excluded + added + NEW }));
  const headers = ["lib/unused.h", "lib/slow.h", "lib/on-cpath.h", "site-packages/tile.h"];
  expectFailures(
    project.writeFiles(Object.fromEntries(headers.map((path) => [path, NEW]))),
    ["packet-required", "source-unrecorded"],
    /the change to lib\/on-cpath\.h, lib\/slow\.h, site-packages\/tile\.h\. /,
  );
});

test("a shared header has to be measured in a kernel file that has no base experiment", () => {
  const kernel = `#include "tile.h"\n${OLD}`;
  const project = createProject({ [KERNEL]: kernel, [OTHER_KERNEL]: kernel, "kernels/tile.h": OLD });
  measure(project.writeFiles({ "kernels/tile.h": NEW }));
  expectFailures(project, ["packet-required"], /other\.cu \(through kernels\/tile\.h\)/);
  const file = "bench/other.yaml";
  project.writeFiles({
    [file]: formatExperiment({ ...DEFAULT_TIMINGS, control: { ...ARM, source: `../${OTHER_KERNEL}` } }),
  });
  expectPass(measure(project, { file, packet: "packets/other" }));
});

test("each candidate that shares a file has to be compared with its own past", () => {
  const candidates = { first: ARM, warp: { ...ARM, kernel: "warp" }, unrolled: { ...ARM, defines: { UNROLL: 2 } } };
  const project = measure(createPullRequest({ [EXPERIMENT]: formatExperiment({ candidates }) }));
  expectFailures(project, ["packet-required"], /warp in .*as warp.*as unrolled/);
  for (const name of ["warp", "unrolled"] as const) {
    const file = `bench/${name}.yaml`;
    project.writeFiles({
      [file]: JSON.stringify({ extends: "softmax.yaml", candidates: { [name]: candidates[name] } }),
    });
    measure(project, { file, packet: `packets/${name}` });
  }
  expectPass(project);
});
