import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { bootId } from "./processes.ts";
import { sha256 } from "./secrets.ts";

/** The same for two processes exactly when they share one loopback (`net`), or one view of the disks (`mnt`). */
export function namespaceId(kind: "net" | "mnt"): string {
  return sha256(`${bootId()} ${process.platform === "linux" ? readlinkSync(`/proc/self/ns/${kind}`) : hostname()}`);
}
