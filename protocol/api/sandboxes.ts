import { eventIterator } from "@orpc/contract";
import * as z from "zod";
import { machineNameSchema } from "../enrolment.ts";
import { flowEventSchema, sandboxFlowSchema, sandboxSchema } from "../sandbox-fleet.ts";
import { forOwner, forViewer } from "./access.ts";

const onMachine = z.object({ machine: machineNameSchema });

export const sandboxFamilies = {
  sandbox: {
    /** Asks the machine. It fails, in words, when that is offline, refuses, or has no Docker. */
    list: forViewer.input(onMachine).output(z.array(sandboxSchema)),
    /** Lines as they come, then one result or error. A flow runs to its end although its caller has left. */
    run: forOwner.input(onMachine.extend(sandboxFlowSchema.shape)).output(eventIterator(flowEventSchema)),
  },
};
