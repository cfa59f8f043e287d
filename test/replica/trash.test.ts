import { appendFileSync, linkSync, lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import type { RestoreRequest } from "../../protocol/sync-files.ts";
import { restoreStored } from "../../replica/folder/stored-trash.ts";
import { DEFAULT_IGNORES, Ignores } from "../../replica/ignores.ts";
import { clearResidue } from "../../replica/residue.ts";
import { Trash } from "../../replica/trash.ts";
import { FolderPair, syncedPair } from "../harness/folder-pair.ts";
import { manyFiles, snapshot, writeFiles } from "../harness/folders.ts";
import { until } from "../harness/wait.ts";

const DAY_MS = 86_400_000;
const restore = (pair: FolderPair, request: RestoreRequest) =>
  restoreStored({ root: pair.local(), stateFolder: `${pair.scratch}/local-state` }, request);
const trashOf = (pair: FolderPair) => new Trash(`${pair.scratch}/local-state/trash`);

test("a path, a folder's missing files and a whole span of time can each be restored, and that can be undone", async () => {
  const pair = await syncedPair({ ...manyFiles(10), "lib/edited": "1", "lib/deep/gone": "gone" });
  const save = async (files: Record<string, string>) => {
    pair.write("remote", files);
    await pair.sync.flush();
  };
  await save({ "lib/edited": "2" });
  const [{ at }] = trashOf(pair).list();
  await until(() => Date.now() > at);
  pair.remove("remote", "lib/deep");
  await save({ "lib/edited": "3" });
  await save({ "lib/edited": "4" });
  const lib = () => snapshot(pair.local("lib"));

  await restore(pair, { path: "lib" });
  expect(lib()).toEqual({ edited: "4", "deep/gone": "gone" });
  await restore(pair, { path: "lib/edited" });
  expect(lib().edited).toBe("3");
  await restore(pair, { path: "lib/edited" });
  expect(lib().edited).toBe("4");
  await restore(pair, { since: at + 1 });
  await pair.sync.flush();
  expect(snapshot(pair.remote("lib"))).toEqual({ edited: "2", "deep/gone": "gone" });
  await restore(pair, { id: trashOf(pair).list().at(-1).id });
  expect(lib().edited).toBe("1");
  await expect(restore(pair, { path: "never" })).rejects.toThrow("nothing to restore for never");
  await expect(restore(pair, { id: "../../x" })).rejects.toThrow("nothing to restore");
});

test("a restore never writes through a link that has taken a folder's place", async () => {
  const pair = await syncedPair({ ...manyFiles(3), "lib/file": "1" });
  pair.remove("remote", "lib");
  await pair.sync.flush();
  await pair.stop();
  mkdirSync(`${pair.scratch}/outside`);
  symlinkSync("../outside", pair.local("lib"));
  await restore(pair, { path: "lib/file" });
  expect([pair.read("local")["lib/file"], snapshot(`${pair.scratch}/outside`)]).toEqual(["1", {}]);
});

test("a trashed file does not change with another hard link to it", async () => {
  const pair = await syncedPair({ file: "old" });
  linkSync(pair.local("file"), `${pair.scratch}/twin`);
  pair.write("remote", { file: "new" });
  await pair.sync.flush();
  writeFileSync(`${pair.scratch}/twin`, "changed");
  expect(readFileSync(trashOf(pair).fileOf(trashOf(pair).list()[0].id), "utf8")).toBe("old");
});

test("age and size evict the oldest, never the young; a torn index line loses no other entry", () => {
  const pair = new FolderPair();
  const [trash, now] = [trashOf(pair), Date.now()];
  for (const days of [40, 20, 10, 0.5, 0]) {
    pair.write("local", { [days]: "x".repeat(100) });
    const clock = vi.spyOn(Date, "now").mockReturnValue(now - days * DAY_MS);
    for (const { id } of trash.list()) appendFileSync(path.join(trash.fileOf(id), "../index.1.jsonl"), '\n{"id":"to');
    trash.take(pair.local(`${days}`), `${days}`, "deleted", lstatSync(pair.local(`${days}`)));
    clock.mockRestore();
  }
  const keptWithin = (bytes?: number) => {
    trash.prune(now, bytes);
    return trash.list().map((entry) => Number(entry.path));
  };
  expect([keptWithin(), keptWithin(300), keptWithin(0)]).toEqual([
    [0, 0.5, 10, 20],
    [0, 0.5, 10],
    [0, 0.5],
  ]);
});

test.each([
  ["a file that sync would carry", "pkg", { "pkg/sub/new.ts": "" }],
  ["something ignored by a pattern", "pkg", { "pkg/notes.log": "" }],
  ["a secret", "pkg", { "pkg/.secrets.json": "" }],
  ["a path that leads out", "../local/pkg", {}],
  ["the whole folder", "", {}],
  ["a path through a link", "link", {}],
])("residue is not cleared with %s", (_, folder, more) => {
  const pair = new FolderPair();
  writeFiles(pair.local(), { "pkg/node_modules/dep": "dep", ...more });
  symlinkSync("pkg", pair.local("link"));
  const before = pair.read("local");
  const ignores = new Ignores({ ignore: [DEFAULT_IGNORES, ["*.log"]], include: [] });
  expect(() => clearResidue(pair.local(), folder, ignores, trashOf(pair))).toThrow();
  expect(pair.read("local")).toEqual(before);
});

test("a busy log is not kept at every length, but is when it loses anything", async () => {
  const line = "x".repeat(100_000);
  const pair = await syncedPair({ log: line });
  for (const log of [line.repeat(2), line.repeat(12), line.repeat(13), `y${line.repeat(14)}`]) {
    pair.write("remote", { log });
    await pair.sync.flush();
  }
  expect(trashOf(pair).list()).toMatchObject([{ path: "log", size: 1_300_000 }]);
});
