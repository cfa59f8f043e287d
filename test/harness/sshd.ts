import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { type Computer, isRoot } from "./computer.ts";
import { freePort } from "./pairing.ts";
import { findProgram, until } from "./wait.ts";

/**
 * OpenSSH's own server on a loopback port, for peers in benchmarks. `ssh -F CONFIG HOST` logs in as the user who runs
 * this. It gives `undefined` when OpenSSH is not installed, and ends with the computer.
 */
export async function startSshd(
  computer: Computer,
): Promise<{ config: string; host: string; port: number } | undefined> {
  const sshd = findProgram("sshd");
  if (!sshd || !findProgram("ssh")) return undefined;
  const port = await freePort();
  const file = (name: string) => path.join(computer.path("ssh"), name);
  computer.folder("ssh", {
    sshd_config: `ListenAddress 127.0.0.1:${port}\nHostKey ${file("host")}\nAuthorizedKeysFile ${file("user.pub")}
PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nSubsystem sftp internal-sftp
SetEnv HOME=${computer.home} TOWLINE_TEST_COMPUTER=${computer.scratch}\n`,
    config: `Host peer\nHostName 127.0.0.1\nPort ${port}\nIdentityFile ${file("user")}\nIdentitiesOnly yes\nBatchMode yes
UserKnownHostsFile ${file("known_hosts")}\nStrictHostKeyChecking accept-new\nLogLevel error\n`,
  });
  for (const key of ["host", "user"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
  // Run as root, sshd needs its privilege separation folder, which its service would have made.
  if (isRoot) mkdirSync("/run/sshd", { recursive: true });
  const server = computer.spawn(sshd, ["-D", "-e", "-f", file("sshd_config")]);
  await until(() => server.output.stderr.includes("Server listening"), "sshd to listen");
  return { config: file("config"), host: "peer", port };
}
