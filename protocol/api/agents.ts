import { eventIterator } from "@orpc/contract";
import * as z from "zod";
import { MAX_PAGE_EVENTS } from "../agent-limits.ts";
import { choiceIdSchema } from "../agent-status.ts";
import { answerSchema, questionSchema, transcriptEventSchema } from "../transcript.ts";
import { forOwner, forViewer } from "./access.ts";
import { chosenSession as chosen, sessionIdSchema, sessionSchema } from "./sessions.ts";

export const approvalSchema = questionSchema.extend({
  session: sessionIdSchema,
  machine: z.string(),
  at: z.number(),
  answer: answerSchema.extend({ at: z.number() }).optional(),
});
export type Approval = z.infer<typeof approvalSchema>;

export const notificationSchema = z.object({
  session: sessionIdSchema,
  reason: z.enum(["approval", "finished", "attention", "ended"]),
  title: z.string(),
  /** Gives away nothing that the agent said or is about to run. */
  text: z.string(),
  detail: z.string().optional(),
});
export type Notification = z.infer<typeof notificationSchema>;

export const webhookSchema = z.object({
  url: z.url({ protocol: /^https?$/, error: "Give an http or https address, such as https://ntfy.sh/TOPIC" }).max(2000),
  /** Sent as a bearer token. */
  token: z
    .string()
    .trim()
    .regex(/^[!-~]{1,2000}$/, "A token is printable ASCII without spaces")
    .optional(),
  /** Whether to send commands, file names and the agent's words along. */
  details: z.boolean().default(false),
});
export type Webhook = z.infer<typeof webhookSchema>;

const seq = z.number().int().min(0);
const pageQuery = chosen.extend({
  /** The first events after this `seq`. Without it, the last ones. */
  after: seq.optional(),
  before: seq.optional(),
  limit: z.number().int().min(1).max(MAX_PAGE_EVENTS).default(1000),
  /** With `after`: how many seconds to wait for an event when there is none yet. */
  wait: z.number().min(0).max(60).default(0),
});
export type PageQuery = Omit<z.infer<typeof pageQuery>, "id">;

const pageSchema = z.object({
  events: z.array(transcriptEventSchema),
  /** The `after` with which to read on. */
  cursor: z.number(),
  /** The `seq` of the transcript's newest event. */
  newest: z.number(),
  /** The session has ended, and its transcript is complete. */
  ended: z.boolean(),
});
export type Page = z.infer<typeof pageSchema>;

const keptTranscriptSchema = z.object({ id: sessionIdSchema, at: z.number(), events: z.number(), prompt: z.string() });
export type KeptTranscript = z.infer<typeof keptTranscriptSchema>;

/** An approval's id, or a start of it that is unique. */
const chosenApproval = z.object({ id: z.string().trim().min(1).max(100) });
const answering = chosenApproval.extend({
  /** The id of one of its options. The default is the one for this call alone. */
  option: choiceIdSchema.optional(),
});

export const agentFamilies = {
  agent: {
    /** A page of an ACP session's events, oldest first. */
    transcript: forViewer.input(pageQuery).output(pageSchema),
    /** The same page with the pieces of each message, tool call and approval joined. */
    getConversation: forViewer.input(pageQuery).output(pageSchema),
    /** The events after a `seq` and then live, until the session ends. */
    subscribe: forViewer.input(chosen.extend({ after: seq.default(0) })).output(eventIterator(transcriptEventSchema)),
    /** The transcripts whose sessions have left the list, newest first. `prompt` is the start of the first message. */
    listTranscripts: forViewer.output(z.array(keptTranscriptSchema)),
    removeTranscript: forOwner.input(z.object({ id: sessionIdSchema })),
    /** An attachment's bytes in base64, from the machine. */
    attachment: forViewer.input(chosen.extend({ file: z.string().max(300) })).output(z.string()),
    /** Ends the turn. The next queued message then has its own. */
    cancel: forOwner.input(chosen),
    unqueue: forOwner.input(chosen.extend({ message: choiceIdSchema })),
    /** Fails when the agent does not take it. */
    setMode: forOwner.input(chosen.extend({ mode: choiceIdSchema })),
    setModel: forOwner.input(chosen.extend({ model: choiceIdSchema })),
  },
  approval: {
    /** Those that wait, oldest first. */
    list: forViewer.output(z.array(approvalSchema)),
    /** Those that a person has answered or that lapsed, newest first. */
    history: forViewer
      .input(z.object({ limit: z.number().int().min(1).max(200).default(20) }))
      .output(z.array(approvalSchema)),
    get: forViewer.input(chosenApproval).output(approvalSchema),
    /** Fails, naming who answered, when it has been answered. */
    allow: forOwner.input(answering).output(approvalSchema),
    deny: forOwner.input(answering).output(approvalSchema),
  },
  notification: {
    subscribe: forOwner.output(eventIterator(notificationSchema)),
    /** Holds back a session's notifications while this is repeated every 2 seconds. */
    looking: forOwner.input(chosen),
    /** `problem` is why the last delivery failed. */
    webhook: forOwner.output(webhookSchema.omit({ token: true }).extend({ problem: z.string().optional() }).nullable()),
    setWebhook: forOwner.input(webhookSchema),
    removeWebhook: forOwner,
    /** Fails when the webhook does not take a message. */
    test: forOwner,
  },
  terminal: {
    list: forViewer.output(z.array(sessionSchema)),
    /** The last lines of a terminal session's scrollback and screen, as text. Nothing is stored. */
    readOutput: forViewer
      .input(chosen.extend({ lines: z.number().int().min(1).max(1500).default(200) }))
      .output(z.object({ text: z.string() })),
  },
};
