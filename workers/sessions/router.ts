// What a hub may ask of the sessions worker. Every call is checked and audited, refusals too.
import { implement, ORPCError } from "@orpc/server";
import { messageOf } from "../../platform/errors.ts";
import { sessionHostContract } from "../../protocol/session-host-contract.ts";
import { audit } from "../../state/audit.ts";
import type { SessionLink } from "./session-link.ts";

const FIRST_SIZE = { cols: 120, rows: 36 };

const host = implement(sessionHostContract).$context<{ link: SessionLink }>();

async function audited<Result>(
  link: SessionLink,
  tool: string,
  detail: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const entry = { link: link.id, tool, detail, call: crypto.randomUUID() };
  try {
    audit({ ...entry, ok: true, unfinished: true });
    const result = await work().catch((error: unknown) => {
      audit({ ...entry, ok: false, error: messageOf(error) });
      throw error;
    });
    audit({ ...entry, ok: true });
    return result;
  } catch (error) {
    throw new ORPCError("BAD_REQUEST", { message: messageOf(error) });
  }
}

export const sessionRouter = host.router({
  setScopes: host.setScopes.handler(({ input, context }) => context.link.push(input)),
  watch: host.watch.handler(({ context, signal }) => context.link.reports(signal)),
  start: host.start.handler(({ input: { kind, dir = ".", name, cols, rows, by }, context: { link } }) =>
    audited(link, "session.start", `${kind} in ${dir}, by ${by}`, async () => {
      const permissions = link.allowed();
      const size = { cols: cols ?? FIRST_SIZE.cols, rows: rows ?? FIRST_SIZE.rows };
      const wanted = { link: link.id, kind, dir: permissions.resolve(dir), name, startedBy: by, ...size };
      return (await link.sessions.start(wanted)).view;
    }),
  ),
  stop: host.stop.handler(({ input: { id, by }, context: { link } }) =>
    audited(link, "session.stop", `${id}, by ${by}`, async () => {
      const session = link.own(id);
      await session.stop(`stopped by ${by}`);
      return session.view;
    }),
  ),
  send: host.send.handler(({ input: { id, by, text, enter }, context: { link } }) =>
    audited(link, "session.send", `${id}, ${text.length} characters, by ${by}`, async () => {
      const { holder, record } = link.admit(id);
      if (record.ending) throw new Error(`The session has ended: ${record.ending.reason}.`);
      if (!holder) throw new Error("The session is starting. Try again in a moment.");
      await holder.send(text, enter);
    }),
  ),
  remove: host.remove.handler(({ input: { id, by }, context: { link } }) =>
    audited(link, "session.remove", `${id}, by ${by}`, async () => link.sessions.remove(link.own(id))),
  ),
});
