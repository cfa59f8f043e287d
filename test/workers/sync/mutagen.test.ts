import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { type Change, KIND } from "../../../replica/mutagen/messages.ts";
import { Message } from "../../../replica/mutagen/protobuf.ts";
import { mutagenPatterns, rulesOf } from "../../../workers/sync/mutagen/ignores.ts";
import { Safeguards } from "../../../workers/sync/mutagen/safeguards.ts";
import { parseRepositories } from "../../../workers/sync/ssh/repositories.ts";

const file = (name: string, content: string) => [{ path: name, kind: KIND.file, executable: false, content }];
const change = (name: string, old?: string, made?: string): Change => ({
  path: name,
  old: old ? file(name, old) : [],
  new: made ? file(name, made) : [],
  message: new Message(),
});
const deletions = (count: number, from = 0) =>
  Array.from({ length: count }, (_, index) => change(`f${from + index}`, `${from + index}`));

function folder(): string {
  const made = mkdtempSync(path.join(tmpdir(), "towline-guards-"));
  onTestFinished(() => rmSync(made, { recursive: true }));
  return made;
}

/** What is still withheld once the quiet has passed. */
function afterQuiet(guards: Safeguards, changes: Change[], total: number): Change[] {
  guards.withhold("local", changes, total);
  vi.advanceTimersByTime(1000);
  return guards.withhold("local", changes, total);
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a hold outlasts the process, and a confirmation covers only what was held", () => {
  const state = folder();
  expect(afterQuiet(new Safeguards(state, "files"), deletions(11), 20)).toHaveLength(11);
  const guards = new Safeguards(state, "files");
  expect(guards.withhold("local", deletions(11), 1000)).toHaveLength(11);
  expect(guards.confirm()).toBe(11);
  expect(guards.withhold("local", deletions(20), 20)).toEqual(deletions(9, 11));
});

test("deletions in small steps add up", () => {
  const guards = new Safeguards(folder(), "files");
  const withheld = [0, 4, 8].map((done) => afterQuiet(guards, deletions(4, done), 20 - done).length);
  expect(withheld).toEqual([0, 0, 4]);
});

test("scratch files that come and go do not add up", () => {
  const guards = new Safeguards(folder(), "files");
  for (let index = 0; index < 30; index++) {
    guards.withhold("local", [change(`f${index}`, undefined, `made ${index}`)], 0);
    expect(afterQuiet(guards, deletions(1, index), 11)).toEqual([]);
  }
});

test("a new file excuses one deletion of its content, and no more", () => {
  const guards = new Safeguards(folder(), "files");
  const copies = Array.from({ length: 15 }, (_, index) => change(`copy${index}`, "same"));
  expect(guards.withhold("local", [change("old", "moved"), change("new", undefined, "moved")], 20)).toEqual([]);
  guards.withhold("local", [...copies, change("one", undefined, "same")], 20);
  expect([afterQuiet(guards, copies, 20), guards.holds[0]?.files]).toEqual([copies, 14]);
});

test("a replaced folder may add files and change none, until history has been dropped", () => {
  const guards = new Safeguards(folder(), "files");
  guards.noteIdentity("remote", "first");
  guards.noteIdentity("remote", "second");
  const [added, overwritten, deleted] = [change("a", undefined, "1"), change("b", "2", "3"), change("c", "4")];
  expect(guards.withhold("local", [added, overwritten, deleted], 500)).toEqual([overwritten, deleted]);
  expect([guards.holds[0]?.reason, guards.wantsFreshStart]).toEqual(["replaced", false]);
  guards.withhold("local", [overwritten], 500);
  expect(guards.wantsFreshStart).toBe(true);
});

test("damaged facts vouch for no history", () => {
  const [state, forget] = [folder(), vi.fn()];
  new Safeguards(state, "files").startAfresh(() => {});
  new Safeguards(state, "files").startAfresh(forget);
  expect(forget).not.toHaveBeenCalled();
  writeFileSync(path.join(state, "files-safeguards.json"), '{"format":');
  new Safeguards(state, "files").startAfresh(forget);
  expect(forget).toHaveBeenCalledOnce();
});

test("an ignore file cannot undo a default, and what Mutagen would misread is respelled or dropped", () => {
  const patterns = mutagenPatterns(rulesOf([["!.env", "{a,b}", "\\{c", "[", "[]", "/", "x\\", "[a-z].log"]], ["dist"]));
  expect(patterns.slice(0, 4)).toEqual(["!.env", "\\{a,b\\}", "\\{c", "[a-z].log"]);
  expect([patterns.indexOf(".env") > 0, patterns.slice(-2)]).toEqual([true, ["!dist", "!/.towlineignore"]]);
});

test("only a sandbox's plainly named repositories are bridged", () => {
  const commit = "a".repeat(40);
  const names = ["root", "..%2Fup", "%2Fabsolute", "a%2Fb%2Fc%2Fd%2Fe", ".hidden", "apps%2Fweb"];
  const listing = [
    ...names.map((name) => `${name} 1:2 ${commit} refs/heads/main`),
    `detached 1:3 ${commit} HEAD`,
    "Welcome!",
  ];
  expect(parseRepositories(listing.join("\n"))).toEqual([
    { path: "apps/web", identity: "1:2", branch: "main", commit },
    { path: "detached", identity: "1:3", branch: undefined, commit },
  ]);
});
