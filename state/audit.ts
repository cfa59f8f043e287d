import { closeSync, fstatSync, openSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../platform/errors.ts";
import { stateFolder, statePath } from "../platform/paths.ts";
import { tunable } from "../platform/time.ts";

export interface AuditEntry {
  at: string;
  /** The link that asked. */
  link: string;
  tool: string;
  ok: boolean;
  /** The arguments, with file contents and typed text given as lengths. */
  detail: string;
  /** Why the call was refused or failed. */
  error?: string;
  /** Joins the entry made when a command starts to the one made when it ends. */
  call?: string;
  /** The command had started, and no end was recorded: it still runs, or its worker died. */
  unfinished?: true;
}

export const AUDIT_FILE = "audit.jsonl";
const FORMAT = 1;
/** How each entry starts. Within one, every quote of a value is escaped. */
const ENTRY_START = '{"format":';
const MAX_FIELD_LENGTH = 500;
const FILE_BYTES = tunable("TOWLINE_AUDIT_BYTES", 16 * 1024 * 1024);
const KEPT_FILES = 16;

let fd: number | undefined;

/** Appends one entry, and throws when the log cannot be written. */
export function audit(entry: Omit<AuditEntry, "at">): void {
  const { tool, detail, error } = entry;
  const clip = (text: string): string => text.slice(0, MAX_FIELD_LENGTH);
  const line = {
    format: FORMAT,
    at: new Date().toISOString(),
    ...entry,
    tool: clip(tool),
    detail: clip(detail),
    error: error && clip(error),
  };
  writeFileSync(openLog(), `${JSON.stringify(line)}\n`);
}

/** Several workers append, so each checks that the file it holds is still the current one. */
function openLog(): number {
  if (fd !== undefined) {
    const { size, nlink } = fstatSync(fd);
    if (nlink > 0 && size < FILE_BYTES) return fd;
    closeSync(fd);
    fd = undefined;
  }
  const file = path.join(stateFolder(), AUDIT_FILE);
  fd = openSync(file, "a", 0o600);
  if (fstatSync(fd).size < FILE_BYTES) return fd;
  const [, newest = ""] = auditFiles();
  const stamp = Math.max(Date.now(), Number(path.extname(newest).slice(1)) + 1 || 0);
  unlessMissing(() => renameSync(file, `${file}.${stamp}`));
  for (const old of auditFiles().slice(KEPT_FILES)) rmSync(old, { force: true });
  closeSync(fd);
  fd = undefined;
  return openLog();
}

/** Newest first. */
function auditFiles(): string[] {
  const names = (unlessMissing(() => readdirSync(statePath())) ?? []).filter((name) =>
    name.startsWith(`${AUDIT_FILE}.`),
  );
  const older = names.sort().reverse();
  return [AUDIT_FILE, ...older].map((name) => statePath(name));
}

/** The last `limit` entries that pass the filter, oldest first. A line torn by a crash is passed over. */
export function readAudit(limit: number, filter: (entry: AuditEntry) => boolean = () => true): AuditEntry[] {
  const entries: AuditEntry[] = [];
  const ended = new Set<string>();
  for (const file of auditFiles()) {
    for (const line of (unlessMissing(() => readFileSync(file, "utf8")) ?? "").split("\n").reverse()) {
      if (entries.length >= limit) return entries.reverse();
      const entry = parseEntry(line);
      if (!entry || (entry.call && ended.has(entry.call))) continue;
      if (entry.call) ended.add(entry.call);
      if (filter(entry)) entries.push(entry);
    }
  }
  return entries.reverse();
}

function parseEntry(line: string): AuditEntry | undefined {
  try {
    // The entry after a torn one shares its line.
    return line.includes(ENTRY_START) ? JSON.parse(line.slice(line.lastIndexOf(ENTRY_START))) : undefined;
  } catch {
    return undefined;
  }
}
