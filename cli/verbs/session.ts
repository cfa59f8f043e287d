import path from "node:path";
import { readBounded } from "../../platform/streams.ts";
import type { HubClient } from "../../protocol/api/contract.ts";
import { MAX_SEND_LENGTH, type Session } from "../../protocol/api/sessions.ts";
import { changeCaps, describeFence } from "../../protocol/caps.ts";
import { chooseSession } from "../../protocol/choose-session.ts";
import { describeDelay } from "../../protocol/conversation.ts";
import type { Placement } from "../../protocol/fleet.ts";
import { JSON_OPTION, parse, repeated, SANDBOX_OPTION, verb } from "../command.ts";
import { type CapOptions, capsChangeOf, withCapOptions } from "../fleet/cap-options.ts";
import { withHub } from "../hub-client.ts";
import { print, report, table, warn } from "../output.ts";
import { addAgentCommands, readUploads, sendMessage, untilStarted } from "../session/agent.ts";
import { attach, terminalSize } from "../session/attach.ts";
import { DEFAULT_DETACH_KEY, parseDetachKey } from "../session/detach-key.ts";
import { addGitCommands } from "../session/git.ts";
import { addLimitCommand } from "../session/limit.ts";
import { askHere, isLocal, LOCAL_OPTION, sessionsHere, startHere } from "../session/local.ts";
import { follow } from "../session/log.ts";
import { addMoveCommand } from "../session/move.ts";
import { describeViewers } from "../status/sessions.ts";

interface Json {
  json?: boolean;
}

interface Local {
  local?: boolean;
}

interface StartOptions extends Json, Local, CapOptions {
  label?: string[];
  sandbox?: string;
  machine?: string;
  kind: string;
  dir?: string;
  name?: string;
  attach?: boolean;
  mode?: string;
  model?: string;
  prompt?: string;
  project?: string;
  worktree?: boolean;
  branch?: string;
  base?: string;
}

interface SendOptions extends Json {
  enter: boolean;
  file?: string[];
  interrupt?: boolean;
  wait?: boolean;
}

export default function session(args: string[]): Promise<void> {
  const command = verb(
    "session",
    "Start, watch and stop agents on linked machines. An ID may be cut short, or be a name",
  );
  withCapOptions(command.command("start"))
    .description("start a kind of program in a folder of a machine")
    .option("--machine <name>", "needed when the hub has more than one; auto takes the one with the most room")
    .option("--label <label>", "a label that the machine must have, such as gpu; may be repeated", repeated)
    .option(...LOCAL_OPTION)
    .option(SANDBOX_OPTION[0], "with --local: the hub that it belongs to, when this computer has several")
    .requiredOption("--kind <kind>", "such as claude; the machine lists its own with: towline kinds list")
    .option("--dir <dir>", "a folder on that machine, within its roots (default: the first root)")
    .option("--name <name>", "a name to call it by")
    .option("--project <name>", "share a project's notes, and open with its seeding prompt")
    .option("--worktree", "work in a new git worktree of the folder's repository, on its own branch")
    .option("--branch <name>", "with --worktree: the new branch's name")
    .option("--base <revision>", "with --worktree: where the branch begins (default: HEAD)")
    .option("--mode <mode>", "for an ACP kind: one of the agent's modes")
    .option("--model <model>", "for an ACP kind: one of the agent's models")
    .option("--prompt <text>", "for an ACP kind: its first message")
    .option("--attach", "attach to it at once")
    .option(...JSON_OPTION)
    .action(start);
  command
    .command("list")
    .description("list the sessions, newest first")
    .option(...LOCAL_OPTION)
    .option(...JSON_OPTION)
    .action(async (options: Json & Local) => {
      const sessions = await (isLocal(options) ? sessionsHere() : withHub(({ api }) => api.session.list()));
      report(options, sessions, () => listLines(sessions));
    });
  command
    .command("attach <id>")
    .description("use a session's terminal in this one")
    .option("--detach-key <key>", "the key that leaves the session running", DEFAULT_DETACH_KEY)
    .option("--view-only", "watch without typing or resizing")
    .option(...LOCAL_OPTION)
    .action((id: string, { detachKey, viewOnly, ...where }: Local & { detachKey: string; viewOnly?: boolean }) =>
      attach(id, { detachKey: parseDetachKey(detachKey), viewOnly, local: isLocal(where) }),
    );
  command
    .command("send <id> [text...]")
    .description("prompt an ACP session, or type into a terminal and press Enter; - reads the text from stdin")
    .option("--no-enter", "send the text exactly as it is")
    .option("--file <path>", "attach an image or another file; repeat it for more", repeated)
    .option("--interrupt", "cancel the turn, and go before the queue")
    .option("--wait", "print the answer, and return when its turn ends")
    .option(...JSON_OPTION)
    .action(send);
  addAgentCommands(command);
  addGitCommands(command);
  addLimitCommand(command);
  command
    .command("stop <id>")
    .description("end a session and every process that it started")
    .option(...LOCAL_OPTION)
    .option(...JSON_OPTION)
    .action(async (id: string, options: Json & Local) => {
      const stopped = await (isLocal(options) ? stopHere(id) : withHub(({ api }) => api.session.stop({ id })));
      report(options, stopped, () => [`Session ${stopped.id} has ended: ${stopped.ending?.reason}.`]);
    });
  command
    .command("remove <id>")
    .description("drop an ended session from the list, and its worktree if that loses no work")
    .action(async (id: string) => {
      const { worktree } = await withHub(({ api }) => api.session.remove({ id }));
      print(`Removed ${id}.`, ...(worktree ? [worktree.message] : []));
    });
  addMoveCommand(command);
  return parse(command, args);
}

