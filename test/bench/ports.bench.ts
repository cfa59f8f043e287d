import { once } from "node:events";
import { connect } from "node:net";
import { commit, git } from "../harness/git.ts";
import { exchange, freePort, pair, serveInWorkspace } from "../harness/pairing.ts";
import { startSshd } from "../harness/sshd.ts";
import { sleep, until } from "../harness/wait.ts";
import { type Benchmark, cpuSeconds, median, samples, timed } from "./measure.ts";

const MEGABYTES = 400;
const ROUNDS = 3;

/** By its first byte, a client asks for a download (d), an upload (u) or an echo. */
const SERVER = `(socket) => socket.once("data", (first) => {
  if (first[0] === 117) return socket.resume().on("end", () => socket.end());
  if (first[0] !== 100) return socket.write(first), socket.pipe(socket);
  const block = Buffer.alloc(1e6);
  let left = ${MEGABYTES};
  const pump = () => { while (left-- > 0) if (!socket.write(block)) return; socket.end(); };
  socket.on("drain", pump).resume();
  pump();
})`;

async function download(port: number): Promise<number> {
  let bytes = 0;
  const callback = (length: number) => {
    bytes += length;
    return true;
  };
  const socket = connect({ port, host: "127.0.0.1", onread: { buffer: Buffer.alloc(1 << 20), callback } });
  socket.write("d");
  const ms = await timed(() => once(socket, "close"));
  if (bytes !== MEGABYTES * 1e6) throw new Error(`${bytes} bytes arrived`);
  return (MEGABYTES * 1000) / ms;
}

async function upload(port: number): Promise<number> {
  const block = Buffer.alloc(1e6, "u");
  const socket = connect(port, "127.0.0.1").resume();
  const ms = await timed(async () => {
    for (let sent = 0; sent < MEGABYTES; sent++) if (!socket.write(block)) await once(socket, "drain");
    await once(socket.end(), "close");
  });
  return (MEGABYTES * 1000) / ms;
}

async function roundTrip(port: number): Promise<number> {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true });
  const times = await samples(500, () => timed(() => socket.write("e") && once(socket, "data")));
  socket.destroy();
  return median(times);
}

const connectAndEcho = async (port: number) => median(await samples(30, () => timed(() => exchange(port, "e"))));

export const mirror: Benchmark = {
  async run(world, report) {
    const hub = await world.hub();
    const laptop = world.computer();
    await pair(hub, laptop, { portsOnly: true });
    const waits = await samples(5, async (index) => {
      await sleep(index * 160);
      const { port } = await serveInWorkspace(hub, SERVER);
      return timed(() => until(() => exchange(port, "e")));
    });
    const worst = Math.max(...waits);
    report({ measure: "New port reachable, worst of 5", unit: "ms", ours: worst, target: "≤ 1 s", met: worst <= 1000 });

    const { port } = await serveInWorkspace(hub, SERVER);
    await until(() => exchange(port, "e"));
    const sshd = await startSshd(hub.computer);
    const sshPort = sshd && (await freePort());
    if (sshd) {
      laptop.spawn("ssh", ["-F", sshd.config, "-N", "-L", `127.0.0.1:${sshPort}:127.0.0.2:${port}`, sshd.host]);
      await until(() => exchange(sshPort, "e"));
    }
    for (const [measure, unit, take] of [
      ["Mirrored port, download", "MB/s", download],
      ["Mirrored port, upload", "MB/s", upload],
      ["Mirrored port, round trip", "ms", roundTrip],
      ["Mirrored port, connect and echo", "ms", connectAndEcho],
    ] as const) {
      const [own, peer] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        own.push(await take(port));
        if (sshd) peer.push(await take(sshPort));
      }
      const [ours, ssh, rate] = [median(own), median(peer), unit === "MB/s"];
      const verdict = rate ? { target: "≥ ssh -L", met: sshd && ours >= ssh } : {};
      report({ measure, unit, ours, rate, peers: { "ssh -L": ssh }, ...verdict });
    }
  },
};

export const commits: Benchmark = {
  async run(world, report) {
    const hub = await world.hub();
    git(hub.workspace, "init");
    const { dir } = await pair(hub, world.computer());
    const times = await samples(9, async (index) => {
      await sleep(300);
      const made = commit(hub.workspace, { "a.txt": String(index) });
      return timed(() => until(() => git(dir, "rev-parse", "HEAD") === made));
    });
    const ours = Math.max(...times);
    report({ measure: "Commit in the local clone, worst of 9", unit: "ms", ours, target: "≤ 1 s", met: ours <= 1000 });
  },
};

export const idle: Benchmark = {
  extended: true,
  async run(world, report) {
    const hub = await world.hub();
    const laptop = world.computer();
    await pair(hub, laptop, { portsOnly: true });
    const { port } = await serveInWorkspace(hub, SERVER);
    await until(() => exchange(port, "e"));
    await sleep(20_000);
    const pids = { hub: hub.process.pid, "sync worker": laptop.pid("sync") };
    const before = Object.values(pids).map(cpuSeconds);
    await sleep(60_000);
    for (const [index, [name, pid]] of Object.entries(pids).entries())
      report({ measure: `Idle port mirroring, ${name}`, unit: "CPU s/min", ours: cpuSeconds(pid) - before[index] });
  },
};
