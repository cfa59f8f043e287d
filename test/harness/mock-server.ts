import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { type AddressInfo, connect } from "node:net";
import type { World } from "./world.ts";

/** An HTTP server on loopback that keeps all that it is sent. */
export async function mockServer(world: World, listener: RequestListener, port = 0) {
  const received: string[] = [];
  const server = createServer(listener);
  server.on("connection", (socket) => {
    socket.on("data", (chunk) => received.push(String(chunk))).on("error", () => {});
    world.defer(() => socket.destroy());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  world.defer(() => server.close());
  const bound = (server.address() as AddressInfo).port;
  return { server, port: bound, url: `http://127.0.0.1:${bound}`, received: () => received.join("") };
}

/** A CONNECT proxy that takes every host name to loopback, and keeps what it was asked for. */
export async function mockProxy(world: World) {
  const tunnels: { target: string; login?: string }[] = [];
  const { server, url } = await mockServer(world, (_request, response) => response.writeHead(405).end());
  server.on("connect", (request, client) => {
    tunnels.push({ target: request.url, login: request.headers["proxy-authorization"] });
    const target = connect(Number(request.url.split(":").pop()), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(target).pipe(client);
    });
    target.on("error", () => client.destroy());
    client.on("close", () => target.destroy());
  });
  return { url, tunnels };
}
