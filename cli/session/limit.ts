import type { Command } from "commander";
import { describeCaps, describeFence } from "../../protocol/caps.ts";
import { chooseSession } from "../../protocol/choose-session.ts";
import { JSON_OPTION } from "../command.ts";
import { type CapOptions, capsChangeOf, withCapOptions } from "../fleet/cap-options.ts";
import { withHub } from "../hub-client.ts";
import { report } from "../output.ts";
import { askHere, isLocal, LOCAL_OPTION, sessionsHere } from "./local.ts";

export function addLimitCommand(session: Command): void {
  withCapOptions(session.command("limit <id>").description("show or change what a running session may use"))
    .option(...LOCAL_OPTION)
    .option(...JSON_OPTION)
    .action(limit);
}

async function limit(wanted: string, options: CapOptions & { local?: boolean; json?: boolean }): Promise<void> {
  const caps = capsChangeOf(options);
  const local = isLocal(options);
  const session = local
    ? chooseSession(await sessionsHere(), wanted)
    : await withHub(({ api }) => api.session.get({ id: wanted }));
  const { id } = session;
  if (session.state === "offline" && Object.keys(caps).length === 0)
    throw new Error(`The session ${id} is offline, so its caps are not known.`);
  const change = () =>
    local ? askHere((api) => api.limitSession(id, caps)) : withHub(({ api }) => api.fleet.limit({ id, caps }));
  const fence = Object.keys(caps).length > 0 ? await change() : session.fence;
  report(options, fence ?? { caps: {}, memoryKills: 0, confined: false }, () => [
    `Session ${id}: ${describeFence(fence) || describeCaps({})}.`,
  ]);
}
