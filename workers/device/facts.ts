import { arch, homedir, hostname } from "node:os";
import { loginShell } from "../../platform/login-environment.ts";
import type { HostFacts } from "../../protocol/host-contract.ts";
import type { Permissions } from "../../state/permissions.ts";

export async function hostFacts(permissions: Permissions): Promise<HostFacts> {
  return {
    os: process.platform,
    arch: arch(),
    shell: loginShell(),
    home: homedir(),
    roots: permissions.roots,
    hostname: hostname(),
  };
}
