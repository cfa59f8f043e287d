// Finds the workspace's listening sockets on Linux. Reading the kernel's socket tables takes milliseconds however
// few there are, so they are read only when the kernel's counters, which take microseconds, have moved.
import { openSync, readSync } from "node:fs";
import { unlessMissing } from "../../../platform/errors.ts";
import { type Listener, leadingListeners, tcpListeners } from "../../../platform/listeners.ts";
import type { ProgramListener } from "../../../platform/lsof.ts";
import {
  commandLine,
  programName,
  type SocketOwner,
  socketOwners,
  stillHolds,
  workingDirectory,
} from "../../../platform/socket-owners.ts";

/** The counters miss a listener that opens just as a stranger's closes. */
const AUDIT_MS = 60_000;

/** A listener whose process cannot be seen has no `pid`. */
export type FoundListener = Omit<ProgramListener, "pid"> & { pid?: number };

type Owner = SocketOwner & { command?: string; cwd?: string; isMirror: boolean };

export class ListenerScanner {
  private counters = "";
  private auditedAt = Number.NEGATIVE_INFINITY;
  private ipv6: Listener[] = [];
  private found: FoundListener[] = [];
  private owners = new Map<number, Owner | undefined>();

  /** `matters` picks the listeners whose end must be noticed at once. Only those, ours and the `exposed` get an owner. */
  constructor(
    private readonly matters: (listener: { cwd?: string }) => boolean,
    private readonly exposed: (port: number) => boolean,
  ) {}

  /** Every listener but Towline's mirrors. It is the same array until something may have changed. */
  scan(): FoundListener[] {
    const counters = socketCounters();
    const left = [...this.owners].filter(([inode, owner]) => owner && this.matters(owner) && !stillHolds(owner, inode));
    const audit = left.length > 0 || performance.now() - this.auditedAt > AUDIT_MS;
    if (counters && String(counters) === this.counters && !audit) return this.found;
    this.counters = String(counters);
    if (audit) this.auditedAt = performance.now();
    for (const [inode] of left) this.owners.delete(inode);

    // A table without a connection is walked to its end, so it is left alone while it holds just the known listeners.
    if (counters && (audit || counters[1] !== this.ipv6.length)) this.ipv6 = leadingListeners("tcp6");
    const listeners = counters ? [...leadingListeners("tcp"), ...this.ipv6] : (tcpListeners() ?? []);
    const inodes = listeners.map(({ inode }) => inode);
    const fresh = this.findOwners(listeners.filter(({ inode }) => !this.owners.has(inode)));
    this.owners = new Map(inodes.map((inode) => [inode, this.owners.get(inode) ?? describe(fresh.get(inode))]));
    this.found = listeners.flatMap(({ address, port, inode }) => {
      const { pid, command, cwd, isMirror } = this.owners.get(inode) ?? {};
      return isMirror ? [] : [{ address, port, pid, command, cwd }];
    });
    return this.found;
  }

  /** Reading every descriptor of every process is slow, so it is not done for a stranger's listener. */
  private findOwners(listeners: Listener[]): Map<number, SocketOwner> {
    const isNear = (pid: number): boolean => pid === process.pid || this.matters({ cwd: workingDirectory(pid) });
    const near = socketOwners(
      listeners.map(({ inode }) => inode),
      isNear,
    );
    const wanted = listeners.filter(({ inode, port }) => near.has(inode) || this.exposed(port));
    return socketOwners(wanted.map(({ inode }) => inode));
  }
}

function describe(owner: SocketOwner | undefined): Owner | undefined {
  return (
    owner && {
      ...owner,
      command: programName(owner.pid),
      cwd: workingDirectory(owner.pid),
      isMirror: commandLine(owner.pid).includes("workers/sync/main"),
    }
  );
}

const counterFiles = new Map<string, number | undefined>();
const counterBuffer = Buffer.alloc(8192);

/** The files stay open, since looking one up in /proc costs more than reading it. */
function readCounters(name: string): string {
  if (!counterFiles.has(name))
    counterFiles.set(
      name,
      unlessMissing(() => openSync(`/proc/net/${name}`, "r")),
    );
  const file = counterFiles.get(name);
  return file === undefined ? "" : counterBuffer.toString("latin1", 0, readSync(file, counterBuffer, { position: 0 }));
}

/** How many TCP sockets are in use, and how many of those are connections. */
function socketCounters(): [ipv4: number, ipv6: number, established: number] | undefined {
  const [ipv4 = 0, ipv6 = 0] = ["sockstat", "sockstat6"].map((name) =>
    Number(/^TCP6?: inuse (\d+)/m.exec(readCounters(name))?.[1] ?? 0),
  );
  const established = /^Tcp:(?: -?\d+){8} (\d+)/m.exec(readCounters("snmp"))?.[1];
  // A kernel that keeps no counters, such as a sandbox's, says 0 although the hub itself listens.
  return ipv4 + ipv6 > 0 ? [ipv4, ipv6, Number(established)] : undefined;
}