async function start(options: StartOptions): Promise<void> {
  const { machine, label: labels, sandbox, dir, attach: attaching, json } = options;
  // `.` and `..` mean here, as they do to every other command. Any other relative path starts at the machine's root.
  const folder = dir !== undefined && /^\.\.?($|[\\/])/.test(dir) ? path.resolve(dir) : dir;
  const size = attaching ? terminalSize() : undefined;
  // Options that the API does not know are dropped there.
  const wanted = { ...options, dir: folder, caps: changeCaps({}, capsChangeOf(options)), ...size };
  const local = isLocal({ local: options.local, machine: machine ?? (labels && "auto") });
  if (local && options.project !== undefined)
    throw new Error("Projects are kept at the hub. Start the session through it, after: towline hub login");
  const started: Session & { placement?: Placement } = local
    ? await startHere({ ...wanted, project: undefined }, sandbox)
    : await withHub(async ({ api }) => {
        const begun = await api.session.start({
          ...wanted,
          labels,
          machine: machine ?? (labels ? "auto" : await onlyMachine(api)),
        });
        return begun.acp ? { ...(await untilStarted(api, begun)), placement: begun.placement } : begun;
      });
  const { id, kind, acp, placement, fence } = started;
  if (placement && !json)
    warn(
      `Chose ${started.machine}. ${placement.why}`,
      ...placement.passedOver.map((other) => `  Not ${other.machine}. ${other.why}`),
    );
  if (attaching && acp && !local) return void (await follow(id, 0, { json }));
  if (attaching && !acp) return attach(id, { detachKey: parseDetachKey(DEFAULT_DETACH_KEY), local });
  const use = acp ? `send --wait ${id} TEXT` : `attach ${id}${options.local ? " --local" : ""}`;
  const fenced = describeFence(fence) && ` (${describeFence(fence)})`;
  report({ json }, started, () => [
    `Started ${kind} in ${started.dir} on ${started.machine}${fenced}. Use it${acp && local ? " through the hub" : ""} with: towline session ${use}`,
  ]);
}

async function onlyMachine(api: HubClient): Promise<string> {
  const [only, ...others] = (await api.machine.list()).map(({ name }) => name);
  if (only === undefined) throw new Error("This hub has no machine. Link one with: towline hub pair device NAME");
  if (others.length > 0) throw new Error(`Say which machine with --machine: ${[only, ...others].join(", ")}, or auto.`);
  return only;
}

async function send(id: string, words: string[], options: SendOptions): Promise<void> {
  const { enter, file, interrupt } = options;
  if (words.length === 0 && !file) throw new Error("Give the text to send, or a file with --file.");
  let text = words.join(" ");
  if (text === "-") {
    const bytes = await readBounded(process.stdin, MAX_SEND_LENGTH);
    if (!bytes)
      throw new Error(`The text is over ${MAX_SEND_LENGTH} bytes. Put it in a file, and send the file's name.`);
    text = new TextDecoder().decode(bytes);
    if (enter) text = text.replace(/\r?\n$/, "");
  }
  await sendMessage({ id, text, enter, interrupt, attachments: file && readUploads(file) }, options);
}

function stopHere(wanted: string) {
  return askHere(async (api) => api.stopSession(chooseSession((await api.status()).sessions, wanted).id));
}

function listLines(sessions: Session[]): string[] {
  if (sessions.length === 0) return ["No sessions. Start one with: towline session start --kind KIND"];
  const rows = sessions.map((session) => {
    const { id, name = "", machine, kind, dir, state, restored, ending } = session;
    const note = ending?.reason ?? describeDelay(session.agent, Date.now()) ?? (restored ? "restored" : undefined);
    return [
      id,
      name,
      machine,
      kind,
      dir,
      note ? `${state} (${note})` : state,
      describeViewers(session),
      describeFence(session.fence),
    ];
  });
  return table([["ID", "NAME", "MACHINE", "KIND", "FOLDER", "STATE", "ATTACHED", "LIMITS"], ...rows]);
}
