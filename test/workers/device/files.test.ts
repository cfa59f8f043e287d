import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { readAudit } from "../../../state/audit.ts";
import { replaceText } from "../../../workers/device/files/replace-text.ts";
import { isRoot } from "../../harness/index.ts";
import { scratchFolder, toolsFor } from "../../harness/tools.ts";

function open(files: Parameters<typeof scratchFolder>[0] = {}, scopes?: string[]) {
  const root = scratchFolder(files);
  const at = (name: string) => path.join(root, name);
  return { root, at, call: toolsFor([root], scopes), bytes: (name: string) => fs.readFileSync(at(name)) };
}

const latin1 = (text: string) => Buffer.from(text, "latin1");
const SAVED_AS = {
  "UTF-8": (text: string) => Buffer.from(text),
  "UTF-8 with a mark": (text: string) => Buffer.from(`\ufeff${text}`),
  "UTF-16LE": (text: string) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text: string) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

describe("read_file", () => {
  test.each(Object.entries(SAVED_AS))("reads, searches and edits %s, which it stays", async (_name, save) => {
    const { call, bytes, at } = open({ a: save("héllo 🙂\r\nworld\r\n") });
    expect(await call("read_file", { path: "a" })).toMatchObject({ text: "héllo 🙂\r\nworld\r\n", note: undefined });
    expect((await call("read_file", { path: "a", limit: 1 })).text).toBe("héllo 🙂\r\n");
    expect((await call("search_files", { pattern: "^héllo 🙂$" })).text).toBe(`${at("a")}:1:héllo 🙂`);
    await call("edit_file", { path: "a", oldText: "héllo", newText: "grüß\ndich" });
    expect(bytes("a")).toEqual(save("grüß\r\ndich 🙂\r\nworld\r\n"));
  });

  test("any range is those lines of the file", async () => {
    const lines = Array.from({ length: 30_000 }, (_, index) => `é${index}🙂${"x".repeat(index % 40)}\n`);
    const { call } = open({ a: lines.join("") });
    const range = fc.record({ offset: fc.integer({ min: 1, max: 30_000 }), limit: fc.integer({ min: 1, max: 9000 }) });
    await fc.assert(
      fc.asyncProperty(range, async ({ offset, limit }) => {
        const { text, note } = await call("read_file", { path: "a", offset, limit });
        expect(text).toBe(lines.slice(offset - 1, offset - 1 + limit).join(""));
        expect(note?.includes(`offset ${offset + limit}.`)).toBe(offset + limit <= 30_000 || undefined);
      }),
      { seed: 1, numRuns: 15 },
    );
    expect((await call("read_file", { path: "a", offset: 30_001 })).text).toContain("has 30000 lines");
  });

  test("a file past the limit is read in parts, and a line past it is cut with a note", async () => {
    const { call } = open({ big: `${"x".repeat(3_000_000)}\nlast`, empty: "" });
    expect((await call("read_file", { path: "big" })).text).toContain("offset and limit");
    expect((await call("read_file", { path: "big", offset: 2 })).text).toBe("last");
    expect((await call("read_file", { path: "big", limit: 1 })).note).toContain("Cut in line 1");
    expect(await call("read_file", { path: "empty", limit: 5 })).toMatchObject({ text: "", isError: false });
  });

  test("an image is known by its content, and other binary files are refused", async () => {
    const png = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
    const { call } = open({ picture: png, "text.png": "words", program: Buffer.from([127, 69, 76, 70, 0]) });
    expect((await call("read_file", { path: "picture" })).content).toEqual([
      { type: "image", mimeType: "image/png", data: png.toString("base64") },
    ]);
    expect((await call("read_file", { path: "text.png" })).text).toBe("words");
    for (const range of [{}, { limit: 1 }])
      expect((await call("read_file", { path: "program", ...range })).text).toContain("is not text");
  });

  test("a name that only looks like the asked one is spelled out", async () => {
    const { call } = open({ "Shot 9.41\u202fAM.txt": "1", "my\u00a0notes/a": "2" });
    const [{ name }] = JSON.parse((await call("list_dir", { path: "." })).text);
    expect((await call("read_file", { path: name })).text).toBe("1");
    expect((await call("read_file", { path: "Shot 9.41 AM.txt" })).text).toContain('"Shot 9.41\\u202fAM.txt"');
    expect((await call("read_file", { path: "my notes/a" })).text).toContain('"my\\u00a0notes"');
  });
});

