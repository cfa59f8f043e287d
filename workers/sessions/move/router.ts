// What a hub may ask about moves. The code behind it is loaded when it first asks.
import { implement } from "@orpc/server";
import { sleep } from "../../../platform/time.ts";
import { moveHostContract } from "../../../protocol/move-contract.ts";
import { audited } from "../audited.ts";
import type { SessionLink } from "../session-link.ts";

const RECEIPT_MS = 200;

const host = implement(moveHostContract).$context<{ link: SessionLink }>();

const leaving = () => import("./leaving.ts");
const arriving = () => import("./arriving.ts");

/** Checks the scope, and audits the call. */
function step<Result>(
  link: SessionLink,
  name: string,
  { id, by, dir }: { id: string; by: string; dir?: string },
  work: () => Promise<Result>,
): Promise<Result> {
  return audited(link, `session.move.${name}`, `${id}${dir ? ` in ${dir}` : ""}, by ${by}`, async () => {
    link.allowed();
    return work();
  });
}

export const moveRouter = host.router({
  survey: host.survey.handler(({ input, context: { link } }) =>
    step(link, "survey", input, async () => (await leaving()).surveySession(link, input)),
  ),
  serve: host.serve.handler(({ input, context: { link } }) =>
    step(link, "serve", input, async () => (await leaving()).serve(link, input)),
  ),
  // The hub asks again and again while the session works, so only the call that stops it is audited.
  hold: host.hold.handler(async ({ input, context: { link } }) => {
    const { hold, isAtWork } = await leaving();
    return !isAtWork(link, input.id) && step(link, "hold", input, () => hold(link, input));
  }),
  resume: host.resume.handler(({ input, context: { link } }) =>
    step(link, "resume", input, async () => (await leaving()).resume(link, input)),
  ),
  standDown: host.standDown.handler(({ input, context: { link } }) =>
    step(link, "standDown", input, async () => (await leaving()).standDown(link, input)),
  ),
  check: host.check.handler(({ input, context: { link } }) =>
    step(link, "check", input, async () => (await arriving()).check(link, input)),
  ),
  receive: host.receive.handler(async function* ({ input, context: { link }, signal }) {
    const { receive, receiptOf } = await arriving();
    const over = new AbortController();
    const work = step(link, "receive", input, () => receive(link, input, signal));
    const end = (): void => over.abort();
    work.then(end, end);
    while (!over.signal.aborted) {
      await sleep(RECEIPT_MS, over.signal);
      const receipt = receiptOf(link, input.id);
      if (receipt) yield receipt;
    }
    await work;
  }),
  brief: host.brief.handler(({ input, context: { link } }) =>
    step(link, "brief", input, async () => (await arriving()).brief(link, input)),
  ),
  activate: host.activate.handler(({ input, context: { link } }) =>
    step(link, "activate", input, async () => (await arriving()).activate(link, input)),
  ),
  discard: host.discard.handler(({ input, context: { link } }) =>
    step(link, "discard", input, async () => (await arriving()).discard(link, input)),
  ),
});
