import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { statePath } from "../../platform/paths.ts";
import { AUDIT_FILE, audit, readAudit } from "../../state/audit.ts";
import { scratchFolder, toolsFor } from "../harness/tools.ts";

vi.hoisted(() => {
  process.env.TOWLINE_AUDIT_BYTES = "4000";
});

const entry = { link: "hub", tool: "read_file", ok: true, detail: "" };
const details = (limit: number) => readAudit(limit).map(({ detail }) => detail);

beforeEach(() => rmSync(statePath(), { recursive: true, force: true }));

test("whatever a hub sends is one entry, clipped", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 600, size: "max" }), (text) => {
      audit({ ...entry, tool: text, detail: `\n${text}` });
      expect(readAudit(1)).toMatchObject([{ tool: text.slice(0, 500), detail: `\n${text}`.slice(0, 500) }]);
    }),
    { seed: 1, numRuns: 50 },
  );
  expect(statSync(statePath(AUDIT_FILE)).mode & 0o777).toBe(0o600);
});

test("rotation bounds the log, and loses only the oldest entries", () => {
  const written = Array.from({ length: 400 }, (_, index) => String(index).padEnd(400));
  for (const detail of written) audit({ ...entry, detail });
  expect(readdirSync(statePath()).length).toBeLessThanOrEqual(16);
  expect(details(100)).toEqual(written.slice(-100));
});

test("a call is shown once: by its end, or as unfinished", () => {
  audit({ ...entry, call: "a", unfinished: true });
  audit({ ...entry, call: "b", unfinished: true });
  audit({ ...entry, call: "a", ok: false });
  expect(readAudit(9).map(({ call, unfinished }) => [call, unfinished])).toEqual([
    ["b", true],
    ["a", undefined],
  ]);
  expect(readAudit(9, ({ ok }) => ok)).toMatchObject([{ call: "b" }]);
});

test("a line torn by a crash costs no other entry", () => {
  audit({ ...entry, detail: "before" });
  appendFileSync(statePath(AUDIT_FILE), '7\n{"format":1,"at":"20');
  audit({ ...entry, detail: "after" });
  expect(details(9)).toEqual(["before", "after"]);
});

test("refusals, bad arguments and unknown tools are on record, without contents", async () => {
  const call = toolsFor([scratchFolder()], ["read"]);
  await call("write_file", { path: "a", content: "marker" });
  await call("edit_file", { path: "a", old_string: "marker", oldText: ["marker"] });
  await call("type", { text: "marker" });
  expect(readAudit(9).map(({ tool, ok }) => [tool, ok])).toEqual([
    ["write_file", false],
    ["edit_file", false],
    ["type", false],
  ]);
  expect(JSON.stringify(readAudit(9))).not.toContain("marker");
});

test("what cannot be recorded is not done", async () => {
  const root = scratchFolder();
  mkdirSync(statePath(AUDIT_FILE), { recursive: true });
  const call = toolsFor([root], ["write", "shell"]);
  for (const tool of ["write_file", "run_command"])
    expect((await call(tool, { path: "a", content: "", command: "touch a" })).text).toContain("audit log");
  expect(existsSync(`${root}/a`)).toBe(false);
});
