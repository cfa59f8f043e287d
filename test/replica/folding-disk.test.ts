// Linux has no such disk to hand, so real files are reached through calls that fold names as macOS does.
import { renameSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { syncedPair } from "../harness/folder-pair.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  const same = (one: string, other: string) => one.normalize().toLowerCase() === other.normalize().toLowerCase();
  const spelled = (file: unknown, keepLast = false) => {
    const [, top, rest] = /^(.*\/towline-pair-\w+\/(?:local|local-state\/staging))\/(.+)$/.exec(String(file)) ?? [];
    if (typeof file !== "string" || !top) return file;
    return rest.split("/").reduce((folder, name, index, names) => {
      const known = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? fs.readdirSync(folder) : [];
      const kept = keepLast && index === names.length - 1;
      return `${folder}/${(!kept && known.find((other) => same(other, name))) || name}`;
    }, top);
  };
  const folding =
    (call: (...args: unknown[]) => unknown) =>
    (...args: unknown[]) =>
      call(...args.map((arg) => spelled(arg)));
  const calls = Object.entries(fs).filter(([name]) => name.endsWith("Sync"));
  return {
    ...fs,
    ...Object.fromEntries(calls.map(([name, call]) => [name, folding(call as () => unknown)])),
    realpathSync: Object.assign(folding(fs.realpathSync), { native: folding(fs.realpathSync.native) }),
    renameSync: (from: string, to: string) =>
      fs.renameSync(spelled(from) as string, spelled(to, spelled(from) === spelled(to)) as string),
  };
});

test.each([
  ["folders", "tests/a", "Tests/b"],
  ["files", "readme", "README"],
  ["accents", "caf\u00e9", "cafe\u0301"],
])(
  "%s that the disk takes for one are a problem that names both, and nothing is overwritten",
  async (_, first, second) => {
    const pair = await syncedPair({ [first]: "first" });
    pair.write("remote", { [second]: "second", other: "syncs" });
    const [one, twin] = [first, second].map((file) => file.split("/")[0]);
    await expect(pair.sync.flush()).rejects.toThrow(`takes ${twin} and ${one} for the same name`);
    expect(pair.read("local")).toEqual({ [first]: "first", other: "syncs" });
    expect(pair.read("remote")).toEqual({ [first]: "first", [second]: "second", other: "syncs" });
    pair.remove("remote", twin);
    await pair.sync.flush();
    expect(pair.read("local")).toEqual({ [first]: "first", other: "syncs" });
  },
);

test("twins that arrive together in a new folder leave one file whole", async () => {
  const pair = await syncedPair();
  pair.write("remote", { "new/A": "upper", "new/a": "lower" });
  await expect(pair.sync.flush()).rejects.toThrow("for the same name");
  expect([{ "new/A": "upper" }, { "new/a": "lower" }]).toContainEqual(pair.read("local"));
  expect(pair.read("remote")).toEqual({ "new/A": "upper", "new/a": "lower" });
});

test.each(["local", "remote"] as const)("a change of case alone on the %s side is a rename", async (side) => {
  const pair = await syncedPair({ readme: "1", "lib/a": "2", x: "3", y: "4" });
  renameSync(pair.path(side, "readme"), pair.path(side, "README"));
  renameSync(pair.path(side, "lib"), pair.path(side, "Lib"));
  const expected = { README: "1", "Lib/a": "2", x: "3", y: "4" };
  await expect.poll(() => [pair.read("local"), pair.read("remote")]).toEqual([expected, expected]);
});
