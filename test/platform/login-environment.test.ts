import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { forgetLoginEnvironment, loginEnvironment } from "../../platform/login-environment.ts";
import { signal } from "../harness/index.ts";

process.env.SHELL = "/bin/bash";

function withProfile(profile: string) {
  writeFileSync(`${homedir()}/.bash_profile`, profile);
  forgetLoginEnvironment();
  return loginEnvironment();
}

test.each([
  ["prints", "echo WANTED=no; export WANTED=$'a=b\\nc'", "a=b\nc"],
  ["sets it only for terminals", "case $- in *i*) export WANTED=yes;; esac", "yes"],
  ["turns a terminal into another program", "export WANTED=yes; case $- in *i*) exec cat;; esac", "yes"],
  ["asks a question", "read -p 'Update? ' answer; export WANTED=yes", "yes"],
])("a profile that %s is read", async (_what, profile, value) => {
  expect((await withProfile(profile)).WANTED).toBe(value);
});

test("a daemon that the profile starts is not waited for", async () => {
  const { DAEMON } = await withProfile("sleep 600 & export DAEMON=$!");
  onTestFinished(() => signal(Number(DAEMON), "SIGKILL"));
  expect(DAEMON).toMatch(/^\d+$/);
});

test("a broken profile leaves the agent's own environment", async () => {
  expect((await withProfile("exit 1")).PATH).toBe(process.env.PATH);
});
