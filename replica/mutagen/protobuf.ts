// Protocol buffers without schemas. Messages are edited in passing, so every byte that is not looked at stays as it is.

type Value = number | Buffer;

const VARINT = 0;
const SIZED = 2;
const MAX_VARINT_BYTES = 10;
const NOTHING = Buffer.alloc(0);

/** The number at an offset and the offset after it, or `undefined` when the bytes end first. */
export function readVarint(bytes: Buffer, start: number): [value: number, end: number] | undefined {
  for (let value = 0, scale = 1, at = start; at < bytes.length; scale *= 128) {
    if (at - start >= MAX_VARINT_BYTES) throw malformed();
    const byte = bytes[at++] ?? 0;
    value += (byte & 0x7f) * scale;
    if (byte < 0x80) return [value, at];
  }
  return undefined;
}

export function varint(value: number): Buffer {
  const bytes: number[] = [];
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 0x80);
  return Buffer.from([...bytes, rest]);
}

/** One field. Appended to a message, it replaces a scalar, merges into a message and extends a list. */
export function field(number: number, value: Value | string | Buffer[]): Buffer {
  if (typeof value === "number") return Buffer.concat([varint(number * 8 + VARINT), varint(value)]);
  const bytes = Array.isArray(value) ? Buffer.concat(value) : typeof value === "string" ? Buffer.from(value) : value;
  return Buffer.concat([varint(number * 8 + SIZED), varint(bytes.length), bytes]);
}

/** A message's fields by number. Mutagen uses no fixed-width ones. */
export class Message {
  private readonly fields: [number: number, value: Value][] = [];

  constructor(readonly bytes: Buffer = NOTHING) {
    for (let at = 0; at < bytes.length; ) {
      const tag = readVarint(bytes, at);
      const next = tag && readVarint(bytes, tag[1]);
      if (!tag || !next || ![VARINT, SIZED].includes(tag[0] % 8)) throw malformed();
      const isSized = tag[0] % 8 === SIZED;
      at = isSized ? next[1] + next[0] : next[1];
      if (at > bytes.length) throw malformed();
      this.fields.push([Math.floor(tag[0] / 8), isSized ? bytes.subarray(next[1], at) : next[0]]);
    }
  }

  list(number: number): Buffer[] {
    return this.fields.flatMap(([found, value]) => (found === number && typeof value !== "number" ? [value] : []));
  }

  messages(number: number): Message[] {
    return this.list(number).map((bytes) => new Message(bytes));
  }

  /** Mutagen would merge a field that is given twice, and so act on something else than was judged here. */
  one(number: number): Buffer | undefined {
    const [only, second] = this.list(number);
    if (second) throw malformed();
    return only;
  }

  message(number: number): Message | undefined {
    const bytes = this.one(number);
    return bytes && new Message(bytes);
  }

  text(number: number): string {
    return this.one(number)?.toString() ?? "";
  }

  count(number: number): number {
    const last = this.fields.findLast(([found, value]) => found === number && typeof value === "number");
    return Number(last?.[1] ?? 0);
  }
}

function malformed(): Error {
  return new Error("a message of Mutagen's protocol is malformed");
}
