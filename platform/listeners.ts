import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { unlessMissing } from "./errors.ts";

export interface Listener {
  /** The bound address; IPv6 in its shortest form. */
  address: string;
  port: number;
  uid: number;
  inode: number;
}

/** The listening TCP sockets of this network namespace, on Linux. Other systems give `undefined`. */
export function tcpListeners(): Listener[] | undefined {
  if (process.platform !== "linux") return undefined;
  return ["tcp", "tcp6"].flatMap((table) =>
    parseListeners(unlessMissing(() => readFileSync(`/proc/net/${table}`, "latin1")) ?? ""),
  );
}

/** Shorter than a row, so that the kernel never looks further ahead than it must. */
const HEAD_STEP_BYTES = 128;

/**
 * One table's listeners, from a real Linux kernel, which lists them first. Stopping at the first connection saves
 * walking all the others, which takes milliseconds.
 */
export function leadingListeners(table: "tcp" | "tcp6"): Listener[] {
  const file = unlessMissing(() => openSync(`/proc/net/${table}`, "r"));
  if (file === undefined) return [];
  const step = Buffer.alloc(HEAD_STEP_BYTES);
  const rows: string[] = [];
  try {
    for (let text = "", read = readSync(file, step); read > 0; read = readSync(file, step)) {
      const lines = (text + step.toString("latin1", 0, read)).split("\n");
      text = lines.pop() ?? "";
      rows.push(...lines);
      if (lines.some((line) => /^ *\d+: \S+ \S+ (?!0A)/.test(line))) break;
    }
  } finally {
    closeSync(file);
  }
  return parseListeners(rows.join("\n"));
}

export function parseListeners(table: string): Listener[] {
  const rows = table.matchAll(/^ *\d+: (\w+):(\w+) \S+ 0A \S+ \S+ \S+ +(\d+) +\d+ (\d+)/gm);
  return Array.from(rows, ([, address = "", port = "", uid, inode]) => ({
    address: parseAddress(address),
    port: Number.parseInt(port, 16),
    uid: Number(uid),
    inode: Number(inode),
  }));
}

function parseAddress(hex: string): string {
  const bytes = Buffer.from(hex, "hex").swap32();
  if (bytes.length === 4) return bytes.join(".");
  const groups = bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:");
  return new URL(`http://[${groups}]`).hostname.slice(1, -1);
}

/** Whether a URL's host name, or an address, is this computer's loopback. */
export function isLoopback(host: string): boolean {
  return /^(localhost|(::ffff:)?127\.\d+\.\d+\.\d+|\[?::1\]?)$/.test(host);
}

/** The addresses that the name `localhost` stands for. */
export const LOCALHOST = ["127.0.0.1", "::1"] as const;

export function isLocalhost(address: string): boolean {
  return LOCALHOST.some((known) => known === address);
}
