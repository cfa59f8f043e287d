import { loginLink } from "../../link/hub-url.ts";
import { loginShell } from "../../platform/login-environment.ts";
import { absolutePath, isWithin, realPath } from "../../platform/paths.ts";
import { isRoot } from "../../platform/root-user.ts";
import { parseScopes, SCOPES } from "../../protocol/scopes.ts";
import { mcpPath } from "../../protocol/wire.ts";
import { deviceState } from "../../state/device.ts";
import { localHubLogin } from "../../state/hub-login.ts";
import { ceilingOf } from "../../state/permissions.ts";
import { addKind } from "../../state/sessions.ts";
import { syncState } from "../../state/sync.ts";
import { upState } from "../../state/up.ts";
import { applyState, isAgentRunning, startAgent, stopAgent } from "../agent.ts";
import { JSON_OPTION, parse, repeated, verb, wholeNumber } from "../command.ts";
import { awaitConnection } from "../device/setup.ts";
import { withHub } from "../hub-client.ts";
import { runHub } from "../hub-process.ts";
import { report, warn } from "../output.ts";
import { problemLines, problemsOf } from "../status/findings.ts";
import { gather } from "../status/gather.ts";
import { watchFirstSync } from "../sync/first-sync.ts";
import { checkFolder } from "../sync/folder.ts";
import { inviteAnother, isEntryOf, linkToOwnHub, pairWithOwnHub } from "../up/own-hub.ts";
import { firstScreen, type UpResult } from "../up/screen.ts";

interface UpOptions {
  workspace?: string;
  dir?: string;
  port?: number;
  allow?: string[];
  json?: boolean;
}

export default function up(args: string[]): Promise<void> {
  const command = verb("up", "Run a hub on this computer, link this computer to it, and mirror a workspace")
    .option("--workspace <dir>", "the hub's folder; at first ~/towline/workspace")
    .option("--dir <dir>", "the folder that mirrors it; at first ~/towline/mirror")
    .option("--port <n>", "the hub's port; at first 7431", wholeNumber(0, 65_535))
    .option("--allow <scopes>", `at first read, write, shell and sessions; from: ${SCOPES.join(", ")}`, repeated)
    .option(...JSON_OPTION)
    .action(run);
  return parse(command, args);
}

async function run(options: UpOptions): Promise<void> {
  const scopes = options.allow && parseScopes(options.allow);
  const saved = upState.require();
  const dir = checkFolder(options.dir ?? saved.dir, []);
  if (options.workspace?.trim() === "") throw new Error("--workspace is empty. Name the hub's folder.");
  const workspace = realPath(absolutePath(options.workspace ?? saved.workspace));
  if (isWithin(dir, workspace) || isWithin(workspace, dir)) {
    throw new Error(
      `The workspace ${workspace} and its mirror ${dir} overlap. Choose separate folders with --workspace and --dir.`,
    );
  }
  if (isRoot()) {
    warn("Running as root: whatever you allow here runs as root too.");
    process.env.TOWLINE_ALLOW_ROOT = "1";
  }

  let stopsAgent = (): boolean => false;
  const stop = async (): Promise<void> => (stopsAgent() ? stopAgent() : undefined);
  const { address, id, accepts } = await runHub({ workspace, port: options.port }, stop);
  const login = localHubLogin.require().hub;
  const { url } = address;
  try {
    const { link, pairing, mcpToken, invitation } = await withHub(async ({ api }) => {
      const hub = { api, id, url, accepts };
      const link = await linkToOwnHub(hub, { now: dir, before: realPath(absolutePath(saved.dir)) }, scopes);
      const pairing = await pairWithOwnHub(hub, dir);
      const kept = saved.mcpToken && accepts(saved.mcpToken) ? saved.mcpToken : undefined;
      const mcpToken = kept ?? (await api.machine.mcp({ name: link.id })).headers.Authorization?.replace("Bearer ", "");
      return { link, pairing, mcpToken, invitation: await inviteAnother(api) };
    }, login);
    await upState.update((state) => Object.assign(state, { workspace, dir, mcpToken }));
    await addKind(
      { name: "shell", command: [loginShell(), ...(process.platform === "win32" ? [] : ["-l"])] },
      { keepExisting: true },
    );

    // An agent that was running for another hub's sake, or has been set up with one since, is not ours to stop.
    const resting = (await isAgentRunning()) ? [] : otherHubsTokens(id);
    stopsAgent = () => otherHubsTokens(id).every((token) => resting.includes(token));
    await startAgent({ autostart: false });
    await applyState("device", "sync", "sessions");
    if (!link.disabled) await awaitConnection(link.sandboxId);
    // What keeps sync from starting is named below, with the other problems.
    if (!pairing.disabled) await watchFirstSync(pairing.sandboxId, { quiet: options.json }).catch(() => {});

    const mcp = { url: url + mcpPath(link.id), headers: { Authorization: `Bearer ${mcpToken}` } };
    const panel = loginLink(address, login?.token ?? "");
    const result: UpResult = { url, panel, machine: link.id, workspace, dir, ...ceilingOf(link), mcp, invitation };
    report(options, result, () => firstScreen(result));
    const problems = problemLines(problemsOf(await gather()));
    if (link.disabled) problems.push("! This computer's access is disabled.", "  Run: towline enable");
    if (problems.length > 0) warn("", ...problems);
  } catch (error) {
    await stop();
    throw error;
  }
}

function otherHubsTokens(ownHubId: string): string[] {
  const entries = [...deviceState.read().state.links, ...syncState.read().state.pairings];
  return entries.filter((entry) => !isEntryOf(ownHubId)(entry)).map(({ token }) => token);
}
