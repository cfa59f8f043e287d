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
  ["edit", ["file:///etc/hosts"], undefined],
  ["edit", [`file://${project}/secrets/key`], "deny"],
] as const)("%s of %j: %s", (kind, paths, decision) => {
  expect(ruleFor(rules, { kind, paths: [...paths] }, project)?.decision).toBe(decision);
});

test("a command is judged by the folder of its session", () => {
  expect(ruleFor(rules, { kind: "execute" }, computer.home)).toBeUndefined();
  expect(ruleFor(rules, { kind: "execute" }, `${project}/secrets`)?.decision).toBe("deny");
});

test.each([
  ["search", ["src"], "allow"],
  ["search", ["src/*.ts"], "allow"],
  ["edit", ["src/[id].ts"], "allow"],
  ["delete", ["src/file"], "allow"],
  ["move", ["src/file", "src/other"], "allow"],
  ["search", [], undefined],
  ["search", ["config"], undefined],
  ["search", ["con*/**"], undefined],
  ["read", ["config"], undefined],
  ["move", ["config", "open"], undefined],
  ["delete", ["."], undefined],
] as const)("with a denied folder further in, %s of %j: %s", (kind, paths, decision) => {
  const dir = computer.folder("nested", { "config/secrets/key": "", "src/file": "" });
  const nested: Rule[] = [
    { decision: "allow", kind: "any", dir },
    { decision: "deny", kind: "any", dir: `${dir}/config/secrets` },
  ];
  expect(ruleFor(nested, { kind, paths: [...paths] }, dir)?.decision).toBe(decision);
});

test("no rule allows a search through Towline's state", () => {
  expect(ruleFor([{ decision: "allow", kind: "search", dir: project }], { kind: "search" }, project)).toBeUndefined();
});
