import { type Logger, pino } from "pino";
import { openLogFile } from "./log-file.ts";

export type Log = Logger;

/**
 * The log of a resident process. What the process or a library writes to stderr goes to the same bounded file.
 * Tokens, keystrokes and file contents never belong here.
 */
export function startLog(name: string): Log {
  const file = openLogFile(name);
  const write = (text: string): void => file?.append(text);
  process.stderr.write = (chunk: string | Uint8Array): boolean => {
    write(Buffer.from(chunk).toString());
    return true;
  };
  const log = pino({ base: { name }, level: process.env.TOWLINE_LOG_LEVEL || "info" }, { write });
  // One lost promise, such as a library's answer to a malformed frame, must not take every other call with it.
  process.on("unhandledRejection", (error) => log.error({ err: error }, "unhandled rejection"));
  process.on("uncaughtException", (error) => {
    log.fatal({ err: error }, "crashed");
    process.exit(1);
  });
  return log;
}
