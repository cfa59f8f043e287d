// Where to dial a hub: loopback first, the public URL last. A port is not a hub, so whoever holds one must show
// that it is ours before it is sent a token.
import { randomBytes } from "node:crypto";
import { isLoopback, tcpListeners } from "../platform/listeners.ts";
import { isMirroredPort } from "../platform/mirrored-ports.ts";
import { hubProof, keyId, sha256 } from "../platform/secrets.ts";
import type { HubAccess } from "../protocol/enrolment.ts";
import { ROUTES } from "../protocol/wire.ts";
import { intenticLoopback, type Route, refuseCleartext } from "./hub-url.ts";
import { requestJson, textField } from "./request.ts";

const PROBE_MS = 1500;

export type Destination = Pick<HubAccess, "url" | "pin" | "towline"> & { token?: string };

export async function resolveRoute(hub: Destination, signal?: AbortSignal): Promise<Route> {
  const shortcut = await findShortcut(hub, signal).catch(() => undefined);
  if (shortcut) return shortcut;
  const route = { url: hub.url, pin: hub.pin };
  const url = new URL(hub.url);
  refuseCleartext(url);
  // TLS says who answers. Plain loopback does not, and may lead through a tunnel, so the proof is not tied to it.
  if (url.protocol === "http:" && hub.towline && hub.token && !(await proves(route, hub.token, "relayed", signal))) {
    throw new Error(`what answers at ${hub.url} does not know this machine; if the hub was set up afresh, pair again`);
  }
  return route;
}

function findShortcut(hub: Destination, signal?: AbortSignal): Promise<Route | undefined> {
  return hub.towline ? towlineShortcut(hub, signal) : intenticShortcut(hub, signal);
}

async function towlineShortcut({ url, towline, token }: Destination, signal?: AbortSignal): Promise<Route | undefined> {
  if (!token || !towline?.loopbackUrl || isLoopback(new URL(url).hostname)) return undefined;
  const { hostname, port, origin } = new URL(towline.loopbackUrl);
  if (!isLoopback(hostname) || isMirroredPort(Number(port))) return undefined;
  // The port's holder could pass the question on to the real hub, so this proof must name our own connection.
  return (await proves({ url: origin }, token, "direct", signal)) ? { url: origin } : undefined;
}

async function intenticShortcut(hub: Destination, signal?: AbortSignal): Promise<Route | undefined> {
  const local = intenticLoopback(hub.url);
  if (!local || isMirroredPort(local.port)) return undefined;
  const route = { url: `http://127.0.0.1:${local.port}` };
  const { status, json } = await requestJson(route, ROUTES.health, { timeoutMs: PROBE_MS, signal });
  if (status >= 300 || textField(json, "sandboxId") !== local.id) return undefined;
  // Anyone who knows the id can echo it, so the port must also be this user's or root's, where the system tells.
  const isStranger = ({ port, uid }: { port: number; uid: number }): boolean =>
    port === local.port && uid !== 0 && uid !== process.getuid?.();
  return tcpListeners()?.some(isStranger) ? undefined : route;
}

async function proves(route: Route, token: string, how: "direct" | "relayed", signal?: AbortSignal): Promise<boolean> {
  const hash = sha256(token);
  const nonce = randomBytes(16).toString("hex");
  const timeoutMs = how === "direct" ? PROBE_MS : undefined;
  const { status, json, channel } = await requestJson(route, `${ROUTES.health}?key=${keyId(hash)}&nonce=${nonce}`, {
    timeoutMs,
    signal,
  });
  if (status >= 500) throw new Error(`the hub answered HTTP ${status}`);
  return how === "direct"
    ? textField(json, "directProof") === hubProof(hash, nonce, channel)
    : textField(json, "proof") === hubProof(hash, nonce, "");
}
