// One project's notes on this machine, kept in step with the hub's. Nobody is asked to decide anything.
import { mkdirSync, renameSync } from "node:fs";
import path from "node:path";
import type { WebSocket } from "ws";
import { coalesce } from "../../../platform/coalesce.ts";
import { messageOf } from "../../../platform/errors.ts";
import { statePath } from "../../../platform/paths.ts";
import { slug } from "../../../platform/text.ts";
import { DEFAULT_IGNORES } from "../../../replica/ignores.ts";
import { confirm, refill } from "../../../replica/sync/decisions.ts";
import { FolderSync } from "../../../replica/sync/folder-sync.ts";

export interface ContextOptions {
  folder: string;
  /** This machine's name at the hub. */
  machine: string;
  report(problem: string): void;
}

export class ContextSync {
  private readonly sync: FolderSync;
  /** What keeps notes from being in step now, or nothing. */
  problem = "";

  constructor(private readonly options: ContextOptions) {
    const { folder } = options;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.sync = new FolderSync({
      root: folder,
      stateFolder: statePath("context", path.basename(folder)),
      ignore: DEFAULT_IGNORES,
      ignoreFiles: false,
      onChange: () => void this.settle(),
    });
  }

  attach(socket: WebSocket, compress: boolean): void {
    this.sync.attach(socket, { compress });
  }

  get isConnected(): boolean {
    return this.sync.remote !== undefined;
  }

  /** Returns when all that either side holds now has crossed. */
  async catchUp(): Promise<void> {
    mkdirSync(this.options.folder, { recursive: true, mode: 0o700 });
    await this.sync.catchUp();
    await this.settle();
  }

  stop(): Promise<void> {
    return this.sync.stop();
  }

  private readonly settle = coalesce(() => this.decide().catch((error: unknown) => this.report(messageOf(error))));

  private async decide(): Promise<void> {
    const { conflicts, holds, problems } = this.sync.status();
    this.report(problems.map((problem) => `${problem.path || "the folder"}: ${problem.message}`).join("; "));
    // A folder that was deleted is made anew, and then filled like any that was replaced.
    if (this.isConnected) mkdirSync(this.options.folder, { recursive: true, mode: 0o700 });
    const clashes = conflicts.filter(({ nature }) => nature === "both-edited" || nature === "kinds-differ");
    if (!this.sync.isRunning || clashes.length + holds.length === 0) return;
    const session = await this.sync.running();
    // The hub's owner may delete every note, and they go to this machine's trash. An agent may not: they come back.
    if (holds.some(({ side, reason }) => side === "local" && reason !== "replaced")) await confirm(session, "local");
    await refill(session);
    for (const clash of clashes) this.setAside(clash.path);
    await this.sync.catchUp();
  }

  /** The hub's version keeps the name, and this machine's becomes a note beside it. */
  private setAside(note: string): void {
    const { folder, machine } = this.options;
    const file = path.join(folder, note);
    const { dir, name, ext } = path.parse(file);
    renameSync(file, path.join(dir, `${name.slice(0, 50)}.conflict-${slug(machine)}-${Date.now().toString(36)}${ext}`));
  }

  private report(problem: string): void {
    if (problem !== "" && problem !== this.problem) this.options.report(problem);
    this.problem = problem;
  }
}
