import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { isRoot } from "../harness/computer.ts";
import { findProgram, until } from "../harness/wait.ts";
import type { World } from "../harness/world.ts";

/** OpenSSH on a loopback port, with a key of its own for the present user. */
export async function startSshd(world: World) {
  const computer = world.computer();
  const key = computer.path("key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  if (isRoot) mkdirSync("/run/sshd", { recursive: true });
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  probe.close();
  const options = (...settings: string[]) => settings.flatMap((setting) => ["-o", setting]);
  const server = computer.spawn(findProgram("sshd"), [
    "-De",
    "-f",
    "/dev/null",
    "-h",
    key,
    ...options(
      `ListenAddress=127.0.0.1:${port}`,
      `AuthorizedKeysFile=${key}.pub`,
      "StrictModes=no",
      "PidFile=none",
      "PasswordAuthentication=no",
      `SetEnv=TOWLINE_TEST_COMPUTER=${computer.scratch}`,
    ),
  ]);
  await until(() => server.output.stderr.includes("Server listening"));
  return {
    sshArguments: [
      "-F",
      "/dev/null",
      "-i",
      key,
      "-p",
      String(port),
      ...options("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "BatchMode=yes"),
      `${userInfo().username}@127.0.0.1`,
    ],
  };
}
