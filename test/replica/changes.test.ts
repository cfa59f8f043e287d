import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  chmodSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { otherSide } from "../../protocol/sync-files.ts";
import { Hasher } from "../../replica/folder/hasher.ts";
import { SIDES } from "../../replica/reconcile.ts";
import { FolderPair, syncedPair } from "../harness/folder-pair.ts";
import { manyFiles, writeFiles } from "../harness/folders.ts";
import { until } from "../harness/wait.ts";

const MIB = 1024 * 1024;

describe.each(SIDES)("a change on the %s side", (side) => {
  const other = otherSide(side);

  test("arrives with no flush: edits, new nested folders, edits inside them and deletions", async () => {
    const pair = await syncedPair({ "a.txt": "one", gone: "x", kept: "y" });
    pair.write(side, { "a.txt": "two", "new/deep/er/b.txt": "b" });
    await expect.poll(() => pair.read(other)).toEqual(pair.read(side));
    pair.write(other, { "new/deep/er/b.txt": "edited where it arrived" });
    pair.remove(side, "gone");
    const expected = { "a.txt": "two", kept: "y", "new/deep/er/b.txt": "edited where it arrived" };
    await expect.poll(() => SIDES.map(pair.read)).toEqual([expected, expected]);
  });

  test("carries a tree with empty files and folders, links, odd names and large files", async () => {
    const pair = new FolderPair();
    const odd = ["a b", "-rf", "back\\slash", "new\nline", "__proto__", "...", "é", "e\u0301", "🙂", "x".repeat(255)];
    const large = randomBytes(3 * MIB + 5);
    pair.write(side, { ...manyFiles(600), ...Object.fromEntries(odd.map((name) => [`odd/${name}`, name])), empty: "" });
    pair.write(side, { "big/large": large, "big/exact": large.subarray(0, MIB) });
    mkdirSync(pair.path(side, "hollow/inner"), { recursive: true });
    symlinkSync("../empty", pair.path(side, "big/link"));
    symlinkSync("nowhere", pair.path(side, "dangling"));
    await (await pair.connect()).sync.flush();
    expect(JSON.stringify(pair.read(other)) === JSON.stringify(pair.read(side))).toBe(true);
    expect(readFileSync(pair.path(other, "big/large")).equals(large)).toBe(true);
    expect(pair.sync.status()).toMatchObject({ state: "watching", files: 615, problems: [], conflicts: [] });
  });

  test("swaps a file, a folder and a link for one another", async () => {
    const pair = await syncedPair({ ...manyFiles(10), file: "f", "folder/a": "a", "linked/b": "b" });
    pair.remove(side, "file", "folder", "linked");
    pair.write(side, { "file/inside": "i", folder: "now a file" });
    symlinkSync("file", pair.path(side, "linked"));
    await pair.sync.flush();
    const expected = { ...manyFiles(10), "file/inside": "i", folder: "now a file", linked: "-> file" };
    expect(pair.read(other)).toEqual(expected);
    const trashed = await pair.sync[other].history("");
    expect(trashed.map(({ path }) => path).sort()).toEqual(["file", "folder/a", "linked/b"]);
  });

  test("leaves an existing file's mode alone, carries the executable bit, and never widens a private file", async () => {
    const pair = await syncedPair({ page: "1", script: "1", key: "1", shared: "1" });
    const modes = { page: 0o644, script: 0o755, key: 0o600, shared: 0o664 };
    for (const [name, mode] of Object.entries(modes)) chmodSync(pair.path(other, name), mode);
    await pair.sync.flush();
    expect(statSync(pair.path(side, "script")).mode & 0o100).toBe(0o100);
    pair.write(side, { page: "2", script: "2", key: "2", shared: "2" });
    writeFileSync(pair.path(side, "new-key"), "secret", { mode: 0o600 });
    await pair.sync.flush();
    for (const [name, mode] of Object.entries({ ...modes, "new-key": 0o600 })) {
      expect([name, statSync(pair.path(other, name)).mode & 0o777]).toEqual([name, mode]);
    }
    expect(pair.read(other)).toMatchObject({ page: "2", script: "2", key: "2", shared: "2" });
  });

  test("is seen although size and mtime stay the same", async () => {
    const pair = await syncedPair({ file: "aaa" });
    for (const text of ["bbb", "ccc", "ddd"]) {
      pair.write(side, { file: text });
      utimesSync(pair.path(side, "file"), 1000, 1000);
      await pair.sync.flush();
      expect(pair.read(other)).toEqual({ file: text });
    }
  });

  test("moves no content for a rename, even of the whole tree", async () => {
    const files = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`old/${index}`, randomBytes(50_000)]));
    const pair = await syncedPair({ ...files, "old/sub/large": randomBytes(2 * MIB) });
    expect(await pair.traffic(() => renameSync(pair.path(side, "old"), pair.path(side, "new")))).toBeLessThan(30_000);
    expect(Object.keys(pair.read(other))).toEqual(Object.keys(pair.read(side)));
    pair.write(other, { "new/sub/later": "watched under its new name" });
    await expect.poll(() => pair.read(side)["new/sub/later"]).toBe("watched under its new name");
  });

  test("sends only the changed block of a large file", async () => {
    const content = randomBytes(6 * MIB);
    const pair = await syncedPair({ large: content });
    content.write("changed", 3 * MIB + 10);
    expect(await pair.traffic(() => writeFileSync(pair.path(side, "large"), content, { flag: "r+" }))).toBeLessThan(
      1.1 * MIB,
    );
    expect(readFileSync(pair.path(other, "large")).equals(content)).toBe(true);
  });

  test("made while nothing ran is found at the next start", async () => {
    const pair = await syncedPair({ ...manyFiles(12), edited: "1", deleted: "1" });
    await pair.stop();
    pair.write(side, { edited: "2", created: "3" });
    pair.remove(side, "deleted");
    await (await pair.connect()).sync.flush();
    expect(pair.read(other)).toEqual({ ...manyFiles(12), edited: "2", created: "3" });
  });

  test("in a folder that replaced another of the same name is still watched", async () => {
    const pair = await syncedPair({ ...manyFiles(10), "lib/sub/a": "1" });
    writeFiles(pair.scratch, { "next/sub/a": "2" });
    pair.remove(side, "lib");
    renameSync(`${pair.scratch}/next`, pair.path(side, "lib"));
    await expect.poll(() => pair.read(other)["lib/sub/a"]).toBe("2");
    pair.write(side, { "lib/sub/a": "3" });
    await expect.poll(() => pair.read(other)["lib/sub/a"]).toBe("3");
  });
});

