import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { connect } from "node:net";
import path from "node:path";
import { repository } from "../harness/computer.ts";
import { mockServer } from "../harness/mock-server.ts";
import { findProgram, sleep, until } from "../harness/wait.ts";
import { type Benchmark, median, privateMegabytes, samples, timed } from "./measure.ts";

/** Version managers' start-up work, as real profiles have: some 180 ms of processes. */
const PROFILE = `for i in $(seq 6); do ${process.execPath} -e 0; done; export PATH="$HOME/bin:$PATH"\n`;

async function linked(world) {
  const hub = await world.hub();
  const laptop = world.computer();
  laptop.folder(".", { ".profile": PROFILE });
  const root = laptop.folder("work", {
    "page.txt": "a line of sixty-four bytes, as in some source file or other ...\n".repeat(64),
  });
  await hub.link(laptop, { roots: [root] });
  return { hub, laptop, root, endpoint: await hub.api.machine.mcp({ name: "laptop" }) };
}

/** A bare keep-alive MCP client, so that the servers are measured rather than the client. */
async function bareClient(url: string, headers = {}) {
  const agent = new Agent({ keepAlive: true });
  const sent = { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" };
  let id = 0;
  const send = (message) =>
    new Promise<string>((resolve, reject) => {
      const answer = (response) => {
        let body = "";
        if (response.headers["mcp-session-id"]) sent["mcp-session-id"] = response.headers["mcp-session-id"];
        response.on("data", (chunk) => {
          body += chunk;
        });
        response.on("end", () => resolve(body));
      };
      request(url, { method: "POST", agent, headers: sent }, answer)
        .on("error", reject)
        .end(JSON.stringify({ jsonrpc: "2.0", ...message }));
    });
  await send({
    id: ++id,
    method: "initialize",
    params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } },
  });
  await send({ method: "notifications/initialized" });
  return async (name: string, args: object, expected: string) => {
    const body = await send({ id: ++id, method: "tools/call", params: { name, arguments: args } });
    if (!body.includes(expected)) throw new Error(`${name} answered ${body.slice(0, 300)}`);
  };
}

async function callsPerSecond(call: () => Promise<void>, count: number): Promise<number> {
  let left = count;
  const caller = async () => {
    while (left-- > 0) await call();
  };
  return (count * 1000) / (await timed(() => Promise.all(Array.from({ length: 16 }, caller))));
}

export const status: Benchmark = {
  async run(world, report) {
    const { laptop } = await linked(world);
    const run = (...args: string[]) => timed(() => execFileSync(process.execPath, args, { env: laptop.env }));
    const commands = [
      ["-e", "0"],
      [laptop.cli, "status"],
      [path.join(repository, "bin/towline.cjs"), "status"],
    ];
    const times = commands.map(() => []);
    await sleep(2000);
    for (let round = 0; round < 40; round++)
      for (const [index, command] of commands.entries()) times[index].push(await run(...command));
    const [bare, release, checkout] = times.map(median);
    for (const [how, ours] of [
      ["a release", release],
      ["a checkout, which first checks its sources", checkout],
    ] as const) {
      report({
        measure: `\`status\`, from ${how}`,
        unit: "ms",
        ours,
        peers: { "`node -e 0`": bare },
        target: "≤ 1.5× `node -e 0`",
        met: ours <= 1.5 * bare,
      });
    }
  },
};

export const memory: Benchmark = {
  async run(world, report) {
    const { laptop } = await linked(world);
    const measure = async (when: string) => {
      await sleep(20_000);
      const ours = privateMegabytes(laptop.pid("supervisor")) + privateMegabytes(laptop.pid("device"));
      report({
        measure: `Idle private memory, supervisor + device, ${when}`,
        unit: "MB",
        ours,
        target: "≤ 25 MB",
        met: ours <= 25,
      });
    };
    await measure("first start");
    await laptop.run("restart");
    await measure("later starts");
  },
};