test("no tool waits on a pipe or opens a device", async () => {
  const { call, at } = open();
  execFileSync("mkfifo", [at("pipe"), at(".gitignore")]);
  const args = { path: "pipe", content: "x", oldText: "a", newText: "b", pattern: "x" };
  for (const tool of ["read_file", "write_file", "edit_file", "search_files"])
    expect((await call(tool, args)).text).toContain("only regular files");
  expect((await call("search_files", { pattern: "x" })).text).toContain("No matches in 0 files");
  expect((await toolsFor(["/dev"])("read_file", { path: "/dev/zero" })).text).toContain("only regular files");
});

describe("edit_file", () => {
  test.each([
    ["a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"],
    ["a\r\nb\r\nc\r\n", "a\r\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"],
    ["a\r\nb\nc\r\nd\n", "a\nb\nc", "x\ny\nz", "x\r\ny\nz\r\nd\n"],
    ["a\r\nb\r\n", "\nb", "", "a\r\n"],
    ["a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["a\nb\n", "a\r\nb", "x", "x\n"],
    ["one\ncaf\xe9\n", "one", "two", "two\ncaf\xe9\n"],
    ["price", "price", "$& $1 $$", "$& $1 $$"],
  ])("%j: %j becomes %j", async (before, oldText, newText, after) => {
    const { call, bytes } = open({ a: latin1(before) });
    await call("edit_file", { path: "a", oldText, newText });
    expect(bytes("a").toString("latin1")).toBe(after);
  });

  test.each([
    ["x\ny\nx\n", "x", "z", /more than once \(first at lines 1 and 3\)/],
    ["aaa", "aa", "z", /more than once/],
    ["\n\tif (a) {\n", "    if (a) {", "z", /Line 2 has it with other spaces/],
    ["caf\xe9 one", "one", "é", /not UTF-8/],
    ["a\0b", "a", "z", /is not text/],
    ["a", "", "z", /cannot be empty/],
  ])("%j is left alone when asked for %j", async (before, oldText, newText, reason) => {
    const { call, bytes } = open({ a: latin1(before) });
    expect((await call("edit_file", { path: "a", oldText, newText })).text).toMatch(reason);
    expect(bytes("a")).toEqual(latin1(before));
  });

  test("bytes outside the matches never change", () => {
    const filler = fc.array(fc.constantFrom("a", "\r\n", "\n", "\r", "\xe9", "\xc3\xa9", " ")).map((it) => it.join(""));
    fc.assert(
      fc.property(fc.array(filler, { minLength: 2 }), fc.constantFrom("\n", "\r\n"), (parts, end) => {
        const edit = { oldText: "<\n>", newText: "[\n\n]", replaceAll: true };
        const { bytes, count } = replaceText("file", latin1(parts.join(`<${end}>`)), edit);
        expect([bytes.toString("latin1"), count]).toEqual([parts.join(`[${end}${end}]`), parts.length - 1]);
      }),
      { seed: 1 },
    );
  });

  test("edits at the same time, by two links and two names of the file, all land", async () => {
    const numbers = Array.from({ length: 30 }, (_, index) => index);
    const { root, at, call, bytes } = open({ a: numbers.map((n) => `<${n}>`).join("\n") });
    fs.symlinkSync("a", at("alias"));
    const other = toolsFor([root]);
    const edit = (n: number) => ({ path: n % 3 ? "a" : "alias", oldText: `<${n}>`, newText: `[${n}]` });
    await Promise.all(numbers.map((n) => (n % 2 ? call : other)("edit_file", edit(n))));
    expect(bytes("a").toString()).toBe(numbers.map((n) => `[${n}]`).join("\n"));
  });

  test.each(["edit_file", "write_file"])("%s keeps mode, owner and link, and leaves nothing behind", async (tool) => {
    const { root, at, call, bytes } = open({ script: "old", secret: "old", target: "old" });
    fs.chmodSync(at("script"), 0o755);
    fs.chmodSync(at("secret"), 0o600);
    if (isRoot) fs.chownSync(at("secret"), 1234, 1234);
    fs.symlinkSync("target", at("link"));
    const facts = () => ["script", "secret", "link"].map(at).map((it) => [fs.lstatSync(it).mode, fs.lstatSync(it).uid]);
    const before = facts();
    for (const name of ["script", "secret", "link"])
      await call(tool, { path: name, oldText: "old", newText: "new", content: "new" });
    expect(facts()).toEqual(before);
    expect(["script", "secret", "target"].map((name) => bytes(name).toString())).toEqual(["new", "new", "new"]);
    expect(fs.readdirSync(root).sort()).toEqual(["link", "script", "secret", "target"]);
  });

  test("a hard link's other name, which may lie outside the roots, keeps its content", async () => {
    const store = path.join(scratchFolder({ package: "old" }), "package");
    const { at, call, bytes } = open();
    fs.linkSync(store, at("a"));
    await call("edit_file", { path: "a", oldText: "old", newText: "new" });
    expect([bytes("a").toString(), fs.readFileSync(store, "utf8")]).toEqual(["new", "old"]);
  });
});

test("write_file makes folders, and the audit log gets the length of the content", async () => {
  const { call, bytes } = open({ file: "" });
  expect((await call("write_file", { path: "a/b/c", content: "sécret" })).text).toMatch(/^Created .* \(7 bytes\)/);
  expect(bytes("a/b/c").toString()).toBe("sécret");
  expect(readAudit(1)).toMatchObject([{ ok: true, detail: '{"path":"a/b/c","content":"(6 characters)"}' }]);
  expect((await call("write_file", { path: "file/x", content: "" })).text).toContain("is a file, not a folder");
  expect((await call("write_file", { path: "a", content: "" })).text).toContain("is a folder");
});

describe("the roots", () => {
  test("no link leads a tool out of them", async () => {
    const outside = scratchFolder({ secret: "marker" });
    const { at, call } = open();
    fs.symlinkSync(path.join(outside, "secret"), at("file"));
    fs.symlinkSync(outside, at("folder"));
    fs.symlinkSync(path.join(outside, "new"), at("dangling"));
    for (const name of ["file", "folder/secret", "folder/new/deep", "dangling", `../${path.basename(outside)}/secret`])
      for (const tool of ["read_file", "write_file", "edit_file", "list_dir", "search_files"]) {
        const { text } = await call(tool, { path: name, content: "x", oldText: "marker", newText: "x" });
        expect(text, `${tool} ${name}`).toMatch(/^Refused: .* is outside/);
      }
    expect((await call("trash_file", { path: "folder/secret" })).text).toMatch(/^Refused/);
    expect((await call("search_files", { pattern: "marker" })).text).toContain("No matches");
    expect(JSON.parse((await call("list_dir", { path: "." })).text)).toEqual(
      ["dangling", "file", "folder"].map((name) => ({ name, kind: "other", link: true })),
    );
    expect((await call("trash_file", { path: "folder" })).isError).toBe(false);
    expect([fs.readdirSync(outside), fs.readFileSync(path.join(outside, "secret"), "utf8")]).toEqual([
      ["secret"],
      "marker",
    ]);
  });

  test("a root may be a link, or have a space or a tilde in its name", async () => {
    const base = scratchFolder({ "real/a": "1", "~Top/a": "2" });
    fs.symlinkSync("real", `${base}/alias`);
    fs.mkdirSync(path.join(homedir(), "My Work"));
    const call = toolsFor([`${base}/alias`, `${base}/~Top`, "~/My Work"]);
    for (const file of [`${base}/alias/b`, `${base}/real/c`, `${base}/~Top/b`, "~/My Work/b", "~b"]) {
      await call("write_file", { path: file, content: file });
      expect((await call("read_file", { path: file })).text).toBe(file);
    }
    expect(fs.readdirSync(`${base}/real`).sort()).toEqual(["a", "b", "c", "~b"]);
  });

  test("Towline's state, and without shell .git, are hidden from every tool", async () => {
    const root = scratchFolder({ ".git/config": "marker", "sub/.GIT/config": "marker" });
    const call = toolsFor([homedir()]);
    await call("describe");
    fs.writeFileSync(path.join(process.env.TOWLINE_HOME, "planted"), "marker");
    for (const file of ["~/.towline/planted", "~/.towline", `${root}/.git/config`, `${root}/sub/.GIT`])
      for (const tool of ["read_file", "write_file", "edit_file", "list_dir", "search_files", "trash_file"]) {
        const { text } = await call(tool, { path: file, content: "x", oldText: "m", newText: "x" });
        expect(text, `${tool} ${file}`).toMatch(/^Refused/);
      }
    const found = await call("search_files", { glob: "{planted,config}", includeIgnored: true });
    expect(found.text).toContain("No matches");
    expect((await call("list_dir", { path: "~" })).text).not.toContain(".towline");
    expect((await call("read_file", { path: "~/.Towline" })).text).not.toContain("looks the same");
  });
});

test("list_dir gives kinds and sizes, a page at a time", async () => {
  const { at, call } = open({ "b/x": "", a: "123" });
  fs.symlinkSync("b", at("c"));
  expect(JSON.parse((await call("list_dir", { path: "." })).text)).toEqual([
    { name: "a", kind: "file", size: 3, modified: fs.statSync(at("a")).mtime.toISOString() },
    { name: "b", kind: "directory", modified: expect.any(String) },
    { name: "c", kind: "directory", modified: expect.any(String), link: true },
  ]);
  for (let index = 0; index < 2000; index++) fs.linkSync(at("b/x"), at(`b/${index}`));
  expect((await call("list_dir", { path: "b" })).note).toContain("2001 entries. List more with offset 2000");
  expect(JSON.parse((await call("list_dir", { path: "b", offset: 2000 })).text)).toMatchObject([{ name: "x" }]);
});

describe("trash_file", () => {
  const trash = (...parts: string[]) => path.join(homedir(), ".local/share/Trash", ...parts);

  test("keeps each file of one name, with the record that a file manager restores by", async () => {
    const { root, call } = open({ "a/my é%.txt": "1", "b/my é%.txt": "2" });
    for (const folder of ["a", "b"]) await call("trash_file", { path: `${folder}/my é%.txt` });
    expect(["", ".2"].map((end) => fs.readFileSync(trash("files", `my é%.txt${end}`), "utf8"))).toEqual(["1", "2"]);
    expect(fs.readFileSync(trash("info", "my é%.txt.2.trashinfo"), "utf8")).toMatch(
      new RegExp(`^\\[Trash Info]\nPath=${root}/b/my%20%C3%A9%25.txt\nDeletionDate=[\\d-]{10}T[\\d:]{8}\n$`),
    );
    expect((await call("trash_file", { path: "a/my é%.txt" })).text).toContain("does not exist");
  });

  test("takes a folder and the longest name, but no root", async () => {
    const long = "é".repeat(127);
    const { root, call } = open({ "tree/a": "1", [long]: "" });
    for (const name of [".", root, "tree/.."]) expect((await call("trash_file", { path: name })).isError).toBe(true);
    for (const name of ["tree/", long]) await call("trash_file", { path: name });
    expect([fs.readdirSync(root), fs.readdirSync(trash("files", "tree"))]).toEqual([[], ["a"]]);
  });

  test("on another disk uses that disk's trash (needs the right to mount)", async ({ skip }) => {
    const { root, at, call } = open();
    try {
      execFileSync("mount", ["-t", "tmpfs", "-o", "size=1m", "none", root], { stdio: "ignore" });
    } catch {
      skip();
    }
    onTestFinished(() => void execFileSync("umount", [root]));
    await call("write_file", { path: "sub/a", content: "1" });
    await call("trash_file", { path: "sub/a" });
    expect(fs.readFileSync(at(".Trash-0/files/a"), "utf8")).toBe("1");
    expect(fs.readFileSync(at(".Trash-0/info/a.trashinfo"), "utf8")).toContain("Path=sub/a\n");
  });
});
