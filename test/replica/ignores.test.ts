import { renameSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_IGNORES, Ignores, parseIgnoreFile } from "../../replica/ignores.ts";
import { liftingLine } from "../../replica/own-ignores.ts";
import { SIDES } from "../../replica/reconcile.ts";
import { resolve } from "../../replica/sync/decisions.ts";
import { QUIET_MS } from "../../replica/sync/deletion-guard.ts";
import { FolderPair, syncedPair } from "../harness/folder-pair.ts";
import { sleep } from "../harness/wait.ts";

const TEXT = "*.log\n# café\n/build/\n!keep.log\ncafé\n";
const utf16 = Buffer.from(`\ufeff${TEXT.replaceAll("\n", "\r\n")}`, "utf16le");

test.each([
  ["plainly", Buffer.from(TEXT)],
  ["with CRLF and a byte order mark", Buffer.from(`\ufeff${TEXT.replaceAll("\n", "\r\n")}`)],
  ["with CR alone", Buffer.from(TEXT.replaceAll("\n", "\r"))],
  ["with stray blanks and no last line break", Buffer.from(TEXT.replaceAll("\n", " \t\u00a0\n\n  ").trimEnd())],
  ["with decomposed accents", Buffer.from(TEXT.normalize("NFD"))],
  ["as UTF-16, as PowerShell does", utf16],
  ["as big-endian UTF-16", Buffer.from(utf16).swap16()],
])("an ignore file saved %s gives the same patterns", (_, bytes) => {
  expect(parseIgnoreFile(bytes)).toEqual(["*.log", "/build/", "!keep.log", "café"]);
});

test("a pattern that cannot be decoded stops the sync rather than let its files out", async () => {
  const pair = new FolderPair();
  pair.write("local", { ".towlineignore": Buffer.from("privé\n", "latin1"), privé: "secret" });
  await expect((await pair.connect()).sync.flush()).rejects.toThrow("Save it as UTF-8");
  pair.write("local", { ".towlineignore": "privé\n" });
  await pair.sync.flush();
  expect(pair.read("remote")).toEqual({ ".towlineignore": "privé\n" });
});

test("the ignore file only adds; an include re-includes just what it names; .git never syncs", () => {
  const ignores = new Ignores({
    ignore: [DEFAULT_IGNORES, ["!.env", ".*", "*.log", "!keep.log", "out/"]],
    include: ["dist", ".git"],
  });
  const files = ["a/.env", "a/x.log", "dist/node_modules", "dist/.env", ".git", "a/.GIT", "a/__pycache__"];
  const synced = ["keep.log", "X.LOG", "out", "dist", "dist/app.js", ".towlineignore"];
  expect([...files, ...synced].filter((file) => ignores.matches(file, false))).toEqual(files);
  expect(ignores.matches("out", true)).toBe(true);
});

test("what both sides build, and a repository or a worktree's .git file, stay where they are", async () => {
  const pair = await syncedPair({
    "app/.astro/types": "remote",
    "tree/.git": "gitdir: elsewhere",
    ".git/HEAD": "remote",
  });
  pair.write("local", { "app/.astro/types": "local" });
  await pair.sync.flush();
  expect(pair.read("local")).toEqual({ "app/.astro/types": "local", tree: "/" });
});

test.each(SIDES)(
  "an ignore added on the %s side applies at once, and neither it nor its removal deletes anything",
  async (side) => {
    const pair = await syncedPair({ "old.log": "old", "logs/a": "a", file: "1" });
    pair.write(side, { "new.log": "secret", ".towlineignore": "*.log\nlogs\n" });
    await expect
      .poll(() => SIDES.map((each) => pair.read(each)[".towlineignore"]))
      .toEqual(["*.log\nlogs\n", "*.log\nlogs\n"]);
    pair.remove(side, "old.log", "logs");
    await pair.sync.flush();
    expect(SIDES.filter((each) => "new.log" in pair.read(each))).toEqual([side]);
    pair.write("local", { ".towlineignore": "" });
    await pair.sync.flush();
    const all = { "old.log": "old", "logs/a": "a", file: "1", "new.log": "secret", ".towlineignore": "" };
    expect(SIDES.map(pair.read)).toEqual([all, all]);
  },
);

const OWN = { ".towlineignore": "private\n*.key\n" };

