/** Runs one call of each arm under Nsight Compute, in a separate process. No timing comes from it. */

import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../format/digest.ts";
import type { Profile } from "../../format/schema/profiles.ts";
import { SINGLE_CALL_FOOTPRINT } from "../../harness/binding.ts";
import { Fault } from "../../harness/errors.ts";
import { HarnessPool, type HarnessPoolOptions } from "../../harness/pool.ts";
import { parseProfile } from "../../import/profile.ts";
import { UserError } from "../../support/errors.ts";
import type { ArmState } from "../arm-state.ts";
import { findTool } from "./tools.ts";

const PROFILE_TIMEOUT_S = 600;

const createUnavailableProfile = (reason: string): Profile => ({
  tool: "ncu",
  perturbed: true,
  status: "unavailable",
  reason,
  records: [],
});

async function profileArm(
  options: HarnessPoolOptions,
  { binding, arm }: ArmState,
  directory: string,
): Promise<Profile> {
  const program = findTool("ncu");
  if (!program) return createUnavailableProfile("ncu was not found");
  const name = `${binding.data.benchmarkCase.name}.${arm.name}.csv`;
  const log = join(directory, name);
  const wrapper = [program, "--csv", "--log-file", log, "--profile-from-start", "off", "--clock-control", "none"];
  await using pool = new HarnessPool({ ...options, wrapper });
  let fault: Fault | undefined;
  try {
    const client = await pool.bindSubject(binding, SINGLE_CALL_FOOTPRINT);
    const reset = binding.data.createResetRequest(0, { resetState: true });
    await client.sendRequests([reset, { command: "profile_batch" }], PROFILE_TIMEOUT_S);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    fault = error;
  }
  await pool.close();

  if (!existsSync(log)) return createUnavailableProfile(`ncu wrote nothing: ${fault?.message}`);
  const bytes = readFileSync(log);
  const file = { name, bytes: bytes.length, sha256: sha256(bytes) };
  try {
    return { ...parseProfile(bytes.toString()), file };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...createUnavailableProfile(fault ? `it did not run under ncu: ${fault.message}` : error.message), file };
  }
}

/** The profiler's raw output is kept in `directory`. */
export async function profileArms(
  options: HarnessPoolOptions,
  armStates: ArmState[],
  directory: string,
): Promise<void> {
  mkdirSync(directory, { recursive: true });
  let permissionFailure: Profile | undefined;
  for (const armState of armStates) {
    const profile = permissionFailure ?? (await profileArm(options, armState, directory));
    if (profile.reason?.includes("ERR_NVGPUCTRPERM")) permissionFailure = profile;
    armState.profile = { ...profile, case: armState.binding.data.benchmarkCase.name, arm: armState.arm.name };
  }
}
