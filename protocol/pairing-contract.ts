// A pairing's routes at the hub, and the calls that a Towline hub makes on the socket that a pairing keeps open.
import { oc } from "@orpc/contract";
import * as z from "zod";
import { towlineHubSchema } from "./enrolment.ts";
import { syncCommandSchema, syncOutcomeSchema } from "./sync-commands.ts";
import { pairingModeSchema, portSchema } from "./sync-report.ts";

export const PAIRING_ROUTES = {
  pair: "/system/sync/pair",
  key: "/system/authorized-key",
  ports: "/ports",
  report: "/system/sync/report",
  control: "/system/sync/control",
  /** With `?port=`: one TCP connection to a listed port. */
  forward: "/system/sync/forward",
  /** With `?repository=`: `git upload-pack` in a listed repository. */
  git: "/system/sync/git",
} as const;

export const TAKEOVER_HEADER = "x-intentic-sync-takeover";

export const MAX_PORTS = 1000;
export const MAX_REPOSITORIES = 1000;
/** How many folders below the workspace's own a repository may lie. */
export const MAX_REPOSITORY_DEPTH = 4;

export const keyRequestSchema = z.object({
  /** An OpenSSH public key line. Its one-word comment names the machine. */
  key: z.string(),
  /** Takes ports alone, although the code would give files too. */
  portsOnly: z.boolean().optional(),
  /** Lets a hub on the same computer refuse a folder that overlaps its workspace. */
  folder: z.object({ path: z.string(), mounts: z.string() }).optional(),
});
export type KeyRequest = z.infer<typeof keyRequestSchema>;

export const syncEnrolmentSchema = z.object({
  syncToken: z.string().min(1),
  mode: pairingModeSchema,
  towline: towlineHubSchema.optional(),
});

const workspacePortSchema = z.object({
  port: portSchema,
  /** The address at which the hub dials it. */
  host: z.string().max(64),
  command: z.string().max(256).optional(),
});
export type WorkspacePort = z.infer<typeof workspacePortSchema>;

const workspaceRepositorySchema = z.object({
  /** Relative to the workspace, with `/` between names; empty for the workspace itself. */
  path: z.string().max(4096),
  /** Changes when another repository takes that path, as in a workspace that was made afresh. */
  identity: z.string().max(128).optional(),
  /** Absent while HEAD is detached. */
  branch: z.string().max(1024).optional(),
  commit: z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/),
});
export type WorkspaceRepository = z.infer<typeof workspaceRepositorySchema>;

/** The machine is the server, as on a link. Each list is whole, and is sent on connect and after every change. */
export const pairingContract = {
  /** `network` names the hub's loopback, so that a machine which shares it can tell. */
  setPorts: oc.input(z.object({ ports: z.array(workspacePortSchema).max(MAX_PORTS), network: z.string().max(128) })),
  setRepositories: oc.input(z.array(workspaceRepositorySchema).max(MAX_REPOSITORIES)),
  run: oc.input(syncCommandSchema).output(syncOutcomeSchema),
};
