// All that an enrolled key may run. No command reaches a shell, and none gives more than the pairing's token does.
import { once } from "node:events";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import type { ServerChannel } from "ssh2";
import { messageOf } from "../../../platform/errors.ts";
import { spawnUploadPack } from "../../../platform/git.ts";
import { readBounded } from "../../../platform/streams.ts";
import { sleep } from "../../../platform/time.ts";
import type { WorkspaceRepository } from "../../../protocol/pairing-contract.ts";
import { FOLDER_COMMAND, folderRequestSchema, ROOT_REPOSITORY, SSH_REPOSITORIES } from "../../../protocol/ssh.ts";
import { identityOf } from "../../../replica/folder/root.ts";
import { printChanges } from "../../../replica/mutagen/change-watch.ts";
import { GuardedFolder } from "../../../replica/mutagen/guarded-folder.ts";
import type { Hub } from "../hub.ts";
import type { WorkspaceLists } from "./endpoint.ts";
import { serveForwarder, serveSynchronizer } from "./mutagen-agent.ts";

const MAX_REQUEST_BYTES = 2 * 1024 * 1024;
/** Upstream's agent asks every few seconds, each time on a new connection. */
const FOLLOW_REPOSITORIES_MS = 120_000;
const FIND_REPOSITORIES_MS = 500;

const AGENT = /^\.mutagen\/agents\/([\w.-]+)\/mutagen-agent (synchronizer|forwarder)(?: --log-level=\w+)?$/;
const UPLOAD_PACK = new RegExp(`^git[- ]upload-pack '?${SSH_REPOSITORIES}/([^'/]+)'?$`);

export class Commands {
  private following?: { found: Promise<void>; lapse: NodeJS.Timeout };
  private repositories: WorkspaceRepository[] = [];
  private folder?: { identity: string; guarded: GuardedFolder };

  constructor(
    private readonly hub: Hub,
    private readonly lists: WorkspaceLists,
  ) {}

  async run(command: string, channel: ServerChannel, hasFiles: boolean, connection: AbortSignal): Promise<void> {
    channel.on("error", () => {}).stderr.on("error", () => {});
    const closed = once(channel, "close", { signal: connection }).then(
      () => {},
      () => {},
    );
    try {
      await this.dispatch(command, channel, hasFiles, closed);
      channel.exit(0);
    } catch (error) {
      this.hub.log.debug(`an SSH command failed: ${messageOf(error)}`);
      if (channel.stderr.writable) channel.stderr.write(`${messageOf(error)}\n`);
      channel.exit(1);
    }
    channel.end();
  }

  private async dispatch(
    command: string,
    channel: ServerChannel,
    hasFiles: boolean,
    closed: Promise<void>,
  ): Promise<void> {
    const [, version = "", mode] = AGENT.exec(command) ?? [];
    const [, repository] = UPLOAD_PACK.exec(command) ?? [];
    const agent = { hub: this.hub, version, channel, closed };
    if (command === "true") return;
    if (mode === "forwarder") return serveForwarder(agent, this.lists.ports);
    if (!hasFiles) throw new Error("This pairing is for ports alone.");
    if (mode === "synchronizer") return serveSynchronizer(agent, this.workspace());
    if (command === FOLDER_COMMAND) return this.answer(channel, closed);
    if (repository) return this.uploadPack(repository, channel, closed);
    if (command !== `ls ${SSH_REPOSITORIES}`)
      throw new Error("A Towline hub runs Mutagen's agent and git upload-pack, and no shell.");
    channel.write((await this.listRepositories()).map((listed) => `${nameOf(listed)}\n`).join(""));
  }

  private async answer(channel: ServerChannel, closed: Promise<void>): Promise<void> {
    const request = folderRequestSchema.parse(JSON.parse(String(await readBounded(channel, MAX_REQUEST_BYTES))));
    const folder = this.workspace();
    if (request.verb === "watch") {
      const watch = await printChanges(folder.root, request, (text) => channel.writable && channel.write(text));
      return closed.then(watch.close);
    }
    const answer = await ("path" in request ? folder[request.verb](request.path) : folder[request.verb]());
    channel.write(JSON.stringify(answer ?? null));
  }

  private async uploadPack(name: string, channel: ServerChannel, closed: Promise<void>): Promise<void> {
    const listed = (await this.listRepositories()).find((known) => nameOf(known) === name);
    const folder = listed && this.lists.repositories.folderOf(listed.path);
    if (!folder) throw new Error("The workspace has no such repository.");
    const child = spawnUploadPack(folder);
    channel.pipe(child.stdin).on("error", () => {});
    const sent = Promise.all([once(child, "exit"), pipeline(child.stdout, channel, { end: false })]);
    await Promise.race([sent, closed]).finally(() => child.kill());
  }

  private async listRepositories(): Promise<WorkspaceRepository[]> {
    if (!this.following) {
      const unfollow = this.lists.repositories.follow((list) => {
        this.repositories = list;
      });
      const lapse = setTimeout(() => {
        this.following = undefined;
        unfollow();
      }, FOLLOW_REPOSITORIES_MS).unref();
      this.following = { found: sleep(FIND_REPOSITORIES_MS), lapse };
    }
    this.following.lapse.refresh();
    await this.following.found;
    return this.repositories;
  }

  /** It shares its trash with the native engine's, so `towline workspace restore` serves both. */
  private workspace(): GuardedFolder {
    const { workspace } = this.hub.options;
    if (!workspace) throw new Error("This hub has no workspace. Start it with: towline hub serve --workspace DIR");
    const identity = identityOf(workspace);
    if (this.folder?.identity !== identity)
      this.folder = { identity, guarded: new GuardedFolder(workspace, path.join(this.hub.folder, "workspace")) };
    return this.folder.guarded;
  }
}

const nameOf = ({ path: relative }: WorkspaceRepository): string => encodeURIComponent(relative) || ROOT_REPOSITORY;
