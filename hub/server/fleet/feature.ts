import { randomUUID } from "node:crypto";
import { ORPCError } from "@orpc/server";
import * as z from "zod";
import type { Machine } from "../../../protocol/api/machines.ts";
import type { Session } from "../../../protocol/api/sessions.ts";
import { type Caps, describeCaps, writeSize } from "../../../protocol/caps.ts";
import { fenceSchema, type Placement, softwareSchema } from "../../../protocol/fleet.ts";
import { AUTO_MACHINE, allLabels } from "../../../protocol/labels.ts";
import type { HostReport, SessionHostClient } from "../../../protocol/session-host-contract.ts";
import { api } from "../api.ts";
import type { Credential } from "../credentials.ts";
import type { Hub } from "../hub.ts";
import { forwardMcp } from "../mcp/machine.ts";
import type { SessionHosts } from "../sessions/hosts.ts";
import { Placer } from "./placer.ts";

export interface SessionAccess {
  hosts: SessionHosts;
  choose(credential: Credential, wanted: string): Session;
  ask<Result>(machine: string, call: (host: SessionHostClient) => Promise<Result>): Promise<Result>;
}

interface Wanted {
  machine: string;
  labels?: string[];
  kind?: string;
  caps?: Caps;
}

const replySchema = z.object({
  result: z
    .object({ content: z.array(z.object({ text: z.string().optional() })), isError: z.boolean().optional() })
    .optional(),
  error: z.object({ message: z.string() }).optional(),
});

export function fleetFeature(hub: Hub, { hosts, choose, ask }: SessionAccess) {
  const placer = new Placer(hub.machines);

  /** Starts a session on the machine that was named, or on the best one. */
  async function place(
    wanted: Wanted,
    start: (machine: string) => Promise<Session>,
  ): Promise<Session & { placement?: Placement }> {
    const only = wanted.machine === AUTO_MACHINE && !hub.machines.has(AUTO_MACHINE) ? undefined : wanted.machine;
    if (only !== undefined && !wanted.labels?.length) return start(only);
    const { result, placement } = await placer.place({
      only,
      labels: wanted.labels,
      unfit(machine) {
        const report = hosts.get(machine.name)?.report;
        return report ? unfitForSession(machine, report, wanted) : hosts.absence(machine.name);
      },
      run: start,
      // Only the machine knows whether it has the folder. A lost connection is no such answer.
      isRefusal: (error) => error instanceof ORPCError,
      lasts: true,
    });
    return { ...result, placement };
  }

  const fleet = api.fleet.router({
    machines: api.fleet.machines.handler(async () =>
      (await placer.survey()).map((machine) => {
        const { name, online, vitals } = machine;
        return {
          machine: name,
          online,
          labels: allLabels(vitals?.labels),
          takesCommands: unfitForCommands(machine) === undefined,
          roots: vitals?.roots ?? [],
          freeMemory: vitals?.memory.free,
          cpus: vitals?.cpus,
          load: vitals?.load,
        };
      }),
    ),
    run: api.fleet.run.handler(async ({ input: { labels, machine: only, ...call }, context, signal }) => {
      const { machine, placement, result } = await placer.place({
        labels,
        only,
        unfit: unfitForCommands,
        run(name) {
          hub.events.record(context.credential.name, "command.placed", name);
          const params = { name: "run_command", arguments: call };
          return forwardMcp(
            hub.machines,
            name,
            { jsonrpc: "2.0", id: randomUUID(), method: "tools/call", params },
            signal,
          );
        },
      });
      const reply = replySchema.parse(result);
      const output = reply.error?.message ?? reply.result?.content.map(({ text }) => text).join("\n") ?? "";
      if (!reply.result || reply.result.isError) throw new Error(`On ${machine}: ${output}`);
      return { machine, ...placement, output };
    }),
    limit: api.fleet.limit.handler(async ({ input, context: { credential } }) => {
      const { id, machine } = choose(credential, input.id);
      const fence = fenceSchema.parse(
        await ask(machine, (host) => host.limit({ id, caps: input.caps, by: credential.name })),
      );
      hub.events.record(credential.name, "session.limited", id, describeCaps(fence.caps));
      return fence;
    }),
    software: api.fleet.software.handler(async ({ input: { machine, ...change }, context: { credential } }) => {
      const software = softwareSchema.parse(
        await ask(machine, (host) => host.software({ ...change, by: credential.name })),
      );
      const detail = [change.action, software.name, software.version].filter(Boolean).join(" ");
      hub.events.record(credential.name, "software.changed", machine, detail);
      return software;
    }),
  });

  return { router: fleet, place };
}

function unfitForSession({ vitals }: Machine, report: HostReport, { kind, caps }: Wanted): string | undefined {
  if (!report.ready) return report.problem ?? "It is not ready for sessions.";
  if (kind !== undefined && !report.kinds.some(({ name, available }) => name === kind && available))
    return `It does not have ${kind}.`;
  const free = vitals?.memory.free ?? 0;
  if (caps?.memory && caps.memory > free) return `It has only ${writeSize(free)} of memory free.`;
  return undefined;
}

/** Giving a machine a label is its owner's consent, so a laptop that merely allows `shell` is never chosen. */
function unfitForCommands({ vitals }: Machine): string | undefined {
  if (!vitals?.labels?.set.length)
    return "It takes commands only once its owner has labelled it there with: towline labels add LABEL";
  if (!vitals.scopes.includes("shell"))
    return "It does not allow commands. Its owner can allow them there with: towline device allow shell";
  return undefined;
}
