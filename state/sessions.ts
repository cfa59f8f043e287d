import * as z from "zod";
import { type Ending, endingSchema, kindNameSchema } from "../protocol/api/sessions.ts";
import { capsSchema } from "../protocol/fleet.ts";
import { lastingFacts } from "../protocol/lasting-facts.ts";
import { KEPT_ENDED, MAX_SESSIONS } from "../protocol/session-host-contract.ts";
import { projectReferenceSchema, worktreeSchema } from "../protocol/session-work.ts";
import { StateFile } from "./state-file.ts";

/** What it takes to start a session again. Nothing that was typed or printed belongs here. */
const recordSchema = z.looseObject({
  id: z.string(),
  /** The `sandboxId` of the link that asked for it. */
  link: z.string(),
  kind: z.string(),
  dir: z.string(),
  /** `dir` is within it, and may be outside the roots. */
  worktree: worktreeSchema.optional(),
  project: projectReferenceSchema.optional(),
  name: z.string().optional(),
  created: z.number(),
  startedBy: z.string(),
  /** The UUID under which a kind that takes one keeps its conversation. */
  conversation: z.string(),
  cols: z.number(),
  rows: z.number(),
  acp: z.boolean().optional(),
  /** What an ACP agent was asked to start with. Later changes are in its own memory. */
  mode: z.string().optional(),
  model: z.string().optional(),
  /** As they were asked for. The machine's own caps may lower them. */
  caps: capsSchema.optional(),
  restored: z.number().optional(),
  /** How often it has changed machine, and when it came to this one. */
  generation: z.number().optional(),
  arrived: z.number().optional(),
  /** Whether `conversation` names one that came along, even for an agent that chooses its own ids. */
  knowsConversation: z.boolean().optional(),
  /** The move for which its program was stopped. Only the hub's word starts it again. */
  moving: z.string().optional(),
  ending: endingSchema.optional(),
});
export type SessionRecord = z.infer<typeof recordSchema>;

const ownKindSchema = z.looseObject({
  name: z.string(),
  command: z.array(z.string()).min(1),
  acp: z.boolean().optional(),
  /** Arguments that are added when a session is restored. */
  resume: z.array(z.string()).optional(),
});
export type OwnKind = z.infer<typeof ownKindSchema>;

const limit = z.number().int().min(0).max(MAX_SESSIONS);

const sessionsSchema = z.looseObject({
  /** The sessions that should be running. One whose holder is gone is restored. */
  sessions: z.array(recordSchema).default(() => []),
  ended: z.array(recordSchema).default(() => []),
  kinds: z.array(ownKindSchema).default(() => []),
  limits: z.looseObject({ machine: limit, link: limit }).default(() => ({ machine: 32, link: 16 })),
});
export type SessionsState = z.infer<typeof sessionsSchema>;

export const sessionsState = new StateFile("sessions.json", 1, sessionsSchema);

/** Adds a kind, in place of any of that name unless `keepExisting`. A running worker notices by itself. */
export async function addKind(kind: OwnKind, { keepExisting = false } = {}): Promise<void> {
  const name = kindNameSchema.safeParse(kind.name);
  if (!name.success) throw new Error(`"${kind.name}" cannot name a kind. ${name.error.issues[0]?.message}.`);
  await sessionsState.update(({ kinds }) => {
    const index = kinds.findIndex((known) => known.name === kind.name);
    if (index < 0) kinds.push(kind);
    else if (!keepExisting) kinds[index] = kind;
  });
}

/** Notes that sessions have ended, so that they are not restored. */
export function recordEnding(ids: string[], ending: Ending): Promise<void> {
  return sessionsState.update((state) => {
    const ended = state.sessions.filter(({ id }) => ids.includes(id)).map((record) => ({ ...record, ending }));
    state.sessions = state.sessions.filter(({ id }) => !ids.includes(id));
    state.ended = [...state.ended, ...ended].slice(-KEPT_ENDED);
  });
}

/** Tells a stop that was asked for from a shutdown, which sends the same signals. It never keeps a stop from going on. */
export async function markSessionsStopped(): Promise<void> {
  const ids = sessionsState.read().state.sessions.map(({ id }) => id);
  if (ids.length > 0) await recordEnding(ids, { at: Date.now(), reason: "stopped with the agent" }).catch(() => {});
}

/** What the record alone can say of a session: that it was started, not that it runs. */
export function storedSession(record: SessionRecord) {
  const { link, restored, ending, generation, arrived, moving } = record;
  const state = ending ? ("ended" as const) : moving ? ("moving" as const) : ("offline" as const);
  return {
    ...lastingFacts(record),
    link,
    restored: restored === arrived ? undefined : restored,
    generation,
    moving,
    state,
    viewers: [],
  };
}
