// The stable copy of the program, and the login entry that runs it.
import { runningBuilds } from "../ipc/pidfile.ts";
import { messageOf } from "../platform/errors.ts";
import { installedProgram, type Program, readInstallation } from "../platform/installation.ts";
import { commitProgram, prunePrograms, storeCopy } from "../platform/program-store.ts";
import { installEntry, lingers } from "../supervisor/login-entry/entry.ts";
import { command } from "../supervisor/login-entry/managers.ts";
import { warn } from "./output.ts";
import { canAsk, confirm } from "./prompt.ts";

/** Makes a copy of a program the installed one. A running agent is not disturbed. */
export async function installCopy(program: Program): Promise<Program> {
  const stored = await storeCopy(program);
  await commitProgram(stored);
  prunePrograms(await runningBuilds());
  return stored;
}

/** The program to start. Where the launcher has a copy of a checkout or an npm install, that is brought up to date. */
export async function programToRun(): Promise<Program> {
  const installed = installedProgram();
  const { current } = readInstallation();
  return current && current.build !== installed.build ? installCopy(installed) : installed;
}

/** A computer that cannot start the agent at login can still run it now, so a failure here is a warning. */
export async function enableAutostart(): Promise<void> {
  try {
    await installCopy(installedProgram());
    const { kind, place } = await installEntry();
    if (kind === "xdg") warn(`No systemd user manager answers here, so the agent starts at desktop login (${place}).`);
    if (kind === "systemd" && (await lingers()) === false) await offerLinger();
  } catch (error) {
    warn(`The agent will not start at login: ${messageOf(error)}`);
  }
}

async function offerLinger(): Promise<void> {
  if (canAsk() && (await confirm("Keep the agent running after you log out, and start it at boot?"))) {
    if (await command("loginctl", "enable-linger").then(lingers, (error: unknown) => warn(messageOf(error)))) return;
  }
  warn("The agent stops when you log out. To keep it running, run: loginctl enable-linger");
}
