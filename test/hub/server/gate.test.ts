import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { beforeAll, expect, test } from "vitest";
import { WebSocket } from "ws";
import { tcpListeners } from "../../../platform/listeners.ts";
import { SHARED_SESSION_METHODS } from "../../../protocol/api/access.ts";
import { procedures } from "../../../protocol/api/methods.ts";
import { sharedWorld, until } from "../../harness/index.ts";

const world = sharedWorld();
let hub;

beforeAll(async () => {
  hub = await world.hub({ computer: world.computer({ env: { TOWLINE_HELLO_MS: "300" } }) });
});

async function statusOf(method: string, path: string, headers = {}): Promise<number> {
  const [response] = await once(request(hub.url + path, { method, headers }).end(), "response");
  return response.resume().statusCode;
}

/** 101 when the upgrade is taken. */
function upgradeStatus(path: string, headers = {}, protocols: string[] = []): Promise<number> {
  const socket = new WebSocket(hub.url.replace("http", "ws") + path, protocols, { headers }).on("error", () => {});
  return new Promise<number>((resolve) => {
    socket
      .on("open", () => resolve(101))
      .on("unexpected-response", (_request, response) => resolve(response.statusCode));
  }).finally(() => socket.terminate());
}

const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const enrol = (code: string) =>
  fetch(`${hub.url}/system/hosts/enroll`, { method: "POST", headers: { "x-intentic-pair": code } });

test("by default the hub listens on loopback alone", () => {
  const port = Number(new URL(hub.url).port);
  expect(
    tcpListeners()
      .filter((listener) => listener.port === port)
      .map(({ address }) => address),
  ).toEqual(["127.0.0.1"]);
});

test("every route but the listed public ones needs a token", async () => {
  const routes = await (await fetch(`${hub.url}/system/routes`, { headers: bearer(hub.token) })).json();
  const open = routes.filter(({ access }) => access === "public").map(({ method, path }) => `${method} ${path}`);
  expect(open.toSorted()).toEqual([
    "GET /",
    "GET /health",
    "GET /panel/:file",
    "POST /system/authorized-key",
    "POST /system/hosts/enroll",
    "WS /system/hosts/connect",
  ]);
  for (const { method, path } of routes.filter(({ access }) => access !== "public")) {
    const target = path.replace(/:\w+|\*/g, "x");
    for (const headers of [{}, bearer("tow_wrong")]) {
      expect(
        await (method === "WS" ? upgradeStatus(target, headers) : statusOf(method, target, headers)),
        `${method} ${path}`,
      ).toBe(401);
    }
  }
});

test("a foreign Host is refused, on requests and on upgrades", async () => {
  const headers = { ...bearer(hub.token), host: "rebound.test" };
  expect([await statusOf("GET", "/health", headers), await upgradeStatus("/rpc", headers)]).toEqual([403, 403]);
});

test("a valid token from another origin is refused, another port of localhost included", async () => {
  const origins = [hub.url, "https://elsewhere.test", "null", "http://127.0.0.1:1"];
  expect(await Promise.all(origins.map((origin) => upgradeStatus("/rpc", { ...bearer(hub.token), origin })))).toEqual([
    101, 403, 403, 403,
  ]);
});

test("a browser's token travels as a subprotocol, and never in a cookie or a query", async () => {
  expect(await upgradeStatus("/rpc", {}, ["towline", `bearer.${hub.token}`])).toBe(101);
  expect(await upgradeStatus(`/rpc?token=${hub.token}`, { cookie: `token=${hub.token}` })).toBe(401);
  expect([await upgradeStatus("/nowhere", bearer(hub.token)), await statusOf("PUT", "/health")]).toEqual([404, 405]);
});

