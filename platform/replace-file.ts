import { randomUUID } from "node:crypto";
import { constants, renameSync, type Stats, statSync } from "node:fs";
import { access, mkdir, open, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { codeOf } from "./errors.ts";

/** The file may be written but not replaced: its folder is read-only, its owner cannot be kept, or it is a mount point. */
const NOT_REPLACEABLE = ["EACCES", "EPERM", "EBUSY", "EROFS", "ENOTSUP", "EINVAL"];

const turns = new Map<string, Promise<unknown>>();

/** Changes of one file run one after the other, whichever link asks, so that none undoes another. */
export function inTurn<Result>(file: string, change: () => Promise<Result>): Promise<Result> {
  const turn = (turns.get(file) ?? Promise.resolve()).then(change, change);
  turns.set(file, turn);
  return turn.finally(() => turns.get(file) === turn && turns.delete(file));
}

/** Gives a file new content in one step, with the mode and owner that it had. `before` is that regular file as it was read. */
export async function replaceFile(file: string, content: Uint8Array, before: Stats | undefined): Promise<void> {
  if (before) {
    await access(file, constants.W_OK);
  } else {
    await mkdir(path.dirname(file), { recursive: true });
  }
  const staged = path.join(path.dirname(file), `.towline-tmp-${randomUUID()}`);
  try {
    await stage(staged, content, before);
    needUnchanged(file, before);
    renameSync(staged, file);
  } catch (error) {
    await rm(staged, { force: true }).catch(() => {});
    if (!before || !NOT_REPLACEABLE.includes(codeOf(error) ?? "")) throw error;
    needUnchanged(file, before);
    await writeFile(file, content);
  }
}

async function stage(staged: string, content: Uint8Array, before: Stats | undefined): Promise<void> {
  const handle = await open(staged, "wx", before ? 0o600 : 0o666);
  try {
    await handle.writeFile(content);
    if (before) {
      await handle.chown(before.uid, before.gid);
      await handle.chmod(before.mode & 0o777);
    }
    await handle.sync();
  } finally {
    await handle.close();
  }
}

function needUnchanged(file: string, before: Stats | undefined): void {
  const stamp = (stats?: Stats): string => `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
  if (stamp(statSync(file, { throwIfNoEntry: false })) !== stamp(before))
    throw new Error(`Another program changed ${file} just now, so it was left alone. Read it, and try again.`);
}
