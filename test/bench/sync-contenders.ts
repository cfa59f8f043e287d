// Towline and its peers behind one face. Each syncs two folders of its own; the peers go over a loopback sshd.
import { execFileSync } from "node:child_process";
import { realpathSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Side } from "../../protocol/sync-files.ts";
import type { Computer } from "../harness/computer.ts";
import { pair } from "../harness/pairing.ts";
import { startSshd } from "../harness/sshd.ts";
import { findProgram, until } from "../harness/wait.ts";
import type { World } from "../harness/world.ts";

export interface Contender extends Record<Side, string> {
  /** The first sync, which returns when it is complete. */
  start(): Promise<unknown>;
  /** Runs a tool that does not watch. It is told the changed file, if there is just one. */
  carry?(from: Side, file?: string): Promise<unknown>;
  disconnect(): Promise<unknown>;
  /** Returns once it has connected and found that both sides agree. */
  reconnect(): Promise<unknown>;
  /** Its processes at both ends. */
  pids(): number[];
  stop(): Promise<unknown>;
}

export type Entrant = (world: World, roundTripMs: number) => Promise<Contender | undefined>;

const runningOn = (...computers: Computer[]) => ({
  pids: () => computers.flatMap((computer) => computer.processes().map(({ pid }) => pid)),
  stop: () => Promise.all(computers.map((computer) => computer.powerOff())),
});

async function delayed(world: World, url: string, roundTripMs: number): Promise<string> {
  if (roundTripMs === 0) return url;
  return Object.assign(await world.relay(url), { delayMs: roundTripMs / 2 }).url;
}

export const towlineWith =
  (args: string[]): Entrant =>
  async (world, roundTripMs) => {
    const [hub, laptop] = [await world.hub(), world.computer()];
    const url = await delayed(world, hub.url, roundTripMs);
    return {
      local: laptop.folder("mirror"),
      remote: hub.workspace,
      start: () => pair(hub, laptop, { url, args }),
      disconnect: () => laptop.run("sync", "pause"),
      reconnect: () => laptop.run("sync", "resume").then(() => laptop.run("sync", "flush")),
      ...runningOn(hub.computer, laptop),
    };
  };

export const towline = towlineWith([]);

/** Two computers, and on the first an `ssh` that reaches the second. */
async function overSsh(world: World, program: string, roundTripMs: number) {
  const [file, server, client] = [findProgram(program), world.computer(), world.computer()];
  const sshd = file && (await startSshd(server));
  if (!sshd) return undefined;
  const port = /^port (\d+)/m.exec(execFileSync("ssh", ["-GF", sshd.config, sshd.host]).toString())?.[1];
  const via = new URL(await delayed(world, `http://127.0.0.1:${port}`, roundTripMs)).port;
  const socket = client.path("master");
  // A login starts in the user's real home, where Mutagen must not look for its agent.
  const words = program === "mutagen" ? `"\${@:1:$#-1}" "cd; \${!#}"` : '"$@"';
  const wrapper = `#!/bin/bash\nexec ${findProgram("ssh")} -F ${sshd.config} -oPort=${via} -oControlPath=${socket} ${words}\n`;
  const bin = client.folder("bin", { ssh: wrapper });
  execFileSync("chmod", ["-R", "+x", bin]);
  Object.assign(client.env, { PATH: `${bin}:${client.env.PATH}`, MUTAGEN_SSH_PATH: bin });
  const runProgram = async (name: string, args: string[]) => {
    const { code, stdout, stderr } = await client.spawn(name, args).ended;
    if (code !== 0) throw new Error(`${name} ${args.join(" ")} exited with ${code}\n${stdout}${stderr}`);
    return stdout;
  };
  const control = (command: string) => runProgram("ssh", ["-O", command, sshd.host]).then(() => true);
  return {
    host: sshd.host,
    server,
    run: (...args: string[]) => runProgram(file, args),
    common: { local: client.folder("folder"), remote: server.folder("folder"), ...runningOn(server, client) },
    /** Keeps a connection open, so that a one-shot tool pays for no handshake. */
    openMaster: () => client.spawn("ssh", ["-MN", sshd.host]) && until(() => control("check"), "ssh to connect"),
    closeMaster: () => control("exit"),
  };
}

const rsync: Entrant = async (world, roundTripMs) => {
  const ssh = await overSsh(world, "rsync", roundTripMs);
  if (!ssh) return undefined;
  await ssh.openMaster();
  const ends = { local: ssh.common.local, remote: `${ssh.host}:${ssh.common.remote}` };
  // A single file is sent whatever its size and time, which an edit in the same second leaves as they were.
  const carry = (from: Side, file = "") =>
    ssh.run(
      "-a",
      file ? "-I" : "--delete",
      `${ends[from]}/${file}`,
      `${ends[from === "local" ? "remote" : "local"]}/${file}`,
    );
  return {
    ...ssh.common,
    carry,
    start: () => carry("remote"),
    disconnect: ssh.closeMaster,
    reconnect: () => carry("remote"),
  };
};

const unison: Entrant = async (world, roundTripMs) => {
  const ssh = await overSsh(world, "unison", roundTripMs);
  if (!ssh) return undefined;
  await ssh.openMaster();
  const { local, remote } = ssh.common;
  const carry = (_?: Side, file?: string) =>
    ssh.run(local, `ssh://${ssh.host}/${remote}`, "-batch", "-silent", "-log=false", ...(file ? ["-path", file] : []));
  return { ...ssh.common, carry, start: carry, disconnect: ssh.closeMaster, reconnect: carry };
};

const mutagen: Entrant = async (world, roundTripMs) => {
  const ssh = await overSsh(world, "mutagen", roundTripMs);
  if (!ssh) return undefined;
  const { local, remote } = ssh.common;
  const create = ["--name", "bench", "--no-global-configuration", "--sync-mode", "two-way-safe"];
  const flush = () => until(() => ssh.run("sync", "flush", "bench").then(() => true), "Mutagen to flush", 1_800_000);
  // Starting the daemon and installing the agent are not part of a sync.
  const agents = ssh.server.folder(`.mutagen/agents/${(await ssh.run("version")).trim()}`);
  const bundle = path.join(path.dirname(realpathSync(findProgram("mutagen"))), "mutagen-agents.tar.gz");
  const agent = `${process.platform}_${process.arch === "x64" ? "amd64" : process.arch}`;
  const binary = execFileSync("tar", ["-xzOf", bundle, agent], { maxBuffer: 2 ** 28 });
  writeFileSync(path.join(agents, "mutagen-agent"), binary, { mode: 0o755 });
  await ssh.run("daemon", "start");
  return {
    ...ssh.common,
    start: () => ssh.run("sync", "create", ...create, local, `${ssh.host}:${remote}`).then(flush),
    disconnect: () => ssh.run("sync", "pause", "bench"),
    reconnect: () => ssh.run("sync", "resume", "bench").then(flush),
  };
};

export const PEERS: Record<string, Entrant> = { mutagen, rsync, unison };
