// What each kind runs on this machine. A hub only ever names one.
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import path from "node:path";
import type { Environment } from "../../platform/login-environment.ts";
import { noteGroup, signalGroup } from "../../platform/process-group.ts";
import { shellWord } from "../../platform/text.ts";
import type { Kind } from "../../protocol/api/sessions.ts";
import type { OwnKind } from "../../state/sessions.ts";

interface Agent {
  title: string;
  /** The arguments that begin a conversation under a given id, and those that take it up again. */
  begin?(conversation: string): string[];
  resume(conversation: string): string[];
  /** Takes up a conversation whose id the agent chose, once that is known. */
  resumeKnown?(conversation: string): string[];
  /** The last arguments, which give a new conversation its first message. */
  open(message: string): string[];
  /** An option, with its value, that makes the agent notify through its terminal. */
  notify?: [string, string];
}

const CLAUDE: Agent = {
  title: "Claude Code",
  begin: (id) => ["--session-id", id],
  resume: (id) => ["--resume", id],
  open: (message) => ["--", message],
  // By default it notifies only in terminals that it recognises.
  notify: ["--settings", JSON.stringify({ preferredNotifChannel: "iterm2" })],
};

const AGENTS = new Map<string, Agent>([
  ["claude", CLAUDE],
  [
    "codex",
    {
      title: "Codex",
      resume: () => ["resume", "--last"],
      resumeKnown: (id) => ["resume", id, "--cd", "."],
      open: (message) => ["--", message],
    },
  ],
  [
    "gemini",
    {
      title: "Gemini CLI",
      resume: () => ["--resume", "latest"],
      open: (message) => [`--prompt-interactive=${message}`],
    },
  ],
  ["opencode", { title: "OpenCode", resume: () => ["--continue"], open: (message) => [`--prompt=${message}`] }],
]);
const ACP_AGENTS = [
  {
    name: "claude-acp",
    title: "Claude (chat)",
    command: ["claude-agent-acp"],
    from: "@agentclientprotocol/claude-agent-acp",
  },
  { name: "codex-acp", title: "Codex (chat)", command: ["codex-acp"], from: "@agentclientprotocol/codex-acp" },
  { name: "gemini-acp", title: "Gemini (chat)", command: ["gemini", "--acp"], from: "@google/gemini-cli" },
];
/** A command with one of these chooses its conversation itself. */
const CHOOSES_CONVERSATION = /^(--resume|--continue|--session|--session-id|-r|resume)(=|$)/;
const VERSION_MS = 20_000;

export interface FoundKind extends Kind {
  /** With the program's full path, when it is available. */
  command: string[];
  /** Whether `kinds add` made it. */
  own: boolean;
  agent?: Agent;
  resume?: string[];
}

/** The known agents and the owner's kinds, which take the place of a known one with the same name. */
export function findKinds(ownKinds: OwnKind[], env: Environment): FoundKind[] {
  const known: OwnKind[] = [
    ...[...AGENTS.keys()].map((name) => ({ name, command: [name] })),
    ...ACP_AGENTS.map(({ name, command }) => ({ name, command, acp: true })),
  ];
  return [...known.filter(({ name }) => !ownKinds.some((own) => own.name === name)), ...ownKinds].map((kind) => {
    const { name, resume, acp } = kind;
    const [program = "", ...args] = kind.command;
    const own = ownKinds.includes(kind);
    const agent = acp ? undefined : AGENTS.get(path.parse(program).name);
    const file = locate(program, env);
    const steersItself = args.some((arg) => CHOOSES_CONVERSATION.test(arg) || (arg === "-c" && agent?.begin));
    return {
      name,
      title: (acp ? ACP_AGENTS.find((one) => one.name === name) : AGENTS.get(name))?.title ?? name,
      acp,
      available: file !== undefined,
      resumes: Boolean(acp ?? resume ?? agent),
      problem: file ? undefined : notFound(kind, env),
      command: [file ?? program, ...args],
      own,
      agent: resume || steersItself ? undefined : agent,
      resume,
    };
  });
}

export function commandsOf(
  { command: given, agent, resume }: FoundKind,
  conversation: string,
  restoring: boolean,
  seed?: string,
  isKnown = false,
): { command: string[]; fallback?: string[] } {
  const notify = agent?.notify;
  const command = notify && !given.some((arg) => arg.startsWith(notify[0])) ? [...given, ...notify] : given;
  const fresh = [...command, ...(agent?.begin?.(conversation) ?? []), ...(agent && seed ? agent.open(seed) : [])];
  const known = isKnown ? agent?.resumeKnown?.(conversation) : undefined;
  const resuming = known ?? (restoring ? (resume ?? agent?.resume(conversation)) : undefined);
  return resuming ? { command: [...command, ...resuming], fallback: fresh } : { command: fresh };
}

const versions = new Map<string, Promise<string | undefined>>();

/** The version of a known agent, asked once for each copy of it. Any other program might take `--version` for work. */
export function versionOf(
  { available, command: [file = ""] }: FoundKind,
  env: Environment,
): Promise<string | undefined> {
  const stats = available && AGENTS.has(path.parse(file).name) && statSync(file, { throwIfNoEntry: false });
  if (!stats) return Promise.resolve(undefined);
  const copy = `${realpathSync(file)} ${stats.ctimeMs}`;
  const version = versions.get(copy) ?? askVersion(file, env);
  versions.set(copy, version);
  return version;
}

async function askVersion(file: string, env: Environment): Promise<string | undefined> {
  const { execa } = await import("execa");
  const options = { env, extendEnv: false, stdin: "ignore", detached: true, reject: false, maxBuffer: 65_536 } as const;
  const child = execa(file, ["--version"], options);
  const { pid } = child;
  if (pid === undefined) return undefined;
  const forget = noteGroup("sessions", pid);
  const giveUp = setTimeout(() => signalGroup(pid, "SIGKILL"), VERSION_MS);
  const { stdout } = await child;
  clearTimeout(giveUp);
  forget();
  return /\d+\.\d+[\w.+-]{0,40}/.exec(stdout)?.[0];
}

function searchedFolders(env: Environment): string[] {
  return [...new Set((env.PATH ?? env.Path ?? "").split(path.delimiter))].filter((folder) => path.isAbsolute(folder));
}

function locate(program: string, env: Environment): string | undefined {
  const endings =
    process.platform === "win32" && !path.extname(program) ? (env.PATHEXT ?? ".EXE;.CMD").split(";") : [""];
  const places = path.isAbsolute(program)
    ? [program]
    : searchedFolders(env).map((folder) => path.join(folder, program));
  return places.flatMap((place) => endings.map((ending) => place + ending)).find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

function notFound({ name, acp, command: [program = "", ...args] }: OwnKind, env: Environment): string {
  const command = [path.basename(program), ...(acp ? args : [])].map(shellWord).join(" ");
  const remedy = `towline kinds add ${shellWord(name)}${acp ? " --acp" : ""} -- /path/to/${command}`;
  const from = ACP_AGENTS.find((one) => acp && one.command[0] === program)?.from;
  const what = path.isAbsolute(program)
    ? `${program} is not a program that this user can run.`
    : `"${program}" is not on the login PATH (looked in ${searchedFolders(env).join(", ")}).`;
  return `${what} Install it${from ? ` (npm install -g ${from})` : ""}, or say where it is with: ${remedy}`;
}
