// The device protocol as intentic speaks it, frame by frame and with no oRPC library on the mock's side. "Older" is
// the version that enrols with `hostToken` and has neither `destructive` nor an engine.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { beforeAll, describe, expect, test } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import { collect, FleetStandIns } from "../harness/fleet.ts";
import { type Computer, sharedWorld, sleep, type TestHub, until } from "../harness/index.ts";
import { REPORT_SHAPES } from "../harness/sandbox.ts";

const world = sharedWorld();
const TOKEN = `iht_${"A".repeat(43)}`;
const OLDER_SCOPES = {
  platform: "linux",
  shell: "on",
  write: "off",
  screen: "on",
  control: "off",
  sandboxes: "on",
  sandboxRemove: "off",
};
const NEWER_SCOPES = {
  platform: "linux",
  shell: "on",
  write: "off",
  screen: "on",
  control: "off",
  sandboxes: "on",
  destructive: "off",
  roots: "",
};
const OLDER_FACTS = { os: "Debian GNU/Linux 12", arch: "x64", shell: "/bin/bash", home: "/home/a", roots: ["/home/a"] };
const NEWER_FACTS = {
  ...OLDER_FACTS,
  engine: { memoryBytes: 2 ** 33, cpus: 4 },
  hostname: "pc",
  wsl: { distro: "Debian" },
  wslDistros: ["Debian"],
};
const UPDATED = 'Updated sandbox "demo". Its files and its history were kept.';

const request = (i: string, procedure: string, json?: unknown) => ({ i, p: { u: `/${procedure}`, b: { json } } });
const reply = (i: string, json: unknown) => ({ i, p: { b: { json } } });
const toolCall = (name: string, args: object) => ({
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name, arguments: args },
});
const toolResult = (id: unknown, text: string) => ({
  jsonrpc: "2.0",
  id,
  result: { content: [{ type: "text", text }], isError: false },
});
const updateFrames = (i: string) => [
  { i, p: { h: { "content-type": "text/event-stream" } } },
  { i, t: 3, p: { e: "message", d: { json: { kind: "line", text: "ic sandbox update demo" } } } },
  { i, t: 3, p: { e: "message", d: { json: { kind: "result", message: UPDATED } } } },
  { i, t: 3, p: { e: "done", d: {} } },
];

/** One end of the socket, which keeps every text frame that it gets. */
function recording(socket: WebSocket) {
  const frames: ReturnType<typeof JSON.parse>[] = [];
  socket.on("message", (data, isBinary) => frames.push(isBinary ? "binary" : JSON.parse(String(data))));
  return { socket, frames, send: (frame: object) => socket.send(JSON.stringify(frame)) };
}

