// A file of JSON lines whose first line names its format. A line that a crash cut short is passed over.
import { appendFileSync, closeSync, createReadStream, fsync, openSync, renameSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { codeOf } from "../platform/errors.ts";
import { Slices } from "./slices.ts";

export const lineOf = (record: unknown): string => `\n${JSON.stringify(record)}`;

/** Says whether the file is there and of this format. */
export async function readRecords<Line>(file: string, format: string, take: (line: Line) => void): Promise<boolean> {
  const input = createReadStream(file);
  let known = false;
  try {
    for await (const line of createInterface({ input })) {
      if (!known && line !== format) return false;
      try {
        if (known) take(JSON.parse(line));
      } catch {
        // What the line said is learnt again from the folders.
      }
      known = true;
    }
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  } finally {
    input.destroy();
  }
  return known;
}

export async function writeRecords<Line>(file: string, format: string, lines: Iterable<Line>): Promise<void> {
  const staged = `${file}.new`;
  const fd = openSync(staged, "w", 0o600);
  const slices = new Slices();
  try {
    let text = format;
    for (const line of lines) {
      text += lineOf(line);
      if (!slices.isOver) continue;
      appendFileSync(fd, text);
      text = "";
      await slices.next();
    }
    appendFileSync(fd, text);
    await promisify(fsync)(fd);
    renameSync(staged, file);
  } finally {
    closeSync(fd);
    rmSync(staged, { force: true });
  }
}
