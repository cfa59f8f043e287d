import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { download, fetchSmall, mayFollow } from "../../link/download.ts";
import { sha256 } from "../../platform/secrets.ts";
import { testWorld } from "../harness/index.ts";

vi.hoisted(() => {
  process.env.TOWLINE_STALL_MS = "1000";
});

const content = randomBytes(300_000);

async function serve(handle: RequestListener) {
  const requests: IncomingHttpHeaders[] = [];
  const server = createServer((request, response) => {
    requests.push(request.headers);
    handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const folder = testWorld().computer().home;
  const from = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/file` };
  const wanted = { from, file: `${folder}/file`, sha256: sha256(content), maxBytes: content.length };
  return { wanted, requests, files: () => readdirSync(folder) };
}

const startOf = (headers: IncomingHttpHeaders) => Number(/\d+/.exec(headers.range ?? "0")[0]);
const ranged: RequestListener = ({ headers }, response) => {
  const status = startOf(headers) >= content.length ? 416 : headers.range ? 206 : 200;
  response.writeHead(status).end(content.subarray(startOf(headers)));
};

test.each(["is cut", "stalls"])("a download that %s goes on from where it was", async (fault) => {
  let received = 0;
  let cut = () => {};
  const { wanted, requests, files } = await serve((request, response) => {
    if (request.headers.range) return ranged(request, response);
    response.writeHead(200, { "content-length": content.length }).write(content.subarray(0, 200_000));
    if (fault === "is cut") cut = () => response.destroy();
  });
  const onProgress = (bytes: number) => {
    received = bytes;
    if (bytes === 200_000) cut();
  };
  await download({ ...wanted, onProgress });
  expect(readFileSync(wanted.file).equals(content)).toBe(true);
  expect(startOf(requests.at(-1))).toBeGreaterThan(0);
  expect([received, files()]).toEqual([content.length, ["file"]]);
});

test.each([
  ["the start of the file", content.subarray(0, 1000), ranged],
  ["the whole file", content, ranged],
  ["the start of another file", randomBytes(1000), ranged],
  ["a start that the server cannot resume", content.subarray(0, 1000), (_, response) => response.end(content)],
])("%s, left by an earlier process, ends as the right file", async (_, left, handle) => {
  const { wanted } = await serve(handle);
  writeFileSync(`${wanted.file}.unverified`, left);
  await download(wanted);
  expect(readFileSync(wanted.file).equals(content)).toBe(true);
});

test.each<[string, RequestListener, RegExp]>([
  ["other content", (_, response) => response.end(randomBytes(content.length)), /expected SHA-256/],
  ["a larger file", (_, response) => response.end(randomBytes(content.length + 1)), /larger than/],
  [
    "an answer with no end",
    (_, response) => response.on("drain", () => response.write(content)).write(content),
    /larger/,
  ],
  ["a missing file", (_, response) => response.writeHead(404).end(), /HTTP 404/],
  ["a redirect loop", (_, response) => response.writeHead(302, { location: "/file" }).end(), /more than 5 times/],
])("%s is refused and leaves nothing", async (_, handle, reason) => {
  const { wanted, files } = await serve(handle);
  await expect(download(wanted)).rejects.toThrow(reason);
  expect(files()).toEqual([]);
});

test("a redirect is followed with no credentials, and a small file has a cap too", async () => {
  const mirror = await serve(ranged);
  const location = mirror.wanted.from.url.replace("//", "//user:secret@");
  const { wanted } = await serve((_, response) => response.writeHead(302, { location, "set-cookie": "a=b" }).end());
  expect((await fetchSmall(wanted.from, content.length)).equals(content)).toBe(true);
  expect(Object.keys(mirror.requests[0]).sort()).toEqual(["connection", "host"]);
  await expect(fetchSmall(wanted.from, 10)).rejects.toThrow(/larger than/);
});

test.each([
  ["https://a.example/x", "https://b.example/y", true],
  ["https://a.example/x", "http://a.example/x", false],
  ["https://a.example/x", "https://127.0.0.1:8/x", false],
  ["http://127.0.0.1:8/x", "http://b.example/x", false],
  ["http://127.0.0.1:8/x", "file:///x", false],
])("from %s to %s: %s", (from, to, allowed) => {
  expect(mayFollow(new URL(from), new URL(to))).toBe(allowed);
});
