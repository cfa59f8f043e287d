import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { WebSocket } from "ws";
import type { Computer } from "./computer.ts";
import type { TestHub } from "./hub.ts";
import { joinTunnel } from "./sandbox.ts";
import { findProgram } from "./wait.ts";
import type { World } from "./world.ts";

/** Mutagen as it comes, on a computer whose `ssh` takes that configuration file. */
export function stockMutagen(computer: Computer, config: string) {
  const script = (name: string) => `#!/bin/sh\nexec ${findProgram(name)} -F ${config} "$@"\n`;
  const bin = computer.folder("bin", { ssh: script("ssh"), scp: script("scp") });
  for (const name of ["ssh", "scp"]) chmodSync(`${bin}/${name}`, 0o755);
  const env = { MUTAGEN_SSH_PATH: bin, MUTAGEN_DATA_DIRECTORY: computer.path("stock"), GIT_SSH: `${bin}/ssh` };
  const run = (program: string, ...args: string[]) =>
    computer.spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] }).ended;
  return {
    run,
    ssh: (...args: string[]) => run(`${bin}/ssh`, ...args),
    mutagen: (...args: string[]) => run("mutagen", ...args),
  };
}

/** Does what upstream's agent does: enrols an OpenSSH key, and serves the hub's SSH on a loopback port as the host `box`. */
export async function stockAgent(world: World, hub: TestHub, mode: "sync" | "mirror") {
  const computer = world.computer();
  const key = computer.path("key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", mode, "-f", key]);
  const answer = await fetch(`${hub.url}/system/authorized-key`, {
    method: "POST",
    headers: { "x-intentic-pair": (await hub.api.sync.pair({ mode })).code },
    body: JSON.stringify({ key: readFileSync(`${key}.pub`, "utf8").trim() }),
  });
  const headers = { "x-intentic-sync": ((await answer.json()) as { syncToken: string }).syncToken };
  const tunnel = createServer({ noDelay: true }, (tcp) =>
    joinTunnel(new WebSocket(`${hub.url.replace("http", "ws")}/system/sync/ssh`, { headers }), tcp),
  );
  await once(tunnel.listen(0, "127.0.0.1"), "listening");
  world.defer(() => tunnel.close());
  const common = `HostName 127.0.0.1\nPort ${(tunnel.address() as AddressInfo).port}\nUser root\nIdentitiesOnly yes\nBatchMode yes
UserKnownHostsFile ${computer.path("known_hosts")}\nStrictHostKeyChecking accept-new\nHostKeyAlias box\nLogLevel error\n`;
  computer.folder("ssh", { config: `Host box\nIdentityFile ${key}\nHost *\n${common}` });
  return { computer, key, ...stockMutagen(computer, computer.path("ssh", "config")) };
}
