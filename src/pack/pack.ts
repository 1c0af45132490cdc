/** Builds one verified packet from finished runs. */
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { renderPacket, type Verified, verifyPacket } from "../../replay/index.ts";
import type { ParsedFiles } from "../../replay/parsed-files.ts";
import { BAG, GIT_ATTRIBUTES } from "../format/bag.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { findProjectRoot } from "../support/git.ts";
import { resolvePackagePath } from "../support/installation.ts";
import { assertPayloadIsPublic } from "../support/leak-scan.ts";
import { openPacket, ZIP, zipPacket } from "./archive.ts";
import { type PacketFiles, writeBagFiles } from "./bag.ts";
import { recoverInterruptedWrites, resolveDestination, writeFiles, writePacketAtomically } from "./destination.ts";
import { assertRunsAreComplete } from "./join.ts";
import { createPayload } from "./payload.ts";
import { renderReadme } from "./readme.ts";
import { type RawRun, readRun } from "./runs.ts";
import { signManifest } from "./sign.ts";

export interface PackOptions {
  /** By default packets/<the run's name> in the project. */
  out?: string;
  /** Adds .zip to `out`. Implied when `out` ends in .zip. */
  zip?: boolean;
  /** The file of an SSH key. */
  sign?: string;
  /** Replaces an existing packet at `out`. */
  force?: boolean;
  /** FILE:LINE of each finding of the privacy scan that is a false alarm. */
  allow?: string[];
}

export interface PackResult extends Verified {
  path: string;
  zip: boolean;
}

/** The same runs always give the same bytes. */
function assemblePacket(runs: RawRun[], waivers: string[]): { files: PacketFiles; parsed: ParsedFiles } {
  assertRunsAreComplete(runs);
  const { files, experiments, parsed } = createPayload(runs);
  assertPayloadIsPublic(files, { machines: runs.map((run) => run.private), formatVersion: runs[0]!.format, waivers });
  files.set(BAG.readme, Buffer.from(renderReadme(experiments)));
  files.set(BAG.verifier, readFileSync(resolvePackagePath("replay/reproduce.js")));
  files.set(BAG.attributes, Buffer.from(GIT_ATTRIBUTES));
  writeBagFiles(
    files,
    experiments.map(({ environment }) => environment),
  );
  return { files, parsed };
}

function getDefaultOutputPath(runs: RawRun[]): string {
  const names = [...new Set(runs.map(({ name }) => name))];
  if (names.length > 1) throw new UserError(`the runs are named ${names.join(" and ")}. Name their packet with --out.`);
  return relative(".", join(findProjectRoot(), "packets", names[0]!)) || ".";
}

/** Throws a UserError, and leaves no packet, unless replay accepts the files as written. */
export function packRuns(paths: string[], options: PackOptions = {}): PackResult {
  const runs = paths.map(readRun);
  const { force = false, zip = ZIP.test(options.out ?? "") } = options;
  const requestedPath = options.out ?? getDefaultOutputPath(runs);
  if (zip && /(?:^|[\\/])\.{0,2}$/.test(requestedPath))
    throw new UserError(
      `--out is the directory "${requestedPath}", but --zip expects a file name. Give one such as packet.zip.`,
    );
  const path = zip && !ZIP.test(requestedPath) ? `${requestedPath}.zip` : requestedPath;
  recoverInterruptedWrites(path);
  resolveDestination(path, force);
  const { files, parsed } = assemblePacket(runs, options.allow ?? []);
  if (options.sign !== undefined) files.set(BAG.signature, signManifest(files.get(BAG.tagManifest)!, options.sign));

  const verified = writePacketAtomically(path, force, (stagedPath) => {
    if (zip) writeFileSync(stagedPath, zipPacket(files, basename(path).replace(ZIP, "")));
    else writeFiles(stagedPath, files);
    const replayed = verifyPacket({ ...openPacket(stagedPath), path }, {}, parsed);
    if (replayed.result.ok) return replayed;
    throw new UserError(
      `replay refuses this evidence, so no packet was written.\n${renderPacket(replayed)}`,
      EXIT.failure,
    );
  });
  return { ...verified, path, zip };
}
