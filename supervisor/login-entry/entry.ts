// A user has one login entry, and it serves one state folder. Another folder's is never changed or removed.
import { existsSync } from "node:fs";
import { launcherPath } from "../../platform/installation.ts";
import { realPath, statePath } from "../../platform/paths.ts";
import { isRoot } from "../../platform/root-user.ts";
import { command, type Manager, managers } from "./managers.ts";
import { homeOfEntry } from "./texts.ts";

/** The manager that holds this state folder's entry. */
export async function ownEntry(): Promise<Manager | undefined> {
  for (const manager of managers())
    if (isOwnHome(homeOfEntry((await manager.read().catch(() => "")) ?? ""))) return manager;
  return undefined;
}

/** Throws, in words, when the entry is another's or the manager refuses it. */
export async function installEntry(): Promise<Manager> {
  let chosen: Manager | undefined;
  const replaced: Manager[] = [];
  for (const manager of managers()) {
    const text = await manager.read();
    const home = text === undefined ? undefined : homeOfEntry(text);
    if (text !== undefined && !isOwnHome(home) && (home === undefined || existsSync(home))) {
      const remedy = home ? `Run "towline uninstall" with TOWLINE_HOME set to ${home}` : "Remove it";
      throw new Error(`${manager.place} is not this state folder's. ${remedy}, then run: towline run --autostart`);
    }
    // A shell that cannot reach the manager, as under su, is no reason to leave it.
    if (!chosen && (text !== undefined || ((await manager.usable?.()) ?? true))) chosen = manager;
    else if (text !== undefined) replaced.push(manager);
  }
  if (!chosen) throw new Error("this system has no kind of login entry that Towline knows");
  await chosen.install({ home: statePath(), launcher: launcherPath(), allowRoot: isRoot() });
  for (const manager of replaced) await manager.remove();
  return chosen;
}

export async function removeEntry(): Promise<void> {
  await (await ownEntry())?.remove();
}

/** Whether systemd keeps this user's services after logout; `undefined` when it does not say. */
export async function lingers(): Promise<boolean | undefined> {
  const answer = await command("loginctl", "show-user", String(process.getuid?.()), "--property=Linger").catch(
    () => "",
  );
  return answer.includes("Linger=") ? answer.includes("Linger=yes") : undefined;
}

function isOwnHome(home: string | undefined): boolean {
  try {
    return home !== undefined && realPath(home) === realPath(statePath());
  } catch {
    return false;
  }
}
