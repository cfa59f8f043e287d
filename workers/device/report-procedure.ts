// Later intentic sandboxes ask for the sync report by name. It comes from the command that earlier ones run.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { ORPCError } from "@orpc/server";
import { bundleCommand } from "../../platform/spawn-bundle.ts";
import { host } from "./procedure.ts";

const MAX_STATUS_BYTES = 64 * 1024 * 1024;

export const report = host.report.handler(async ({ context, signal }) => {
  const permissions = context.permissions();
  // By this code a sandbox tells a switch that is off from an agent that cannot answer.
  if (!permissions.has("shell")) throw new ORPCError("FORBIDDEN", { message: permissions.refusal("shell") });
  const command = bundleCommand("cli/intentic-machine/main", { args: ["status", "--json"] });
  const { stdout } = await promisify(execFile)(...command, { signal, maxBuffer: MAX_STATUS_BYTES, windowsHide: true });
  return JSON.parse(stdout).sync;
});
