import path from "node:path";
import { socketFolder } from "../../../ipc/address.ts";
import { tryInCell } from "../../../platform/bubblewrap.ts";
import type { Environment } from "../../../platform/login-environment.ts";
import { stateFolder } from "../../../platform/paths.ts";
import { confine } from "../../../state/cell.ts";
import type { Confinement } from "../../../state/fleet.ts";
import { gitPins } from "../../../state/git-guard.ts";
import { attachmentPath } from "../../../state/session-files.ts";
import { foldersOf } from "../../../state/session-places.ts";
import type { SessionRecord } from "../../../state/sessions.ts";
import type { Launch } from "../holder-protocol.ts";

/** What a launch is made from. */
export interface Origin {
  record: SessionRecord;
  login: Environment;
}

/** Each agent's own settings and keys, by the start of its program's name. */
const AGENT_VARIABLES: [RegExp, RegExp][] = [
  [/^claude/, /^(ANTHROPIC_|CLAUDE_CODE_|DISABLE_)/],
  [/^codex/, /^(OPENAI_|CODEX_API_KEY$)/],
  [/^gemini/, /^(GEMINI_(API_KEY|MODEL)$|GOOGLE_(API_KEY$|GEMINI_|GENAI_|CLOUD_))/],
  [/^opencode/, /^OPENCODE_(?!CONFIG)/],
];

/** Bubblewrap is on the program's terminal too, and would die of a Ctrl-C that the program means to handle. */
const DEAF = ["/bin/sh", "-c", 'trap "" INT QUIT; exec "$@"', "towline"];
const HEARING = ["/usr/bin/env", "--default-signal=INT,QUIT", "/bin/sh", "-c", 'exec "$@"', "towline"];

export function withPrefix(launch: Launch, prefix: string[]): Launch {
  const { command, fallback } = launch;
  return { ...launch, command: [...prefix, ...command], fallback: fallback && [...prefix, ...fallback] };
}

/** The cell is tried first, so that a machine which cannot make one says why instead of starting a session that dies. */
export async function confinedLaunch(launch: Launch, confinement: Confinement, origin: Origin): Promise<Launch> {
  const { record, login } = origin;
  const attachments = stateFolder(attachmentPath(record.id));
  const [program = ""] = launch.command;
  const { prefix, env } = confine(confinement, {
    owner: `kind-${record.kind}`,
    tmpOwner: record.id,
    folders: foldersOf(record),
    pins: gitPins(record, confinement.write),
    readable: [attachments],
    dir: launch.dir,
    program,
    sockets: socketFolder(),
    env: launch.env,
    login,
    variables: AGENT_VARIABLES.find(([name]) => name.test(path.basename(program)))?.[1],
  });
  const nothing = ["/bin/sh", "-c", ":"];
  if ((await tryInCell(prefix, [...HEARING, ...nothing])) === undefined)
    return withPrefix({ ...launch, env }, [...DEAF, ...prefix, ...HEARING]);
  const problem = await tryInCell(prefix, nothing);
  if (problem === undefined) return withPrefix({ ...launch, env }, prefix);
  const remedy = confinement.rootfs
    ? `Check that ${confinement.rootfs} has a /bin/sh, and that this user may make user namespaces.`
    : "Check that this user may make user namespaces; on Ubuntu that takes an AppArmor profile for bwrap.";
  throw new Error(`The kind ${record.kind} is confined, and that failed, so nothing was run (${problem}). ${remedy}`);
}
