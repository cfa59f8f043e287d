import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, type Socket } from "node:net";
import { userInfo } from "node:os";
import path from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { createWebSocketStream, type WebSocket, WebSocketServer } from "ws";
import * as z from "zod";
import { newSecret } from "../../platform/secrets.ts";
import type { Computer } from "./computer.ts";
import { mockProxy, mockServer } from "./mock-server.ts";
import { freePort } from "./pairing.ts";
import { Relay } from "./relay.ts";
import { startSshd } from "./sshd.ts";
import { findProgram } from "./wait.ts";
import type { World } from "./world.ts";

export const hasMutagen = Boolean(findProgram("mutagen"));
export const hasSshd = Boolean(findProgram("sshd") && findProgram("ssh"));

const agent = z.object({ running: z.boolean(), pid: z.int().optional(), lastTickAt: z.number().optional() });
const change = z.enum(["created", "modified", "deleted", "untracked"]).optional();
const pairing = z.object({
  sandboxId: z.string(),
  mode: z.enum(["sync", "mirror"]),
  localDir: z.string().optional(),
  mutagenStatus: z.string().optional(),
  backupStatus: z.string().optional(),
  conflicts: z.int().nonnegative().optional(),
  paused: z.boolean().optional(),
});
const port = (states: string[]) =>
  z.object({ port: z.int(), host: z.enum(["127.0.0.1", "::1"]), sandboxId: z.string(), state: z.enum(states) });
const machine = z.object({ hostname: z.string(), os: z.string(), capturedAt: z.number() });

/** What each version of an intentic sandbox takes for a machine's report. */
export const REPORT_SHAPES = {
  earlier: machine.extend({
    agents: z.object({ sync: z.string().optional() }),
    watcher: agent,
    sandboxes: z.array(z.unknown()),
    pairings: z.array(pairing),
    ports: z.array(port(["mirrored", "held-by-sandbox", "busy"])),
  }),
  later: machine.extend({
    agent,
    pairings: z.array(
      pairing.extend({
        mirroring: z.enum(["on", "off"]).optional(),
        conflictedPaths: z
          .array(
            z.object({
              path: z.string(),
              local: change,
              sandbox: change,
              nature: z.enum(["derived-leftover", "both-edited"]),
            }),
          )
          .max(24)
          .optional(),
      }),
    ),
    ports: z.array(port(["mirrored", "held-by-sandbox", "busy", "ignored"])),
  }),
};

/** Carries a TCP connection in a WebSocket's binary messages, as both ends of upstream's tunnel do. */
export function joinTunnel(socket: WebSocket, tcp: Socket): void {
  const stream = createWebSocketStream(socket).on("error", () => {});
  tcp.on("error", () => {}).on("close", () => socket.terminate());
  socket.on("close", () => tcp.destroy());
  stream.pipe(tcp).pipe(stream);
}

