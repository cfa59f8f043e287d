import * as z from "zod";
import {
  hashSchema,
  POWER_OPS,
  resourcesSchema,
  type SandboxFlow,
  SWAP_OPS,
  slugSchema,
} from "../../../protocol/sandbox-fleet.ts";
import { HeadAndTail } from "../commands/head-and-tail.ts";
import { listSandboxes } from "../fleet/docker.ts";
import { DEFAULT_LOG_LINES, type FlowContext, needToLook, readLog, runFlow } from "../fleet/flows.ts";
import { defineTool, type Tool } from "../tool.ts";

const KEPT_LOG_BYTES = 500_000;
const slug = slugSchema.describe("From list_sandboxes.");
const CUTS_OFF = "If it is the sandbox that you run in, you are cut off before the answer; the work still finishes.";

const quietly = (flow: SandboxFlow, context: FlowContext): Promise<string> => runFlow(flow, context, () => {});

export const SANDBOX_TOOLS: Tool[] = [
  defineTool({
    name: "list_sandboxes",
    description:
      "Lists the intentic sandbox containers on this computer as JSON: slug, whether it runs, image, and its caps and privileges.",
    annotations: { title: "List sandboxes", readOnlyHint: true, openWorldHint: false },
    input: z.object({}),
    async run(_input, { permissions }) {
      needToLook(permissions);
      return JSON.stringify(await listSandboxes());
    },
  }),
  defineTool({
    name: "sandbox_logs",
    description: "Gives the end of a sandbox container's log. Look here first when a sandbox does not start or answer.",
    annotations: { title: "Read a sandbox's log", readOnlyHint: true, openWorldHint: false },
    input: z.object({ slug, lines: z.int().min(1).max(2000).default(DEFAULT_LOG_LINES) }),
    async run(input, { permissions }) {
      const log = new HeadAndTail(KEPT_LOG_BYTES / 2);
      const summary = await readLog(input.slug, input.lines, permissions, (line) => log.add(Buffer.from(`${line}\n`)));
      return log.text().trimEnd() || summary;
    },
  }),
  defineTool({
    name: "manage_sandbox",
    description: `Starts, stops or restarts a sandbox container on this computer, with its tunnel. Its files stay. ${CUTS_OFF}`,
    annotations: { title: "Start, stop or restart a sandbox", destructiveHint: true, openWorldHint: false },
    input: z.object({ op: z.enum(POWER_OPS), slug }),
    run: quietly,
  }),
  defineTool({
    name: "swap_sandbox",
    description: `Moves a sandbox to another image and keeps its files; this can take minutes. prepare only downloads the next update, update applies it, rollback returns to the image before, and rebuild builds the approved environment that hash names. ${CUTS_OFF}`,
    annotations: { title: "Update, rebuild or roll back a sandbox", destructiveHint: true, openWorldHint: true },
    input: z.object({ op: z.enum(SWAP_OPS), slug, hash: hashSchema.optional().describe("For rebuild only.") }),
    run: quietly,
  }),
  defineTool({
    name: "reshape_sandbox",
    description: `Changes a sandbox's memory cap (whole GiB), CPU cap, privileged mode or GPU access, and restarts it. Give only what changes; null resets a cap. Caps are held to the engine's size, which describe reports. ${CUTS_OFF}`,
    annotations: { title: "Reshape a sandbox", destructiveHint: true, idempotentHint: true, openWorldHint: false },
    input: resourcesSchema.extend({ slug }),
    run: ({ slug, ...resources }, context) => quietly({ op: "reshape", slug, resources }, context),
  }),
  defineTool({
    name: "remove_sandbox",
    description:
      "Deletes a sandbox with all its files and history. This cannot be undone: ask its owner first. To only stop one, use manage_sandbox.",
    annotations: { title: "Remove a sandbox", destructiveHint: true, openWorldHint: false },
    input: z.object({ slug }),
    run: (input, context) => quietly({ op: "remove", ...input }, context),
  }),
];