describe.each([
  ["an older", "hostToken", OLDER_SCOPES],
  ["a newer", "token", NEWER_SCOPES],
])("our agent with %s sandbox", (_version, tokenField, scopes) => {
  const older = tokenField === "hostToken";
  const sockets: ReturnType<typeof recording>[] = [];
  const enrolments: unknown[] = [];
  let laptop: Computer;
  let fleet: FleetStandIns;
  let lastId = 0;
  let isRevoked = false;

  /** Sends a request, and gives the frames of its answer. */
  async function ask(procedure: string, json?: unknown) {
    const { frames, send } = sockets.at(-1);
    const i = String(++lastId);
    send(request(i, procedure, json));
    const answer = () => frames.filter((frame) => frame.i === i);
    await until(() => answer().some(({ p }) => p.b !== undefined || p.e === "done"));
    return { i, frames: answer(), json: answer()[0].p.b?.json };
  }
  const tool = async (name: string, args = {}) => (await ask("mcp", toolCall(name, args))).json.result;
  const run = async (command: string) => (await tool("run_command", { command })).content[0].text;

  beforeAll(async () => {
    const server = createServer(({ method, url, headers }, response) => {
      if (url !== "/system/hosts/enroll") return void response.writeHead(404).end();
      enrolments.push([method, headers["x-intentic-pair"]]);
      response.setHeader("content-type", "application/json").end(JSON.stringify({ id: "pc", [tokenField]: TOKEN }));
    });
    new WebSocketServer({ server, path: "/system/hosts/connect" }).on("connection", (socket) => {
      sockets.push(recording(socket));
      socket.once("message", () => (isRevoked ? socket.close(1008) : ask("setScopes", scopes)));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    world.defer(() => server.close());
    laptop = world.computer();
    fleet = new FleetStandIns(laptop.home).withDocker({ demo: "running" });
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const limits = ["--allow", "read,write,shell,destructive,sandboxes", "--root", laptop.home];
    await laptop.run("device", "setup", "--url", url, "--pair", "code", "--no-autostart", ...limits);
  });

  test("enrols, says hello, and answers the first calls", async () => {
    expect(enrolments).toEqual([["POST", "code"]]);
    const [hello, answer] = sockets[0].frames;
    expect(hello).toMatchObject({ type: "hello", token: TOKEN, version: expect.stringMatching(/^\d+\.\d+\.\d+$/) });
    expect(answer).toEqual(reply("1", { ok: true }));
    expect((await ask("ping")).frames).toEqual([reply("2", { ok: true })]);
    const facts = {
      os: expect.any(String),
      arch: process.arch,
      shell: "/bin/bash",
      home: laptop.home,
      roots: [laptop.home],
    };
    await expect.poll(async () => (await ask("describe")).json).toMatchObject({ ...facts, engine: NEWER_FACTS.engine });
  });

  test("speaks MCP", async () => {
    const { i, frames } = await ask("mcp", toolCall("run_command", { command: "echo hi" }));
    expect(frames).toEqual([reply(i, toolResult(1, "Exit code 0 (success).\n--- stdout ---\nhi"))]);
    const mcp = async (method: string, params?: object) =>
      (await ask("mcp", { jsonrpc: "2.0", id: 2, method, params })).json;
    const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "model", version: "1" } };
    expect((await mcp("initialize", hello)).result).toMatchObject({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
    });
    expect((await mcp("resources/list")).error.code).toBe(-32601);
    const notified = await ask("mcp", { jsonrpc: "2.0", method: "notifications/initialized" });
    expect(notified.frames).toEqual([{ i: notified.i, p: { b: {} } }]);
    const { tools } = (await mcp("tools/list")).result;
    expect(Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema.required ?? []]))).toMatchObject({
      run_command: ["command"],
      read_file: ["path"],
      list_dir: ["path"],
      write_file: ["path", "content"],
      trash_file: ["path"],
      screenshot: [],
      list_sandboxes: [],
      sandbox_logs: ["slug"],
      manage_sandbox: ["op", "slug"],
      swap_sandbox: ["op", "slug"],
      reshape_sandbox: ["slug"],
      remove_sandbox: ["slug"],
    });
    for (const failing of [tool("browser_open"), tool("read_file"), tool("write_file", { path: "a", content: "" })])
      expect((await failing).isError).toBe(true);
    expect((await tool("list_dir", { path: "~" })).isError).toBe(false);
  });

  test("streams a flow, and obeys the switches that this version has", async () => {
    const { i, frames } = await ask("runSandboxFlow", { op: "update", slug: "demo" });
    expect(frames).toEqual(updateFrames(i));
    const removal = await ask("runSandboxFlow", { op: "remove", slug: "demo" });
    expect(removal.frames.at(-2).p.d.json.kind).toBe(older ? "error" : "result");
    expect(fleet.calls()).toHaveLength(older ? 1 : 2);
    expect(await run("rm -rf nothing")).toMatch(older ? /^Exit code 0/ : /^Refused/);
  });

  test("answers an unknown procedure, bad input and a cancellation as oRPC does", async () => {
    const unknown = await ask("later");
    expect(unknown.frames).toEqual([{ i: unknown.i, p: { s: 404, b: "No procedure matched" } }]);
    expect((await ask("runSandboxFlow", { op: "explode", slug: "demo" })).frames[0].p).toMatchObject({
      s: 400,
      b: { json: { defined: false, code: "BAD_REQUEST", status: 400, data: { issues: expect.any(Array) } } },
    });
    const sleepers = () => laptop.processes().filter(({ command }) => command.startsWith("sleep 600"));
    sockets[0].send(request("long", "mcp", toolCall("run_command", { command: "sleep 600" })));
    await until(() => sleepers().length > 0);
    sockets[0].send({ i: "long", t: 4 });
    await expect.poll(sleepers).toEqual([]);
  });

  test("answers the Devices tab's command with one line of JSON", async () => {
    const [headline, , line, ...rest] = (await run(`intentic-${older ? "sync" : "machine"} status --json`)).split("\n");
    expect([headline, rest]).toEqual(["Exit code 0 (success).", []]);
    const report = {
      hostname: expect.any(String),
      os: "linux",
      capturedAt: expect.any(Number),
      pairings: [],
      ports: [],
    };
    expect(JSON.parse(line)).toMatchObject(
      older
        ? { ...report, agents: {}, sandboxes: [], watcher: { running: expect.any(Boolean) } }
        : {
            running: laptop.pid("supervisor"),
            sync: report,
            device: { links: [{ id: "pc", state: "open", scopes: { shell: "on" } }] },
          },
    );
    expect(await run(`intentic-${older ? "sync" : "machine"} version`)).toMatch(/\n\d+\.\d+\.\d+$/);
  });

  test("gives its report when asked by name, but only with the shell switched on", async () => {
    expect(REPORT_SHAPES.later.parse((await ask("report")).json).agent.pid).toBe(laptop.pid("supervisor"));
    await ask("setScopes", { ...scopes, shell: "off" });
    expect((await ask("report")).json).toMatchObject({ code: "FORBIDDEN", message: expect.stringContaining("shell") });
  });

  test("dials again after 1013, and stays out when the sandbox closes before it has stored a revocation", async () => {
    sockets[0].socket.close(1013);
    await until(() => sockets[1]?.frames.length > 1);
    sockets[1].socket.close(1000);
    await sleep(500);
    isRevoked = true;
    await expect.poll(async () => (await laptop.status()).device.links[0].connection.state).toBe("refused");
  });
});

