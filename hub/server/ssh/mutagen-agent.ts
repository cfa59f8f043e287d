// Mutagen's agent, for a client that asks for it. The hub runs its own copy, never one that was sent, and decides where.
import { existsSync } from "node:fs";
import path from "node:path";
import type { ServerChannel } from "ssh2";
import { findMutagen, mutagenAgent } from "../../../link/mutagen-program.ts";
import { isRelativePath } from "../../../protocol/replica.ts";
import { MUTAGEN_VERSION, SSH_WORKSPACE } from "../../../protocol/ssh.ts";
import { WORKSPACE_STATE } from "../../../replica/ignores.ts";
import { type AgentProcess, withAgent } from "../../../replica/mutagen/agent-process.ts";
import type { Gate } from "../../../replica/mutagen/conversation.ts";
import type { GuardedFolder } from "../../../replica/mutagen/guarded-folder.ts";
import { readForwarding, readOpening, withSettings } from "../../../replica/mutagen/messages.ts";
import { type Ends, relayForwarder, relaySynchronizer } from "../../../replica/mutagen/relay.ts";
import { childPath } from "../../../replica/relative-path.ts";
import type { Hub } from "../hub.ts";
import type { WorkspacePorts } from "../pairings/workspace-ports.ts";

/** The roots that a client may name, and the folder of the workspace that each stands for. */
const ROOTS = new Map([
  [SSH_WORKSPACE, ""],
  [`${SSH_WORKSPACE}/${WORKSPACE_STATE}`, WORKSPACE_STATE],
]);

export interface AgentRequest {
  hub: Hub;
  version: string;
  channel: ServerChannel;
  closed: Promise<void>;
}

export function serveSynchronizer(request: AgentRequest, folder: GuardedFolder): Promise<void> {
  let base = "";
  const gate: Gate = {
    open(opening) {
      const { session, root } = readOpening(opening);
      const found = ROOTS.get(root);
      if (found === undefined) throw new Error(`The workspace is ${SSH_WORKSPACE} here, and nothing else is served.`);
      // The agent names files after it.
      if (!/^[\w-]{1,64}$/.test(session)) throw new Error("That is no id of a Mutagen session.");
      base = found;
      return withSettings(opening, { ...folder.settings(base, []), readOnly: base !== "" });
    },
    judge: (changes) => folder.prepare(base, changes, new Map()),
    reading(paths) {
      // An honest client may offer a sealed path that is not here. Writing it is refused later, for that path alone.
      const isSecret = (file: string): boolean =>
        !isRelativePath(file) || (folder.isSealed(file) && existsSync(path.join(folder.root, file)));
      if (paths.some((file) => isSecret(childPath(base, file)))) throw new Error("Sync never reads that path.");
    },
  };
  return serve(request, "synchronizer", (daemon, agent) => relaySynchronizer(daemon, agent, gate));
}

/** For upstream's agent, which mirrors ports with `mutagen forward`. */
export function serveForwarder(request: AgentRequest, ports: WorkspacePorts): Promise<void> {
  return serve(request, "forwarder", (daemon, agent) =>
    relayForwarder(daemon, agent, async (opening) => {
      const listed = (await ports.current()).map(
        ({ host, port }) => `${host.includes(":") ? `[${host}]` : host}:${port}`,
      );
      if (!listed.includes(readForwarding(opening) ?? ""))
        throw new Error("No process in the workspace listens on that port, and it is not exposed.");
    }),
  );
}

async function serve(
  { hub, version, channel, closed }: AgentRequest,
  mode: AgentProcess["mode"],
  relay: (daemon: Ends, agent: Ends) => Promise<void>,
): Promise<void> {
  if (version !== MUTAGEN_VERSION) throw new Error(`This hub speaks Mutagen ${MUTAGEN_VERSION} alone.`);
  const executable = await mutagenAgent(await findMutagen());
  await withAgent({ executable, mode, dataFolder: path.join(hub.folder, "mutagen") }, (agent) =>
    Promise.race([relay({ from: channel, to: channel }, agent), closed]),
  );
}
