#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { EXIT, failOnOutputError, UserError } from "../support/errors.ts";
import { readPackageVersion } from "../support/installation.ts";
import { addBuild } from "./build.ts";
import { addCheck } from "./check.ts";
import { addCollect } from "./collect.ts";
import { addEval } from "./eval.ts";
import { addImport } from "./import.ts";
import { addInit } from "./init.ts";
import { addPack } from "./pack.ts";
import { addReplay } from "./replay.ts";
import { addReport } from "./report.ts";
import { addServe } from "./serve.ts";
import { addTune } from "./tune.ts";

const program = new Command("aba")
  .description('Turns "my CUDA kernel is faster" into evidence that a reviewer with no GPU can check.')
  .version(readPackageVersion())
  .showHelpAfterError("Add --help for usage.")
  .exitOverride();

for (const addCommand of [
  addInit,
  addBuild,
  addCollect,
  addTune,
  addEval,
  addImport,
  addPack,
  addReplay,
  addCheck,
  addReport,
])
  addCommand(program);
addServe(program);

failOnOutputError("aba");
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  } else if (error instanceof UserError || (error instanceof Error && "syscall" in error)) {
    console.error(`aba: ${error.message}`);
    process.exitCode = error instanceof UserError ? error.exitCode : EXIT.usage;
  } else {
    throw error;
  }
}
