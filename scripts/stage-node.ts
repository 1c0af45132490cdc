/** Copies the running Node.js into a wheel, with the one library that a minimal GPU image lacks. */
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../src/support/errors.ts";

/** Every Linux system that runs PyTorch has these. */
const SYSTEM_LIBRARY = /^(lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so|ld-linux)/;
const LIBATOMIC = "libatomic.so.1";
const LIBATOMIC_NOTICE = `${LIBATOMIC} is part of GCC: GPL-3.0-or-later WITH GCC-exception-3.1. Its source is at https://gcc.gnu.org.\n`;

function stageLibraries(directory: string): void {
  const dependencies = execFileSync("ldd", [process.execPath], { encoding: "utf8" }).matchAll(/(\S+) => (.+) \(/g);
  for (const [, name, path] of dependencies) {
    if (SYSTEM_LIBRARY.test(name!)) continue;
    if (name !== LIBATOMIC) {
      throw new UserError(
        `${process.execPath} links ${name}, which the wheel would lack. Put an official Node.js binary first on PATH.`,
      );
    }
    mkdirSync(join(directory, "lib"));
    copyFileSync(path!, join(directory, "lib", LIBATOMIC));
    writeFileSync(join(directory, "lib", "NOTICE"), LIBATOMIC_NOTICE);
  }
}

function stageLicense(directory: string): void {
  const paths = [join(process.execPath, "../../LICENSE"), "/usr/share/doc/nodejs/LICENSE"];
  const isNodeLicense = (path: string) => existsSync(path) && readFileSync(path, "utf8").startsWith("Node.js");
  const path = process.env.ABA_WHEEL_NODE_LICENSE ?? paths.find(isNodeLicense);
  if (path) {
    copyFileSync(path, join(directory, "LICENSE"));
    return;
  }
  const url = `https://github.com/nodejs/node/blob/${process.version}/LICENSE`;
  writeFileSync(join(directory, "LICENSE"), `The licence of Node.js ${process.version} is at ${url}\n`);
  console.error(
    `Warning: ${process.execPath} has no licence file, so the wheel only links to it. ` +
      "Before you distribute the wheel, set ABA_WHEEL_NODE_LICENSE to that file and build again.",
  );
}

export function stageNode(directory: string): void {
  mkdirSync(directory);
  stageLibraries(directory);
  stageLicense(directory);
  // A machine without binutils keeps the symbols.
  const binary = join(directory, "node");
  if (spawnSync("strip", ["-o", binary, process.execPath]).status !== 0) copyFileSync(process.execPath, binary);
}
