import type { PairingStatus } from "../../ipc/sync.ts";
import { sleep } from "../../platform/time.ts";
import { warn, writeRaw } from "../output.ts";
import { progressLine } from "./progress.ts";
import { pairingStatus } from "./setup.ts";

/** Longer than one dial may take. */
const CONNECT_MS = 20_000;
const POLL_MS = 40;
const TERMINAL_MS = 100;
const LOG_MS = 5000;

/** Shows progress on stderr until the first sync has ended, and gives how the pairing then stands. */
export async function watchFirstSync(sandboxId: string, { quiet = false, wait = true } = {}): Promise<PairingStatus> {
  const { isTTY, columns } = process.stderr;
  let aliveAt = performance.now();
  let shownAt = aliveAt;
  try {
    for (; ; await sleep(POLL_MS)) {
      const status = await pairingStatus(sandboxId);
      const { connection, files, localDir, fault } = status ?? {};
      const isOpen = connection?.state === "open";
      const isDone = !wait || localDir === undefined || files?.state === "watching" || files?.state === "paused";
      if (status && isOpen && isDone) return status;
      const now = performance.now();
      if (isOpen && files && files.state !== "disconnected") aliveAt = now;
      else if (fault || connection?.state === "refused" || now - aliveAt > CONNECT_MS) {
        const why = fault ?? (isOpen ? files?.detail : connection?.problem) ?? "no answer yet";
        throw new Error(`Paired with ${sandboxId}, but not syncing: ${why}. See: towline doctor`);
      }
      if (quiet || now - shownAt < (isTTY ? TERMINAL_MS : LOG_MS)) continue;
      shownAt = now;
      const line = files?.progress
        ? progressLine(files.progress, columns || 100)
        : isOpen
          ? "Scanning…"
          : "Connecting…";
      if (isTTY) writeRaw(2, `\r${line}\x1b[K`);
      else warn(line);
    }
  } finally {
    if (isTTY && !quiet) writeRaw(2, "\r\x1b[K");
  }
}
