import { beforeAll, expect, test } from "vitest";
import { enrolDevice } from "../../link/enrol.ts";
import { resolveRoute } from "../../link/resolver.ts";
import { noteMirroredPort } from "../../platform/mirrored-ports.ts";
import { isRoot, sharedWorld, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";

const world = sharedWorld();
const PUBLIC = "https://hub.test";
let hub;
let access;

beforeAll(async () => {
  hub = await world.hub();
  access = await enrolDevice({ url: hub.url }, (await hub.api.machine.pair({ name: "laptop" })).code);
});

const from = (loopbackUrl: string) => ({ ...access, url: PUBLIC, towline: { ...access.towline, loopbackUrl } });
const sandboxAt = (port: number) => {
  const id = (port - 28_000).toString(16).padStart(6, "0").padEnd(12, "0");
  return { id, url: `https://sandbox-${id}.hub.test` };
};

/** A mock on a free port of the range that intentic sandboxes publish on. */
async function sandboxMock(answer: (id: string) => string) {
  const mock = await until(() =>
    mockServer(
      world,
      (_request, response) => response.end(answer(sandboxAt(mock.port).id)),
      28_000 + Math.floor(Math.random() * 4000),
    ),
  );
  return { ...mock, public: sandboxAt(mock.port).url };
}

test("a hub on this computer is dialled on loopback, not at its public URL", async () => {
  expect(await resolveRoute(from(hub.url))).toEqual({ url: hub.url });
});

test("a port's holder that cannot prove the secret is passed over, and sees no token", async () => {
  const squatter = await mockServer(world, (_request, response) =>
    response.end('{"ok":true,"proof":"0","directProof":"0"}'),
  );
  expect(await resolveRoute(from(squatter.url))).toEqual({ url: PUBLIC });
  await expect(resolveRoute({ ...access, url: squatter.url })).rejects.toThrow("does not know this machine");
  expect(squatter.received()).toContain("/health?key=");
  expect(squatter.received()).not.toContain(access.token);
});

test("a port's holder that passes the question on to the real hub is passed over too", async () => {
  const relay = await world.relay(hub.url);
  expect(await resolveRoute(from(relay.url))).toEqual({ url: PUBLIC });
  expect(relay.connections).toBe(1);
  // A tunnel that the user named is theirs.
  expect(await resolveRoute({ ...access, url: relay.url })).toEqual({ url: relay.url });
});

test("a port that one of our own mirrors holds is never adopted", async () => {
  const release = noteMirroredPort(Number(new URL(hub.url).port));
  const route = await resolveRoute(from(hub.url));
  release();
  expect(route).toEqual({ url: PUBLIC });
});

test("an intentic sandbox is dialled on loopback when its port echoes its id", async () => {
  const [right, wrong] = [
    await sandboxMock((id) => JSON.stringify({ sandboxId: id })),
    await sandboxMock(() => '{"sandboxId":"another"}'),
  ];
  expect(await resolveRoute({ url: right.public })).toEqual({ url: right.url });
  expect(await resolveRoute({ url: wrong.public })).toEqual({ url: wrong.public });
});

test.skipIf(!isRoot)("an echoed id on another user's port counts for nothing (needs root)", async () => {
  const { server, port } = await sandboxMock(() => "");
  server.close();
  const { id, url } = sandboxAt(port);
  const script = `require("http").createServer((_, r) => { console.log("asked"); r.end('{"sandboxId":"${id}"}') }).listen(${port}, "127.0.0.1", () => console.log("up"))`;
  const stranger = world.computer({ unprivileged: true }).spawn(process.execPath, ["-e", script]);
  await until(() => stranger.output.stdout.includes("up"));
  expect(await resolveRoute({ url })).toEqual({ url });
  await until(() => stranger.output.stdout.includes("asked"));
});

test("a pairing code follows no redirect", async () => {
  const second = await mockServer(world, (_request, response) => response.end('{"id":"x","token":"y"}'));
  const first = await mockServer(world, (request, response) =>
    response.writeHead(307, { location: second.url + request.url }).end(),
  );
  await expect(enrolDevice({ url: first.url }, "CODE")).rejects.toThrow("follows no redirect");
  expect(second.received()).toBe("");
});
