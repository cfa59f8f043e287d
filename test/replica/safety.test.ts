import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { otherSide } from "../../protocol/sync-files.ts";
import { SIDES } from "../../replica/reconcile.ts";
import { clean, confirm, refill, resolve } from "../../replica/sync/decisions.ts";
import { FolderPair, syncedPair } from "../harness/folder-pair.ts";
import { manyFiles, writeFiles } from "../harness/folders.ts";

describe.each(SIDES)("when the %s side", (side) => {
  const other = otherSide(side);
  const trashed = async (pair: FolderPair) =>
    (await pair.sync[other].history("")).map(({ path, reason }) => `${reason} ${path}`).sort();

  test.each([
    ["an image's README", { README: "image" }],
    ["only ignored output", { "node_modules/x": "x" }],
  ])("is recreated with %s, nothing is deleted, and refill brings the files back", async (_, image) => {
    const pair = await syncedPair({ x: "x", y: "y" });
    pair.remove(side, "");
    writeFiles(pair.path(side), image);
    await expect(pair.sync.flush()).rejects.toThrow(/is held.*towline sync refill/);
    expect(pair.sync.status().holds).toMatchObject([{ side: other, reason: "replaced", files: 2 }]);
    expect(pair.read(other)).toMatchObject({ x: "x", y: "y" });
    expect(await refill(await pair.sync.catchUp())).toBe(2);
    expect(pair.read(side)).toEqual({ ...image, x: "x", y: "y" });
  });

  test("is replaced by an older copy, its files are conflicts and overwrite nothing", async () => {
    const pair = await syncedPair({ ...manyFiles(20), work: "new", extra: "extra" });
    await pair.stop();
    renameSync(pair.path(side), `${pair.path(side)}-old`);
    writeFiles(pair.path(side), { ...manyFiles(20), work: "old" });
    const status = await (await pair.connect()).settle();
    expect(status).toMatchObject({
      conflicts: [{ path: "work" }],
      holds: [{ reason: "replaced", examples: ["extra"] }],
    });
    expect(pair.read(other)).toEqual({ ...manyFiles(20), work: "new", extra: "extra" });
  });

  test("vanishes, that is a problem and deletes nothing, and sync goes on when it is back", async () => {
    const pair = await syncedPair(manyFiles(3));
    renameSync(pair.path(side), `${pair.path(side)}-away`);
    await expect(pair.sync.flush()).rejects.toThrow("is gone");
    expect(pair.sync.status().problems).toMatchObject([{ side, path: "" }]);
    pair.write(other, { later: "later" });
    renameSync(`${pair.path(side)}-away`, pair.path(side));
    await pair.sync.flush();
    expect(SIDES.map(pair.read)).toEqual(SIDES.map(() => ({ ...manyFiles(3), later: "later" })));
  });

  test("is emptied in place, the deletion is held however few the files", async () => {
    const pair = await syncedPair({ x: "x", y: "y" });
    pair.remove(side, "x", "y");
    pair.write(side, { README: "image" });
    await expect.poll(() => pair.sync.status().holds).toMatchObject([{ side: other, reason: "emptied" }]);
    expect(pair.read(other)).toEqual({ x: "x", y: "y", README: "image" });
  });

  test("loses most files, the hold outlasts a restart and new files, stops no edit, and confirm trashes them", async () => {
    const pair = await syncedPair({ ...manyFiles(50), ".env": "KEY=1", kept: "1" }, { include: [".env"] });
    pair.remove(side, "src", ".env");
    expect((await pair.settle()).holds).toMatchObject([
      { side: other, reason: "mass-deletion", files: 51, totalFiles: 52 },
    ]);
    pair.write(side, { ...manyFiles(100, "generated"), kept: "2" });
    await pair.settle();
    await pair.stop();
    expect((await (await pair.connect()).settle()).holds).toMatchObject([{ files: 51 }]);
    expect(pair.read(other)).toMatchObject({ ...manyFiles(50), ".env": "KEY=1", kept: "2" });
    expect(await confirm(await pair.sync.catchUp(), side)).toBe(0);
    expect(await confirm(await pair.sync.catchUp(), other)).toBe(51);
    expect(pair.read(other)).toEqual({ ...manyFiles(100, "generated"), kept: "2" });
    expect(await trashed(pair)).toEqual(expect.arrayContaining(["deleted .env", "deleted src/4/49.ts"]));
  });

  test("loses its files a few at a time, they add up; putting them back lifts the hold", async () => {
    const pair = await syncedPair(manyFiles(40));
    for (const folder of ["src/0", "src/1"]) {
      pair.remove(side, folder);
      await pair.sync.flush();
    }
    pair.remove(side, "src/2/20.ts");
    expect((await pair.settle()).holds).toMatchObject([{ files: 1, totalFiles: 40 }]);
    pair.write(side, { "src/2/20.ts": manyFiles(40)["src/2/20.ts"] });
    await expect.poll(() => pair.sync.status().holds).toEqual([]);
  });

  test("switches between two branches, or makes and deletes scratch files, nothing adds up to a hold", async () => {
    const branch = (name: string) =>
      Object.fromEntries([..."12345678"].map((file) => [`${name}/${file}`, name + file]));
    const pair = await syncedPair({ ...manyFiles(10), ...branch("one") });
    for (const [from, to] of [
      ["one", "two"],
      ["two", "one"],
      ["one", "three"],
      ["three", "four"],
      ["four", "five"],
    ]) {
      pair.remove(side, from);
      pair.write(side, branch(to));
      await pair.sync.flush();
    }
    expect(pair.read(other)).toEqual({ ...manyFiles(10), ...branch("five") });
    pair.remove(side, "src", "five");
    expect((await pair.settle()).holds).toMatchObject([{ side: other, files: 18 }]);
  });

  test("deletes what the other edits, the edit wins and the rest goes", async () => {
    const pair = await syncedPair({ ...manyFiles(10), file: "1", "pkg/a": "a", "pkg/deep/b": "b" });
    await pair.stop();
    pair.remove(side, "file", "pkg");
    pair.write(other, { file: "2", "pkg/deep/b": "edited" });
    await (await pair.connect()).sync.flush();
    expect(SIDES.map(pair.read)).toEqual(SIDES.map(() => ({ ...manyFiles(10), file: "2", "pkg/deep/b": "edited" })));
  });

  test("is kept in a conflict, the loser is trashed; until then both stay", async () => {
    const pair = await syncedPair({ edited: "base", "swapped/a": "a" });
    await pair.stop();
    pair.remove(side, "swapped");
    pair.write(side, { edited: "winner", made: "winner", swapped: "file", same: "same", other: "syncs" });
    pair.write(other, { edited: "loser", "made/inside": "loser", "swapped/a": "edited", same: "same" });
    await expect((await pair.connect()).sync.flush()).rejects.toThrow("towline sync resolve edited --keep");
    expect(pair.sync.status().conflicts.toSorted((a, b) => a.path.localeCompare(b.path))).toEqual([
      { path: "edited", local: "modified", remote: "modified", nature: "both-edited" },
      { path: "made", local: "created", remote: "created", nature: "kinds-differ" },
      { path: "swapped", local: "modified", remote: "modified", nature: "kinds-differ" },
    ]);
    expect(pair.read(other)).toMatchObject({ edited: "loser", "swapped/a": "edited", other: "syncs" });
    expect(await pair.sync[other].version("edited")).toMatchObject({ kind: "file", text: "loser" });
    for (const path of ["edited", "made", "swapped"]) await resolve(await pair.sync.catchUp(), path, side);
    await pair.sync.flush();
    expect(pair.read(other)).toEqual({
      edited: "winner",
      made: "winner",
      swapped: "file",
      same: "same",
      other: "syncs",
    });
    expect(await trashed(pair)).toEqual(["conflict edited", "conflict made/inside", "conflict swapped/a"]);
    await expect(resolve(await pair.sync.catchUp(), "edited", side)).rejects.toThrow("not in conflict");
  });

  test.each([true, false])(
    "deletes a folder, its build output goes to the other's trash (autoheal %s)",
    async (autoheal) => {
      const pair = await syncedPair({ "pkg/i.ts": "i", "pkg/lib/j.ts": "j", ...manyFiles(5) }, { autoheal });
      pair.write(other, { "pkg/node_modules/dep/index.js": "dep", "pkg/lib/.DS_Store": "x" });
      pair.remove(side, "pkg");
      const { conflicts } = await pair.settle();
      expect(conflicts).toEqual(
        autoheal ? [] : [{ path: "pkg", [side]: "deleted", [other]: "untracked", nature: "derived-leftover" }],
      );
      expect(await clean(await pair.sync.catchUp())).toEqual(autoheal ? [] : ["pkg"]);
      expect(pair.read(other)).toEqual(manyFiles(5));
      expect(await trashed(pair)).toEqual([
        "deleted pkg/i.ts",
        "deleted pkg/lib/j.ts",
        "residue pkg/lib/.DS_Store",
        "residue pkg/node_modules",
      ]);
    },
  );

  test.each([".git/HEAD", ".env", "dist/.git/HEAD", "dist/deep/.env"])(
    "deletes a folder, its %s is kept and reported",
    async (precious) => {
      const pair = await syncedPair({ "pkg/i.ts": "i", ...manyFiles(5) });
      const kept = { [`pkg/${precious}`]: "precious", "pkg/node_modules/dep": "dep" };
      pair.write(other, kept);
      pair.remove(side, "pkg");
      await expect(pair.sync.flush()).rejects.toThrow(/^pkg .*(ignored-content|cannot be rebuilt)/);
      await clean(await pair.sync.catchUp());
      await expect(resolve(await pair.sync.catchUp(), "pkg", side)).rejects.toThrow();
      expect(pair.read(other)).toEqual({ ...manyFiles(5), ...kept });
    },
  );

  test("changes a target after it was planned, the write is refused", async () => {
    const pair = await syncedPair({ file: "base" });
    const target = side === "local" ? pair.sync.local : pair.replica;
    const apply = target.apply.bind(target);
    target.apply = (...batch) => {
      pair.write(side, { file: "mine" });
      return apply(...batch);
    };
    pair.write(other, { file: "them" });
    await expect.poll(() => pair.sync.status().conflicts).toMatchObject([{ path: "file" }]);
    expect([pair.read(side), pair.read(other)]).toEqual([{ file: "mine" }, { file: "them" }]);
  });

  test("changes a file while it is being read, no torn copy arrives", async () => {
    const pair = await syncedPair();
    const source = side === "local" ? pair.sync.local : pair.replica;
    const digests = source.digests.bind(source);
    source.digests = (...file) => {
      source.digests = digests;
      writeFileSync(pair.path(side, "large"), "b".repeat(2_000_000), { flag: "r+" });
      return digests(...file);
    };
    pair.write(side, { large: "a".repeat(3_000_000) });
    await pair.sync.flush();
    expect(readFileSync(pair.path(other, "large"), "utf8") === "b".repeat(2_000_000) + "a".repeat(1_000_000)).toBe(
      true,
    );
    expect(await trashed(pair)).toEqual([]);
  });
});