test.each<[string, (pair: FolderPair) => void]>([
  ["removing a line", (pair) => pair.write("remote", { ".towlineignore": "*.key\n" })],
  ["adding an exception", (pair) => pair.write("remote", { ".towlineignore": "private\n*.key\n!priv*\n" })],
  ["deleting the file", (pair) => pair.remove("remote", ".towlineignore")],
  ["renaming the file", (pair) => renameSync(pair.remote(".towlineignore"), pair.remote("elsewhere"))],
  ["renaming another over it", (pair) => renameSync(pair.remote("other"), pair.remote(".towlineignore"))],
  [
    "making it a folder",
    (pair) => {
      pair.remove("remote", ".towlineignore");
      pair.write("remote", { ".towlineignore/file": "" });
    },
  ],
])("the workspace cannot lift an ignore by %s, even across a restart", async (_, change) => {
  const pair = await syncedPair({ ...OWN, other: "other", third: "" });
  pair.write("local", { private: "secret" });
  await pair.stop();
  change(pair);
  pair.write("remote", { beside: "it" });
  await expect((await pair.connect()).sync.flush()).rejects.toThrow("only this machine can lift an ignore");
  await pair.stop();
  await (await pair.connect()).settle();
  expect(pair.read("local")).toMatchObject({ ...OWN, beside: "it" });
  expect(pair.read("remote")).not.toHaveProperty("private");
});

test("the workspace may add and reorder ignores, and the machine can agree to lift one", async () => {
  const pair = await syncedPair(OWN);
  pair.write("local", { private: "secret", "a.key": "key" });
  pair.write("remote", { ".towlineignore": "*.key\n*.log\nprivate\n" });
  await pair.sync.flush();
  pair.write("remote", { ".towlineignore": "*.key\n*.log\n" });
  await expect(pair.sync.flush()).rejects.toThrow('removed the line "private"');
  pair.write("local", { ".towlineignore": "*.key\n*.log\n" });
  await pair.sync.flush();
  expect(Object.keys(pair.read("remote")).sort()).toEqual([".towlineignore", "private"]);
  await pair.stop();
  pair.write("remote", { ".towlineignore": "" });
  pair.write("local", { ".towlineignore": "*.key\n" });
  await resolve(await (await pair.connect()).sync.catchUp(), ".towlineignore", "remote");
  await pair.sync.flush();
  expect(pair.read("remote")["a.key"]).toBe("key");
});

test("an ignore file that is absent in the middle of a save lifts nothing", async () => {
  const pair = await syncedPair(OWN);
  pair.write("local", { private: "secret" });
  pair.write("remote", { ".towlineignore": "" });
  const session = await pair.sync.catchUp();
  renameSync(pair.local(".towlineignore"), pair.local(".towlineignore~"));
  await session.ended;
  await sleep(QUIET_MS / 2);
  pair.write("local", OWN);
  await pair.settle();
  expect(pair.read("remote")).not.toHaveProperty("private");
});

test("a version of the ignore file that is taken ignores all that the old one did", () => {
  const line = fc.constantFrom("a", "b", "*", "a*", "!a", "!b", "!ab", "!*");
  const ignored = (list: string[]) =>
    ["a", "b", "ab", "c"].filter((file) => new Ignores({ ignore: [list], include: [] }).matches(file, false));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 4 }), fc.array(line, { maxLength: 6 }), (own, incoming) => {
      expect(liftingLine(own, [...incoming, ...own, "c"])).toBeUndefined();
      if (liftingLine(own, incoming) === undefined)
        expect(ignored(incoming)).toEqual(expect.arrayContaining(ignored(own)));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each(SIDES)("an ignore file that is a link on the %s side does not give away what it names", async (side) => {
  const pair = new FolderPair();
  pair.write(side, { ".env": "TOKEN=secret" });
  symlinkSync(".env", pair.path(side, ".towlineignore"));
  await expect((await pair.connect()).sync.flush()).rejects.toThrow("is a link");
  expect(JSON.stringify([await pair.replica.describe(), await pair.sync.local.describe()])).not.toContain("TOKEN");
});

test.each([[[]], [[".env"]]])("an editor's copies of a secret stay behind, with the includes %j", (include) => {
  const ignores = new Ignores({ ignore: [DEFAULT_IGNORES], include });
  const copies = [".env.swp", "a/.env~", "#.env#", ".env.save", ".claude.json.swp", ".secrets.json___jb_tmp___"];
  expect([...copies, ".env.example", "notes~"].filter((file) => ignores.matches(file, false))).toEqual(copies);
});
