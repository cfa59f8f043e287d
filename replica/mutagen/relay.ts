// Stands between Mutagen's daemon and one of its agents. Mutagen decides what to change, and a gate sees each change
// before it is made. What the gate withholds, the daemon takes for not done, and plans again in its next cycle.
import { pipeline, type Readable, type Writable } from "node:stream";
import { constants, createDeflateRaw, createInflateRaw } from "node:zlib";
import { Conversation, type Gate } from "./conversation.ts";
import { edited, framed, pump, Reader, sizeOf } from "./message-stream.ts";
import { Message, readVarint } from "./protobuf.ts";

/** A magic number and a version, each way. */
const GREETING_BYTES = 15;
const COMPRESSION = { none: 1, deflate: 2 };

export interface Ends {
  from: Readable;
  to: Writable;
}

/** Ends when either side does. The caller then closes both. */
export async function relaySynchronizer(daemon: Ends, agent: Ends, gate: Gate): Promise<void> {
  const [requests, responses] = await greet(daemon, agent);
  const [compression] = await requests.take(1);
  if (compression !== COMPRESSION.none && compression !== COMPRESSION.deflate)
    throw new Error("That compression is not supported. Use Mutagen's default.");
  agent.to.write(Buffer.of(COMPRESSION.none));
  daemon.to.write(await responses.take(1));

  let [from, to] = [requests.rest(), daemon.to];
  if (compression === COMPRESSION.deflate) {
    from = pipeline(from, createInflateRaw({ chunkSize: 256 * 1024 }), () => {});
    const deflate = createDeflateRaw({ flush: constants.Z_SYNC_FLUSH, level: 1, chunkSize: 256 * 1024 });
    deflate.pipe(daemon.to, { end: false });
    to = deflate;
  }
  const { request, response } = new Conversation(gate, (answer) => to.write(framed(answer)));
  await Promise.race([pump(edited(from, request), agent.to), pump(edited(responses.rest(), response), to)]);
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
