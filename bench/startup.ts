/** Short commands, relative to an empty Node.js program. */
import { resolvePackagePath } from "../src/support/installation.ts";
import { ABA } from "../test/support/cli.ts";
import { printTable, runNode } from "./support/measure.ts";

const ROUND_COUNT = 51;
const VERIFIER = resolvePackagePath("replay/reproduce.js");
const COMMANDS = {
  "node -e 0": ["-e", "0"],
  "aba --help": [...ABA, "--help"],
  "the checkout's aba --help": [resolvePackagePath("scripts/aba.js"), "--help"],
  "reproduce.js packets/row-kernels": [VERIFIER, resolvePackagePath("packets/row-kernels")],
  "reproduce.js packets/quickstart": [VERIFIER, resolvePackagePath("packets/quickstart")],
};

// The commands are interleaved, so that background load affects all of them alike.
const rounds = Array.from({ length: ROUND_COUNT }, () => Object.values(COMMANDS).map((args) => runNode(args).wall_s));
const times_s = Object.keys(COMMANDS).map((_, index) => Math.min(...rounds.map((round) => round[index]!)));
printTable(
  ["Command", "Time", "Over node -e 0"],
  Object.keys(COMMANDS).map((name, index) => [
    name,
    `${(1000 * times_s[index]!).toFixed(0)} ms`,
    `${(times_s[index]! / times_s[0]!).toFixed(1)}×`,
  ]),
);
