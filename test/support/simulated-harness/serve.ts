/**
 * The simulated harness on the standard streams, for python/tests. An arm whose name starts with `fast` takes half the
 * time, and one whose name starts with `wrong`, `crash` or `uncapturable` has that defect. A tuned arm has the
 * options `call_ns` and `defect` instead.
 */
import { createInterface } from "node:readline";
import { createSimulatedHarness, type SimulatedArm } from "./index.ts";

const hasPrefix = ({ id, params }: SimulatedArm, prefix: string): boolean =>
  id.includes(`/${prefix}`) || params.defect === prefix;

const harness = createSimulatedHarness({
  noise: 0.001,
  l2_bytes: 2 ** 16,
  getCallNs: (arm) => Number(arm.params.call_ns) || (hasPrefix(arm, "fast") ? 1000 : 2000),
  getDefect(arm) {
    const kind = (["wrong", "crash", "uncapturable"] as const).find((prefix) => hasPrefix(arm, prefix));
    return kind && ({ kind } as { kind: "wrong" });
  },
});
const channel = harness.createConnector(Date.now())({ python: true, wrapper: [] });
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await channel.sendRequest(JSON.parse(line), 0)));
  harness.exchanges.length = 0;
}
