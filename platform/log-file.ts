import { appendFileSync, closeSync, fstatSync, ftruncateSync, openSync, readSync, writeFileSync } from "node:fs";
import path from "node:path";
import { stateFolder } from "./paths.ts";
import { tunable } from "./time.ts";

const MAX_BYTES = tunable("TOWLINE_LOG_BYTES", 2 * 1024 * 1024);

/**
 * Opens `logs/NAME.log` for appending, or gives `undefined` when it cannot be written. The file is a process's
 * stderr too, so it is rotated by copy and truncate: a rename would leave that stream on a file that nothing bounds.
 */
export function openLogFile(name: string): { fd: number; append(text: string): void } | undefined {
  let file: string;
  let fd: number;
  try {
    file = path.join(stateFolder("logs"), `${name}.log`);
    fd = openSync(file, "a+", 0o600);
  } catch {
    return undefined;
  }
  const append = (text: string): void => {
    try {
      const { size } = fstatSync(fd);
      const line = Buffer.from(text).subarray(-MAX_BYTES);
      if (size + line.length > MAX_BYTES) {
        const tail = Buffer.alloc(Math.min(size, MAX_BYTES));
        readSync(fd, tail, 0, tail.length, size - tail.length);
        ftruncateSync(fd);
        writeFileSync(`${file}.1`, tail, { mode: 0o600 });
      }
      appendFileSync(fd, line);
    } catch {
      // A log that cannot be written must not stop the work that it describes.
    }
  };
  append("");
  return { fd, append };
}

/** Lends a child the log as its stderr. */
export function withLogDescriptor<T>(name: string, use: (stderr: number | "ignore") => T): T {
  const log = openLogFile(name);
  try {
    return use(log?.fd ?? "ignore");
  } finally {
    if (log) closeSync(log.fd);
  }
}
