import { createHash } from "node:crypto";
import { archiveOf } from "./archive.ts";
import { mockServer } from "./mock-server.ts";
import type { World } from "./world.ts";

interface Publication {
  /** The shell script of its program. By default it prints its version and waits. */
  script?: string;
  manifest?: object;
  /** Serves other bytes than those that its checksum is of. */
  tampered?: boolean;
}

/** An npm registry on loopback. The version that was published last is the latest. */
export async function npmRegistry(world: World) {
  const packages = new Map<string, object>();
  const archives = new Map<string, Buffer>();
  const { url } = await mockServer(world, (request, response) => {
    const name = decodeURIComponent(request.url.slice(1));
    const body = archives.get(name) ?? (packages.has(name) && JSON.stringify(packages.get(name)));
    response.writeHead(body ? 200 : 404, { "cache-control": "no-store" }).end(body || "{}");
  });
  function publish(
    name: string,
    program: string,
    version: string,
    { script, manifest: more, tampered }: Publication = {},
  ): void {
    const manifest = { name, version, bin: { [program]: "program" }, ...more };
    const pack = (text: string): Buffer =>
      archiveOf([
        { path: "package/package.json", content: JSON.stringify(manifest) },
        { path: "package/program", content: `#!/bin/sh\n${text}\n`, mode: 0o755 },
      ]);
    const text = script ?? `echo "agent ${version}"; [ "$1" = --version ] || exec cat`;
    const file = `${name}/-/${program}-${version}.tgz`;
    archives.set(file, pack(tampered ? `${text} # changed` : text));
    const dist = {
      tarball: `${url}/${file}`,
      integrity: `sha512-${createHash("sha512").update(pack(text)).digest("base64")}`,
    };
    const { versions } = (packages.get(name) ?? {}) as { versions?: object };
    packages.set(name, {
      name,
      "dist-tags": { latest: version },
      versions: { ...versions, [version]: { ...manifest, dist } },
    });
  }
  return { publish, env: { npm_config_registry: url, npm_config_fetch_retries: "0" } };
}
