// The sandbox containers on a machine, and what can be done with them. Every value that reaches a command line has a
// closed form, and none can pass for an option.
import * as z from "zod";

export const slugSchema = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,127}$/, "A slug is letters, digits, dots, dashes and underscores");
export const hashSchema = z.string().regex(/^(sha256:)?[0-9a-f]{6,128}$/i, "A hash is hexadecimal");
const codeSchema = z
  .string()
  .trim()
  .regex(/^\w[\w.~+/=:-]{0,4095}$/, "A code is one word that starts with a letter or digit");
const fileContent = z.string().max(1024 * 1024);

/** `null` goes back to the default; what is left out stays as it is. */
export const resourcesSchema = z.object({
  memoryGib: z.int().positive().nullable().optional(),
  cpus: z.int().positive().nullable().optional(),
  privileged: z.boolean().optional(),
  gpu: z.boolean().optional(),
});
export type Resources = z.infer<typeof resourcesSchema>;

export const POWER_OPS = ["start", "stop", "restart"] as const;
export const SWAP_OPS = ["prepare", "update", "rebuild", "rollback"] as const;
const OTHER_OPS = ["reshape", "reconnect", "remove", "logs", "runner-up", "runner-remove"] as const;

export const sandboxFlowSchema = z.object({
  op: z.enum([...POWER_OPS, ...SWAP_OPS, ...OTHER_OPS]),
  slug: slugSchema,
  /** For `rebuild`: the approved environment. */
  hash: hashSchema.optional(),
  /** For `reshape`. */
  resources: resourcesSchema.optional(),
  /** For `reconnect`. */
  setupCode: codeSchema.optional(),
  /** This and the rest are for `runner-up`. */
  parentUrl: z
    .string()
    .regex(/^https?:\/\/[!-~]{1,2048}$/, "Give an http or https URL")
    .optional(),
  pair: z
    .string()
    .regex(/^[!-~]{1,4096}$/, "A pairing code is one word")
    .optional(),
  definition: fileContent.optional(),
  overlay: fileContent.optional(),
  overlayHash: hashSchema.optional(),
});
export type SandboxFlow = z.infer<typeof sandboxFlowSchema>;

/** A flow streams lines, then one result or error. A refusal is an error. */
export const flowEventSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("line"), text: z.string() }),
  z.object({ kind: z.literal("result"), message: z.string() }),
  z.object({ kind: z.literal("error"), message: z.string() }),
]);
export type FlowEvent = z.infer<typeof flowEventSchema>;

export const sandboxSchema = z.object({
  slug: z.string(),
  container: z.string(),
  running: z.boolean(),
  image: z.string(),
  /** Absent when the sandbox has no tunnel container. */
  tunnelRunning: z.boolean().optional(),
  /** Its share of the machine. Without `memoryBytes` or `cpus`, that has no cap. */
  resources: z
    .object({
      memoryBytes: z.number().optional(),
      cpus: z.number().optional(),
      privileged: z.boolean(),
      gpu: z.boolean(),
      /** What the owner asked of the runtime, and what the sandbox's environment did. */
      hostRuntime: z.array(z.string()),
      overlayRuntime: z.array(z.string()),
    })
    .optional(),
});
export type Sandbox = z.infer<typeof sandboxSchema>;
