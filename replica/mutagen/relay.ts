// Stands between Mutagen's daemon and one of its agents. Mutagen decides what to change, and a gate sees each change
// before it is made. What the gate withholds, the daemon takes for not done, and plans again in its next cycle.
import { pipeline, type Readable, type Writable } from "node:stream";
import { constants, createDeflateRaw, createInflateRaw } from "node:zlib";
import { type Change, type Item, REQUEST, readChange, readItems, transitionResponse } from "./messages.ts";
import { field, Message, readVarint, varint } from "./protobuf.ts";

/** A magic number and a version, each way. */
const GREETING_BYTES = 15;
const COMPRESSION = { none: 1, deflate: 2 };
/** Mutagen's own limit. */
const MAX_MESSAGE_BYTES = 100 * 1024 * 1024;

const FAILED_FILE = Buffer.concat([field(3, 1), field(4, "unreadable")]);

export interface Ends {
  from: Readable;
  to: Writable;
}

export interface Verdict {
  /** The changes that are not to be made, each with the problem to show for it, if any. */
  withheld: Map<Change, string | undefined>;
  /** Called with what now stands at the paths of the other changes. */
  after?(items: Item[]): Promise<void>;
}

export interface Gate {
  /** Gives the first message as the agent is to have it. Throwing, here and below, ends the connection. */
  open(opening: Message): Buffer;
  judge(changes: Change[]): Promise<Verdict>;
  /** Called with the files whose contents or signatures are asked for. */
  reading?(paths: string[]): void;
  /** Called with `true` when a cycle is over, and with `false` during one. */
  resting?(isResting: boolean): void;
}

type Edit = (message: Buffer) => Buffer | Promise<Buffer> | undefined;

/** Ends when either side does. The caller then closes both. */
export async function relaySynchronizer(daemon: Ends, agent: Ends, gate: Gate): Promise<void> {
  const [requests, responses] = await greet(daemon, agent);
  const [compression] = await requests.take(1);
  if (compression !== COMPRESSION.none && compression !== COMPRESSION.deflate)
    throw new Error("That compression is not supported. Use Mutagen's default.");
  agent.to.write(Buffer.of(COMPRESSION.none));
  daemon.to.write(await responses.take(1));

  let opened = false;
  let answer: Edit | undefined;
  async function transition(request: Message): Promise<Buffer> {
    const changes = request.messages(1).map(readChange);
    const { withheld, after } = await gate.judge(changes);
    const passed = changes.filter((change) => !withheld.has(change));
    answer = async (bytes) => {
      answer = undefined;
      const applied = new Message(bytes);
      await after?.(
        applied.messages(1).flatMap((result, index) => readItems(passed[index]?.path ?? "", result.message(1))),
      );
      return transitionResponse(changes, withheld, applied);
    };
    return field(
      REQUEST.transition,
      passed.map(({ message }) => field(1, message.bytes)),
    );
  }
  const editRequest: Edit = (bytes) => {
    const request = new Message(bytes);
    if (!opened) {
      opened = true;
      answer = (bytes) => {
        answer = undefined;
        const refusal = new Message(bytes).text(1);
        if (refusal) throw new Error(refusal);
        return bytes;
      };
      return gate.open(request);
    }
    if (request.one(REQUEST.poll)) gate.resting?.(true);
    if (request.one(REQUEST.scan)) gate.resting?.(false);
    if (isFailedFile(request)) return FAILED_FILE;
    for (const kind of [REQUEST.stage, REQUEST.supply])
      gate.reading?.(request.message(kind)?.list(1).map(String) ?? []);
    const changes = request.message(REQUEST.transition);
    return changes && transition(changes);
  };

  let [from, to] = [requests.rest(), daemon.to];
  if (compression === COMPRESSION.deflate) {
    from = pipeline(from, createInflateRaw({ chunkSize: 256 * 1024 }), () => {});
    const deflate = createDeflateRaw({ flush: constants.Z_SYNC_FLUSH, level: 1, chunkSize: 256 * 1024 });
    deflate.pipe(daemon.to, { end: false });
    to = deflate;
  }
  await Promise.race([
    pump(edited(from, editRequest), agent.to),
    pump(
      edited(responses.rest(), (bytes) => answer?.(bytes)),
      to,
    ),
  ]);
}

