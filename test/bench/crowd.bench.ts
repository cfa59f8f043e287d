import { os } from "@orpc/server";
import { RPCHandler } from "@orpc/server/ws";
import { TerminalViewer } from "../../protocol/terminal-viewer.ts";
import { PAIR_HEADER, ROUTES } from "../../protocol/wire.ts";
import type { TestHub } from "../harness/hub.ts";
import { linkForSessions, startSession } from "../harness/sessions.ts";
import { sleep, until } from "../harness/wait.ts";
import { type Benchmark, percentile, privateMegabytes, samples, timed } from "./measure.ts";

const MACHINES = 1000;
const TERMINALS = 200;
/** Five lines a second, with no new process for each. */
const CHATTER = ["bash", "-c", "while :; do read -t 0.2; printf '%079d\\n' $((++line)); done"];

const ok = os.handler(() => ({ ok: true }));
const idleMachine = new RPCHandler({ setScopes: ok, describe: ok, ping: ok });

/** A machine that only keeps its link up, played by this process. */
async function linkIdleMachine(hub: TestHub, name: string) {
  const { code } = await hub.api.machine.pair({ name });
  const enrolled = await fetch(hub.localUrl + ROUTES.enroll, { method: "POST", headers: { [PAIR_HEADER]: code } });
  const { token } = await enrolled.json();
  const socket = hub.socket(ROUTES.connect);
  socket.once("open", () => socket.send(JSON.stringify({ type: "hello", token, version: "0.0.0" })));
  await idleMachine.upgrade(socket);
}

export const hub: Benchmark = {
  extended: true,
  async run(world, report) {
    const hub = await world.hub();
    const machine = world.computer();
    await linkForSessions(hub, machine, { allow: "sessions,read" });
    await machine.run("kinds", "add", "chatter", "--", ...CHATTER);
    await machine.run("kinds", "limit", "--machine", String(TERMINALS), "--link", String(TERMINALS));
    for (let index = 1; index < MACHINES; index++) await linkIdleMachine(hub, `idle-${index}`);
    const viewers: TerminalViewer[] = [];
    const starter = async () => {
      for (let count = 0; count < TERMINALS / 2; count++) {
        const id = await startSession(hub, "chatter");
        const viewer = new TerminalViewer({
          id,
          connect: (path) => hub.socket(path, hub.token),
          write: (_, done) => done(),
        });
        world.defer(() => viewer.close());
        viewers.push(viewer);
      }
    };
    await Promise.all([starter(), starter()]);
    await until(() => viewers.every(({ state }) => state.state === "open"));
    await until(async () => (await hub.api.machine.list()).filter(({ online }) => online).length === MACHINES);

    const mcp = await hub.mcp();
    // Long enough to take in a poll of every machine.
    const calls = await samples(500, () => sleep(20).then(() => timed(() => mcp.call("describe"))));
    const p99 = percentile(calls, 0.99);
    const measure = `A call to a machine, p99, beside ${MACHINES} machines (simulated) and ${TERMINALS} printing terminals`;
    report({ measure, unit: "ms", ours: p99, target: "≤ 50 ms", met: p99 <= 50 });
    report({ measure: "The hub's private memory then", unit: "MB", ours: privateMegabytes(hub.process.pid) });
  },
};
