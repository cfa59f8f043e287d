import { once } from "node:events";
import { JSONRPCClient } from "json-rpc-2.0";
import { beforeAll, expect, test } from "vitest";
import { ALIASES, procedures } from "../../../protocol/api/methods.ts";
import { connectMcp, sharedWorld } from "../../harness/index.ts";

const world = sharedWorld();
let hub;

beforeAll(async () => {
  hub = await world.hub();
});

async function connect(token = hub.token) {
  const socket = hub.socket("/ws", token);
  const client = new JSONRPCClient((request) => socket.send(JSON.stringify(request)));
  const notifications = [];
  socket.on("message", (data) => {
    const message = JSON.parse(data);
    if (message.method) notifications.push(message.params);
    else client.receive(message);
  });
  await once(socket, "open");
  return { socket, notifications, call: (method: string, params?: object) => client.request(method, params) };
}

test("a stock client calls the router that the CLI uses, under its other names too", async () => {
  const { call } = await connect();
  expect(await call("machine.pair", { name: "laptop" })).toMatchObject({ url: hub.url });
  expect([await call("machine.list"), await call("agent.list", {})]).toEqual([[], []]);
  const names = procedures().map(([name]) => name);
  expect((await call("rpc.discover")).methods.map(({ name }) => name)).toEqual(names);
  expect(names).toEqual(expect.arrayContaining(Object.values(ALIASES)));
});

test("errors have JSON-RPC's codes and say what is wrong", async () => {
  const { call, socket } = await connect((await hub.api.token.create({ name: "watcher", kind: "viewer" })).token);
  await expect(call("machine.nothing")).rejects.toMatchObject({ code: -32601 });
  await expect(call("constructor")).rejects.toMatchObject({ code: -32601 });
  await expect(call("machine.pair", { name: "x" })).rejects.toMatchObject({ code: -32001 });
  await expect(call("session.get", { id: 5 })).rejects.toMatchObject({
    code: -32602,
    message: expect.stringContaining("id"),
  });
  await expect(call("session.get", { id: "nope" })).rejects.toMatchObject({
    code: -32000,
    message: expect.stringContaining("nope"),
  });
  for (const [junk, code] of [
    ["{", -32700],
    ["[]", -32600],
    ["[null]", -32600],
    ["5", -32600],
  ]) {
    socket.send(junk);
    expect(String((await once(socket, "message"))[0])).toContain(`"code":${code}`);
  }
});

test("a subscription follows events from a cursor until it is ended", async () => {
  const { call, notifications } = await connect();
  const [last] = await call("event.query", { limit: 1 });
  await call("token.create", { name: "first", kind: "viewer" });
  const { subscription } = await call("event.subscribe", { after: last.id });
  await call("token.create", { name: "second", kind: "viewer" });
  await expect.poll(() => notifications.map(({ result }) => result.subject)).toEqual(["first", "second"]);
  await call("rpc.unsubscribe", { subscription });
  await expect.poll(() => notifications.at(-1)).toEqual({ subscription, done: true });
});

test("an agent's token has the session tools over MCP, and nothing else of the API", async () => {
  const { token, mcp } = await hub.computer.json("hub", "token", "create", "coordinator", "--agent");
  const client = await connectMcp(mcp.url, mcp.headers);
  world.defer(() => client.close());
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["session_start", "session_send"]),
  );
  expect(await client.call("session_list")).toMatchObject({ text: "[]", isError: false });
  expect(await client.call("token_create", { name: "mine", kind: "owner" })).toMatchObject({ isError: true });
  await expect((await connect(token)).call("token.create", { name: "mine", kind: "owner" })).rejects.toMatchObject({
    code: -32001,
  });
  const viewer = await hub.api.token.create({ name: "onlooker", kind: "viewer" });
  await expect(connectMcp(mcp.url, { authorization: `Bearer ${viewer.token}` })).rejects.toThrow(
    "needs a token of the kind",
  );
});
