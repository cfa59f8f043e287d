import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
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

test("what `npm start` says of its own run reaches neither the profile nor a command", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("npm_execpath", "/usr/lib/npm-cli.js");
  vi.stubEnv("npm_config_prefix", "/usr");
  vi.stubEnv("npm_config_registry", "https://registry.test");
  vi.stubEnv("PATH", "/checkout/node_modules/.bin:/usr/bin:/bin");
  expect((await withProfile('export SEEN="[$npm_config_prefix]"')).SEEN).toBe("[]");
  const { PATH, npm_config_prefix, npm_config_registry } = await withProfile("exit 1");
  expect([PATH, npm_config_prefix, npm_config_registry]).toEqual(["/usr/bin:/bin", undefined, "https://registry.test"]);
});

test("a broken profile leaves the agent's own environment", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("PATH", "/own:/usr/bin:/bin");
  expect((await withProfile("exit 1")).PATH).toBe("/own:/usr/bin:/bin");
});
