import { readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as z from "zod";
import { chooseEntries } from "../../state/hub-entries.ts";
import { StateFile } from "../../state/state-file.ts";

let files = 0;
async function stateFile(content?: string) {
  const file = new StateFile(
    `state-${files++}.json`,
    1,
    z.looseObject({ names: z.array(z.string()).default(() => []) }),
  );
  await file.update(() => {});
  if (content !== undefined) writeFileSync(file.path, content);
  return file;
}

test("updates made at once are all kept, in a private file with a format version", async () => {
  const file = await stateFile();
  await Promise.all(Array.from({ length: 12 }, (_, index) => file.update(({ names }) => names.push(String(index)))));
  expect(file.require().names).toHaveLength(12);
  expect(JSON.parse(readFileSync(file.path, "utf8")).format).toBe(1);
  expect(statSync(file.path).mode & 0o777).toBe(0o600);
});

test("a file saved by an editor, with a field of a later release, reads and survives a write", async () => {
  const file = await stateFile('\ufeff{\r\n"format": 1,\r\n"names": ["a"], "later": 5}\r\n');
  await file.update(({ names }) => names.push("b"));
  expect(JSON.parse(readFileSync(file.path, "utf8"))).toEqual({ format: 1, names: ["a", "b"], later: 5 });
});

test.each([
  ['{"format":1,"names":["iht_secret', "it is not valid JSON"],
  ["", "it is not valid JSON"],
  ["null", "no known format version"],
  ['{"format":1,"names":[5]}', "names.0"],
  ['{"format":2,"names":["a"]}', "newer Towline"],
])("%j grants nothing, is named, and is never overwritten", async (content, cause) => {
  const file = await stateFile(content);
  const { state, problem } = file.read();
  expect(state).toEqual({ names: [] });
  expect(problem.message).toContain(file.path);
  expect(problem.message).toContain(cause);
  expect(problem.message).not.toContain("iht_secret");
  await expect(file.update(() => {})).rejects.toThrow(cause);
  expect(readFileSync(file.path, "utf8")).toBe(content);
});

test("--sandbox takes an id, a URL or a unique part, and never guesses", () => {
  const entries = ["hub-one", "hub-one-more", "other"].map((sandboxId) => ({
    sandboxId,
    url: `https://${sandboxId}.test`,
    token: "t",
  }));
  const choose = (wanted?: string) => chooseEntries(entries, wanted, "link").map(({ sandboxId }) => sandboxId);
  expect([choose("hub-one"), choose("more"), choose("https://other.test/")]).toEqual([
    ["hub-one"],
    ["hub-one-more"],
    ["other"],
  ]);
  expect(choose()).toHaveLength(3);
  expect(() => choose("hub")).toThrow('More than one link matches "hub". Choose from: hub-one, hub-one-more.');
  expect(() => choose("")).toThrow("No link matches");
});
