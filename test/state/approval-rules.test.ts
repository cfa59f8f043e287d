import { symlinkSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { type Rule, ruleFor } from "../../state/approval-rules.ts";
import { sharedWorld } from "../harness/index.ts";

const computer = sharedWorld().computer();
const project = computer.folder("project", {
  "secrets/key": "",
  "../elsewhere/deep/file": "",
  "../project-2/file": "",
});
symlinkSync(computer.path("elsewhere/deep"), `${project}/link`);
symlinkSync(computer.path("elsewhere/new"), `${project}/dangling`);
vi.stubEnv("TOWLINE_HOME", `${project}/state`);

const rules: Rule[] = [
  { decision: "allow", kind: "edit", dir: project },
  { decision: "allow", kind: "execute", dir: project },
  { decision: "deny", kind: "any", dir: `${project}/secrets` },
];

test.each([
  ["edit", ["new/file.ts"], "allow"],
  ["edit", [`${project}/a`, "b"], "allow"],
  ["execute", [], "allow"],
  ["edit", ["a", "secrets/key"], "deny"],
  ["read", ["secrets/../secrets/key"], "deny"],
  ["execute", ["secrets"], "deny"],
  ["read", ["a"], undefined],
  ["edit", [], undefined],
  ["edit", ["a", "../elsewhere/b"], undefined],
  ["edit", ["../project-2/file"], undefined],
  ["edit", ["link/file"], undefined],
  ["edit", ["link/../file"], undefined],
  ["edit", ["missing/../link/file"], undefined],
  ["edit", ["dangling"], undefined],
  ["edit", ["a\0b"], undefined],
  ["edit", [".GIT/hooks/pre-commit"], undefined],
  ["edit", [".claude/settings.json"], undefined],
  ["edit", ["state/approval-rules.json"], undefined],
  ["execute", ["/etc"], undefined],
] as const)("%s of %j: %s", (kind, paths, decision) => {
  expect(ruleFor(rules, { kind, paths: [...paths] }, project)?.decision).toBe(decision);
});

test("a command is judged by the folder of its session", () => {
  expect(ruleFor(rules, { kind: "execute" }, computer.home)).toBeUndefined();
  expect(ruleFor(rules, { kind: "execute" }, `${project}/secrets`)?.decision).toBe("deny");
});
