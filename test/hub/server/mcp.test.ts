import { existsSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { MAX_REQUEST_BYTES } from "../../../protocol/wire.ts";
import { sharedWorld, until } from "../../harness/index.ts";

const world = sharedWorld();
let hub;
let laptop;
let relay;
let root;
let endpoint;

beforeAll(async () => {
  hub = await world.hub();
  laptop = world.computer();
  relay = await world.relay(hub.url);
  root = laptop.folder("work", { "0.txt": "zero", "1.txt": "one" });
  await hub.link(laptop, { roots: [root], url: relay.url });
  endpoint = await hub.computer.json("hub", "mcp", "laptop");
});

const post = (body, { headers = {}, ...init } = {}) =>
  fetch(endpoint.url, {
    method: "POST",
    headers: { ...endpoint.headers, ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
    ...init,
  });
const toolCall = (name: string, args: object, id: unknown = 1) => ({
  jsonrpc: "2.0",
  id,
  method: "tools/call",
  params: { name, arguments: args },
});
const sleepers = (seconds: number) =>
  laptop.processes().filter(({ command }) => command.startsWith(`sleep ${seconds}`));

test("callers that use the same id each get their own answer", async () => {
  const replies = await Promise.all(
    Array.from({ length: 20 }, async (_, index) =>
      (await post(toolCall("read_file", { path: `${index % 2}.txt` }))).json(),
    ),
  );
  expect(replies.map(({ id, result }) => [id, result.content[0].text])).toEqual(
    replies.map((_, index) => [1, index % 2 ? "one" : "zero"]),
  );
});

test("a cancellation kills that caller's whole process group, and not another's with the same id", async () => {
  const [mine, theirs] = [await hub.mcp(), await hub.mcp()];
  const [cancel, cancelTheirs] = [new AbortController(), new AbortController()];
  const call = mine.call(
    "run_command",
    { command: "(trap '' TERM; sleep 701) & sleep 701" },
    { signal: cancel.signal },
  );
  theirs.call("run_command", { command: "sleep 702" }, { signal: cancelTheirs.signal }).catch(() => {});
  await until(() => sleepers(701).length === 2 && sleepers(702).length === 1);
  cancel.abort();
  await expect(call).rejects.toThrow();
  await until(() => sleepers(701).length === 0);
  expect(sleepers(702)).toHaveLength(1);
  cancelTheirs.abort();
});

test("a call ends with its client", async () => {
  const gone = new AbortController();
  post(toolCall("run_command", { command: "sleep 703" }), { signal: gone.signal }).catch(() => {});
  await until(() => sleepers(703).length === 1);
  gone.abort();
  await expect.poll(() => sleepers(703)).toEqual([]);
});

test("a command runs to its end when the link drops, and the caller is told that the outcome is unknown", async () => {
  const call = post(
    toolCall("run_command", { command: "touch began; until [ -e go ]; do sleep 0.05; done; touch done", cwd: root }),
  );
  await until(() => existsSync(`${root}/began`));
  relay.cut();
  expect((await (await call).json()).error.message).toContain("may or may not have taken effect");
  await until(async () => (await (await post(toolCall("write_file", { path: "go", content: "" }))).json()).result);
  await until(() => existsSync(`${root}/done`));
});

test("bad messages get a clear refusal and disturb no other call", async () => {
  const slow = post(
    toolCall("run_command", { command: "until [ -e over ]; do sleep 0.05; done; echo whole", cwd: root }, "slow"),
  );
  const outcome = async (body) => {
    const response = await post(body);
    const { error, result } = await response.json();
    return [response.status, error?.message ?? error ?? result.content[0].text];
  };
  expect(await outcome("{nope")).toEqual([400, expect.stringContaining("not valid JSON")]);
  for (const body of [
    "[]",
    "null",
    { id: 1, method: "ping" },
    { jsonrpc: "2.0", id: {}, method: "ping" },
    { jsonrpc: "2.0", id: 1, method: "ping", params: 5 },
  ]) {
    expect(await outcome(body)).toEqual([400, expect.stringContaining("Send one JSON-RPC message")]);
  }
  expect(await outcome({ jsonrpc: "2.0", id: 1, method: "ping", params: { _meta: 5 } })).toEqual([
    200,
    expect.stringContaining("Send one JSON-RPC message"),
  ]);
  expect(await outcome({ jsonrpc: "2.0", id: 1, method: "resources/list" })).toEqual([200, "Method not found"]);
  expect(await outcome(toolCall("delete_everything", {}))).toEqual([200, expect.stringContaining("There is no tool")]);
  expect(await outcome(toolCall("read_file", { path: 5 }))).toEqual([200, expect.stringMatching(/not valid.*path/s)]);
  expect(await outcome(toolCall("write_file", { path: "big", content: "x".repeat(MAX_REQUEST_BYTES) }))).toEqual([
    413,
    expect.stringContaining("is over"),
  ]);
  expect(
    await outcome(
      `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}}`,
    ),
  ).toEqual([400, expect.stringContaining("nested")]);
  await post(toolCall("write_file", { path: "over", content: "" }));
  expect((await (await slow).json()).result.content[0].text).toContain("whole");
});

test("the endpoint keeps to Streamable HTTP, and a token opens one machine only", async () => {
  const { url, headers } = endpoint;
  const responses = [
    await post({ jsonrpc: "2.0", method: "notifications/initialized" }),
    await fetch(url, { headers }),
    await fetch(url, { method: "DELETE", headers }),
    await fetch(url.replace(/laptop$/, "other"), { method: "POST", headers, body: "{}" }),
    await fetch(url.replace(/laptop$/, "other"), {
      method: "POST",
      headers: { authorization: `Bearer ${hub.token}` },
      body: "{}",
    }),
  ];
  expect(responses.map(({ status }) => status)).toEqual([202, 405, 204, 401, 404]);
});

test("disable ends the commands that are running", async () => {
  const call = post(toolCall("run_command", { command: "sleep 704" }));
  await until(() => sleepers(704).length === 1);
  await laptop.run("disable");
  expect((await (await call).json()).error).toBeDefined();
  await until(() => sleepers(704).length === 0);
  await laptop.run("enable");
  await until(() => hub.isOnline());
});

test("revoking the machine ends the commands that are running", async () => {
  const call = post(toolCall("run_command", { command: "sleep 705" }));
  await until(() => sleepers(705).length === 1);
  await hub.api.machine.revoke({ name: "laptop" });
  expect((await (await call).json()).error).toBeDefined();
  await until(() => sleepers(705).length === 0);
});
