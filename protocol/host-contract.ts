// What a machine serves to a hub. The machine dials, and is the oRPC server on that socket.

import { type ContractRouterClient, eventIterator, oc, type } from "@orpc/contract";
import * as z from "zod";
import { labelsSchema } from "./fleet.ts";
import { flowEventSchema, sandboxFlowSchema } from "./sandbox-fleet.ts";
import { SCOPES } from "./scopes.ts";
import type { MachineReport } from "./sync-report.ts";
import { upgradeContract } from "./upgrade-contract.ts";

const switchSchema = z.enum(["on", "off"]).optional().catch("off");

export const pushedScopesSchema = z.object({
  read: switchSchema,
  write: switchSchema,
  shell: switchSchema,
  destructive: switchSchema,
  screen: switchSchema,
  sandboxes: switchSchema,
  sessions: switchSchema,
  /** Upstream's mouse and keyboard scope, which grants nothing here. */
  control: switchSchema,
  /** Later versions of the protocol fold this into `sandboxes`; it is honoured when sent. */
  sandboxRemove: switchSchema,
  /** One absolute or `~` path per line. */
  roots: z.string().max(65_536).optional(),
});
export type PushedScopes = z.infer<typeof pushedScopesSchema>;

export const hostFactsSchema = z.object({
  /** As people call it, with its version. */
  os: z.string(),
  /** `linux`, `macos` or `windows`. Upstream's agent does not say. */
  platform: z.string().optional(),
  arch: z.string(),
  shell: z.string(),
  home: z.string(),
  roots: z.array(z.string()),
  engine: z.object({ memoryBytes: z.number(), cpus: z.number() }).optional(),
  hostname: z.string().optional(),
  wsl: z.object({ distro: z.string() }).optional(),
  wslDistros: z.array(z.string()).optional(),
});
export type HostFacts = z.infer<typeof hostFactsSchema>;

export const vitalsSchema = z.object({
  build: z.string(),
  memory: z.object({ free: z.number(), total: z.number() }),
  cpus: z.number(),
  load: z.number(),
  disk: z.object({ free: z.number(), total: z.number() }).optional(),
  labels: labelsSchema.optional(),
  /** What applies: the machine's ceiling, cut down by what the hub pushed. */
  scopes: z.array(z.string()),
  roots: z.array(z.string()),
  workers: z.record(z.string(), z.object({ state: z.string(), restarts: z.number() })),
});
export type Vitals = z.infer<typeof vitalsSchema>;

export const hubGrantSchema = z.object({
  scopes: z.array(z.enum(SCOPES)),
  // The machine drops a root that it cannot place, and takes an empty one for no limit.
  roots: z
    .array(
      z
        .string()
        .max(4096)
        .regex(
          /^(~|(~?[\\/]|[A-Za-z]:[\\/]).*)$/,
          "A root is a whole path on that machine, such as /srv/app or '~/work'",
        ),
    )
    .max(64),
});

const ok = z.object({ ok: z.literal(true) });

export const hostContract = {
  describe: oc.output(hostFactsSchema),
  setScopes: oc.input(pushedScopesSchema).output(ok),
  ping: oc.output(ok),
  /** One JSON-RPC message, and its reply. A notification has none. */
  mcp: oc.input(type<unknown>()).output(type<unknown>()),
  runSandboxFlow: oc.input(sandboxFlowSchema).output(eventIterator(flowEventSchema)),
  /** This computer's pairings and ports, for an intentic sandbox. */
  report: oc.output(type<MachineReport>()),
  vitals: oc.output(vitalsSchema),
  ...upgradeContract,
};
export type HostClient = ContractRouterClient<typeof hostContract>;
