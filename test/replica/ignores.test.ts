import { expect, test } from "vitest";
import { DEFAULT_IGNORES, Ignores, parseIgnoreFile } from "../../replica/ignores.ts";
import { SIDES } from "../../replica/reconcile.ts";
import { FolderPair, syncedPair } from "../harness/folder-pair.ts";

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
    pair.write(side, { ".towlineignore": "" });
    await pair.sync.flush();
    const all = { "old.log": "old", "logs/a": "a", file: "1", "new.log": "secret", ".towlineignore": "" };
    expect(SIDES.map(pair.read)).toEqual([all, all]);
  },
);
