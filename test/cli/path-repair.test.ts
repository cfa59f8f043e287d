import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, lstatSync, readFileSync, symlinkSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { repairPath, restorePath } from "../../cli/path-repair.ts";
import { testWorld } from "../harness/index.ts";

vi.mock("../../cli/output.ts");
afterEach(() => vi.unstubAllEnvs());

function account(searched: (home: string) => string) {
  const computer = testWorld().computer({ home: "Zoë O'Neil [$HOME]" });
  const bin = computer.folder(".towline/bin", { towline: "#!/bin/sh\necho found" });
  chmodSync(`${bin}/towline`, 0o755);
  const variables = { HOME: computer.home, TOWLINE_HOME: computer.state(), SHELL: "/bin/bash", ZDOTDIR: undefined };
  for (const [name, value] of Object.entries({ ...variables, PATH: searched(computer.home) })) vi.stubEnv(name, value);
  return computer;
}

test("a profile gets one line however often setup runs, and loses only that line", async () => {
  const computer = account(() => "/usr/bin:/bin");
  const profile = Buffer.from("# caf\xe9\nexport EDITOR=vi\n", "latin1");
  computer.folder("dotfiles", { bash_profile: profile });
  symlinkSync("dotfiles/bash_profile", computer.path(".bash_profile"));
  await repairPath();
  await repairPath();
  expect(readFileSync(computer.path(".bash_profile"), "latin1").match(/# Towline/g)).toHaveLength(1);
  expect(execFileSync("/bin/bash", ["-lc", "towline"], { env: computer.env }).toString()).toBe("found\n");
  await restorePath();
  expect(readFileSync(computer.path(".bash_profile"))).toEqual(profile);
  expect(lstatSync(computer.path(".bash_profile")).isSymbolicLink()).toBe(true);
});

test("where ~/.local/bin is on the PATH, a link is made and no profile is touched", async () => {
  const computer = account((home) => `${home}/.local/bin:/usr/bin:/bin`);
  await repairPath();
  expect(execFileSync(computer.path(".local/bin/towline")).toString()).toBe("found\n");
  expect(existsSync(computer.path(".profile"))).toBe(false);
  await restorePath();
  expect(existsSync(computer.path(".local/bin/towline"))).toBe(false);
});
