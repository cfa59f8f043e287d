import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import { connect, isIP, type Socket } from "node:net";
import tls from "node:tls";
import { getProxyForUrl } from "proxy-from-env";
import { isLoopback } from "../platform/listeners.ts";
import { sha256 } from "../platform/secrets.ts";
import type { Route } from "./hub-url.ts";

/** The server is not the one that was pinned. Trying again will not help. */
export class PinMismatch extends Error {}

/**
 * Opens the connection that every request and WebSocket rides on: through the proxy if there is one, and with the
 * certificate checked before a byte is sent.
 */
export async function dial(route: Route, signal: AbortSignal): Promise<Socket> {
  const url = new URL(route.url);
  const proxy = isLoopback(url.hostname) ? "" : getProxyForUrl(url.href);
  const stream = proxy ? await tunnel(new URL(proxy), url, signal) : await connectDirectly(url, signal);
  return secure(stream, url, route.pin, signal);
}

const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");
const portOf = (url: URL): number => Number(url.port || (url.protocol === "https:" ? 443 : 80));

function connectDirectly(url: URL, signal: AbortSignal): Promise<Socket> {
  return ready(connect({ host: hostOf(url), port: portOf(url), noDelay: true }), "connect", signal);
}

async function ready<Stream extends Socket>(stream: Stream, event: string, signal: AbortSignal): Promise<Stream> {
  try {
    await once(stream, event, { signal });
  } catch (error) {
    stream.destroy();
    // A name with several addresses fails with an error that has no message of its own.
    throw error instanceof AggregateError ? error.errors[0] : error;
  }
  return stream.on("error", () => {});
}

async function tunnel(proxy: URL, target: URL, signal: AbortSignal): Promise<Socket> {
  if (!["http:", "https:"].includes(proxy.protocol)) {
    throw new Error(
      `${proxy.protocol}// proxies are not supported. Set HTTPS_PROXY to an HTTP proxy, or add ${target.hostname} to NO_PROXY.`,
    );
  }
  const stream = await secure(await connectDirectly(proxy, signal), proxy, undefined, signal);
  const authority = `${target.hostname}:${portOf(target)}`;
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host: authority, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  const request = http.request({ method: "CONNECT", path: authority, headers, createConnection: () => stream }).end();
  try {
    const [{ statusCode }] = (await once(request, "connect", { signal })) as [http.IncomingMessage];
    if (statusCode === 200) return stream;
    throw new Error(`the proxy ${proxy.host} answered ${statusCode} for ${authority}; check HTTPS_PROXY and NO_PROXY`);
  } catch (error) {
    request.on("error", () => {});
    stream.destroy();
    throw error;
  }
}

async function secure(socket: Socket, url: URL, pin: string | undefined, signal: AbortSignal): Promise<Socket> {
  if (url.protocol !== "https:") return socket;
  const host = hostOf(url);
  const trust = pin ? { rejectUnauthorized: false } : { rejectUnauthorized: true, secureContext: authorities() };
  const stream = await ready(
    tls.connect({ socket, host, servername: isIP(host) ? undefined : host, ...trust }),
    "secureConnect",
    signal,
  );
  if (pin && sha256(stream.getPeerCertificate().raw) !== pin) {
    stream.destroy();
    throw new PinMismatch(
      `${url.host} showed another certificate than the one in its pairing command. If the hub was set up afresh, pair again.`,
    );
  }
  return stream;
}

let extra: { file: string; context: tls.SecureContext } | undefined;

/** Resident processes start without NODE_EXTRA_CA_CERTS and learn it later, so Node has not read that file. */
function authorities(): tls.SecureContext | undefined {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  if (!file) return undefined;
  if (extra?.file !== file)
    extra = { file, context: tls.createSecureContext({ ca: [...tls.rootCertificates, readFileSync(file)] }) };
  return extra.context;
}
