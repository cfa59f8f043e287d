// A repository as it travels: one `.git` folder of its own, even where it was a linked worktree or a submodule.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../../../platform/errors.ts";
import { git, tryGit } from "../../../platform/git.ts";
import { shellWord } from "../../../platform/text.ts";
import type { GitSettings } from "../../../protocol/move-contract.ts";
import { onDisk, parentOf } from "../../../replica/relative-path.ts";
import { portable, readSettings } from "./git-settings.ts";

export const GIT = ".git";

/** Gives the real path of a file that the link may use, and throws the refusal of any other. */
export type Permit = (file: string) => string;

const SHARED = /^(objects|refs|packed-refs|reftable|logs|info|shallow|rr-cache|lfs)(\/|$)/;
const OWN_WITHIN_SHARED = /^(logs\/HEAD|info\/sparse-checkout|(logs\/)?refs\/(bisect|worktree|rewritten))(\/|$)/;
const OWN =
  /^(([A-Z_]+_)?HEAD|(MERGE|BISECT)_[A-Z_]+|SQUASH_MSG|AUTO_MERGE|index|sharedindex\.[0-9a-f]+|(rebase-merge|rebase-apply|sequencer)(\/.*)?)$/;
/** Locks, and all of `objects/info` that could name other places or files that are not there. */
const NEVER = /\.lock$|^objects\/(?!([0-9a-f]{2}|pack)(\/|$))|^objects\/.*\/tmp_|^lfs\/(?!objects(\/|$))/;

/** Whether a path inside `.git` travels. Hooks, config and pointers to other folders do not. */
export function isGitData(inner: string): boolean {
  return (SHARED.test(inner) || OWN.test(inner)) && !NEVER.test(inner);
}

export class Repository {
  private constructor(
    readonly folder: string,
    private readonly own: string,
    private readonly shared: string,
  ) {}

  /** The repository whose work tree starts at this folder, if there is one. */
  static async at(folder: string, permit: Permit): Promise<Repository | undefined> {
    if (!existsSync(path.join(folder, GIT))) return undefined;
    const found = await tryGit(["rev-parse", "--resolve-git-dir", path.join(folder, GIT)], {
      cwd: path.parse(folder).root,
    });
    if (!found.ok) return undefined;
    const own = permit(found.stdout);
    const pointer = unlessMissing(() => readFileSync(permit(path.join(own, "commondir")), "utf8").trim());
    return new Repository(folder, own, pointer ? permit(path.resolve(own, pointer)) : own);
  }

  get isLinked(): boolean {
    return this.own !== this.shared;
  }

  /** Refuses what would arrive as a broken repository. */
  checkWhole(): void {
    const alternates = path.join(this.shared, "objects", "info", "alternates");
    if (statSync(alternates, { throwIfNoEntry: false })?.size) {
      throw new Error(
        `The repository in ${this.folder} borrows objects from another. Give it its own: git -C ${shellWord(this.folder)} repack -a -d && rm ${shellWord(alternates)}`,
      );
    }
    if (this.isLinked && existsSync(path.join(this.shared, "reftable"))) {
      throw new Error(
        `${this.folder} is a linked worktree of a repository that keeps its refs in a reftable. Move a clone of it instead.`,
      );
    }
  }

  /** Where a path inside its `.git` is on this disk. */
  locate(inner: string): string {
    const isShared = inner === "config" || (SHARED.test(inner) && !OWN_WITHIN_SHARED.test(inner));
    return onDisk(isShared ? this.shared : this.own, inner);
  }

  /** The names that a folder inside its `.git` may hold. */
  names(inner: string): string[] {
    const folders = new Set([onDisk(this.shared, inner), onDisk(this.own, inner)]);
    return [...new Set([...folders].flatMap((folder) => unlessMissing(() => readdirSync(folder)) ?? []))];
  }

  async settings(): Promise<{ kept: GitSettings; left: string[] }> {
    return portable(await readSettings([this.locate("config"), this.locate("config.worktree")]));
  }

  hooks(): string[] {
    const names = unlessMissing(() => readdirSync(path.join(this.shared, "hooks"))) ?? [];
    return names.filter((name) => !name.endsWith(".sample"));
  }

  /** The files in the index, and the folders that lead to them. */
  async tracked(): Promise<Set<string>> {
    const tracked = new Set<string>();
    for (const file of await this.list()) {
      for (let step = file; step !== "" && !tracked.has(step); step = parentOf(step)) tracked.add(step);
    }
    return tracked;
  }

  /** A folder that is ignored as a whole stands for all that it holds. */
  async ignored(): Promise<Set<string>> {
    return new Set(await this.list("--others", "--ignored", "--exclude-standard", "--directory"));
  }

  /** What someone who worked in it would have changed. A `git status`, a fetch or a repack changes none of it. */
  async state(): Promise<string[]> {
    const refs = this.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/stash");
    const read = (inner: string): string => unlessMissing(() => readFileSync(this.locate(inner), "utf8")) ?? "";
    return Promise.all([refs, this.run("ls-files", "--stage", "-z"), read("HEAD"), read("logs/refs/stash")]);
  }

  private async list(...options: string[]): Promise<string[]> {
    const listed = await this.run("ls-files", "-z", ...options);
    return listed.split("\0").flatMap((file) => (file ? file.normalize().replace(/\/$/, "") : []));
  }

  private run(...args: string[]): Promise<string> {
    return git(args, { cwd: this.folder, env: { GIT_DIR: this.own, GIT_WORK_TREE: this.folder } });
  }
}
