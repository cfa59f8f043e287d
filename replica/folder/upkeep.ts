import { tunable } from "../../platform/time.ts";
import { closeStaging } from "./root.ts";
import { tidySoon } from "./stored-trash.ts";
import type { Parts } from "./writer.ts";

const TICK_MS = tunable("TOWLINE_SYNC_TICK_MS", 2000);
const AUDIT_MS = tunable("TOWLINE_SYNC_AUDIT_MS", 30 * 60_000);
/** A tick this late means that the computer slept. */
const WAKE_MS = 30_000;
const STAMPS_WORTH_SAVING = 1000;
const POLLING =
  "The system has no file watches left, so some folders are polled. Raise the limit: sudo sysctl fs.inotify.max_user_watches=1048576 fs.inotify.max_user_instances=1024";

interface Upkeep extends Pick<Parts, "place" | "index" | "scanner"> {
  cacheFile: string;
  checkRoot(): boolean;
  isWriting(): boolean;
  noticed(notice: string | undefined): void;
}

/** The chores of an open folder that no event prompts: audits, polling, retention and saving the digest cache. */
export function startUpkeep({
  place,
  index,
  scanner,
  cacheFile,
  checkRoot,
  isWriting,
  noticed,
}: Upkeep): NodeJS.Timeout {
  let [ticked, audited, wasPolling] = [Date.now(), Date.now(), false];
  tidySoon(place);
  return setInterval(() => {
    const now = Date.now();
    const slept = now - ticked > WAKE_MS;
    ticked = now;
    if (!checkRoot()) return;
    const polling = scanner.watcher.unwatched.size > 0;
    if (polling !== wasPolling) noticed(polling ? POLLING : undefined);
    wasPolling = polling;
    if (slept || Math.abs(now - audited) > AUDIT_MS) {
      audited = now;
      scanner.rescan();
      tidySoon(place);
    } else if (polling) scanner.pollUnwatched();
    if (isWriting()) return;
    closeStaging(place);
    if (!scanner.isScanning && index.unsaved >= Math.max(STAMPS_WORTH_SAVING, index.files / 4)) {
      index.save(cacheFile).catch(() => {});
    }
  }, TICK_MS).unref();
}