test("a large file resumes where a lost connection and a restart left it", async () => {
  const content = randomBytes(40 * MIB);
  const pair = new FolderPair();
  pair.write("local", { large: content });
  const writeBlock = pair.replica.writeBlock.bind(pair.replica);
  let written = 0;
  pair.replica.writeBlock = async (...block) => {
    await writeBlock(...block);
    if (++written === 20) pair.wire.destroy();
  };
  await pair.connect();
  await expect(pair.sync.flush()).rejects.toThrow("not connected");
  expect(pair.read("remote")).toEqual({});
  await pair.stop();
  await pair.connect();
  expect(await pair.traffic(() => {})).toBeLessThan(21 * MIB);
  expect(readFileSync(pair.remote("large")).equals(content)).toBe(true);
});

test("an edit whose answer was lost does not conflict with the next one", async () => {
  const pair = await syncedPair({ file: "1" });
  const apply = pair.replica.apply.bind(pair.replica);
  pair.replica.apply = (...batch) => {
    pair.wire.destroy();
    return apply(...batch);
  };
  pair.write("local", { file: "2" });
  await expect.poll(() => pair.read("remote").file).toBe("2");
  await pair.stop();
  pair.write("local", { file: "3" });
  await (await pair.connect()).sync.flush();
  expect(pair.read("remote")).toEqual({ file: "3" });
});

test("a reconnect with nothing changed sends no listing, and compression shrinks text", async () => {
  const pair = await syncedPair(manyFiles(500));
  await pair.stop();
  await pair.connect(true);
  expect(await pair.traffic(() => {})).toBeLessThan(4000);
  expect(await pair.traffic(() => pair.write("local", { text: "a line of text\n".repeat(50_000) }))).toBeLessThan(
    50_000,
  );
});

test("a socket or a pipe is left alone, and blocks nothing", async () => {
  const pair = await syncedPair();
  execFileSync("mkfifo", [pair.local("pipe")]);
  pair.write("local", { file: "1" });
  await pair.sync.flush();
  expect(pair.read("remote")).toEqual({ file: "1" });
});

test("a one-way copy follows its source with its own ignores, and leaves the target's own files alone", async () => {
  const pair = new FolderPair({ source: "remote", ignore: ["*.log"], ignoreFiles: false });
  pair.write("remote", { "node_modules/a": "a", "x.log": "log", both: "source", gone: "1", ".towlineignore": "both" });
  pair.write("local", { mine: "mine", both: "target" });
  await (await pair.connect()).sync.flush();
  pair.remove("remote", "gone");
  pair.remove("local", "node_modules");
  await pair.sync.flush();
  expect(pair.read("local")).toEqual({ "node_modules/a": "a", both: "source", mine: "mine", ".towlineignore": "both" });
  expect(pair.read("remote")).not.toHaveProperty("mine");
  expect((await pair.sync.local.history("")).map(({ path }) => path).sort()).toEqual(["both", "gone"]);
});

test("a folder that leaves and returns while a file in it is being hashed keeps that file", async () => {
  const pair = await syncedPair({ ...manyFiles(3), "lib/large": "a".repeat(2 * MIB) });
  const digestsOf = Hasher.prototype.digestsOf;
  const hashing = vi.spyOn(Hasher.prototype, "digestsOf").mockImplementationOnce(async function (
    this: Hasher,
    ...file
  ) {
    const digests = await digestsOf.apply(this, file);
    renameSync(pair.local("lib"), `${pair.scratch}/away`);
    await until(() => pair.sync.local.tree.get("lib") === undefined);
    renameSync(`${pair.scratch}/away`, pair.local("lib"));
    await until(() => pair.sync.local.tree.get("lib") === "d");
    return digests;
  });
  onTestFinished(() => hashing.mockRestore());
  writeFileSync(pair.local("lib/large"), "b", { flag: "r+" });
  await expect.poll(() => pair.read("remote")["lib/large"]?.[0]).toBe("b");
});
