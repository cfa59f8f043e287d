// All that the CLI prints passes through here, so no name from a hub or a disk can steer the terminal.
import { fstatSync, writeSync } from "node:fs";
import { codeOf } from "../platform/errors.ts";
import { printable, printableLines } from "../platform/text.ts";

/** Writes as it is, and before returning. Setting up `process.stdout` would cost `status` a tenth of its time. */
export function writeRaw(fd: 1 | 2, text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      // The reader has what it wanted, as `head` does.
      if (codeOf(error) === "EPIPE") process.exit(0);
      if (codeOf(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

export function print(...lines: string[]): void {
  printAll(lines);
}

/** For more lines than a call can take as arguments. */
export function printAll(lines: string[]): void {
  if (lines.length > 0) writeRaw(1, `${printableLines(lines.join("\n"))}\n`);
}

/** Text that may be piped on, as a patch is. Only a terminal is given anything but the text itself. */
export function printDocument(text: string): void {
  writeRaw(1, fstatSync(1).isCharacterDevice() ? printableLines(text.replaceAll("\r\n", "\n")) : text);
}

export function warn(...lines: string[]): void {
  writeRaw(2, `${printableLines(lines.join("\n"))}\n`);
}

/** One line of JSON. The characters that JSON leaves bare and a terminal would obey are escaped too. */
export function printJson(value: unknown): void {
  const spell = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeRaw(1, `${JSON.stringify(value ?? null).replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, spell)}\n`);
}

/** The value as JSON with `--json`, and otherwise the lines. */
export function report(options: { json?: boolean }, value: unknown, lines: () => string[]): void {
  if (options.json) printJson(value);
  else printAll(lines());
}

/** Aligned columns. A cell stays on one line. */
export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
