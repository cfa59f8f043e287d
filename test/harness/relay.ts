import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A TCP relay on loopback that can misbehave as networks do. */
export class Relay {
  port = 0;
  /** The delay in each direction. */
  delayMs = 0;
  connections = 0;
  private readonly sockets = new Set<Socket>();
  private held = false;
  private readonly server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => this.join(client));

  constructor(private readonly targetPort: number) {}

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Opens the port; a second time, the same one. */
  async open(): Promise<this> {
    await once(this.server.listen(this.port, "127.0.0.1"), "listening");
    this.port = (this.server.address() as AddressInfo).port;
    return this;
  }

  /** Drops the open connections. */
  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  /** Stops forwarding on the open connections without closing them. New ones work, unless `all`. */
  blackHole(all = false): void {
    this.held = all;
    for (const socket of this.sockets) socket.pause();
  }

  resume(): void {
    this.held = false;
    for (const socket of this.sockets) socket.resume();
  }

  close(): void {
    this.server.close();
    this.cut();
  }

  private join(client: Socket): void {
    this.connections++;
    const target = connect({ port: this.targetPort, host: "127.0.0.1", allowHalfOpen: true, noDelay: true });
    this.forward(client, target);
    this.forward(target, client);
  }

  private forward(from: Socket, to: Socket): void {
    const later = (step: () => void) => (this.delayMs > 0 ? setTimeout(step, this.delayMs) : step());
    this.sockets.add(from);
    from.on("data", (chunk) =>
      later(() => {
        if (to.write(chunk) || from.isPaused()) return;
        from.pause();
        to.once("drain", () => this.held || from.resume());
      }),
    );
    from.on("end", () => later(() => to.end()));
    from.on("error", () => {});
    from.on("close", () => {
      this.sockets.delete(from);
      later(() => (from.readableEnded ? to.end() : to.destroy()));
    });
    if (this.held) from.pause();
  }
}
