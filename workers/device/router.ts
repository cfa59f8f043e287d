import { hostFacts } from "./facts.ts";
import { runSandboxFlow } from "./fleet/flow-procedure.ts";
import { host } from "./procedure.ts";
import { report } from "./report-procedure.ts";
import { upgradeProcedures } from "./upgrade-procedures.ts";
import { vitals } from "./vitals.ts";

const OK = { ok: true } as const;

export const hostRouter = host.router({
  ...upgradeProcedures,
  runSandboxFlow,
  report,
  describe: host.describe.handler(({ context }) => hostFacts(context.permissions())),
  setScopes: host.setScopes.handler(({ input, context }) => {
    context.push(input);
    return OK;
  }),
  ping: host.ping.handler(() => OK),
  vitals: host.vitals.handler(({ context }) => vitals(context.permissions())),
  mcp: host.mcp.handler(({ input, signal, context: { transport, socket } }) =>
    transport.call(input, (cancel) =>
      // oRPC also aborts when the socket drops. A command is not cut short for that: half a migration is worse than a lost result.
      signal?.addEventListener("abort", () => socket.readyState === socket.OPEN && cancel()),
    ),
  ),
});
