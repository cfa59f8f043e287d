import { eventIterator, oc } from "@orpc/contract";
import * as z from "zod";

export const versionSchema = z
  .string()
  .regex(/^\d{1,9}\.\d{1,9}\.\d{1,9}$/, "A version is three numbers, such as 1.4.0");

export const upgradeCheckSchema = z.object({
  /** The installed version. */
  version: z.string().max(128),
  /** A later release, whose signature the machine has checked. */
  available: versionSchema.optional(),
  /** Why the machine cannot upgrade, with the remedy. */
  problem: z.string().max(4096).optional(),
});
export type UpgradeCheck = z.infer<typeof upgradeCheckSchema>;

const agentFlowEventSchema = z.union([
  z.object({ kind: z.literal("line"), text: z.string() }),
  z.object({ kind: z.enum(["result", "error"]), message: z.string() }),
]);
export type AgentFlowEvent = z.infer<typeof agentFlowEventSchema>;

export const upgradeContract = {
  /** Asks the machine's feeds what is published. It installs nothing. */
  checkUpgrade: oc.output(upgradeCheckSchema),
  /** With `version`, only that release is installed. An intentic sandbox sends none, and gets the latest. */
  runAgentFlow: oc
    .input(z.object({ op: z.enum(["upgrade", "restart"]), version: versionSchema.optional() }))
    .output(eventIterator(agentFlowEventSchema)),
};
