// An agent's own files of one conversation. They lie outside the roots, so each machine works out their places by
// itself, and takes only the names that belong to that conversation.
import { lstatSync, mkdirSync, readdirSync, readSync } from "node:fs";
import { homedir } from "node:os";
import { unlessMissing } from "../../../platform/errors.ts";
import { loginEnvironment } from "../../../platform/login-environment.ts";
import { isWithin, realPath } from "../../../platform/paths.ts";
import type { Passport } from "../../../protocol/move-contract.ts";
import { withFile } from "../../../replica/disk/content.ts";
import { childPath, onDisk } from "../../../replica/relative-path.ts";
import { cellPath } from "../../../state/cell.ts";
import { confinementOf } from "../../../state/fleet.ts";
import { Refusal } from "../../../state/permissions.ts";
import { type AgentHome, STORES, type Store } from "./agent-stores.ts";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const FIRST_LINE_BYTES = 16 * 1024;

type Naming = Pick<Passport, "conversation" | "memory" | "agent">;

export const conversationOf = ({ conversation, memory }: Naming): string | undefined =>
  memory ? memory.conversation : conversation;

export async function agentHome(kind: string): Promise<AgentHome> {
  return confinementOf("confinedKinds", kind)
    ? { home: realPath(cellPath("homes", `kind-${kind}`)), env: {}, isCell: true }
    : { home: homedir(), env: await loginEnvironment(), isCell: false };
}

function folderOf(store: Store, dir: string, home: AgentHome): string {
  const folder = realPath(store.folder(dir, home));
  if (home.isCell && !isWithin(home.home, folder))
    throw new Refusal(`Refused: ${store.folder(dir, home)} leads out of the confined agent's home. Remove that link.`);
  return folder;
}

/** The paths in a store that pass a test. No link is followed. */
function search(store: Store, top: string, test: (file: string) => boolean, folder = ""): string[] {
  return (unlessMissing(() => readdirSync(onDisk(top, folder), { withFileTypes: true })) ?? []).flatMap((child) => {
    const file = childPath(folder, child.name);
    if (child.isDirectory() && store.leadsTo?.(file)) return search(store, top, test, file);
    return !child.isSymbolicLink() && test(file) ? file : [];
  });
}

/** The conversation in `dir` that an agent has written to last, if it has since a given time. */
export function latestConversation(agent: string, dir: string, since: number, home: AgentHome): string | undefined {
  const store = STORES.get(agent);
  if (!store?.begins) return undefined;
  const top = folderOf(store, dir, home);
  const written = (file: string): number => lstatSync(onDisk(top, file)).mtimeMs;
  const recent = search(store, top, (file) => file.endsWith(".jsonl") && written(file) >= since);
  for (const file of recent.sort((one, other) => written(other) - written(one))) {
    const start = Buffer.alloc(FIRST_LINE_BYTES);
    const length = withFile(onDisk(top, file), (fd) => readSync(fd, start));
    const id = store.begins(start.toString("utf8", 0, length).split("\n")[0] ?? "", dir);
    if (id && UUID.test(id)) return id;
  }
  return undefined;
}

export class NativeConversation {
  private constructor(
    readonly agent: string,
    private readonly store: Store,
    private readonly id: string,
    private readonly dir: string,
    private readonly home: AgentHome,
  ) {}

  /** For a session that runs in `dir`. */
  static named(naming: Naming, dir: string, home: AgentHome): NativeConversation | undefined {
    const [{ agent = "" }, id = ""] = [naming, conversationOf(naming)];
    const store = STORES.get(agent);
    return store && UUID.test(id) ? new NativeConversation(agent, store, id, dir, home) : undefined;
  }

  /** Asks each agent's store, since a kind can run an agent under any name. */
  static find(naming: Naming, dir: string, home: AgentHome): NativeConversation | undefined {
    return [...STORES.keys()]
      .map((agent) => NativeConversation.named({ ...naming, agent }, dir, home))
      .find((conversation) => conversation?.parts().length);
  }

  /** Its files and folders on this disk, each with its path in the store. */
  parts(): [file: string, place: string][] {
    const { store, id } = this;
    const top = folderOf(store, this.dir, this.home);
    return search(store, top, (file) => store.isPart(file, id)).map((file) => [file, onDisk(top, file)]);
  }

  admits(file: string, isFolder: boolean): boolean {
    return this.store.isPart(file, this.id) || (isFolder && Boolean(this.store.leadsTo?.(file)));
  }

  /** Makes the store's folder, and gives it. */
  open(): string {
    const folder = folderOf(this.store, this.dir, this.home);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.store.prepare?.(folder, this.dir);
    return folder;
  }
}