describe("our hub", () => {
  let hub: TestHub;
  beforeAll(async () => {
    hub = await world.hub();
  });
  const http = (
    method: string,
    path: string,
    headers: object = { authorization: `Bearer ${hub.token}` },
    body?: string,
  ) => fetch(hub.localUrl + path, { method, body, headers: { "content-type": "application/json", ...headers } });
  const json = async (...args: Parameters<typeof http>) => JSON.parse(await (await http(...args)).text());

  async function dial(hello: object) {
    const agent = recording(hub.socket("/system/hosts/connect"));
    await once(agent.socket, "open");
    agent.send(hello);
    return agent;
  }

  test.each([
    ["an older", "hostToken", OLDER_FACTS],
    ["a newer", "token", NEWER_FACTS],
  ])("serves %s agent from its enrolment to its revocation", async (_version, tokenField, facts) => {
    const id = tokenField.toLowerCase();
    const invitation = await json("POST", `/system/hosts/pair?id=${id}`);
    expect(invitation.expiresIn).toBe(600);
    const pair = { "x-intentic-pair": invitation.token };
    const enrolment = await json("POST", "/system/hosts/enroll", pair);
    expect(enrolment).toMatchObject({ id, [tokenField]: expect.stringMatching(/^iht_[\w-]{43}$/) });
    expect((await http("POST", "/system/hosts/enroll", pair)).status).toBe(401);

    const hello = { type: "hello", token: enrolment[tokenField], version: "0.0.0" };
    const agent = await dial(hello);
    const sandboxes = [{ slug: "demo", container: "intentic-sandbox-demo", running: true, image: "i" }];
    agent.socket.on("message", (data) => {
      const { i, p } = JSON.parse(String(data));
      if (p?.u === "/runSandboxFlow") return updateFrames(i).forEach(agent.send);
      if (p?.u === "/mcp") return agent.send(reply(i, toolResult(p.b.json.id, JSON.stringify(sandboxes, null, 2))));
      if (p?.u) agent.send(reply(i, p.u === "/describe" ? facts : { ok: true }));
    });
    const listed = async () => (await json("GET", "/system/hosts")).hosts.find((host) => host.id === id);
    await expect.poll(listed).toMatchObject({ online: true, version: "0.0.0", facts });
    const switches = ["shell", "write", "screen", "control", "sandboxes", "sandboxRemove", "destructive"];
    expect(agent.frames[0]).toMatchObject(
      request(expect.any(String), "setScopes", Object.fromEntries(switches.map((name) => [name, "off"]))),
    );

    await hub.api.machine.grant({ name: id, scopes: ["shell", "sandboxes"], roots: [] });
    const endpoint = `/mcp/hosts/${id}`;
    const call = toolCall("list_sandboxes", {});
    expect(await json("POST", endpoint, undefined, JSON.stringify(call))).toEqual(
      toolResult(1, JSON.stringify(sandboxes, null, 2)),
    );
    expect(agent.frames).toContainEqual(request(expect.any(String), "mcp", call));
    expect(await hub.api.sandbox.list({ machine: id })).toEqual(sandboxes);
    expect(await collect(hub.api.sandbox.run({ machine: id, op: "update", slug: "demo" }))).toEqual([
      { kind: "line", text: "ic sandbox update demo" },
      { kind: "result", message: UPDATED },
    ]);
    expect(agent.frames).toContainEqual(request(expect.any(String), "runSandboxFlow", { op: "update", slug: "demo" }));
    const known = [undefined, "/setScopes", "/describe", "/ping", "/mcp", "/runSandboxFlow"];
    expect(agent.frames.filter(({ p }) => !known.includes(p?.u))).toEqual([]);

    const answers = await Promise.all([
      http("POST", endpoint, { authorization: "Bearer wrong" }, "{}"),
      http("POST", "/mcp/hosts/stranger", undefined, "{}"),
      http("POST", endpoint, undefined, "{"),
      http("GET", endpoint),
      http("DELETE", endpoint),
      http("POST", endpoint, undefined, '{"jsonrpc":"2.0","method":"notifications/initialized"}'),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([401, 404, 400, 405, 204, 202]);

    const closed = once(agent.socket, "close");
    await http("DELETE", `/system/hosts/${id}`);
    expect([1000, 1008]).toContain((await closed)[0]);
    expect((await once((await dial(hello)).socket, "close"))[0]).toBe(1008);
  });

  test("grants to an agent that refuses every switch that it does not know", async () => {
    const pair = { "x-intentic-pair": (await json("POST", "/system/hosts/pair?id=strict")).token };
    const agent = await dial({ type: "hello", token: (await json("POST", "/system/hosts/enroll", pair)).token });
    const refusal = { defined: false, code: "BAD_REQUEST", status: 400, message: "Input validation failed" };
    let taken: unknown;
    agent.socket.on("message", (data) => {
      const { i, p } = JSON.parse(String(data));
      if (p?.u === "/setScopes") {
        if (Object.keys(p.b.json).some((name) => !(name in NEWER_SCOPES)))
          return agent.send({ i, p: { s: 400, b: { json: refusal } } });
        taken = p.b.json;
      }
      if (p?.u) agent.send(reply(i, p.u === "/describe" ? NEWER_FACTS : { ok: true }));
    });
    await until(() => hub.isOnline("strict"));
    expect(taken).toMatchObject({ shell: "off", screen: "off" });
    await hub.api.machine.grant({ name: "strict", scopes: ["read", "shell", "sessions"], roots: [] });
    expect([taken, await hub.isOnline("strict")]).toMatchObject([{ shell: "on", write: "off" }, true]);
  });

  test("refuses a malformed hello for good", async () => {
    expect((await once((await dial({ type: "greeting" })).socket, "close"))[0]).toBe(1008);
  });
});
