// What of a repository a confined session must not change, because the user's own git would run it unconfined.
import { lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Pin } from "../platform/bubblewrap.ts";
import { codeOf } from "../platform/errors.ts";
import { isGitFolderName, OWN_COMMON_DIR, sharesAnother } from "../platform/git-folder.ts";
import { shellWord } from "../platform/text.ts";
import { Refusal } from "./permissions.ts";
import type { SessionRecord } from "./sessions.ts";

const KEEPER = "towline.keep";

type Kind = "file" | "folder";

/** In the order of mounting. A git folder that the owner has named as writable is left open. */
export function gitPins({ dir, worktree }: Pick<SessionRecord, "dir" | "worktree">, opened: string[]): Pin[] {
  const top = worktree?.path ?? dir;
  const entry = path.join(top, ".git");
  const gitFolder = worktree?.gitFolder ?? entry;
  if (top.split(path.sep).some(isGitFolderName))
    throw new Refusal(`Refused: ${top} is git's own folder, where hooks run unconfined. Start in the checkout.`);
  if (opened.includes(gitFolder)) return [];
  const stats = lstatSync(entry, { throwIfNoEntry: false });
  const pin = (file: string, kind: Kind, writable = false): Pin => {
    const found = lstatSync(file, { throwIfNoEntry: false });
    if (kind === "file" ? found?.isFile() : found?.isDirectory()) return { path: file, writable };
    throw refusal(`${file} is not a plain ${kind}`, gitFolder);
  };
  // Only what exists can be held in place, so what git would heed is made first.
  const seal = (file: string, content?: string): Pin => {
    make(file, content);
    return pin(file, content === undefined ? "folder" : "file");
  };
  if (!worktree && !stats?.isDirectory()) return stats ? [pin(entry, "file")] : [];

  const inGit = (...names: string[]): string => path.join(gitFolder, ...names);
  const pins = [
    pin(gitFolder, "folder", true),
    seal(inGit("config"), ""),
    seal(inGit("config.worktree"), ""),
    seal(inGit("commondir"), OWN_COMMON_DIR),
    seal(inGit("hooks")),
    seal(inGit("worktrees")),
  ];
  if (sharesAnother(gitFolder))
    throw refusal(`${inGit("commondir")} leads git to another folder's settings`, gitFolder);
  // Git removes `worktrees` once it is empty, and the pin with it. It passes over an entry that has only a lock.
  seal(inGit("worktrees", KEEPER));
  make(inGit("worktrees", KEEPER, "locked"), "Keeps this folder read-only in Towline's confined sessions.\n");
  if (!worktree) return pins;

  const pointer = pin(entry, "file");
  const own = path.resolve(top, readFileSync(entry, "utf8").replace(/^gitdir: |\n$/g, ""));
  if (path.dirname(own) !== inGit("worktrees"))
    throw new Refusal(`Refused: ${top} is no longer a worktree of ${gitFolder}. Mend it with: git worktree repair`);
  return [
    ...pins,
    seal(inGit("modules")),
    pointer,
    pin(own, "folder", true),
    pin(path.join(own, "commondir"), "file"),
    pin(path.join(own, "gitdir"), "file"),
    seal(path.join(own, "config.worktree"), ""),
  ];
}

/** A file with that content, or else a folder, unless something has the name. */
function make(file: string, content?: string): void {
  try {
    if (content === undefined) mkdirSync(file);
    else writeFileSync(file, content, { flag: "wx" });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

function refusal(problem: string, gitFolder: string): Refusal {
  return new Refusal(
    `Refused: ${problem}, so a confined session could change what your git runs. Mend that, or accept it with: towline confine kind KIND --write ${shellWord(gitFolder)}`,
  );
}
