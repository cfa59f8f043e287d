// An ACP session's events wait on disk until the hub has them, so none is lost with a process or a connection. The
// holder appends lines of JSON to numbered segments, and the worker reads them from the place that the hub names.
// Each holder begins a segment of its own: what a power cut tore off an earlier one is never written over.
import { closeSync, fstatSync, mkdirSync, openSync, readdirSync, readSync, rmSync, writeFileSync } from "node:fs";
import { unlessMissing } from "../../platform/errors.ts";
import { tunable } from "../../platform/time.ts";
import type { JournalPlace } from "../../protocol/session-host-contract.ts";
import type { NewEvent } from "../../protocol/transcript.ts";
import { sessionPath } from "../../state/session-files.ts";

const FOLDER = "journal-1";
const SEGMENT_BYTES = tunable("TOWLINE_JOURNAL_BYTES", 4 * 1024 * 1024);
const READ_BYTES = 128 * 1024;
const RETRY_MS = 1000;

const segmentPath = (id: string, segment: number): string => sessionPath(id, FOLDER, `${segment}.jsonl`);

function segmentsOf(id: string): number[] {
  const names = unlessMissing(() => readdirSync(sessionPath(id, FOLDER))) ?? [];
  return names
    .flatMap((name) => /^\d+(?=\.jsonl$)/.exec(name) ?? [])
    .map(Number)
    .sort((a, b) => a - b);
}

export class JournalWriter {
  private fd?: number;
  private size = 0;
  private lines: string[] = [];

  constructor(
    private readonly id: string,
    private readonly onWritten: () => void,
  ) {}

  add(event: NewEvent): void {
    if (this.lines.push(`${JSON.stringify({ at: Date.now(), ...event })}\n`) === 1) setImmediate(() => this.flush());
  }

  /** While the disk is full, events wait in memory. */
  flush(): void {
    if (this.lines.length === 0) return;
    try {
      this.append(this.open(), Buffer.from(this.lines.join("")));
      this.lines = [];
    } catch {
      setTimeout(() => this.flush(), RETRY_MS);
    }
    this.onWritten();
  }

  /** A write that fails halfway keeps the lines that did not get there whole, for a new segment. */
  private append(fd: number, bytes: Buffer): void {
    try {
      writeFileSync(fd, bytes);
      this.size += bytes.length;
    } catch (error) {
      const written = bytes.subarray(0, fstatSync(fd).size - this.size);
      this.lines = [bytes.subarray(written.lastIndexOf("\n") + 1).toString()];
      if (written.length > 0) this.size = SEGMENT_BYTES;
      throw error;
    }
  }

  private open(): number {
    if (this.fd !== undefined && this.size < SEGMENT_BYTES) return this.fd;
    mkdirSync(sessionPath(this.id, FOLDER), { recursive: true, mode: 0o700 });
    // By the clock, so that a session that comes back to this machine is past the place that the hub has for it.
    const fd = openSync(segmentPath(this.id, Math.max(Date.now(), (segmentsOf(this.id).at(-1) ?? 0) + 1)), "ax", 0o600);
    if (this.fd !== undefined) closeSync(this.fd);
    this.size = 0;
    this.fd = fd;
    return fd;
  }
}

/** The whole lines after a place, or none when there are no more yet. Segments before that place are deleted. */
export function readJournal(id: string, from: JournalPlace): { lines: string; next: JournalPlace } {
  for (const segment of segmentsOf(id)) {
    if (segment < from.segment) {
      rmSync(segmentPath(id, segment), { force: true });
      continue;
    }
    const offset = segment === from.segment ? from.offset : 0;
    const bytes = readLines(segmentPath(id, segment), offset);
    if (bytes.length > 0) return { lines: bytes.toString(), next: { segment, offset: offset + bytes.length } };
  }
  return { lines: "", next: from };
}

export function deleteJournal(id: string): void {
  rmSync(sessionPath(id, FOLDER), { recursive: true, force: true });
}

function readLines(file: string, offset: number): Buffer {
  const fd = openSync(file, "r");
  try {
    const left = Math.max(0, fstatSync(fd).size - offset);
    for (let wanted = READ_BYTES; ; wanted *= 4) {
      const buffer = Buffer.allocUnsafe(Math.min(wanted, left));
      const end = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, offset)).lastIndexOf("\n") + 1;
      if (end > 0 || wanted >= left) return buffer.subarray(0, end);
    }
  } finally {
    closeSync(fd);
  }
}
