// The four ends that a pairing's daemon dials: this computer's and the workspace's, for the files and for the backup.
// Each goes through a relay, so that every change is seen before it is made.
import { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import { otherSide, type Side } from "../../../protocol/sync-files.ts";
import { IGNORE_FILE, STATE_SECRETS, WORKSPACE_STATE } from "../../../replica/ignores.ts";
import { withAgent } from "../../../replica/mutagen/agent-process.ts";
import type { Gate, Verdict } from "../../../replica/mutagen/conversation.ts";
import { type GuardedFolder, NEVER_SYNCED } from "../../../replica/mutagen/guarded-folder.ts";
import { type Change, type EndpointSettings, STAGE, WATCH, withSettings } from "../../../replica/mutagen/messages.ts";
import { relaySynchronizer } from "../../../replica/mutagen/relay.ts";
import { liftingProblem } from "./own-ignores.ts";
import type { RemoteFolder } from "./remote-folder.ts";
import { deletes, type Safeguards } from "./safeguards.ts";

export type SessionName = "files" | "backup";

export interface EndpointsOptions {
  session: SessionName;
  folders: { local: GuardedFolder; remote: RemoteFolder };
  agent: { executable: string; dataFolder: string };
  safeguards: Record<SessionName, Safeguards>;
  ignores: string[];
  /** The sides on which a watcher of ours sees every change. */
  watched: Record<Side, boolean>;
  countFiles(side: Side): Promise<number>;
  /** Throws if the ignores are no longer those of this machine's ignore file. */
  checkIgnores(): void;
}

/** One session's two ends. */
export class Endpoints {
  /** Emits `rest` when a cycle is over on both. */
  readonly events = new EventEmitter().setMaxListeners(0);
  /** The sides that may have changed since their last scan began. */
  readonly touched = new Set<Side>();
  /** Whether the last cycle let a new ignore file go ahead of the other changes. */
  isBehind = false;
  private rulesVersion?: string;
  private readonly resting: Record<Side, boolean> = { local: false, remote: false };
  private readonly base: string;

  constructor(private readonly options: EndpointsOptions) {
    this.base = options.session === "backup" ? WORKSPACE_STATE : "";
  }

  get isResting(): boolean {
    return this.resting.local && this.resting.remote;
  }

  /** Serves one connection of the daemon's until either end leaves. */
  async serve(side: Side, socket: Socket): Promise<void> {
    const daemon = { from: socket, to: socket };
    try {
      if (side === "local") {
        const agent = { ...this.options.agent, mode: "synchronizer", owner: "sync" } as const;
        return await withAgent(agent, (ends) => relaySynchronizer(daemon, ends, this.gate(side)));
      }
      const { channel, failure } = await this.options.folders.remote.startAgent();
      const relayed = relaySynchronizer(daemon, { from: channel, to: channel }, this.gate(side));
      await relayed.catch(() => {});
      const complaint = channel.readableEnded ? await failure : undefined;
      channel.resume().close();
      if (complaint) throw new Error(`Mutagen's agent in the workspace ended: ${complaint}`);
      await relayed;
    } finally {
      this.resting[side] = false;
      socket.destroy();
    }
  }

  private gate(side: Side): Gate {
    const { session, safeguards, watched, checkIgnores } = this.options;
    let isJudged = false;
    return {
      open: (opening) => withSettings(opening, this.settings(side)),
      judge: (changes) => {
        isJudged = true;
        return this.judge(side, changes);
      },
      // The scan may have found a file that was saved along with its ignore.
      reading: (paths) => {
        if (paths.length > 0 && session === "files") checkIgnores();
      },
      isUnchanged: () => !this.touched.delete(side) && watched[side] && !this.base,
      resting: (isResting) => {
        this.resting[side] = isResting;
        if (!isResting && side === "local") this.isBehind = false;
        if (!isResting) return;
        if (!isJudged) safeguards[session].withhold(side, [], 0);
        isJudged = false;
        if (this.isResting) this.events.emit("rest");
      },
    };
  }

  private settings(side: Side): EndpointSettings {
    const { folders, ignores, watched } = this.options;
    const watch = watched[side] ? WATCH.none : WATCH.byMutagen;
    if (side === "local") return { ...folders.local.settings(this.base, ignores), watch };
    const secrets = STATE_SECRETS.map((secret) => (this.base ? secret : `/${WORKSPACE_STATE}${secret}`));
    return {
      root: this.base ? `${folders.remote.root}/${this.base}` : folders.remote.root,
      ignores: [...ignores, ...NEVER_SYNCED, ...secrets],
      stage: STAGE.besideRoot,
      fileMode: 0o644,
      folderMode: 0o755,
      watch,
    };
  }

  private async judge(side: Side, changes: Change[]): Promise<Verdict> {
    const { session, folders, agent, safeguards, countFiles } = this.options;
    const source = otherSide(side);
    const destructive = changes.filter((change) => change.old.length > 0);
    // The other folder may have been replaced under a standing connection.
    if (destructive.length > 0) safeguards.files.noteIdentity(source, await folders[source].identity());
    const waiting =
      session === "backup" && safeguards.files.isReplaced
        ? destructive
        : safeguards[session].withhold(side, changes, changes.some(deletes) ? await countFiles(side) : 0);
    const withheld: Verdict["withheld"] = new Map(waiting.map((change) => [change, undefined]));
    if (side === "remote") return { withheld };
    for (const change of session === "files" ? destructive : []) {
      const problem = !withheld.has(change) && (await liftingProblem(change, folders.local.root, agent.dataFolder));
      if (problem) withheld.set(change, problem);
    }
    // What a new ignore file names must not arrive along with it. One that cannot be written delays the rest just once.
    const rules = changes.find((change) => change.path === IGNORE_FILE && change.new.length > 0);
    const version = session === "files" && rules && !withheld.has(rules) ? rules.new[0]?.content : undefined;
    if (version !== undefined && version !== this.rulesVersion) {
      [this.rulesVersion, this.isBehind] = [version, true];
      for (const change of changes) if (change !== rules) withheld.set(change, undefined);
    }
    return folders.local.prepare(this.base, changes, withheld);
  }
}