/** An intentic sandbox's sync routes on loopback, in front of OpenSSH's own server. Its `/` is a scratch folder. */
export async function mockSandbox(world: World) {
  let [id, token] = ["", ""];
  const computer = world.computer();
  const sshd = await startSshd(computer);
  if (!sshd) throw new Error("OpenSSH is not installed.");
  const state = {
    ports: [] as unknown[],
    reports: [] as unknown[],
    /** The machine that syncs the files. */
    holder: undefined as string | undefined,
    isRevoked: false,
    version: "later" as keyof typeof REPORT_SHAPES,
    /** The status with which `/ports` fails, if it is to. */
    portsFail: 0,
  };
  const mock = await mockServer(world, async (request, response) => {
    const body = String(Buffer.concat(await request.toArray()));
    const route = `${request.method} ${request.url}`;
    const reply = (status: number, json: unknown) => void response.writeHead(status).end(JSON.stringify(json));
    if (route === "GET /health") return reply(200, { ok: true, sandboxId: id });
    if (route === "POST /system/authorized-key") {
      const mode = request.headers["x-intentic-pair"];
      const { key } = JSON.parse(body);
      if (mode !== "sync" && mode !== "mirror") return reply(401, { error: "pairing expired" });
      if (!/^ssh-ed25519 [A-Za-z0-9+/=]+( \S+)?$/.test(key)) return reply(400, { error: "invalid key" });
      if (mode === "sync" && state.holder && request.headers["x-intentic-sync-takeover"] !== "1")
        return reply(423, { error: "locked", machine: state.holder });
      writeFileSync(computer.path("ssh", "user.pub"), `${key}\n`);
      [state.isRevoked, token] = [false, newSecret("ist_")];
      return reply(200, { ok: true, syncToken: token, mode });
    }
    if (state.isRevoked || request.headers["x-intentic-sync"] !== token) return reply(401, { error: "unauthorized" });
    if (route === "GET /ports") return reply(state.portsFail || 200, { ports: state.ports });
    if (route === "POST /system/sync/report" && !REPORT_SHAPES[state.version].safeParse(JSON.parse(body)).success)
      return reply(400, { error: "malformed report" });
    if (route === "POST /system/sync/report") state.reports.push(JSON.parse(body));
    else if (route === "DELETE /system/authorized-key") state.isRevoked = true;
    else return reply(404, { error: "not found" });
    reply(200, { ok: true });
  });
  const tunnels = new WebSocketServer({
    server: mock.server,
    path: "/system/sync/ssh",
    verifyClient: ({ req }: { req: { headers: Record<string, unknown> } }) =>
      !state.isRevoked && req.headers["x-intentic-sync"] === token,
  });
  tunnels.on("connection", (socket) =>
    joinTunnel(socket, connect({ port: sshd.port, host: "127.0.0.1", noDelay: true })),
  );
  const workspace = computer.folder("work");
  mkdirSync(computer.path("history", "gits"), { recursive: true });

  const publicSockets = new Set<Socket>();

  /** Gives it an https:// URL with an id in it, which a proxy takes to loopback. */
  async function publish() {
    const port = await freePort(28_000, 4000);
    id = (port - 28_000).toString(16).padStart(6, "0").padEnd(12, "a");
    const name = `sandbox-${id}.test`;
    const [key, certificate] = [computer.path("tls.key"), computer.path("tls.crt")];
    const subject = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=DNS:${name}`];
    const files = ["-nodes", "-keyout", key, "-out", certificate];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", ...files, ...subject],
      { stdio: "ignore" },
    );
    const front = createTlsServer({ key: readFileSync(key), cert: readFileSync(certificate) }, (socket) => {
      publicSockets.add(socket.once("close", () => publicSockets.delete(socket)));
      mock.server.emit("connection", socket);
    });
    await once(front.listen(0, "127.0.0.1"), "listening");
    world.defer(() => front.close());
    return {
      url: `https://${name}:${(front.address() as AddressInfo).port}`,
      proxy: await mockProxy(world),
      certificate,
      /** Opens the loopback port that the id stands for. */
      openLoopback() {
        const relay = Object.assign(new Relay(mock.port), { port });
        world.defer(() => relay.close());
        return relay.open();
      },
    };
  }

  return Object.assign(state, {
    publish,
    publicSockets: () => publicSockets.size,
    url: mock.url,
    computer,
    workspace,
    tunnels,
    gitFolder: (name: string) => path.join(computer.path("history", "gits"), encodeURIComponent(name)),
    /** A computer that knows where this sandbox keeps its `/work`. The code to pair with is `sync` or `mirror`. */
    machine: (env: Record<string, string> = {}): Computer =>
      world.computer({
        env: {
          TOWLINE_SANDBOX_ROOT: computer.home,
          TOWLINE_SANDBOX_USER: userInfo().username,
          TOWLINE_SANDBOX_POLL_MS: "100",
          ...env,
        },
      }),
  });
}
