import path from "node:path";
import { messageOf } from "../../../platform/errors.ts";
import type { Log } from "../../../platform/log.ts";
import { MAX_REPOSITORIES, type WorkspaceRepository } from "../../../protocol/pairing-contract.ts";
import { DEFAULT_IGNORES } from "../../../replica/ignores.ts";
import { HeadWatcher } from "./head-watcher.ts";
import { LiveList } from "./live-list.ts";
import { RepositoryFinder } from "./repository-finder.ts";

/** The workspace's repositories that have a commit, and where each one's HEAD is. */
export class WorkspaceRepositories extends LiveList<WorkspaceRepository> {
  private finder?: RepositoryFinder;
  private readonly heads = new Map<string, HeadWatcher>();

  constructor(
    private readonly workspace: string | undefined,
    private readonly log: Pick<Log, "warn">,
  ) {
    super();
  }

  /** The absolute folder of a repository in the list. */
  folderOf(repository: string): string | undefined {
    return this.workspace && this.heads.has(repository) ? path.join(this.workspace, repository) : undefined;
  }

  protected start(): void {
    const root = this.workspace;
    if (!root) return;
    this.finder = new RepositoryFinder({
      root,
      isIgnored: (folder) => DEFAULT_IGNORES.includes(path.basename(folder)),
      onRepository: (folder, present) => {
        this.heads.get(folder)?.close();
        this.heads.delete(folder);
        if (!present) return this.announce();
        if (this.heads.size >= MAX_REPOSITORIES) return this.log.warn(`too many repositories to bridge ${folder}`);
        const failed = (error: unknown): void => this.log.warn(`cannot read ${folder}/.git: ${messageOf(error)}`);
        this.heads.set(folder, new HeadWatcher(path.join(root, folder), () => this.announce(), failed));
      },
    });
  }

  protected stop(): void {
    this.finder?.close();
  }

  private announce(): void {
    this.publish([...this.heads].flatMap(([folder, { head }]) => (head ? [{ path: folder, ...head }] : [])));
  }
}