export const recovery: Benchmark = {
  async run(world, report) {
    const { hub, laptop, endpoint } = await linked(world);
    const call = await bareClient(endpoint.url, endpoint.headers);
    const serving = () => until(() => call("read_file", { path: "page.txt" }, "sixty-four").then(() => true));
    // A worker and a link must each have held for five seconds, or the failure counts as one of a series.
    const settle = () => sleep(5200);

    const killed = await samples(3, async () => {
      await settle();
      return timed(() => process.kill(laptop.pid("device"), "SIGKILL") && serving());
    });
    report({
      measure: "Killed device worker serving again",
      unit: "ms",
      ours: median(killed),
      target: "≤ 300 ms",
      met: median(killed) <= 300,
    });

    const online = async (outageMs: number) => {
      await settle();
      await hub.stop("SIGKILL");
      await sleep(outageMs);
      const started = hub.start();
      await until(() =>
        once(
          connect(Number(new URL(hub.url).port), "127.0.0.1")
            .resume()
            .end(),
          "connect",
        ),
      );
      const time = await timed(serving);
      await started;
      return time;
    };
    const restart = median(await samples(3, () => online(0)));
    report({
      measure: "Online after a hub restart, from its port opening",
      unit: "ms",
      ours: restart,
      target: "≤ 500 ms",
      met: restart <= 500,
    });
    const outage = Math.max(...(await samples(2, () => online(9000))));
    report({
      measure: "Online after a 9 s outage, from its port opening",
      unit: "ms",
      ours: outage,
      target: "≤ 2 s",
      met: outage <= 2000,
    });
  },
};

export const read: Benchmark = {
  async run(world, report) {
    const { laptop, root, endpoint } = await linked(world);
    const file = { path: path.join(root, "page.txt") };
    const ours = await bareClient(endpoint.url, endpoint.headers);
    const contenders = [() => ours("read_file", file, "sixty-four")];
    if (findProgram("supergateway") && findProgram("mcp-server-filesystem")) {
      const { server, port } = await mockServer(world, () => {});
      server.close();
      const args = [
        "--stdio",
        `mcp-server-filesystem ${root}`,
        "--outputTransport",
        "streamableHttp",
        "--stateful",
        "--port",
        String(port),
        "--logLevel",
        "none",
      ];
      laptop.spawn(findProgram("supergateway"), args);
      const peer = await until(() => bareClient(`http://127.0.0.1:${port}/mcp`));
      contenders.push(() => peer("read_text_file", file, "sixty-four"));
    }
    const [latencies, rates] = [contenders.map(() => []), contenders.map(() => [])];
    for (const call of contenders) await callsPerSecond(call, 3000);
    for (let round = 0; round < 3; round++) {
      for (const [index, call] of contenders.entries()) {
        latencies[index].push(...(await samples(500, () => timed(call))));
        rates[index].push(await callsPerSecond(call, 2000));
      }
    }
    const [[p50, peerP50], [rate, peerRate]] = [latencies.map(median), rates.map(median)];
    report({
      measure: "MCP 4 KB read, p50",
      unit: "ms",
      ours: p50,
      peers: { supergateway: peerP50 },
      target: "lower",
      met: peerP50 && p50 < peerP50,
    });
    report({
      measure: "MCP 4 KB read, 16 in flight",
      unit: "calls/s",
      rate: true,
      ours: rate,
      peers: { supergateway: peerRate },
      target: "≥ 1.5×",
      met: peerRate && rate >= 1.5 * peerRate,
    });
  },
};

export const command: Benchmark = {
  async run(world, report) {
    const { laptop, endpoint } = await linked(world);
    const call = await bareClient(endpoint.url, endpoint.headers);
    const ours = median(await samples(200, () => timed(() => call("run_command", { command: "true" }, "Exit code 0"))));
    const peer = median(await samples(5, () => timed(() => spawnSync("bash", ["-lc", "true"], { env: laptop.env }))));
    report({
      measure: "`run_command true`, with a slow login profile",
      unit: "ms",
      ours,
      peers: { "`bash -lc`": peer },
      target: "≤ 8 ms",
      met: ours <= 8,
    });
  },
};
