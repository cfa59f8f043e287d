import { existsSync } from "node:fs";
import {
  installedProgram,
  isRelease,
  launcherPath,
  ownProgram,
  pointerPath,
  readInstallation,
} from "../../platform/installation.ts";
import { realPath } from "../../platform/paths.ts";
import { probeProgram } from "../../platform/program-store.ts";
import { shellWord } from "../../platform/text.ts";
import type { Problem } from "../../protocol/connection.ts";
import { ownEntry } from "../../supervisor/login-entry/entry.ts";
import { commandOnPath } from "../path-repair.ts";

const REINSTALL = "Run: towline run --autostart";

export async function installationProblems(): Promise<Problem[]> {
  return [...(await entryProblems()), ...(await programProblems())];
}

async function entryProblems(): Promise<Problem[]> {
  const entry = await ownEntry();
  if (!entry) return [];
  if (!existsSync(launcherPath()) || !readInstallation().current) {
    const message = `The login entry ${entry.place} is broken: the program that it starts is gone.`;
    return [{ message, remedy: REINSTALL }];
  }
  if (entry.enabled?.() !== false) return [];
  return [{ message: `The login entry ${entry.place} is not enabled.`, remedy: REINSTALL }];
}

async function programProblems(): Promise<Problem[]> {
  const { current } = readInstallation();
  if (!current) return [];
  const fault = await probeProgram(current);
  if (fault) {
    const remedy = isRelease(current) ? "Run: towline rollback, or install Towline again." : REINSTALL;
    return [{ message: `The program in ${current.folder} does not run: ${fault}.`, remedy }];
  }
  if (current.build !== installedProgram().build) {
    const message = `The next login starts build ${current.build} (${pointerPath()}), and this command is ${ownProgram.build}.`;
    return [{ message, remedy: "Run: towline restart" }];
  }
  const found = commandOnPath();
  if (!isRelease(current) || !found || realPath(found) === realPath(launcherPath())) return [];
  return [
    {
      message: `The towline on your PATH, ${found}, is not the release that the agent runs.`,
      remedy: `Remove it (if npm installed it: npm uninstall -g towline), then run: ${shellWord(launcherPath())} install`,
    },
  ];
}
