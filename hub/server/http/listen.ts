import { randomUUID, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";
import path from "node:path";
import { parseHubUrl, type Route } from "../../../link/hub-url.ts";
import { writeFileAtomic } from "../../../platform/atomic-file.ts";
import { codeOf, messageOf, unlessMissing } from "../../../platform/errors.ts";
import { isLoopback } from "../../../platform/listeners.ts";
import { sha256 } from "../../../platform/secrets.ts";
import type { Database } from "../database.ts";
import type { HubOptions } from "../hub.ts";

/** `url` and `pin` are what other computers use. */
export interface HubAddress extends Route {
  /** Plain HTTP on loopback, for this computer's own clients. */
  localUrl: string;
  /** Whether a listener is open to other computers. */
  exposed: boolean;
}

const DEFAULT_PORT = 7431;
const TEN_YEARS_MS = 3650 * 86_400_000;
/** Longer than the idle time of the clients and proxies in front, so that they are the ones that hang up. */
const KEEP_ALIVE_MS = 125_000;

/** Opens the hub's listeners: one on loopback, and with `--listen` another that speaks TLS. */
export async function listen(
  options: HubOptions,
  db: Database,
  folder: string,
): Promise<{ address: HubAddress; servers: http.Server[] }> {
  const host = options.listen?.replace(/^\[|\]$/g, "").replace(/^localhost$/, "127.0.0.1") ?? "127.0.0.1";
  const behind = options.publicUrl === undefined ? undefined : parseHubUrl(options.publicUrl);
  const first = http.createServer();
  if (isLoopback(host)) {
    const localUrl = `http://${bracketed(host)}:${await bind(first, host, options.port, db, "port")}`;
    return { address: { ...(behind ?? { url: localUrl }), localUrl, exposed: false }, servers: [first] };
  }

  if (options.tls === false && !behind?.url.startsWith("https:")) {
    throw new Error(
      "--no-tls is for a hub behind a proxy that ends TLS. Give that proxy's https:// address as --public-url.",
    );
  }
  const pem = options.tls === false ? undefined : await certificate(folder);
  const outer = pem ? https.createServer({ key: pem, cert: pem }) : http.createServer();
  const port = await bind(outer, host, options.port, db, "port");
  const localUrl = `http://127.0.0.1:${await bind(first, "127.0.0.1", undefined, db, "localPort")}`;
  // A public URL on the listener's own port is a name for this listener. On any other, a proxy shows its own certificate.
  const direct = !behind || Number(new URL(behind.url).port || 443) === port;
  const pin = pem && direct ? sha256(new X509Certificate(pem).raw) : behind?.pin;
  const url = behind?.url ?? `https://${bracketed(reachableName(host))}:${port}`;
  return { address: { url, pin, localUrl, exposed: true }, servers: [first, outer] };
}

/** Machines remember the hub's port, so the hub does too. Only a port that nobody chose may give way to another. */
async function bind(
  server: http.Server,
  host: string,
  chosen: number | undefined,
  db: Database,
  setting: "port" | "localPort",
): Promise<number> {
  const remembered = Number(db.setting(setting)) || undefined;
  const port = chosen ?? remembered ?? (setting === "port" ? DEFAULT_PORT : 0);
  const mayMove = chosen === undefined && (remembered === undefined || setting === "localPort");
  const open = (wanted: number): Promise<unknown> =>
    once(server.listen({ host, port: wanted, backlog: 2048 }), "listening");
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  try {
    await open(port);
  } catch (error) {
    const busy = codeOf(error) === "EADDRINUSE";
    if (busy && mayMove) await open(0);
    else if (busy)
      throw new Error(
        `Port ${port} is in use by another program. Stop that program, or choose another port with --port.`,
      );
    else
      throw new Error(
        `The hub cannot listen on ${host}, port ${port} (${messageOf(error)}). Check --listen and --port.`,
      );
  }
  return Number(db.saveSetting(setting, String((server.address() as AddressInfo).port)));
}

/** The key and its self-signed certificate, made at the first start. */
async function certificate(folder: string): Promise<string> {
  const file = path.join(folder, "tls.pem");
  const saved = unlessMissing(() => readFileSync(file, "utf8"));
  if (saved) return saved;
  const { generate } = await import("selfsigned");
  const name = [{ name: "commonName", value: `Towline hub ${randomUUID()}` }];
  const made = await generate(name, {
    keyType: "ec",
    algorithm: "sha256",
    notAfterDate: new Date(Date.now() + TEN_YEARS_MS),
  });
  const pem = `${made.cert}\n${made.private}\n`;
  writeFileAtomic(file, pem);
  return pem;
}

function reachableName(host: string): string {
  if (host !== "0.0.0.0" && host !== "::") return host;
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return addresses.find(({ internal, family }) => !internal && family === "IPv4")?.address ?? "127.0.0.1";
}

function bracketed(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}
