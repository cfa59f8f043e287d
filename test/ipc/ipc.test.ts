import { once } from "node:events";
import { mkdirSync, rmdirSync, statSync } from "node:fs";
import path from "node:path";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { socketFolder, socketPath } from "../../ipc/address.ts";
import { ask, connectTo, dialSocket } from "../../ipc/client.ts";
import { MAX_MESSAGE_BYTES, readFrames } from "../../ipc/endpoint.ts";
import { claimSocket, serve } from "../../ipc/server.ts";

const frame = (body: Uint8Array, length = body.length) => {
  const header = Buffer.alloc(4);
  header.writeUInt32BE(length);
  return Buffer.concat([header, body]);
};

beforeAll(async () => {
  await serve("device", () => ({
    status: () => ({ links: [], problems: [] }),
    reload() {
      throw new Error("no such luck");
    },
  }));
});

test("calls, results and errors cross the socket", async () => {
  expect(await ask("device", (api) => api.hello())).toMatchObject({ pid: process.pid, ipc: 1 });
  await expect(ask("device", (api) => api.reload())).rejects.toThrow("no such luck");
  expect(await ask("sync", (api) => api.hello())).toBeUndefined();
});

test("a name has one owner, however many claim it at once", async () => {
  const claims = await Promise.all(
    Array.from({ length: 6 }, () => claimSocket("contested", (socket) => socket.destroy())),
  );
  expect(claims.filter(Boolean)).toHaveLength(1);
  claims.find(Boolean).release();
  expect(await dialSocket("contested")).toBeUndefined();
});

test("a call fails when its peer goes away, and one made afterwards too", async () => {
  const claim = await claimSocket("sync", (socket) => socket.once("data", () => socket.destroy()));
  onTestFinished(claim.release);
  const client = await connectTo("sync");
  await expect(client.api.status()).rejects.toThrow("The sync process ended before it answered");
  await expect(client.api.status()).rejects.toThrow("The sync process ended before it answered");
});

test.each([
  ["an oversized frame", frame(Buffer.alloc(0), MAX_MESSAGE_BYTES + 1)],
  ["a frame that is not JSON", frame(Buffer.from("{nope"))],
  ["a frame that is no message", frame(Buffer.from("null"))],
])("%s ends that connection and no other", async (_name, bytes) => {
  const bystander = await connectTo("device");
  const socket = await dialSocket("device");
  socket.resume().write(bytes);
  await once(socket, "close");
  expect(await bystander.api.status()).toEqual({ links: [], problems: [] });
  bystander.close();
});

test("frames come out whole however the stream is cut", () => {
  fc.assert(
    fc.property(
      fc.array(fc.uint8Array({ maxLength: 40 })),
      fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 }),
      (bodies, cuts) => {
        const stream = new PassThrough();
        const read = [];
        readFrames(stream as never, (body) => read.push(new Uint8Array(body)));
        let rest = Buffer.concat(bodies.map((body) => frame(body)));
        for (let turn = 0; rest.length > 0; turn++) {
          const size = cuts[turn % cuts.length];
          stream.emit("data", rest.subarray(0, size));
          rest = rest.subarray(size);
        }
        expect(read).toEqual(bodies);
      },
    ),
    { seed: 2 },
  );
});

test("long homes that differ in their last character get short, separate, private sockets", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const paths = [];
  for (const last of ["a", "b"]) {
    const home = path.join(process.env.HOME, "x".repeat(150) + last);
    mkdirSync(home);
    vi.stubEnv("TOWLINE_HOME", home);
    const claim = await claimSocket("supervisor", (socket) => socket.destroy());
    expect(statSync(socketPath("supervisor")).isSocket()).toBe(true);
    expect(statSync(socketFolder()).mode & 0o777).toBe(0o700);
    paths.push(socketPath("supervisor"));
    claim.release();
    rmdirSync(socketFolder());
  }
  expect(new Set(paths).size).toBe(2);
  expect(Math.max(...paths.map((socket) => socket.length))).toBeLessThan(100);
});
