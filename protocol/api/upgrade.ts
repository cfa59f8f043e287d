import * as z from "zod";
import { machineNameSchema } from "../enrolment.ts";
import { upgradeCheckSchema, versionSchema } from "../upgrade-contract.ts";
import { forOwner, forViewer } from "./access.ts";

const approvalSchema = z.object({
  version: z.string(),
  state: z.enum(["running", "done", "failed"]),
  /** The latest line of progress, and at the end the outcome. */
  message: z.string(),
});

export const upgradeOfferSchema = upgradeCheckSchema.extend({
  machine: z.string(),
  checkedAt: z.number(),
  /** The last approval since the hub started. */
  approval: approvalSchema.optional(),
});
export type UpgradeOffer = z.infer<typeof upgradeOfferSchema>;

const named = z.object({ name: machineNameSchema });

export const upgradeFamilies = {
  upgrade: {
    /** What each machine last said. Those not asked lately are asked now, and the family `upgrade` then changes. */
    list: forViewer.output(z.array(upgradeOfferSchema)),
    check: forOwner.input(named).output(upgradeOfferSchema),
    /** Records the approval and starts the upgrade. Its progress is the offer's `approval`. */
    approve: forOwner.input(named.extend({ version: versionSchema })).output(upgradeOfferSchema),
  },
};
