// The sandbox containers on a machine, by the calls that upstream's agent answers too.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { messageOf } from "../../platform/errors.ts";
import { withDeadline } from "../../platform/time.ts";
import { hostFactsSchema } from "../../protocol/host-contract.ts";
import {
  type FlowEvent,
  flowEventSchema,
  type Sandbox,
  type SandboxFlow,
  sandboxSchema,
} from "../../protocol/sandbox-fleet.ts";
import { api } from "./api.ts";
import type { Hub } from "./hub.ts";
import type { MachineConnection } from "./machines/connection.ts";

const LIST_MS = 45_000;

const toolReplySchema = z.object({
  result: z.object({
    content: z.tuple([z.object({ text: z.string() })], z.unknown()),
    isError: z.boolean().optional(),
  }),
});

export function sandboxesFeature({ machines, events }: Hub) {
  async function list(machine: string): Promise<Sandbox[]> {
    const connection = await machines.connection(machine);
    const call = { jsonrpc: "2.0", id: randomUUID(), method: "tools/call" };
    const reply = await withDeadline(
      connection.use((host) => host.mcp({ ...call, params: { name: "list_sandboxes", arguments: {} } })),
      LIST_MS,
      `"${machine}" did not list its sandboxes in time. Check Docker there.`,
    );
    const result = toolReplySchema.safeParse(reply).data?.result;
    if (result?.isError) throw new Error(result.content[0].text);
    // Docker may have started, or `sandboxes` been allowed, since the machine described itself.
    if (!machines.get(machine).facts?.engine) void describeAgain(machine, connection).catch(() => {});
    try {
      return z.array(sandboxSchema).parse(JSON.parse(result?.content[0].text ?? ""));
    } catch {
      throw new Error(`"${machine}" did not answer with a list of sandboxes. Upgrade its agent.`);
    }
  }

  async function describeAgain(machine: string, connection: MachineConnection): Promise<void> {
    const facts = hostFactsSchema.parse(await connection.use((host) => host.describe()));
    if (facts.engine) machines.update(machine, { facts });
  }

  async function* run(machine: string, flow: SandboxFlow, signal?: AbortSignal): AsyncGenerator<FlowEvent> {
    let problem = "its stream ended early";
    const connection = await machines.connection(machine);
    try {
      for await (const sent of connection.stream((host) => host.runSandboxFlow(flow, { signal }))) {
        const event = flowEventSchema.safeParse(sent).data;
        if (event) yield event;
        if (event && event.kind !== "line") return;
      }
    } catch (error) {
      problem = messageOf(error);
    } finally {
      events.changed("sandbox");
    }
    yield { kind: "error", message: `"${machine}" gave no outcome (${problem}). The ${flow.op} may still be running.` };
  }

  const sandbox = api.sandbox.router({
    list: api.sandbox.list.handler(({ input }) => list(input.machine)),
    run: api.sandbox.run.handler(async ({ input: { machine, ...flow }, context, signal }) => {
      await machines.connection(machine);
      if (flow.op !== "logs") events.record(context.credential.name, `sandbox.${flow.op}`, flow.slug, `on ${machine}`);
      return run(machine, flow, signal);
    }),
  });
  return { routers: { sandbox }, routes: [] };
}
