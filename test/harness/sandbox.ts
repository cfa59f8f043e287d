import { mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { userInfo } from "node:os";
import path from "node:path";
import { createWebSocketStream, WebSocketServer } from "ws";
import * as z from "zod";
import type { Computer } from "./computer.ts";
import { mockServer } from "./mock-server.ts";
import { startSshd } from "./sshd.ts";
import { findProgram } from "./wait.ts";
import type { World } from "./world.ts";

export const hasMutagen = Boolean(findProgram("mutagen"));
export const hasSshd = Boolean(findProgram("sshd") && findProgram("ssh"));

const TOKEN = "ist_mock";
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

/** An intentic sandbox's sync routes on loopback, in front of OpenSSH's own server. Its `/` is a scratch folder. */
export async function mockSandbox(world: World, { port: wanted = 0, id = "" } = {}) {
  const computer = world.computer();
  const sshd = await startSshd(computer);
  if (!sshd) throw new Error("OpenSSH is not installed.");
  const state = {
    ports: [] as unknown[],
    reports: [] as unknown[],
    requests: [] as string[],
    /** The machine that syncs the files. */
    holder: undefined as string | undefined,
    isRevoked: false,
    /** The status with which `/ports` fails, if it is to. */
    portsFail: 0,
  };
  const mock = await mockServer(
    world,
    async (request, response) => {
      const body = String(Buffer.concat(await request.toArray()));
      const route = `${request.method} ${request.url}`;
      const reply = (status: number, json: unknown) => void response.writeHead(status).end(JSON.stringify(json));
      state.requests.push(route);
      if (route === "GET /health") return reply(200, { ok: true, sandboxId: id });
      if (route === "POST /system/authorized-key") {
        const mode = request.headers["x-intentic-pair"];
        const { key } = JSON.parse(body);
        if (mode !== "sync" && mode !== "mirror") return reply(401, { error: "pairing expired" });
        if (!/^ssh-ed25519 [A-Za-z0-9+/=]+( \S+)?$/.test(key)) return reply(400, { error: "invalid key" });
        if (mode === "sync" && state.holder && request.headers["x-intentic-sync-takeover"] !== "1")
          return reply(423, { error: "locked", machine: state.holder });
        writeFileSync(computer.path("ssh", "user.pub"), `${key}\n`);
        state.isRevoked = false;
        return reply(200, { ok: true, syncToken: TOKEN, mode });
      }
      if (state.isRevoked || request.headers["x-intentic-sync"] !== TOKEN) return reply(401, { error: "unauthorized" });
      if (route === "GET /ports") return reply(state.portsFail || 200, { ports: state.ports });
      if (route === "POST /system/sync/report") state.reports.push(JSON.parse(body));
      else if (route === "DELETE /system/authorized-key") state.isRevoked = true;
      else return reply(404, { error: "not found" });
      reply(200, { ok: true });
    },
    wanted,
  );
  const tunnels = new WebSocketServer({
    server: mock.server,
    path: "/system/sync/ssh",
    verifyClient: ({ req }: { req: { headers: Record<string, unknown> } }) =>
      !state.isRevoked && req.headers["x-intentic-sync"] === TOKEN,
  });
  tunnels.on("connection", (socket) => {
    const [stream, tcp] = [
      createWebSocketStream(socket),
      connect({ port: sshd.port, host: "127.0.0.1", noDelay: true }),
    ];
    stream
      .on("error", () => {})
      .pipe(tcp)
      .on("error", () => {})
      .on("close", () => socket.terminate())
      .pipe(stream);
    socket.on("close", () => tcp.destroy());
  });
  const workspace = computer.folder("work");
  mkdirSync(computer.path("history", "gits"), { recursive: true });

  return Object.assign(state, {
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
