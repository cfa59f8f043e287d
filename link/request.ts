import { once } from "node:events";
import http from "node:http";
import { readBounded } from "../platform/streams.ts";
import { OPEN_MS, within } from "./deadline.ts";
import { dial } from "./dial.ts";
import type { Route } from "./hub-url.ts";

export interface RequestOptions {
  method?: "GET" | "POST" | "DELETE";
  headers?: Record<string, string>;
  json?: unknown;
  /** Sent as it is, in place of `json`. */
  body?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface Answer {
  status: number;
  /** `undefined` when the body is not JSON. */
  json: unknown;
  /** The two ends of the TCP connection, as `clientPort>serverPort`. */
  channel: string;
}

const MAX_ANSWER_BYTES = 4 * 1024 * 1024;

/** Sends one request on a connection of its own, and gives the body as a stream. It follows no redirect. */
export async function openResponse(
  route: Route,
  path: string,
  options: RequestOptions & { signal: AbortSignal },
): Promise<http.IncomingMessage> {
  const { method, signal, json } = options;
  const url = new URL(route.url + path);
  const stream = await dial(route, signal);
  const headers = {
    host: url.host,
    ...(json !== undefined && { "content-type": "application/json" }),
    ...options.headers,
  };
  const request = http.request({
    method,
    path: url.pathname + url.search,
    headers,
    signal,
    createConnection: () => stream,
  });
  request.end(json === undefined ? options.body : JSON.stringify(json));
  const [response] = (await once(request, "response")) as [http.IncomingMessage];
  // From here on a failure surfaces on the response.
  request.on("error", () => {});
  return response;
}

export function requestJson(route: Route, path: string, options: RequestOptions = {}): Promise<Answer> {
  return within(options.timeoutMs ?? OPEN_MS, options.signal, async (signal) => {
    const response = await openResponse(route, path, { ...options, signal });
    const channel = `${response.socket.localPort}>${response.socket.remotePort}`;
    const body = await readBounded(response, MAX_ANSWER_BYTES);
    if (!body) {
      response.destroy();
      throw new Error(`the answer from ${route.url} is over ${MAX_ANSWER_BYTES} bytes`);
    }
    return { status: response.statusCode ?? 0, json: parseJson(body), channel };
  });
}

function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

/** A field of a JSON answer, when it is a string. */
export function textField(json: unknown, name: string): string | undefined {
  const value = (json as Record<string, unknown> | null | undefined)?.[name];
  return typeof value === "string" ? value : undefined;
}
