// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of control characters

export interface Batch {
  /** What the program wrote. */
  bytes: Buffer;
  /** The same without its questions to the terminal. Each viewer would answer those, late and once more. */
  shown: Buffer;
}

const ESC = 0x1b;
const BATCH_BYTES = 256 * 1024;
const BATCH_MS = 3;
/** The longest unfinished sequence that is held back, and for how long. */
const MAX_HELD_BYTES = 4096;
const HOLD_MS = 250;

const UNFINISHED =
  /(?:\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b\x18\x1a]*\x1b?|[ -/]*)|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/;

const QUERIES = new RegExp(
  `\x1b(?:${[
    // Device attributes, status and cursor reports, modes, the version, keyboard protocols, window reports.
    String.raw`\[(?:[>=]?0?c|\??\d+(?:;\d+)?n|\??\d+\$p|>0?q|\?u|\?\d+m|\?[\d;]+S|(?:1[13-689]|2[01])(?:;\d+)?t)`,
    // Colours and the clipboard; settings and capabilities; graphics support.
    String.raw`(?:\](?:[45]|1\d|52);(?:[^\x07\x1b]{0,500};)?\?|P[$+]q[^\x07\x1b]*|_G[\w=,]*a=q[^\x07\x1b]*)(?:\x07|\x1b\\)`,
  ].join("|")})`,
  "g",
);

/**
 * Gathers a program's output into batches that end between sequences and between characters, so that a repaint can
 * stand between any two. The first bytes after a pause or a key go out at once.
 */
export class OutputBatcher {
  private readonly gathered = Buffer.allocUnsafe(2 * BATCH_BYTES);
  private length = 0;
  private lastFlush = Number.NEGATIVE_INFINITY;
  private batching?: NodeJS.Timeout;
  private holding?: NodeJS.Timeout;

  constructor(private readonly emit: (batch: Batch) => void) {}

  push(bytes: Buffer): void {
    for (let start = 0; start < bytes.length; start += BATCH_BYTES) {
      this.length += bytes.copy(this.gathered, this.length, start, start + BATCH_BYTES);
      if (this.length >= BATCH_BYTES) this.flush();
    }
    if (this.batching) return;
    if (performance.now() - this.lastFlush >= BATCH_MS) this.flush();
    else this.batching = setTimeout(() => this.flush(), BATCH_MS);
  }

  expectEcho(): void {
    this.lastFlush = Number.NEGATIVE_INFINITY;
  }

  flush({ unfinishedToo = false } = {}): void {
    clearTimeout(this.batching);
    clearTimeout(this.holding);
    this.batching = undefined;
    this.lastFlush = performance.now();
    const end = this.length - (unfinishedToo ? 0 : this.unfinishedLength());
    const bytes = Buffer.from(this.gathered.subarray(0, end));
    this.length = this.gathered.copy(this.gathered, 0, end, this.length);
    if (this.length > 0) this.holding = setTimeout(() => this.flush({ unfinishedToo: true }), HOLD_MS);
    if (end > 0) this.emit({ bytes, shown: withoutQueries(bytes) });
  }

  private unfinishedLength(): number {
    const tail = this.gathered.toString("latin1", Math.max(0, this.length - MAX_HELD_BYTES), this.length);
    return UNFINISHED.exec(tail)?.[0].length ?? 0;
  }
}

function withoutQueries(bytes: Buffer): Buffer {
  if (!bytes.includes(ESC)) return bytes;
  const shown = bytes.toString("latin1").replace(QUERIES, "");
  return shown.length === bytes.length ? bytes : Buffer.from(shown, "latin1");
}
