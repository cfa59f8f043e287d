// The folder of signed releases, and the install scripts that start from it. None of it is secret.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { type Manifest, unverifiedManifest } from "../../../link/feed.ts";
import { loadBundle } from "../../../platform/build.ts";
import { messageOf } from "../../../platform/errors.ts";
import { absolutePath } from "../../../platform/paths.ts";
import { HttpError, type HttpRoute, type HubRequest } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import type * as Installers from "./installers.lazy.ts";

/** Nothing else in the folder is served, so a signing key that was left there stays private. */
const MANIFEST = /^(linux|darwin|win32|freebsd)-[a-z0-9]+\.json$/;
const ARCHIVE = /^towline-\d[\w.-]*\.tar\.gz$/;

export function feedRoutes({ options, address, log }: Hub): HttpRoute[] {
  if (options.feed === undefined) return [];
  const folder = absolutePath(options.feed);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${folder} is not a folder. Give --feed the one that "npm run release" wrote.`);

  const manifests = (): Manifest[] =>
    readdirSync(folder)
      .filter((name) => MANIFEST.test(name))
      .flatMap((name) => {
        try {
          return unverifiedManifest(readFileSync(path.join(folder, name)));
        } catch (error) {
          log.warn(`the feed's ${name} is passed over: ${messageOf(error)}`);
          return [];
        }
      });
  const installer = (route: string, dialect: keyof typeof Installers): HttpRoute => ({
    method: "GET",
    path: route,
    access: "public",
    handle: () => ({
      headers: { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store" },
      body: loadBundle<typeof Installers>("hub/server/releases/installers.lazy")[dialect](address, manifests()),
    }),
  });
  return [
    installer("/install.sh", "shellInstaller"),
    installer("/install.ps1", "powershellInstaller"),
    { method: "GET", path: "/feed/:name", access: "public", handle: (...call) => sendFile(folder, ...call) },
  ];
}

async function sendFile(folder: string, { params, raw }: HubRequest, response: ServerResponse): Promise<undefined> {
  const name = params.name ?? "";
  const published = MANIFEST.test(name) || ARCHIVE.test(name);
  const file = published ? await open(path.join(folder, name)).catch(() => undefined) : undefined;
  if (!file) throw new HttpError(404, "The feed has no such file.");
  try {
    const { size } = await file.stat();
    // Resuming needs only the open-ended form; a server may answer any other with the whole file.
    const start = Number(/^bytes=(\d+)-$/.exec(raw.headers.range ?? "")?.[1] ?? 0);
    if (start > 0 && start >= size) return void response.writeHead(416, { "content-range": `bytes */${size}` }).end();
    response.writeHead(start > 0 ? 206 : 200, {
      "content-type": ARCHIVE.test(name) ? "application/gzip" : "application/json",
      "content-length": size - start,
      "cache-control": "no-cache",
      "accept-ranges": "bytes",
      ...(start > 0 && { "content-range": `bytes ${start}-${size - 1}/${size}` }),
    });
    if (raw.method === "HEAD") return void response.end();
    await pipeline(file.createReadStream({ start, autoClose: false }), response);
  } finally {
    await file.close();
  }
}
