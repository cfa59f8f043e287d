import { EventEmitter, on } from "node:events";
import { messageOf } from "../../../platform/errors.ts";
import type { FlowEvent } from "../../../protocol/sandbox-fleet.ts";
import { auditedCall } from "../audited.ts";
import { host } from "../procedure.ts";
import { runFlow } from "./flows.ts";

const UNLOGGED = ["setupCode", "pair", "definition", "overlay"];

export const runSandboxFlow = host.runSandboxFlow.handler(async function* ({
  input,
  context,
}): AsyncGenerator<FlowEvent> {
  const permissions = context.permissions();
  const record = auditedCall(permissions.link.sandboxId, "runSandboxFlow", input, context.log, UNLOGGED);
  const flow = new EventEmitter<{ event: [FlowEvent] }>();
  const events: AsyncIterable<FlowEvent[]> = on(flow, "event");
  // The flow and its record do not depend on this stream, which ends when the caller leaves.
  runFlow(input, { permissions, recordStart: record.start }, (text) => flow.emit("event", { kind: "line", text })).then(
    (message) => {
      record.end();
      flow.emit("event", { kind: "result", message });
    },
    (error: unknown) => {
      record.end(error);
      flow.emit("event", { kind: "error", message: messageOf(error) });
    },
  );
  for await (const batch of events) {
    yield* batch;
    if (batch.some(({ kind }) => kind !== "line")) return;
  }
});