/** `check` throws unless the forwarder's first message may be served. */
export async function relayForwarder(
  daemon: Ends,
  agent: Ends,
  check: (opening: Message) => Promise<void>,
): Promise<void> {
  const [requests, responses] = await greet(daemon, agent);
  let head = await requests.take(1);
  while (!readVarint(head, 0)) head = Buffer.concat([head, await requests.take(1)]);
  const opening = await requests.take(sizeOf(readVarint(head, 0)?.[0] ?? 0));
  await check(new Message(opening));
  agent.to.write(Buffer.concat([head, opening]));
  await Promise.race([pump(requests.rest(), agent.to), pump(responses.rest(), daemon.to)]);
}

async function greet(daemon: Ends, agent: Ends): Promise<[Reader, Reader]> {
  const pass = async ({ from }: Ends, { to }: Ends): Promise<Reader> => {
    const reader = new Reader(from);
    for (let count = 0; count < GREETING_BYTES; count += 3) to.write(await reader.take(3));
    return reader;
  };
  return Promise.all([pass(daemon, agent), pass(agent, daemon)]);
}

/** Contents travel between the requests. The word that a file could not be read has a request's field number, so it is respelled. */
function isFailedFile(message: Message): boolean {
  return message.count(3) !== 0 && message.one(REQUEST.supply) !== undefined;
}

class Reader {
  private readonly chunks: AsyncIterator<Buffer>;
  private unread: Buffer = Buffer.alloc(0);

  constructor(stream: Readable) {
    this.chunks = stream[Symbol.asyncIterator]();
  }

  async take(count: number): Promise<Buffer> {
    const parts = [this.unread];
    for (let size = this.unread.length; size < count; ) {
      const { done, value } = await this.chunks.next();
      if (done) throw new Error("Mutagen's agent or daemon ended before it had started");
      parts.push(value);
      size += value.length;
    }
    const bytes = Buffer.concat(parts);
    this.unread = bytes.subarray(count);
    return bytes.subarray(0, count);
  }

  async *rest(): AsyncIterable<Buffer> {
    if (this.unread.length > 0) yield this.unread;
    yield* { [Symbol.asyncIterator]: () => this.chunks };
  }
}

/** Passes on whole messages, each after its length, however the chunks cut them. */
export async function* edited(chunks: AsyncIterable<Buffer>, edit: Edit): AsyncIterable<Buffer> {
  let pending: Buffer[] = [];
  let missing = 1;
  for await (const chunk of chunks) {
    pending.push(chunk);
    missing -= chunk.length;
    if (missing > 0) continue;
    const bytes = pending.length === 1 ? chunk : Buffer.concat(pending);
    let [passed, at] = [0, 0];
    for (;;) {
      const head = readVarint(bytes, at);
      const end = head ? head[1] + sizeOf(head[0]) : bytes.length + 1;
      missing = end - bytes.length;
      if (!head || missing > 0) break;
      const replacement = edit(bytes.subarray(head[1], end));
      if (replacement) {
        const message = await replacement;
        yield Buffer.concat([bytes.subarray(passed, at), varint(message.length), message]);
        passed = end;
      }
      at = end;
    }
    if (at > passed) yield bytes.subarray(passed, at);
    pending = at < bytes.length ? [bytes.subarray(at)] : [];
  }
}

function sizeOf(length: number): number {
  if (length > MAX_MESSAGE_BYTES) throw new Error(`a message of Mutagen's is over ${MAX_MESSAGE_BYTES} bytes`);
  return length;
}

async function pump(chunks: AsyncIterable<Buffer>, to: Writable): Promise<void> {
  for await (const chunk of chunks) {
    await new Promise<void>((resolve, reject) => {
      if (to.write(chunk, (error) => (error ? reject(error) : resolve()))) resolve();
    });
  }
}
