// What Docker's answers say about the sandboxes. They are known by their names alone.
import * as z from "zod";
import type { POWER_OPS, Sandbox } from "../../../protocol/sandbox-fleet.ts";

export const CONTAINER_PREFIX = "intentic-sandbox-";
const TUNNEL_PREFIX = `${CONTAINER_PREFIX}tunnel-`;

/** From `docker ps --format '{{json .}}'`. A tunnel's name without its sandbox is a sandbox that is called so. */
export function parseSandboxes(listing: string): Sandbox[] {
  const rowSchema = z.object({ Names: z.string(), State: z.string(), Image: z.string() });
  const rows = new Map(
    jsonLines(listing).flatMap((line) => {
      const row = rowSchema.parse(line);
      const name = row.Names.split(",").find((known) => known.startsWith(CONTAINER_PREFIX) && !known.includes("/"));
      return name ? [[name, row] as const] : [];
    }),
  );
  const isTunnel = (name: string): boolean =>
    name.startsWith(TUNNEL_PREFIX) && rows.has(CONTAINER_PREFIX + name.slice(TUNNEL_PREFIX.length));
  return [...rows]
    .filter(([container]) => !isTunnel(container))
    .map(([container, { State, Image }]) => {
      const slug = container.slice(CONTAINER_PREFIX.length);
      const tunnel = rows.get(TUNNEL_PREFIX + slug);
      const tunnelRunning = tunnel && tunnel.State === "running";
      return { slug, container, running: State === "running", image: Image, tunnelRunning };
    })
    .sort((a, b) => (a.slug < b.slug ? -1 : 1));
}

/** Each container's share of the machine, from `docker inspect --format '{{json .}}'`. Of its environment, which holds secrets, only two settings are kept. */
export function parseShares(inspection: string): Map<string, Sandbox["resources"]> {
  const request = z.object({ Driver: z.string().nullish(), Capabilities: z.array(z.array(z.string())).nullish() });
  const containerSchema = z.object({
    Name: z.string(),
    Config: z.object({ Env: z.array(z.string()).nullish() }),
    HostConfig: z.object({
      Memory: z.number().default(0),
      NanoCpus: z.number().default(0),
      Privileged: z.boolean().default(false),
      DeviceRequests: z.array(request).nullish(),
    }),
  });
  return new Map(
    jsonLines(inspection).map((line) => {
      const { Name, Config, HostConfig: host } = containerSchema.parse(line);
      const words = (setting: string): string[] =>
        Config.Env?.findLast((entry) => entry.startsWith(setting))
          ?.slice(setting.length)
          .match(/\S+/g) ?? [];
      const share = {
        memoryBytes: host.Memory || undefined,
        cpus: host.NanoCpus / 1e9 || undefined,
        privileged: host.Privileged,
        gpu: (host.DeviceRequests ?? []).some(
          (it) => it.Driver === "nvidia" || it.Capabilities?.flat().includes("gpu"),
        ),
        hostRuntime: words("SANDBOX_RUNTIME="),
        overlayRuntime: words("SANDBOX_OVERLAY_RUNTIME="),
      };
      return [Name.replace(/^\//, ""), share];
    }),
  );
}

function jsonLines(text: string): unknown[] {
  return text.split("\n").flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : []));
}

/** Nothing may be routed to a sandbox that is down: its tunnel stops first and starts last. Docker acts on several names at once, so each is a command. */
export function powerCommands(op: (typeof POWER_OPS)[number], sandbox: Sandbox): string[][] {
  const tunnel = (verb: string): string[][] =>
    sandbox.tunnelRunning === undefined ? [] : [[verb, TUNNEL_PREFIX + sandbox.slug]];
  return [
    ...(op === "start" ? [] : tunnel("stop")),
    [op, sandbox.container],
    ...(op === "stop" ? [] : tunnel("start")),
  ];
}
