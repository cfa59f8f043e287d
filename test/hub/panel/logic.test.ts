import fc from "fast-check";
import { expect, test } from "vitest";
import { pairingLook } from "../../../hub/panel/sync/pairing-state.ts";
import { isIncidental, sealPaste, withControl } from "../../../hub/panel/terminal/keys.ts";
import { formatBytes, formatRelative, shortPath } from "../../../hub/panel/ui/format.ts";
import type { HubPairing } from "../../../protocol/api/sync.ts";

test("whatever is pasted, it has one pair of brackets", () => {
  const pieces = fc.array(fc.constantFrom("\x1b", "[201~", "\x1b[201~", "\x1b[200~", "[20", "1~", "rm\r", "é"));
  fc.assert(
    fc.property(pieces, (inner) => {
      const sealed = sealPaste(`\x1b[200~${inner.join("")}\x1b[201~`);
      expect([sealed.lastIndexOf("\x1b[200~"), sealed.indexOf("\x1b[201~")]).toEqual([0, sealed.length - 6]);
    }),
    { seed: 1 },
  );
  expect(sealPaste("\x1b[A")).toBe("\x1b[A");
});

test("Ctrl gives the bytes that a keyboard's Ctrl does", () => {
  expect(["a", "D", "[", " ", "_", "?"].map(withControl)).toEqual(["\x01", "\x04", "\x1b", "\0", "\x1f", "\x7f"]);
  expect(["é", "1", ""].map(withControl)).toEqual([undefined, undefined, undefined]);
});

test("focus and a passing mouse are not typing, and a click is", () => {
  expect(["\x1b[I", "\x1b[O", "\x1b[<35;4;2M"].filter(isIncidental)).toHaveLength(3);
  expect(["\x1b", "\x1b[A", "\x1b[<0;4;2M", "[I"].filter(isIncidental)).toEqual([]);
});

test("sizes, times and paths read as people write them", () => {
  expect([0, 1023, 1536, 24 * 1024 ** 3].map(formatBytes)).toEqual(["0 B", "1023 B", "1.5 KB", "24 GB"]);
  expect([-5000, -300_000, 7_199_000, 3_599_000, 86_399_000].map((at) => formatRelative(at, 0))).toEqual([
    "just now",
    "5 min ago",
    "in 2 h",
    "in 1 h",
    "in 1 d",
  ]);
  expect(["/home/al", "/home/al/x", "/home/alex"].map((path) => shortPath(path, "/home/al"))).toEqual([
    "~",
    "~/x",
    "/home/alex",
  ]);
});

test("a pairing reads as in sync only when it is online and nothing waits", () => {
  const label = (files: object, online = true) => {
    const all = { state: "watching", files: 1, conflicts: [], problems: [], holds: [], ...files };
    return pairingLook({ online, mode: "sync", report: { files: all } } as HubPairing).label;
  };
  expect([
    label({}),
    label({}, false),
    label({ state: "disconnected" }),
    label({ state: "scanning" }),
    label({ conflicts: [{}], unlistedConflicts: 1 }),
    label({ holds: [{}] }),
    label({ problems: [{}] }),
  ]).toEqual(["In sync", "Offline", "Files are not syncing", "Scanning", "2 conflicts", "Deletions held", "1 problem"]);
});
