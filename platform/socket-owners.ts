// Which process holds a socket, from Linux's /proc. Another user's processes cannot be seen, except by root.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

export interface SocketOwner {
  pid: number;
  descriptor: string;
}

/** The first process that holds each of the sockets, among those that are `considered`. */
export function socketOwners(inodes: number[], considered = (_pid: number) => true): Map<number, SocketOwner> {
  const wanted = new Map(inodes.map((inode) => [`socket:[${inode}]`, inode]));
  const owners = new Map<number, SocketOwner>();
  for (const pid of wanted.size > 0 ? readdirSync("/proc").map(Number) : []) {
    if (!pid || !considered(pid)) continue;
    for (const descriptor of unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const inode = wanted.get(unlessGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) ?? "");
      if (inode !== undefined && !owners.has(inode)) owners.set(inode, { pid, descriptor });
    }
    if (owners.size === wanted.size) break;
  }
  return owners;
}

export function stillHolds({ pid, descriptor }: SocketOwner, inode: number): boolean {
  return unlessGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) === `socket:[${inode}]`;
}

export function workingDirectory(pid: number): string | undefined {
  return unlessGone(() => readlinkSync(`/proc/${pid}/cwd`));
}

export function commandLine(pid: number): string[] {
  return unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0")) ?? [];
}

/** The program's name alone, since its arguments may hold a secret. */
export function programName(pid: number): string | undefined {
  return commandLine(pid)[0]?.split(" ")[0]?.split("/").at(-1)?.slice(0, 128) || undefined;
}

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
