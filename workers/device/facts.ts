import { readFileSync } from "node:fs";
import { arch, homedir, hostname, release, type, version } from "node:os";
import { loginShell } from "../../platform/login-environment.ts";
import { withDeadline } from "../../platform/time.ts";
import type { HostFacts } from "../../protocol/host-contract.ts";
import type { Permissions } from "../../state/permissions.ts";
import { engineSize } from "./fleet/docker.ts";
import { wslDistro, wslDistros } from "./wsl.ts";

const PATIENCE_MS = 2000;

const engine = patiently(engineSize);
const distros = patiently(wslDistros);

export async function hostFacts({ link, roots }: Permissions): Promise<HostFacts> {
  // Every connection asks, and Docker is not started up for a hub that has no use for its size.
  const { scopes } = link.ceiling;
  const wantsEngine = scopes.includes("sandboxes") || (scopes.includes("shell") && !link.towline);
  const [size, wslDistros] = await Promise.all([wantsEngine ? engine() : undefined, distros()]);
  const distro = wslDistro();
  return {
    os: systemName(),
    platform: process.platform === "win32" ? "windows" : process.platform === "darwin" ? "macos" : process.platform,
    arch: arch(),
    shell: loginShell(),
    home: homedir(),
    roots,
    hostname: hostname(),
    engine: size,
    wsl: distro === undefined ? undefined : { distro },
    wslDistros,
  };
}

/** A fact that another program gives. While that program is slow or hung, the last answer stands in. */
function patiently<Fact>(ask: () => Promise<Fact | undefined>): () => Promise<Fact | undefined> {
  let last: Fact | undefined;
  let asking: Promise<unknown> | undefined;
  return async () => {
    asking ??= withDeadline(
      ask()
        .catch(() => undefined)
        .then((fact) => {
          last = fact;
          asking = undefined;
        }),
      PATIENCE_MS,
      "no answer yet",
    ).catch(() => {});
    await asking;
    return last;
  };
}

function systemName(): string {
  if (process.platform === "win32") return `${version()} (${release()})`;
  if (process.platform === "darwin") return `macOS (Darwin ${release()})`;
  try {
    const [, name] = /^PRETTY_NAME="?([^"\n]+)/m.exec(readFileSync("/etc/os-release", "utf8")) ?? [];
    return name ?? type();
  } catch {
    return `${type()} ${release()}`;
  }
}
