import * as z from "zod";
import { portSchema } from "./sync-report.ts";

/** What can be asked of a pairing, by the CLI on its machine and by its hub alike. */
export const syncCommandSchema = z.discriminatedUnion("verb", [
  z.object({ verb: z.literal(["pause", "resume", "flush", "clean", "confirm", "refill", "unpair"]) }),
  z.object({ verb: z.literal(["mirror", "autoheal"]), on: z.boolean() }),
  z.object({ verb: z.literal(["ignore", "unignore"]), port: portSchema }),
  /** `local` is the machine's copy and `remote` the workspace's, whoever asks. */
  z.object({ verb: z.literal("resolve"), path: z.string().min(1).max(4096), keep: z.enum(["local", "remote"]) }),
]);
export type SyncCommand = z.infer<typeof syncCommandSchema>;

/** What was done, in a sentence. A refusal is an error. */
export const syncOutcomeSchema = z.object({ message: z.string().max(8192) });
export type SyncOutcome = z.infer<typeof syncOutcomeSchema>;
