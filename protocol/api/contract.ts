// The hub's one API, used by the CLI and the panel over the WebSocket at /rpc.

import type { ContractRouterClient } from "@orpc/contract";
import { agentFamilies } from "./agents.ts";
import { eventContract } from "./events.ts";
import { fleetFamilies } from "./fleet.ts";
import { machineContract } from "./machines.ts";
import { moveFamilies } from "./moves.ts";
import { projectFamilies } from "./projects.ts";
import { sandboxFamilies } from "./sandboxes.ts";
import { sessionFamilies } from "./sessions.ts";
import { syncFamilies } from "./sync.ts";
import { tokenContract } from "./tokens.ts";
import { upgradeFamilies } from "./upgrade.ts";
import { workspaceContract } from "./workspace.ts";

export const hubContract = {
  event: eventContract,
  machine: machineContract,
  token: tokenContract,
  workspace: workspaceContract,
  ...agentFamilies,
  ...fleetFamilies,
  ...projectFamilies,
  ...moveFamilies,
  ...sandboxFamilies,
  ...sessionFamilies,
  ...syncFamilies,
  ...upgradeFamilies,
};

export type HubClient = ContractRouterClient<typeof hubContract>;