test("a listing that the other end fails to give deletes nothing", async () => {
  const pair = await syncedPair(manyFiles(3));
  await pair.stop();
  pair.replica.open = () => Promise.reject(new Error("the disk failed"));
  await expect((await pair.connect()).sync.flush()).rejects.toThrow("remote folder cannot be synced: the disk failed");
  expect(pair.read("local")).toEqual(manyFiles(3));
});

test.each(["lost", "cut short", "of another format"])(
  "with the agreed state %s, nothing is deleted or overwritten",
  async (damage) => {
    const pair = await syncedPair({ edited: "1", deleted: "1" });
    await pair.stop();
    const file = `${pair.scratch}/local-state/agreed.jsonl`;
    const text = readFileSync(file, "utf8");
    rmSync(file);
    if (damage !== "lost")
      writeFileSync(file, damage === "cut short" ? text.slice(0, 40) : text.replace("agreed 1", "agreed 2"));
    pair.write("remote", { edited: "2" });
    pair.remove("remote", "deleted");
    expect((await (await pair.connect()).settle()).conflicts).toMatchObject([{ path: "edited" }]);
    expect(pair.read("local")).toEqual({ edited: "1", deleted: "1" });
  },
);

test("the last file of a small folder can be deleted, and so can an empty folder", async () => {
  const pair = new FolderPair();
  pair.write("local", { only: "1" });
  mkdirSync(pair.local("empty"));
  await (await pair.connect()).sync.flush();
  pair.remove("local", "only", "empty");
  await pair.sync.flush();
  expect(pair.read("remote")).toEqual({});
});
