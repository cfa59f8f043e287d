// Every operation on a sandbox, for the tools and for `runSandboxFlow`. One that has begun runs to its end whatever
// becomes of its caller, who is often inside the container that is being replaced.
import { randomUUID } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { statePath } from "../../../platform/paths.ts";
import { plural } from "../../../platform/text.ts";
import type { SandboxFlow } from "../../../protocol/sandbox-fleet.ts";
import { type Permissions, Refusal } from "../../../state/permissions.ts";
import type { OnLine } from "../commands/run-lines.ts";
import type { ToolContext } from "../tool.ts";
import { withClaim } from "./claims.ts";
import { engineSize, findSandbox, power, tailLog } from "./docker.ts";
import { runIc } from "./ic.ts";
import { heldTo, type IcFlow, icArguments } from "./ic-arguments.ts";

export type FlowContext = Pick<ToolContext, "permissions" | "recordStart">;

export const DEFAULT_LOG_LINES = 200;

const KEPT = "Its files and its history were kept.";
const OUTCOMES: Record<Exclude<SandboxFlow["op"], "logs">, (name: string) => string> = {
  start: (name) => `Started sandbox ${name}.`,
  stop: (name) => `Stopped sandbox ${name}.`,
  restart: (name) => `Restarted sandbox ${name}.`,
  prepare: (name) => `Prepared the next update of sandbox ${name}. It runs as before until it is updated.`,
  update: (name) => `Updated sandbox ${name}. ${KEPT}`,
  rebuild: (name) => `Rebuilt sandbox ${name}. ${KEPT}`,
  rollback: (name) => `Rolled back sandbox ${name}. ${KEPT}`,
  reshape: (name) => `Reshaped sandbox ${name}. ${KEPT}`,
  reconnect: (name) => `Reconnected sandbox ${name}. ${KEPT}`,
  remove: (name) => `Removed sandbox ${name}, with its files and its history.`,
  "runner-up": (name) => `Started runner ${name}.`,
  "runner-remove": (name) => `Removed runner ${name}.`,
};

/** Whoever may run commands could ask Docker directly. */
export function needToLook(permissions: Permissions): void {
  if (!permissions.has("shell")) permissions.need("sandboxes");
}

/** Gives the sentence that says what was done. */
export async function runFlow(flow: SandboxFlow, context: FlowContext, onLine: OnLine): Promise<string> {
  const { op, slug } = flow;
  if (op === "logs") return readLog(slug, DEFAULT_LOG_LINES, context.permissions, onLine);
  needToChange(op, context.permissions);
  const notes = await withClaim(slug, { op }, async () => {
    if (op !== "start" && op !== "stop" && op !== "restart") return runIcFlow({ ...flow, op }, context, onLine);
    const sandbox = await findSandbox(slug);
    context.recordStart();
    await power(op, sandbox);
    return [];
  });
  return [OUTCOMES[op](`"${slug}"`), ...notes].join(" ");
}

export async function readLog(slug: string, lines: number, permissions: Permissions, onLine: OnLine): Promise<string> {
  needToLook(permissions);
  let count = 0;
  await tailLog(await findSandbox(slug), lines, (line) => {
    count++;
    onLine(line);
  });
  return count === 0 ? `Sandbox "${slug}" has logged nothing.` : `The last ${plural(count, "line")} of "${slug}".`;
}

/** A hub that has a switch of its own for removal is held to that one. */
function needToChange(op: SandboxFlow["op"], permissions: Permissions): void {
  const removal = op === "remove" ? permissions.pushed?.sandboxRemove : undefined;
  if (removal !== "on" || !permissions.link.ceiling.scopes.includes("sandboxes")) permissions.need("sandboxes");
  if (removal === "off")
    throw new Refusal(`Refused: the hub has not granted "sandboxRemove". Turn it on on this device's card there.`);
}

async function runIcFlow(flow: IcFlow, { recordStart }: FlowContext, onLine: OnLine): Promise<string[]> {
  const folder = statePath("run", `runner-${randomUUID()}`);
  const files = { definition: path.join(folder, "sandbox.toml"), overlay: path.join(folder, "overlay.Dockerfile") };
  let args = icArguments(flow, files);
  let notes: string[] = [];
  // A runner is made by `ic`, which also names its container.
  if (!flow.op.startsWith("runner-")) await findSandbox(flow.slug);
  const engine = flow.op === "reshape" ? await engineSize() : undefined;
  if (engine) {
    const held = heldTo(engine, flow.resources ?? {});
    args = icArguments({ ...flow, resources: held.resources }, files);
    notes = held.notes;
  }
  recordStart();
  try {
    for (const name of ["definition", "overlay"] as const) {
      if (!args.includes(files[name])) continue;
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeFile(files[name], flow[name] ?? "", { mode: 0o600 });
    }
    await runIc(args, onLine);
    return notes;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
