// What a machine says about its labels, its fences and its agent software.
import * as z from "zod";
import { CAP_RANGES, type CapName } from "./caps.ts";
import { MAX_LABELS } from "./labels.ts";

function capSchema(name: CapName) {
  const [least, most] = CAP_RANGES[name];
  return z.number().min(least).max(most);
}

const memory = capSchema("memory").int().describe("In bytes");
const cpus = capSchema("cpus").describe("In cores");
const processes = capSchema("processes").int().describe("Threads count too");

export const capsSchema = z.object({ memory, cpus, processes }).partial();
export const capsChangeSchema = z.object({
  memory: memory.nullish(),
  cpus: cpus.nullish(),
  processes: processes.nullish(),
});

const labelList = z.array(z.string().max(200)).max(MAX_LABELS);
export const labelsSchema = z.object({
  /** By the machine's owner. */
  set: labelList,
  /** By the machine itself. */
  found: labelList,
});
export type Labels = z.infer<typeof labelsSchema>;

export const wantedLabelsSchema = labelList.describe("Labels that the machine must all have, such as gpu or arm64");

export const placementSchema = z.object({
  /** Why this machine was chosen. */
  why: z.string(),
  passedOver: z.array(z.object({ machine: z.string(), why: z.string() })),
});
export type Placement = z.infer<typeof placementSchema>;

export const fenceSchema = z.object({
  /** As the kernel has them, not as they were asked for. */
  caps: capsSchema,
  /** How many of the session's processes were killed for lack of memory. */
  memoryKills: z.number(),
  confined: z.boolean(),
});
export type Fence = z.infer<typeof fenceSchema>;

export const cappingSchema = z.object({
  /** Such as "systemd". Absent where no cap can be enforced. */
  backend: z.string().optional(),
  enforces: z.array(z.string()),
  /** Why some cap cannot be enforced, with the remedy. */
  problem: z.string().optional(),
  /** The owner's caps on every session, which a hub can only lower. */
  most: capsSchema,
});
export type Capping = z.infer<typeof cappingSchema>;

export const softwareSchema = z.object({
  /** The program's name. */
  name: z.string(),
  title: z.string(),
  /** The version that new sessions get. Absent when Towline has installed none. */
  version: z.string().optional(),
  /** Every version on the disk. */
  kept: z.array(z.string()),
  pinnedBy: z.enum(["machine", "hub"]).optional(),
  /** Whether it is being changed. */
  busy: z.boolean(),
});
export type Software = z.infer<typeof softwareSchema>;

export const fleetOfferSchema = z.object({
  capping: cappingSchema,
  confinedKinds: z.array(z.string()),
  software: z.array(softwareSchema),
  /** Whether this hub may change the software. */
  managesSoftware: z.boolean(),
});
export type FleetOffer = z.infer<typeof fleetOfferSchema>;

/** Never a range, a tag or an address, any of which would let a hub say what code is fetched. */
export const versionSchema = z
  .string()
  .max(100)
  .regex(/^\d+\.\d+\.\d+(-[\dA-Za-z][\dA-Za-z.-]*)?$/, "A version is three numbers, such as 2.1.0");

export const softwareChangeSchema = z.object({
  name: z.string().max(100),
  /** `install` takes the latest version unless one is given; `pin` keeps the current one unless one is given. */
  action: z.enum(["install", "pin", "unpin", "remove"]),
  version: versionSchema.optional(),
});
export type SoftwareChange = z.infer<typeof softwareChangeSchema>;
