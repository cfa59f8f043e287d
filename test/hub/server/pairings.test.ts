import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { networkInterfaces } from "node:os";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { sharedWorld, type TestHub, until } from "../../harness/index.ts";
import { serveInWorkspace } from "../../harness/pairing.ts";

const world = sharedWorld();
const hasIpv6 = Object.values(networkInterfaces()).some((list) => list.some(({ address }) => address === "::1"));
let hub: TestHub;

beforeAll(async () => {
  hub = await world.hub({ computer: world.computer({ env: { TOWLINE_PORT_POLL_MS: "40" } }) });
});
beforeEach(async () => {
  for (const { id } of await hub.api.sync.list()) await hub.api.sync.revoke({ id });
});

async function call(method: string, path: string, headers: Record<string, string>, body?: unknown) {
  const response = await fetch(hub.url + path, { method, headers, body: JSON.stringify(body) });
  return { status: response.status, json: await response.json() };
}

function keyLine(name: string): string {
  const blob = Buffer.concat([Buffer.from("\0\0\0\x0bssh-ed25519\0\0\0\x20"), randomBytes(32)]);
  return `ssh-ed25519 ${blob.toString("base64")} ${name}\n`;
}

const newCode = async (mode = "sync"): Promise<string> =>
  (await call("POST", `/system/sync/pair?mode=${mode}`, { authorization: `Bearer ${hub.token}` })).json.token;
const enrol = (code: string, key: string, headers = {}) =>
  call("POST", "/system/authorized-key", { "x-intentic-pair": code, ...headers }, { key });
const paired = async (name: string, mode?: string): Promise<string> =>
  (await enrol(await newCode(mode), keyLine(name))).json.syncToken;
const ports = (token: string) => call("GET", "/ports", { "x-intentic-sync": token });
const refusalOf = async (path: string, token: string) =>
  (await once(hub.socket(path, token), "unexpected-response"))[1].statusCode;

test("a code is spent once, and not by a bad key", async () => {
  const code = await newCode();
  for (const key of ["ssh-rsa AAAA me", `command="x" ${keyLine("me")}`, keyLine("me") + keyLine("too")])
    expect((await enrol(code, key)).status).toBe(400);
  expect((await enrol(code, keyLine("me@laptop"))).json).toMatchObject({
    ok: true,
    mode: "sync",
    syncToken: expect.stringMatching(/^ist_/),
  });
  expect((await enrol(code, keyLine("late"))).status).toBe(401);
  expect(await hub.api.sync.list()).toMatchObject([{ machine: "me-laptop", online: false }]);
});

test("one computer syncs files until another takes over; any number mirror ports", async () => {
  const first = await paired("first");
  const mirrors = [await paired("a", "mirror"), await paired("b", "mirror")];
  const [code, key] = [await newCode(), keyLine("second")];
  expect(await enrol(code, key)).toMatchObject({ status: 423, json: { machine: "first" } });
  expect((await enrol(code, key, { "x-intentic-sync-takeover": "1" })).status).toBe(200);
  expect((await ports(first)).status).toBe(401);
  for (const token of mirrors) expect((await ports(token)).status).toBe(200);
  expect((await enrol(await newCode(), key)).status).toBe(200);
  expect((await hub.api.sync.list()).map(({ machine }) => machine)).toEqual(["a", "b", "second"]);
});

test("a pairing ends by its own request, or with its machine's name", async () => {
  const [own, named] = [await paired("own"), await paired("named", "mirror")];
  expect((await call("DELETE", "/system/authorized-key", { "x-intentic-sync": own })).status).toBe(200);
  await hub.api.machine.revoke({ name: "named" });
  expect([(await ports(own)).status, (await ports(named)).status]).toEqual([401, 401]);
});

test("reports of both versions are taken and outlive a restart, and a malformed one is refused", async () => {
  const headers = { "x-intentic-sync": await paired("laptop") };
  const pairings = [{ sandboxId: "box", mode: "sync", localDir: "/home/me/box", mutagenStatus: "watching" }];
  const shared = { hostname: "laptop", os: "darwin", capturedAt: 1, pairings, ports: [] };
  const send = async (body: unknown) => (await call("POST", "/system/sync/report", headers, body)).status;
  expect(await send({ ...shared, agents: {}, watcher: { running: true }, sandboxes: [] })).toBe(200);
  expect(await send({ ...shared, agent: { running: true } })).toBe(200);
  expect(await send({ ...shared, pairings: "none" })).toBe(400);
  expect(await hub.api.sync.list()).toMatchObject([{ online: true, controllable: false, report: pairings[0] }]);
  await hub.stop();
  await hub.start();
  expect(await hub.api.sync.list()).toMatchObject([{ online: false, report: pairings[0] }]);
});

test("the hub dials only what it lists, and shows no repository to a pairing for ports", async () => {
  const token = await paired("laptop", "mirror");
  const control = hub.socket("/system/sync/control", token);
  await once(control, "message");
  const outside = await serveInWorkspace(hub, "(socket) => socket.end()", { cwd: hub.computer.home });
  for (const port of [outside.port, new URL(hub.url).port, "x"])
    expect(await refusalOf(`/system/sync/forward?port=${port}`, token)).toBe(404);
  expect(await refusalOf("/system/sync/git?repository=", token)).toBe(403);
  expect(await refusalOf("/system/sync/git?repository=..", await paired("other"))).toBe(404);
  control.terminate();
});

test.skipIf(!hasIpv6)("a server that bound ::1 alone is listed and dialled there (needs IPv6)", async () => {
  const token = await paired("laptop", "mirror");
  const control = hub.socket("/system/sync/control", token);
  await once(control, "message");
  const { port } = await serveInWorkspace(hub, `(socket) => socket.end("six")`, { host: "::1" });
  const listed = await until(async () => (await ports(token)).json.ports.find((row) => row.port === port));
  expect(listed).toMatchObject({ host: "::1", forwardable: true, kind: "workspace" });
  expect(String((await once(hub.socket(`/system/sync/forward?port=${port}`, token), "message"))[0])).toBe("six");
  control.terminate();
});
