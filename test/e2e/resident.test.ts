import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { spawn } from "node-pty";
import { beforeAll, expect, test } from "vitest";
import { isAlive } from "../../platform/processes.ts";
import { sharedWorld, type TestHub, until } from "../harness/index.ts";

const world = sharedWorld();
const laptop = world.computer();
let hub: TestHub;

beforeAll(async () => {
  hub = await world.hub();
});

/** Freezes a process, and asks it as often as a tray would in half an hour. */
async function freezeForLong(name: string): Promise<number> {
  const pid = laptop.pid(name);
  process.kill(pid, "SIGSTOP");
  for (let isFull = false; !isFull; ) {
    const socket = connect(laptop.state("run", `${name}.sock`));
    isFull = await once(socket, "connect").then(
      () => false,
      () => true,
    );
    socket.destroy();
  }
  return pid;
}

test("Ctrl-C of `up` leaves the agent to a hub that was linked meanwhile", async () => {
  expect((await laptop.try("up", "--workspace", "")).stderr).toContain("--workspace is empty");
  const up = laptop.start("up", "--port", "0", "--allow", "read", "--json");
  await until(() => up.output.stdout.includes("\n"), "`up` to start", 80_000);
  await hub.link(laptop);
  const worker = laptop.pid("device");
  up.kill("SIGINT");
  await up.ended;
  expect([isAlive(worker), await hub.isOnline()]).toEqual([true, true]);
  await laptop.run("sync", "uninstall");
});

test("a supervisor that has been frozen for long still reads as STALLED, and restart replaces it", async () => {
  const frozen = await freezeForLong("supervisor");
  expect(await laptop.status()).toMatchObject({ running: frozen, summary: expect.stringMatching(/^STALLED/) });
  await laptop.run("restart");
  expect(isAlive(frozen)).toBe(false);
});

test("an agent started from a terminal replaces a long-frozen worker, and its commands cannot reach that terminal", async () => {
  const supervisor = laptop.pid("supervisor");
  process.kill(supervisor, "SIGKILL");
  await until(async () => (await laptop.status()).running === undefined);
  const frozen = await freezeForLong("device");
  const env = { ...laptop.env, EDITOR: "vi" };
  const terminal = spawn(process.execPath, [laptop.cli, "run", "--foreground"], { env });
  world.defer(() => terminal.kill("SIGKILL"));
  await until(() => !isAlive(frozen));
  const mcp = await hub.mcp();
  const run = async (command: string) => (await mcp.call("run_command", { command })).text;
  await until(() => run("true"));
  expect(await run("cat")).toContain("Exit code 0");
  expect(await run("read x </dev/tty")).toContain("Exit code 1");
  const commit = "git init -q repo; cd repo; git -c user.name=a -c user.email=a@b commit --allow-empty";
  expect(await run(`${commit}; git rev-list --all --count`)).toContain("stdout ---\n0\n");
});

test("logs and audit print more lines than a call can take as arguments", async () => {
  const reader = world.computer();
  reader.folder(".towline/logs", { "device.log": "x\n".repeat(150_000) });
  const entry = JSON.stringify({ format: 1, at: "", link: "a", tool: "b", ok: true, detail: "" });
  writeFileSync(reader.state("audit.jsonl"), `${entry}\n`.repeat(150_000));
  for (const verb of ["logs", "audit"])
    expect((await reader.run(verb, "-n", "200000")).split("\n")).toHaveLength(150_001);
});
