// What a machine says about its labels, its fences and its agent software.
import * as z from "zod";
import { capsSchema, describeCaps, namesOf } from "./caps.ts";

/** In place of a machine's name: the one with the most room. A machine that is really called this comes first. */
export const AUTO_MACHINE = "auto";
export const MAX_LABELS = 64;
/** Other names for what a machine finds by itself. */
const LABEL_ALIASES = new Map([
  ["aarch64", "arm64"],
  ["amd64", "x64"],
  ["x86_64", "x64"],
  ["darwin", "macos"],
]);

export const labelSchema = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._=:-]{0,63}$/u, "A label is up to 64 letters, digits and the signs . _ = : -");

/** Reads labels as users type them: separated by commas or spaces, in any letter case. */
export function parseLabels(words: string[]): string[] {
  const labels = words
    .flatMap((word) =>
      word
        .normalize()
        .toLowerCase()
        .split(/[\s,]+/),
    )
    .filter(Boolean);
  for (const label of labels) {
    const issue = labelSchema.safeParse(label).error?.issues[0];
    if (issue) throw new Error(`"${label}" cannot be a label. ${issue.message}.`);
  }
  return [...new Set(labels.map((label) => LABEL_ALIASES.get(label) ?? label))];
}

const labelList = z.array(z.string().max(200)).max(MAX_LABELS);
export const labelsSchema = z.object({
  /** By the machine's owner. */
  set: labelList,
  /** By the machine itself. */
  found: labelList,
});
export type Labels = z.infer<typeof labelsSchema>;

export function allLabels(labels?: Labels): string[] {
  return [...new Set([...(labels?.set ?? []), ...(labels?.found ?? [])])];
}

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

/** Empty when there is nothing to say. */
export function describeFence(fence?: Fence): string {
  if (!fence) return "";
  const { confined, caps, memoryKills } = fence;
  const kills = `${memoryKills} ${memoryKills === 1 ? "process" : "processes"} killed for lack of memory`;
  const parts = [
    confined && "confined",
    namesOf(caps).length > 0 && `at most ${describeCaps(caps)}`,
    memoryKills > 0 && kills,
  ];
  return parts.filter(Boolean).join("; ");
}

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
