import { constants } from "node:os";
import type { HubOptions } from "../hub/server/hub.ts";
import type { RunningHub, serveHub } from "../hub/server/serve.lazy.ts";
import { loadBundle } from "../platform/build.ts";
import { warn } from "./output.ts";

/** Runs the hub in this process until a signal comes. `beforeClose` then runs while the hub still serves. */
export async function runHub(options: HubOptions, beforeClose?: () => Promise<void>): Promise<RunningHub> {
  const hub = await loadBundle<{ serveHub: typeof serveHub }>("hub/server/serve.lazy").serveHub(options);
  // The hub's stderr goes to its log, so the terminal would otherwise not learn why it ended.
  process.on("uncaughtExceptionMonitor", (error) =>
    warn(`towline: the hub crashed: ${error.message}. See: towline logs hub`),
  );
  let closing = false;
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) {
    // `npm start` passes Ctrl-C on to a process that already got it from the terminal.
    process.on(signal, async () => {
      if (closing) return;
      closing = true;
      await Promise.allSettled([beforeClose?.()]);
      await hub.close();
      process.exit(128 + constants.signals[signal]);
    });
  }
  return hub;
}
