// ACP sessions at the hub: their transcripts, their approvals, and notifications for sessions of either sort.
import { pollFor } from "../../../platform/time.ts";
import type { Steering } from "../../../protocol/agent-status.ts";
import type { Approval, Page, PageQuery } from "../../../protocol/api/agents.ts";
import { Conversation } from "../../../protocol/conversation.ts";
import type { TranscriptEvent } from "../../../protocol/transcript.ts";
import { api } from "../api.ts";
import { type Credential, isValid } from "../credentials.ts";
import type { Hub } from "../hub.ts";
import type { sessionsFeature } from "../sessions/feature.ts";
import { maySee } from "../sessions/viewer-socket.ts";
import { Approvals, refuseAnswered } from "./approvals.ts";
import { Collector } from "./collector.ts";
import { Notifier } from "./notifier.ts";
import { Transcripts } from "./transcripts.ts";
import { Webhook } from "./webhook.ts";

const ANSWER_MS = 5000;

export function agentsFeature(
  hub: Hub,
  { directory, hosts, ask, choose, visible }: ReturnType<typeof sessionsFeature>,
) {
  const transcripts = new Transcripts(hub.db);
  const approvals = new Approvals(hub);
  const webhook = new Webhook(hub);
  const waiting = (): Approval[] =>
    approvals.waiting().filter(({ session }) => directory.get(session) && !directory.get(session)?.ending);
  const notifier = new Notifier(
    { session: (id) => directory.get(id), isWaiting: (id) => waiting().some((approval) => approval.id === id) },
    webhook,
  );
  const collector = new Collector(
    transcripts,
    {
      belongs: (id, machine) => directory.get(id)?.machine === machine,
      storing: (id, machine, events) => approvals.take(id, machine, events),
      stored: (id, events) => notifier.takeEvents(id, events),
    },
    hub.log,
  );
  hosts.on("report", (host) => {
    collector.follow(host);
    notifier.takeStates(directory.list().filter(({ machine }) => machine === host.machine));
  });
  const remove = (id: string): void => {
    transcripts.remove(id);
    approvals.remove(id);
  };
  hosts.on("removed", remove);

  /** A transcript outlives its place in the list, and is then known by its whole id. */
  function transcriptOf(credential: Credential, wanted: string): string {
    if (maySee(credential, wanted) && transcripts.newest(wanted) > 0) return wanted;
    const { id, acp } = choose(credential, wanted);
    if (!acp)
      throw new Error(`Nothing of a terminal session is stored. Read its screen with: towline session log ${id}`);
    return id;
  }

  function page(id: string, query: PageQuery, signal?: AbortSignal): Promise<Page> {
    const hasEnded = (): boolean => {
      const session = directory.get(id);
      return !session || (session.ending !== undefined && transcripts.progress(id, session.machine).done);
    };
    return transcripts.page(id, query, hasEnded, signal);
  }

  async function* follow(
    id: string,
    after: number,
    credential: Credential,
    signal?: AbortSignal,
  ): AsyncGenerator<TranscriptEvent> {
    for (let query = { after, limit: 1000, wait: 60 }; !signal?.aborted && isValid(credential); ) {
      const { events, cursor, newest, ended } = await page(id, query, signal);
      yield* events;
      if (ended && cursor >= newest) return;
      query = { ...query, after: cursor };
    }
  }

  async function steer(credential: Credential, wanted: string, steering: Steering): Promise<void> {
    const { id, machine } = choose(credential, wanted);
    await ask(machine, (host) => host.steer({ id, by: credential.name, steering }));
    if (steering.action === "cancel") hub.events.record(credential.name, "session.cancelled", id);
    if (steering.action === "set")
      hub.events.record(credential.name, "session.changed", id, `${steering.setting} ${steering.to}`);
  }

  const chooseApproval = (credential: Credential, id: string): Approval =>
    approvals.choose(id, ({ session }) => maySee(credential, session));

  async function answer(
    credential: Credential,
    input: { id: string; option?: string },
    allow: boolean,
  ): Promise<Approval> {
    const approval = chooseApproval(credential, input.id);
    refuseAnswered(approval);
    await steer(credential, approval.session, { action: "answer", approval: approval.id, allow, option: input.option });
    await pollFor(() => chooseApproval(credential, approval.id).answer, ANSWER_MS, 2);
    return {
      answer: { at: Date.now(), decision: allow ? "allowed" : "denied", by: credential.name },
      ...chooseApproval(credential, approval.id),
    };
  }

  const { agent, approval, notification, terminal } = api;
  const routers = {
    agent: agent.router({
      transcript: agent.transcript.handler(({ input, context, signal }) =>
        page(transcriptOf(context.credential, input.id), input, signal),
      ),
      getConversation: agent.getConversation.handler(async ({ input, context, signal }) => {
        const found = await page(transcriptOf(context.credential, input.id), input, signal);
        return { ...found, events: new Conversation(found.events).entries };
      }),
      subscribe: agent.subscribe.handler(({ input, context: { credential }, signal }) =>
        follow(transcriptOf(credential, input.id), input.after, credential, signal),
      ),
      listTranscripts: agent.listTranscripts.handler(() => transcripts.list().filter(({ id }) => !directory.get(id))),
      removeTranscript: agent.removeTranscript.handler(({ input: { id }, context }) => {
        if (directory.get(id))
          throw new Error(`That session is still listed. Remove it with: towline session remove ${id}`);
        if (transcripts.newest(id) === 0)
          throw new Error("There is no such transcript. List them with: towline session transcripts");
        remove(id);
        hub.events.record(context.credential.name, "transcript.removed", id);
      }),
      attachment: agent.attachment.handler(({ input, context }) => {
        const { id, machine } = choose(context.credential, input.id);
        return ask(machine, (host) => host.attachment({ id, file: input.file }));
      }),
      cancel: agent.cancel.handler(({ input, context }) => steer(context.credential, input.id, { action: "cancel" })),
      unqueue: agent.unqueue.handler(({ input: { id, message }, context }) =>
        steer(context.credential, id, { action: "unqueue", message }),
      ),
      setMode: agent.setMode.handler(({ input, context }) =>
        steer(context.credential, input.id, { action: "set", setting: "mode", to: input.mode }),
      ),
      setModel: agent.setModel.handler(({ input, context }) =>
        steer(context.credential, input.id, { action: "set", setting: "model", to: input.model }),
      ),
    }),
    approval: approval.router({
      list: approval.list.handler(({ context }) =>
        waiting().filter(({ session }) => maySee(context.credential, session)),
      ),
      history: approval.history.handler(({ input }) => approvals.history(input.limit)),
      get: approval.get.handler(({ input, context }) => chooseApproval(context.credential, input.id)),
      allow: approval.allow.handler(({ input, context }) => answer(context.credential, input, true)),
      deny: approval.deny.handler(({ input, context }) => answer(context.credential, input, false)),
    }),
    notification: notification.router({
      subscribe: notification.subscribe.handler(({ signal }) => notifier.subscribe(signal)),
      looking: notification.looking.handler(({ input, context }) =>
        notifier.looking(choose(context.credential, input.id).id),
      ),
      webhook: notification.webhook.handler(() =>
        webhook.settings ? { ...webhook.settings, problem: webhook.problem } : null,
      ),
      setWebhook: notification.setWebhook.handler(({ input, context }) => {
        webhook.set(input);
        hub.events.record(context.credential.name, "notification.set", new URL(input.url).origin);
      }),
      removeWebhook: notification.removeWebhook.handler(({ context }) => {
        webhook.set();
        hub.events.record(context.credential.name, "notification.removed", "webhook");
      }),
      test: notification.test.handler(() =>
        webhook.post({ reason: "finished", title: "Towline", text: "Notifications work." }),
      ),
    }),
    terminal: terminal.router({
      list: terminal.list.handler(({ context }) => visible(context.credential).filter(({ acp }) => !acp)),
      readOutput: terminal.readOutput.handler(async ({ input, context: { credential } }) => {
        const { id, machine } = choose(credential, input.id);
        return { text: await ask(machine, (host) => host.read({ id, by: credential.name, lines: input.lines })) };
      }),
    }),
  };
  return { routers, transcripts };
}
