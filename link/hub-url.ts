import { isLoopback } from "../platform/listeners.ts";

/** One address at which a hub is dialled. */
export interface Route {
  /** With any sub-path, and no slash at the end. */
  url: string;
  /** The SHA-256 of the one certificate that is accepted. Without it, the usual authorities decide. */
  pin?: string;
}

/** Reads a hub's URL as a user pasted it. A certificate's pin travels in it as `#sha256=…`. */
export function parseHubUrl(typed: string): Route {
  const text = typed.trim();
  const url = URL.parse(text.includes("://") ? text : `https://${text}`);
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    throw new Error(
      `"${typed}" is not a hub's URL. Copy it from the pairing command; it looks like https://hub.example.com.`,
    );
  }
  refuseCleartext(url);
  const pin = new URLSearchParams(url.hash.slice(1)).get("sha256")?.replaceAll(":", "").toLowerCase();
  if (pin !== undefined && !/^[0-9a-f]{64}$/.test(pin)) {
    throw new Error(
      "The certificate fingerprint after #sha256= must be 64 hex digits. Copy the whole URL from the pairing command.",
    );
  }
  return { url: url.origin + url.pathname.replace(/\/+$/, ""), pin };
}

export function formatHubUrl({ url, pin }: Route): string {
  return pin ? `${url}#sha256=${pin}` : url;
}

/** Opens the panel, and is what `hub login` takes. A browser never sends the part after `#`. */
export function loginLink({ url, pin }: Route, token: string): string {
  return `${url}/#token=${token}${pin ? `&sha256=${pin}` : ""}`;
}

export function refuseCleartext(url: URL): void {
  if (url.protocol === "http:" && !isLoopback(url.hostname)) {
    throw new Error(`${url.origin} would carry tokens across the network in clear. Use the hub's https:// URL.`);
  }
}

/** The name by which `--sandbox` and `status` know a hub. */
export function sandboxIdOf(url: string): string {
  const { host, pathname } = new URL(url);
  return `${host}${pathname}`.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-|-$/g, "");
}

/** An intentic sandbox's id, and the loopback port on which a container on this computer publishes it. */
export function intenticLoopback(url: string): { id: string; port: number } | undefined {
  const id = /^(?:sandbox-)?([0-9a-f]{12})(?:\.|$)/.exec(new URL(url).hostname)?.[1];
  return id ? { id, port: 28_000 + (Number.parseInt(id.slice(0, 6), 16) % 4000) } : undefined;
}
