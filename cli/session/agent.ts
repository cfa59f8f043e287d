// The parts of `towline session` that are about ACP sessions.
import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import type { Command } from "commander";
import { pollFor } from "../../platform/time.ts";
import { MAX_ATTACHED_BYTES } from "../../protocol/agent-limits.ts";
import type { Upload } from "../../protocol/agent-status.ts";
import type { HubClient } from "../../protocol/api/contract.ts";
import type { Session } from "../../protocol/api/sessions.ts";
import { describeTurnEnd } from "../../protocol/conversation.ts";
import type { TranscriptEvent } from "../../protocol/transcript.ts";
import { JSON_OPTION } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { report, table, warn } from "../output.ts";
import { follow, log } from "./log.ts";

const SLOW_START_MS = 5000;
const ASK_EVERY_MS = 50;

export function addAgentCommands(command: Command): void {
  command
    .command("log <id>")
    .description("print an ACP session's transcript, or the text of a terminal")
    .option("-f, --follow", "go on until the session ends")
    .option("--json", "print the events as JSON; with --follow, one on each line")
    .action(log);
  command
    .command("transcripts")
    .description("list the transcripts whose sessions have left the list")
    .option("--remove <id>", "delete one first, by its whole id")
    .option(...JSON_OPTION)
    .action(listTranscripts);
  command
    .command("cancel <id>")
    .description("end an ACP session's turn")
    .option("--queue", "drop its queued messages too")
    .action(cancel);
  for (const setting of ["mode", "model"] as const) {
    command
      .command(`${setting} <id> [${setting}]`)
      .description(`show or set an ACP session's ${setting}`)
      .option(...JSON_OPTION)
      .action((id: string, to: string | undefined, options: { json?: boolean }) => choose(setting, id, to, options));
  }
}

async function listTranscripts(options: { remove?: string; json?: boolean }): Promise<void> {
  const kept = await withHub(async ({ api }) => {
    if (options.remove !== undefined) await api.agent.removeTranscript({ id: options.remove });
    return api.agent.listTranscripts();
  });
  const rows = kept.map(({ id, at, events, prompt }) => [id, new Date(at).toISOString(), String(events), prompt]);
  report(options, kept, () => table([["ID", "STARTED", "EVENTS", "FIRST MESSAGE"], ...rows]));
}

async function cancel(id: string, { queue }: { queue?: boolean }): Promise<void> {
  await withHub(async ({ api }) => {
    const queued = queue ? ((await api.session.get({ id })).agent?.queue ?? []) : [];
    for (const message of queued.toReversed()) await api.agent.unqueue({ id, message: message.id });
    await api.agent.cancel({ id });
  });
}

async function choose(
  setting: "mode" | "model",
  id: string,
  to: string | undefined,
  options: { json?: boolean },
): Promise<void> {
  await withHub(async ({ api }) => {
    if (to !== undefined) {
      await (setting === "mode" ? api.agent.setMode({ id, mode: to }) : api.agent.setModel({ id, model: to }));
      return report(options, { [setting]: to }, () => [`The ${setting} is now ${to}.`]);
    }
    const { agent, state } = await api.session.get({ id });
    const offer = agent?.[setting];
    if (!offer) throw new Error(`That session (${agent?.phase ?? state}) offers no choice of ${setting}.`);
    report(options, offer, () =>
      table(offer.choices.map((choice) => [choice.id === offer.current ? "*" : "", choice.id, choice.name])),
    );
  });
}

/** Waits until a new agent can take a prompt. When it fails to, the error has what it wrote to stderr. */
export async function untilStarted(api: HubClient, { id, kind }: Session): Promise<Session> {
  const slow = setTimeout(
    () => warn(`${kind} is still starting. Ctrl-C leaves it at that, as session ${id}.`),
    SLOW_START_MS,
  );
  let session = await api.session.get({ id });
  const hasStarted = async (): Promise<boolean> => {
    session = await api.session.get({ id });
    return session.ending !== undefined || (session.agent !== undefined && session.agent.phase !== "starting");
  };
  await pollFor(hasStarted, Number.POSITIVE_INFINITY, ASK_EVERY_MS).finally(() => clearTimeout(slow));
  if (!session.ending) return session;
  await pollFor(async () => (await api.agent.transcript({ id, limit: 1 })).ended, SLOW_START_MS, ASK_EVERY_MS);
  const { events } = await api.agent.transcript({ id, limit: 50 });
  const notices = events.flatMap((event) => (event.type === "notice" ? [event.text, event.detail ?? []].flat() : []));
  throw new Error([`Session ${id} has ended: ${session.ending.reason}.`, ...notices].join("\n"));
}

export function readUploads(files: string[]): Upload[] {
  let room = MAX_ATTACHED_BYTES;
  return files.map((file) => {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new Error(`${file} is not a file, so it cannot be attached.`);
    room -= stats.size;
    if (room < 0) throw new Error(`With ${file}, the attachments come to over 20 MiB. Send fewer or smaller ones.`);
    return { name: path.basename(file), data: readFileSync(file, "base64") };
  });
}

type Sending = Parameters<HubClient["session"]["send"]>[0];

export async function sendMessage(sending: Sending, options: { wait?: boolean; json?: boolean }): Promise<void> {
  const { id, after, sent } = await withHub(async ({ api }) => {
    const { id, acp } = await api.session.get({ id: sending.id });
    if (options.wait && !acp) throw new Error("--wait needs an ACP session: a terminal does not say when a turn ends.");
    const after = options.wait ? (await api.agent.transcript({ id, limit: 1 })).newest : 0;
    return { id, after, sent: await api.session.send({ ...sending, id }) };
  });
  if (!options.wait)
    return report(options, sent, () => (sent.queued ? ["Queued: the agent takes it when it is free."] : []));
  let hasBegun = false;
  const isShown = (event: TranscriptEvent): boolean => {
    const isOwn = event.type === "prompt" && event.id === sent.message;
    hasBegun ||= isOwn;
    return options.json ? hasBegun : (hasBegun && !isOwn) || event.type === "approval";
  };
  const last = await follow(
    id,
    after,
    options,
    (event) => event.type === "turn" && event.prompt === sent.message,
    isShown,
  );
  if (last?.type !== "turn")
    throw new Error(`The session ended before it answered. See why with: towline session log ${id}`);
  if (last.reason !== "end_turn") throw new Error(describeTurnEnd(last));
}
