import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { build, buildFolder } from "../../platform/build.ts";
import { PANEL_LOGIN_ROUTE } from "../../protocol/panel.ts";
import { HttpError, type HttpRoute, type HubRequest, type Reply } from "./http/route.ts";
import type { Feature, Hub } from "./hub.ts";

const MEDIA_TYPES: Record<string, string> = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".webmanifest": "application/manifest+json",
};

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  // xterm.js colours its cells with inline styles. A style can load nothing from elsewhere, so it can leak nothing.
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self'",
  "connect-src 'self'",
  "manifest-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-cache",
  etag: `W/"${build.id}"`,
  vary: "accept-encoding",
};

/** Serves the panel's files, which hold no secret. All that the panel shows comes through the API. */
export function panelFeature(hub: Hub): Feature {
  // They are read now because a build's folder may be removed while its hub still runs.
  const folder = path.join(buildFolder, "panel");
  const files = new Map<string, { plain: Buffer; packed?: Promise<Buffer> }>(
    readdirSync(folder).map((name) => [name, { plain: readFileSync(path.join(folder, name)) }]),
  );

  async function serve(name: string, { raw }: HubRequest): Promise<Reply> {
    const file = files.get(name);
    if (!file) throw new HttpError(404, "The panel has no such file. Reload the page.");
    if (raw.headers["if-none-match"] === HEADERS.etag) return { status: 304, headers: HEADERS };
    const headers = { ...HEADERS, "content-type": MEDIA_TYPES[path.extname(name)] ?? "application/octet-stream" };
    if (!raw.headers["accept-encoding"]?.includes("gzip")) return { headers, body: file.plain };
    file.packed ??= promisify(gzip)(file.plain);
    return { headers: { ...headers, "content-encoding": "gzip" }, body: await file.packed };
  }

  const page = (route: string, handle: HttpRoute["handle"]): HttpRoute => ({
    method: "GET",
    path: route,
    access: "public",
    handle,
  });
  const subPath = new URL(hub.address.url).pathname.replace(/\/$/, "");
  return {
    routes: [
      page("/", (request) => serve("index.html", request)),
      page("/panel/:file", (request) => serve(request.params.file ?? "", request)),
      // The page's addresses are relative, so they need the slash.
      ...(subPath ? [page(subPath, () => ({ status: 308, headers: { location: `${subPath}/` } }))] : []),
      { method: "POST", path: PANEL_LOGIN_ROUTE, access: ["owner", "viewer"], handle: () => ({ status: 204 }) },
    ],
  };
}
