import { findMutagen } from "../../link/mutagen-program.ts";
import { messageOf } from "../../platform/errors.ts";
import { MUTAGEN_VERSION } from "../../protocol/ssh.ts";
import { warn, writeRaw } from "../output.ts";
import { formatBytes } from "./progress.ts";

const TERMINAL_MS = 100;
const LOG_MS = 5000;

/** Finds Mutagen or downloads it, showing progress on stderr. It gives why, when there is none to be had. */
export async function fetchMutagen({ json }: { json?: boolean }): Promise<string | undefined> {
  const { isTTY } = process.stderr;
  let shownAt: number | undefined;
  const onProgress = (bytes: number): void => {
    if (json || (shownAt !== undefined && performance.now() - shownAt < (isTTY ? TERMINAL_MS : LOG_MS))) return;
    shownAt = performance.now();
    const line = `Downloading Mutagen ${MUTAGEN_VERSION}: ${formatBytes(bytes)}`;
    if (isTTY) writeRaw(2, `\r${line}\x1b[K`);
    else warn(line);
  };
  const failure = await findMutagen({ onProgress }).then(() => undefined, messageOf);
  if (isTTY && shownAt !== undefined) writeRaw(2, "\r\x1b[K");
  return failure;
}
