import { existsSync, type FSWatcher, statSync, watch } from "node:fs";
import path from "node:path";
import { tryGit } from "../../../platform/git.ts";
import type { WorkspaceRepository } from "../../../protocol/pairing-contract.ts";

export type Head = Omit<WorkspaceRepository, "path">;

/** Git moves several files for one commit. */
const SETTLE_MS = 25;
const RETRY_MS = 5000;

/** Follows one repository's HEAD by watching the files that say where it is. An unborn HEAD is `undefined`. */
export class HeadWatcher {
  head?: Head;
  private watched = "";
  private watchers: FSWatcher[] = [];
  private timer?: NodeJS.Timeout;
  private reading = false;
  private stale = false;
  private closed = false;

  constructor(
    private readonly folder: string,
    private readonly onChange: () => void,
    private readonly onError: (error: unknown) => void,
  ) {
    this.watch([path.join(folder, ".git")]);
    this.readSoon();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    this.watch([]);
  }

  private readSoon(ms = SETTLE_MS): void {
    this.stale = true;
    if (this.reading || this.closed) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), ms).unref();
  }

  private async refresh(): Promise<void> {
    this.reading = true;
    this.stale = false;
    let isWatched = true;
    try {
      const { head, folders } = await readHead(this.folder);
      if (this.closed) return;
      this.head = head;
      this.onChange();
      if (folders.join() !== this.watched) {
        isWatched = this.watch(folders);
        // HEAD may have moved before the new watches began.
        this.stale ||= isWatched;
      }
    } catch (error) {
      this.onError(error);
    } finally {
      this.reading = false;
    }
    if (this.stale || !isWatched) this.readSoon(isWatched ? SETTLE_MS : RETRY_MS);
  }

  private watch(folders: string[]): boolean {
    for (const watcher of this.watchers.splice(0)) watcher.close();
    this.watched = "";
    try {
      for (const folder of folders) {
        // An editor's `git status` rewrites the index all day.
        const watcher = watch(folder, { persistent: false }, (_event, name) => {
          if (!/^(index|FETCH_HEAD)(\.lock)?$/.test(name ?? "")) this.readSoon();
        });
        this.watchers.push(watcher.on("error", () => watcher.close()));
      }
    } catch {
      return false;
    }
    this.watched = folders.join();
    return true;
  }
}

async function readHead(folder: string): Promise<{ head?: Head; folders: string[] }> {
  // A named repository is read even when another user owns it, and no search can lead to a parent's.
  const ask = async (...args: string[]): Promise<string[]> => {
    const { ok, stdout } = await tryGit(["--git-dir=.git", ...args], { cwd: folder });
    return ok ? stdout.split("\n") : [];
  };
  const born = await ask("rev-parse", "--git-dir", "--git-common-dir", "HEAD^{commit}", "--symbolic-full-name", "HEAD");
  const [own = ".git", common = own, commit, ref = ""] =
    born.length > 0 ? born : await ask("rev-parse", "--git-dir", "--git-common-dir");
  const branch = /^refs\/heads\/(.+)$/.exec(ref)?.[1];
  const refs = path.join(common, "refs", "heads", path.dirname(branch ?? "."));
  const folders = [own, refs, path.join(own, "reftable"), path.join(common, "reftable")];
  return {
    head: commit ? { identity: identityOf(path.resolve(folder, common)), branch, commit } : undefined,
    folders: [...new Set(folders.map((name) => path.resolve(folder, name)))].filter((name) => existsSync(name)),
  };
}

function identityOf(gitFolder: string): string {
  const { ino, birthtimeMs, ctimeMs } = statSync(gitFolder);
  // A system that keeps no birth time gives the time of the last change in its place.
  return `${ino}-${birthtimeMs === ctimeMs ? 0 : birthtimeMs}`;
}