test("a code works once, however it is typed, and the database holds no code or token", async () => {
  const { code } = await hub.api.machine.pair({ name: "laptop" });
  const answers = await Promise.all([enrol(code.toLowerCase().replaceAll("-", " ")), enrol(code), enrol("nonsense")]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
  const { token } = await answers.find(({ ok }) => ok).json();
  expect(token).toMatch(/^iht_[\w-]{43}$/);
  const files = readdirSync(hub.computer.state("hub")).filter((name) => name.startsWith("hub.db"));
  const stored = files.map((name) => readFileSync(hub.computer.state("hub", name), "latin1")).join();
  expect(stored).toContain("laptop");
  for (const secret of [token, hub.token, code, code.replaceAll("-", "")]) expect(stored).not.toContain(secret);
  // A machine's token opens nothing but its link.
  expect([
    await upgradeStatus("/rpc", bearer(token)),
    await statusOf("POST", "/mcp/hosts/laptop", bearer(token)),
  ]).toEqual([403, 403]);
});

test.each([
  ["an unknown token", '{"type":"hello","token":"iht_wrong"}', 1008],
  ["a malformed hello", "{", 1008],
  ["an oversized hello", "x".repeat(1 << 20), 1006],
  ["no hello, which may be a slow line", undefined, 1013],
])("%s closes the link's socket", async (_name, hello, code) => {
  const socket = hub.socket("/system/hosts/connect");
  await once(socket, "open");
  if (hello) socket.send(hello);
  expect(await new Promise((resolve) => socket.once("close", resolve))).toBe(code);
});

test("a view-only token changes nothing, and revoking it closes its socket and refuses the redial", async () => {
  const { id, token } = await hub.api.token.create({ name: "colleague", kind: "viewer" });
  const viewer = hub.apiAs(token);
  expect(await viewer.token.self()).toEqual({ id, kind: "viewer", name: "colleague", created: expect.any(Number) });
  await expect(viewer.machine.pair({ name: "mine" })).rejects.toThrow("may not call machine.pair");
  const socket = hub.socket("/rpc", token);
  await once(socket, "open");
  const closed = once(socket, "close");
  await hub.api.token.revoke({ id });
  expect((await closed)[0]).toBe(1008);
  expect(await upgradeStatus("/rpc", bearer(token))).toBe(401);
  expect(await hub.api.event.query({ limit: 1 })).toMatchObject([
    { actor: "owner", action: "token.revoked", subject: "colleague" },
  ]);
});

test("a link to one session learns nothing else of the hub", async () => {
  const guest = hub.apiAs(
    (await hub.api.token.create({ name: "guest", kind: "viewer", session: "0".repeat(16) })).token,
  );
  const allowed = [];
  for (const [name] of procedures()) {
    const [family, method] = name.split(".");
    const outcome = await guest[family][method]({}).catch((error) => error);
    if (outcome?.code !== "FORBIDDEN") allowed.push(name);
  }
  expect(allowed.toSorted()).toEqual(SHARED_SESSION_METHODS.toSorted());
});

test("a token that expires takes its socket with it, and cannot make one that lasts", async () => {
  const { token, expires } = await hub.api.token.create({ name: "brief", kind: "owner", expiresInMs: 3_600_000 });
  expect((await hub.apiAs(token).token.create({ name: "heir", kind: "owner" })).expires).toBe(expires);
  const socket = hub.socket(
    "/rpc",
    (await hub.api.token.create({ name: "briefer", kind: "viewer", expiresInMs: 300 })).token,
  );
  await until(() => socket.readyState === WebSocket.CLOSED);
});

test("the activity log can be followed from a cursor, with nothing lost or doubled", async () => {
  const [last] = await hub.api.event.query({ limit: 1 });
  await hub.api.token.create({ name: "before", kind: "viewer" });
  const events = await hub.api.event.subscribe({ after: last.id });
  await hub.api.token.create({ name: "after", kind: "viewer" });
  expect([(await events.next()).value.subject, (await events.next()).value.subject]).toEqual(["before", "after"]);
  await events.return();
});

test("junk on the API's socket disturbs no call", async () => {
  const socket = hub.socket("/rpc", hub.token);
  await once(socket, "open");
  for (const junk of ["{", "null", '{"i":"1"}', Buffer.from([255, 0, 1])]) socket.send(junk);
  socket.send('{"i":"2","p":{"u":"/token/self","b":{}}}');
  expect(String((await once(socket, "message"))[0])).toContain('"owner"');
  await expect(hub.api.machine.pair({ name: "two words" })).rejects.toThrow("such as my-laptop");
});

test("a second hub in one home, and a port in use, are refused in words", async () => {
  expect((await hub.computer.try("hub", "serve")).stderr).toContain("A hub is already running");
  expect((await world.computer().try("hub", "serve", "--port", new URL(hub.url).port)).stderr).toContain(
    "in use by another program",
  );
});
