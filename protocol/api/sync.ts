import * as z from "zod";
import { syncCommandSchema, syncOutcomeSchema } from "../sync-commands.ts";
import { pairingModeSchema, pairingReportSchema, portReportSchema } from "../sync-report.ts";
import { forOwner, forViewer } from "./access.ts";
import { invitationSchema } from "./machines.ts";

export const hubPairingSchema = z.object({
  id: z.number(),
  /** The computer's name: that of its link, when it has one. */
  machine: z.string(),
  mode: pairingModeSchema,
  created: z.number(),
  online: z.boolean(),
  /** Whether `run` works now. It needs a Towline agent that is connected. */
  controllable: z.boolean(),
  lastSeen: z.number().optional(),
  /** The latest report, which is stale while the pairing is not online. */
  report: pairingReportSchema.optional(),
  ports: z.array(portReportSchema),
});
export type HubPairing = z.infer<typeof hubPairingSchema>;

const byId = z.object({ id: z.number() });

export const syncFamilies = {
  sync: {
    list: forViewer.output(z.array(hubPairingSchema)),
    /** Makes a single-use code. One computer at a time syncs files; any number mirror ports. */
    pair: forOwner.input(z.object({ mode: pairingModeSchema.default("sync") })).output(invitationSchema),
    /** Ends the pairing's access at once, online or not. The machine keeps its files. */
    revoke: forOwner.input(byId),
    /** Runs a command on the machine, which refuses to undo its own switches or to confirm a loss of its own files. */
    run: forOwner.input(byId.extend({ command: syncCommandSchema })).output(syncOutcomeSchema),
  },
};
