import * as z from "zod";
import { StateFile } from "./state-file.ts";

const programSchema = z.object({ build: z.string(), folder: z.string(), node: z.string() });

const orderSchema = z.discriminatedUnion("kind", [
  /** Install the signed release of that version from that feed. */
  z.looseObject({ kind: z.literal("upgrade"), version: z.string(), feed: z.string() }),
  /** Move to a program that is on this computer already. */
  z.looseObject({ kind: z.enum(["rollback", "switch"]), program: programSchema }),
]);
export type Order = z.infer<typeof orderSchema>;

const jobSchema = z.looseObject({
  id: z.string(),
  order: orderSchema,
  /** How many workers have begun it. */
  attempts: z.number(),
  /** Written before the agent is touched. A worker that finds it knows that its predecessor died in the trial. */
  trial: z.object({ from: programSchema, to: programSchema }).optional(),
});
export type Job = z.infer<typeof jobSchema>;

const outcomeSchema = z.looseObject({
  id: z.string(),
  order: orderSchema,
  at: z.number(),
  /** `failed` left the agent untouched. */
  ending: z.enum(["done", "failed", "rolled-back"]),
  message: z.string(),
});
export type Outcome = z.infer<typeof outcomeSchema>;

export const upgradeState = new StateFile(
  "upgrade.json",
  1,
  z.looseObject({
    jobs: z.array(jobSchema).default(() => []),
    /** The latest first. */
    outcomes: z.array(outcomeSchema).default(() => []),
  }),
);

const KEPT_OUTCOMES = 10;

/** Takes jobs off the list, and keeps how they ended. */
export function endJobs(ids: string[], ending: Outcome["ending"], message: string): Promise<void> {
  return upgradeState.update((state) => {
    const ended = state.jobs.filter(({ id }) => ids.includes(id));
    state.jobs = state.jobs.filter((job) => !ended.includes(job));
    state.outcomes.unshift(...ended.map(({ id, order }) => ({ id, order, at: Date.now(), ending, message })));
    state.outcomes.splice(KEPT_OUTCOMES);
  });
}

/** An upgrade that was taken up again would start the agent that is being stopped. It never keeps a stop from going on. */
export async function withdrawJobs(): Promise<void> {
  const ids = upgradeState.read().state.jobs.map(({ id }) => id);
  if (ids.length > 0) await endJobs(ids, "failed", "The agent was stopped during the upgrade.").catch(() => {});
}
