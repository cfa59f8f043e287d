import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { unpack } from "../../platform/unpack.ts";
import { type ArchiveEntry, archiveOf } from "../harness/archive.ts";
import { testWorld } from "../harness/index.ts";

function attempt(bytes: Buffer, only?: string[]) {
  const { home } = testWorld().computer();
  writeFileSync(`${home}/a.tar.gz`, bytes);
  const run = () => unpack(`${home}/a.tar.gz`, `${home}/out`, { maxBytes: 2_000_000, only });
  return { run, out: `${home}/out`, files: () => readdirSync(home, { recursive: true }).sort() };
}

const large = randomBytes(1_000_000);
const good: ArchiveEntry[] = [
  { path: "./", type: "Directory" },
  { path: "./empty" },
  { path: "bin/tool", mode: 0o4777, content: large },
  { path: "note", content: "hello" },
];

test("files keep their content and whether they are executable, and no other mode bit", () => {
  const { run, out } = attempt(archiveOf(good));
  run();
  expect(readFileSync(`${out}/bin/tool`).equals(large)).toBe(true);
  expect([readFileSync(`${out}/note`, "utf8"), readFileSync(`${out}/empty`, "utf8")]).toEqual(["hello", ""]);
  expect([statSync(`${out}/bin/tool`).mode & 0o7122, statSync(`${out}/note`).mode & 0o7122]).toEqual([0o100, 0]);
});

test("only the named files are written, and each must be there", () => {
  const { run, files } = attempt(archiveOf(good), ["note"]);
  run();
  expect(files()).toEqual(["a.tar.gz", "out", "out/note"]);
  expect(attempt(archiveOf(good), ["other"]).run).toThrow("it lacks other");
});

test.each<[ArchiveEntry, string]>([
  [{ path: "../escaped" }, "leads out"],
  [{ path: "bin/../../escaped" }, "leads out"],
  [{ path: "..\\escaped" }, "leads out"],
  [{ path: "C:escaped" }, "leads out"],
  [{ path: "/dev/null/escaped" }, "leads out"],
  [{ path: "link", type: "SymbolicLink", linkpath: ".." }, "not a regular file"],
  [{ path: "link", type: "Link", linkpath: "note" }, "not a regular file"],
  [{ path: "pipe", type: "FIFO" }, "not a regular file"],
  [{ path: "note" }, "EEXIST"],
  [{ path: "zeros", content: "\0".repeat(1_000_001) }, "unpacks to more than"],
])("an archive with a bad entry is refused whole (%#)", (entry, reason) => {
  const { run, files } = attempt(archiveOf([...good, entry]));
  expect(run).toThrow(reason);
  expect(files()).toEqual(["a.tar.gz"]);
});

test.each([
  ["cut short", archiveOf(good).subarray(0, 500_000)],
  ["not an archive", Buffer.from("<html>Sign in to the network</html>")],
])("a file that is %s is refused", (_, bytes) => {
  const { run, files } = attempt(bytes);
  expect(run).toThrow("was refused");
  expect(files()).toEqual(["a.tar.gz"]);
});
