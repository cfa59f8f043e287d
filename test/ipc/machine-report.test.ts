import { expect, test } from "vitest";
import { forEarlierSandbox, forSandbox } from "../../ipc/machine-report.ts";
import type { MachineReport } from "../../protocol/sync-report.ts";

test("a report for an earlier sandbox has no untracked side and no ignored port", () => {
  const report: MachineReport = {
    hostname: "pc",
    os: "linux",
    capturedAt: 1,
    pairings: [
      { sandboxId: "box", mode: "sync", conflictedPaths: [{ path: "app", local: "untracked", sandbox: "deleted" }] },
    ],
    ports: [{ port: 3000, host: "::1", sandboxId: "box", state: "ignored" }],
  };
  expect(forSandbox(report)).toEqual(report);
  const { pairings, ports } = forEarlierSandbox(report);
  expect([pairings[0].conflictedPaths, ports]).toEqual([[{ path: "app", sandbox: "deleted" }], []]);
});
