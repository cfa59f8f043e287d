// Downloads ride on the same dialler as links do, so proxies and pinned certificates apply. They carry no credentials.
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, renameSync, rmSync, statSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream/promises";
import { codeOf, messageOf } from "../platform/errors.ts";
import { isLoopback } from "../platform/listeners.ts";
import { readBounded } from "../platform/streams.ts";
import { sleep, tunable } from "../platform/time.ts";
import { OPEN_MS, within } from "./deadline.ts";
import { PinMismatch } from "./dial.ts";
import type { Route } from "./hub-url.ts";
import { openResponse } from "./request.ts";

export interface Download {
  /** The file's whole URL, and the pin of its server if it has one. */
  from: Route;
  /** Where the file goes. It has this name only once its hash is right; until then it is `FILE.unverified`. */
  file: string;
  sha256: string;
  /** The most that is read. Give the exact size where it is known. */
  maxBytes: number;
  onProgress?(receivedBytes: number): void;
}

/** The server's answer is wrong, and asking again will not mend it. */
export class BadAnswer extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

const STALL_MS = tunable("TOWLINE_STALL_MS", 30_000);
const MAX_REDIRECTS = 5;
/** Attempts in a row that brought nothing new. */
const FRUITLESS_ATTEMPTS = 3;
const RETRY_MS = 300;

/** Fetches a file whose hash is known, resuming what an earlier attempt or process left. */
export async function download(wanted: Download): Promise<void> {
  const { from, file, sha256 } = wanted;
  const partial = `${file}.unverified`;
  const resumed = sizeOf(partial) > 0;
  try {
    await receiveAll(wanted, partial);
  } catch (error) {
    if (error instanceof BadAnswer) rmSync(partial, { force: true });
    throw new Error(`The download of ${from.url} failed: ${messageOf(error)}.`);
  }
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(partial)) hash.update(chunk);
  if (hash.digest("hex") === sha256) return renameSync(partial, file);
  rmSync(partial);
  // What was resumed may have been the start of another file, or torn by a power cut.
  if (resumed) return download(wanted);
  throw new Error(`${from.url} does not have the expected SHA-256, so it was thrown away.`);
}

/** Fetches a small file into memory. */
export function fetchSmall(from: Route, maxBytes: number): Promise<Buffer> {
  return within(OPEN_MS, undefined, async (signal) => {
    const response = await follow(from, {}, signal);
    try {
      if (response.statusCode !== 200) throw refusal(response);
      const body = await readBounded(response, maxBytes);
      if (!body) throw oversized(maxBytes);
      return body;
    } finally {
      response.destroy();
    }
  });
}

async function receiveAll(wanted: Download, partial: string): Promise<void> {
  for (let fruitless = 0, most = sizeOf(partial); ; most = Math.max(most, sizeOf(partial))) {
    try {
      return await receive(wanted, partial);
    } catch (error) {
      fruitless = sizeOf(partial) > most ? 0 : fruitless + 1;
      const final = error instanceof BadAnswer || error instanceof PinMismatch || codeOf(error) === "ENOSPC";
      if (final || fruitless >= FRUITLESS_ATTEMPTS) throw error;
      await sleep(RETRY_MS * fruitless);
    }
  }
}

async function receive({ from, maxBytes, onProgress }: Download, partial: string): Promise<void> {
  const held = sizeOf(partial);
  const stalled = new AbortController();
  const stall = setTimeout(() => stalled.abort(), STALL_MS);
  let response: IncomingMessage | undefined;
  try {
    response = await follow(from, held > 0 ? { range: `bytes=${held}-` } : {}, stalled.signal);
    // There is nothing past what we hold; the hash decides whether that is the file.
    if (response.statusCode === 416 && held > 0) return;
    if (response.statusCode !== 200 && response.statusCode !== 206) throw refusal(response);
    let received = response.statusCode === 206 ? held : 0;
    if (received + Number(response.headers["content-length"]) > maxBytes) throw oversized(maxBytes);
    const count = async function* (chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      for await (const chunk of chunks) {
        received += chunk.length;
        if (received > maxBytes) throw oversized(maxBytes);
        stall.refresh();
        yield chunk;
        onProgress?.(received);
      }
    };
    await pipeline(response, count, createWriteStream(partial, { flags: received > 0 ? "a" : "w", mode: 0o600 }));
  } catch (error) {
    throw stalled.signal.aborted ? new Error(`nothing came for ${STALL_MS / 1000} s`) : error;
  } finally {
    clearTimeout(stall);
    response?.destroy();
  }
}

async function follow(from: Route, headers: Record<string, string>, signal: AbortSignal): Promise<IncomingMessage> {
  const first = new URL(from.url);
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const route = { url: url.origin, pin: url.origin === first.origin ? from.pin : undefined };
    const response = await openResponse(route, url.pathname + url.search, { headers, signal });
    const { location } = response.headers;
    if (!location || ![301, 302, 303, 307, 308].includes(response.statusCode ?? 0)) return response;
    response.destroy();
    const next = URL.parse(location, url.href);
    if (!next || !mayFollow(url, next)) throw new BadAnswer("it redirects to an address that is not public https");
    url = next;
  }
  throw new BadAnswer(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** A server elsewhere may send us neither into the clear nor to this computer's own ports. */
export function mayFollow(from: URL, to: URL): boolean {
  if (to.origin === from.origin) return true;
  if (isLoopback(to.hostname)) return isLoopback(from.hostname) && ["http:", "https:"].includes(to.protocol);
  return to.protocol === "https:";
}

function refusal({ statusCode = 0 }: IncomingMessage): Error {
  const message = `the server answered HTTP ${statusCode}`;
  return statusCode >= 500 || statusCode === 429 ? new Error(message) : new BadAnswer(message, statusCode);
}

function oversized(maxBytes: number): BadAnswer {
  return new BadAnswer(`it is larger than the expected ${maxBytes} bytes`);
}

function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}
