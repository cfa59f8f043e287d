// What a hub may ask of the sessions worker. Every call is checked and audited, refusals too.

import { implement, ORPCError } from "@orpc/server";
import { messageOf } from "../../platform/errors.ts";
import { plural } from "../../platform/text.ts";
import { sessionHostContract } from "../../protocol/session-host-contract.ts";
import { readAttachment } from "./attachments.ts";
import { audited } from "./audited.ts";
import { changeSoftwareFor } from "./fence/offer.ts";
import { moveRouter } from "./move/router.ts";
import { awaitJournal, deliver, holderOf } from "./session-calls.ts";
import type { SessionLink } from "./session-link.ts";
import { startSession } from "./start.ts";
import { removeWorktreeOf, workRouter } from "./work/router.ts";

/** `local` is set when the machine's owner asks, and not the hub. */
const host = implement(sessionHostContract).$context<{ link: SessionLink; local?: boolean }>();

export const sessionRouter = host.router({
  setScopes: host.setScopes.handler(({ input, context }) => context.link.push(input)),
  watch: host.watch.handler(({ context, signal }) => context.link.reports(signal)),
  start: host.start.handler(({ input, context: { link, local } }) => {
    const { kind, dir = ".", worktree, project, by } = input;
    const what = `${kind} in ${worktree ? "a new worktree of " : ""}${dir}${project ? ` for ${project.name}` : ""}`;
    return audited(
      link,
      "session.start",
      `${what}, by ${by}`,
      async () => (await startSession(link, input, local)).view,
    );
  }),
  stop: host.stop.handler(({ input: { id, by }, context: { link } }) =>
    audited(link, "session.stop", `${id}, by ${by}`, async () => {
      const session = link.own(id);
      await session.stop(`stopped by ${by}`);
      return session.view;
    }),
  ),
  send: host.send.handler(({ input, context: { link } }) => {
    const { id, by, text, attachments = [] } = input;
    const attached = attachments.length > 0 ? ` and ${plural(attachments.length, "attachment")}` : "";
    return audited(link, "session.send", `${id}, ${text.length} characters${attached}, by ${by}`, async () =>
      deliver(link.admit(id), input),
    );
  }),
  steer: host.steer.handler(({ input: { id, by, steering }, context: { link } }) => {
    const { action, ...what } = steering;
    return audited(link, `session.${action}`, `${id}, ${JSON.stringify(what)}, by ${by}`, async () => {
      await holderOf(link.admit(id)).call({ ...steering, by });
    });
  }),
  read: host.read.handler(({ input: { id, by, lines }, context: { link } }) =>
    audited(link, "session.read", `${id}, by ${by}`, async () =>
      holderOf(link.admit(id), { evenEnded: true }).call<string>({ action: "read", lines }),
    ),
  ),
  attachment: host.attachment.handler(({ input: { id, file }, context: { link } }) =>
    audited(link, "session.attachment", `${id}, ${file}`, async () => readAttachment(link.admit(id).record.id, file)),
  ),
  // The hub asks for this all the time and by itself, so it is checked but not audited.
  journal: host.journal.handler(async ({ input: { id, from }, context: { link }, signal }) => {
    try {
      const reading = await awaitJournal(() => link.askedFor(id), from, signal);
      // After the wait, so that a hub that has lost its right meanwhile gets nothing more.
      link.admit(id);
      return reading;
    } catch (error) {
      throw new ORPCError("BAD_REQUEST", { message: messageOf(error) });
    }
  }),
  limit: host.limit.handler(({ input: { id, by, caps }, context: { link } }) =>
    audited(link, "session.limit", `${id}, ${JSON.stringify(caps)}, by ${by}`, async () =>
      link.sessions.fences.limit(link.admit(id), caps),
    ),
  ),
  software: host.software.handler(({ input: { by, ...change }, context: { link } }) =>
    audited(
      link,
      `software.${change.action}`,
      `${[change.name, change.version].join(" ").trim()}, by ${by}`,
      async () => changeSoftwareFor(link, change),
    ),
  ),
  move: moveRouter,
  remove: host.remove.handler(({ input: { id, by }, context: { link } }) =>
    audited(link, "session.remove", `${id}, by ${by}`, async () => {
      const session = link.own(id);
      await link.sessions.remove(session);
      link.contexts.review();
      return { worktree: await removeWorktreeOf(link, session) };
    }),
  ),
  work: workRouter,
});
