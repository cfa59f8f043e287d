// The workspace's end of a Mutagen sync. An intentic sandbox has a shell; a Towline hub has a few fixed requests.
import { readFileSync } from "node:fs";
import path from "node:path/posix";
import type { Client } from "ssh2";
import type * as z from "zod";
import { type MutagenProgram, mutagenAgent, mutagenPlatform } from "../../../link/mutagen-program.ts";
import { bundlePath } from "../../../platform/build.ts";
import { shellWord } from "../../../platform/text.ts";
import type { Rules } from "../../../protocol/replica.ts";
import {
  FOLDER_COMMAND,
  type FolderRequest,
  folderAnswers,
  MUTAGEN_AGENT,
  SSH_WORKSPACE,
  WATCH_LINES,
} from "../../../protocol/ssh.ts";
import { BLOCK_BYTES } from "../../../replica/entry.ts";
import { IGNORE_FILE, parseIgnoreFile, SECRET_NAMES, WORKSPACE_STATE } from "../../../replica/ignores.ts";
import { GO_SETTINGS } from "../../../replica/mutagen/agent-process.ts";
import type { Watch, WatchEvents } from "../../../replica/mutagen/change-watch.ts";
import { fileVersion, type SyncedFiles } from "../../../replica/mutagen/guarded-folder.ts";
import { commandOutput, type RemoteCommand, sandboxPath, startCommand } from "../ssh/command.ts";

const SYNCHRONIZER = "synchronizer --log-level=error";
const AGENT_AT_HOME = `~/${MUTAGEN_AGENT}`;
const MAX_LINE_LENGTH = 64;
/** Runs a script that is never written to the sandbox's disk, until the channel closes. */
const RUN_FIRST_LINE = `require("readline").createInterface({ input: process.stdin })
  .once("line", (line) => eval(Buffer.from(line, "base64").toString())).on("close", () => process.exit())`;

export interface RemoteFolder extends SyncedFiles {
  root: string;
  /** Makes sure that Mutagen's agent is there. */
  prepare(program: MutagenProgram): Promise<void>;
  startAgent(): Promise<RemoteCommand>;
  watch(rules: Rules, events: WatchEvents): Promise<Watch>;
}

export function hubFolder(client: Client): RemoteFolder {
  const ask = async <Answer>(request: FolderRequest, schema: z.ZodType<Answer>): Promise<Answer> =>
    schema.parse(JSON.parse(String(await commandOutput(client, FOLDER_COMMAND, JSON.stringify(request)))));
  return {
    root: SSH_WORKSPACE,
    prepare: async () => {},
    startAgent: () => startCommand(client, `${MUTAGEN_AGENT} ${SYNCHRONIZER}`),
    identity: () => ask({ verb: "identity" }, folderAnswers.identity),
    describe: () => ask({ verb: "describe" }, folderAnswers.describe),
    version: (file) => ask({ verb: "version", path: file }, folderAnswers.version),
    discard: async (file) => void (await ask({ verb: "discard", path: file }, folderAnswers.done)),
    clear: async (file) => void (await ask({ verb: "clear", path: file }, folderAnswers.done)),
    watch: (rules, events) =>
      startCommand(client, FOLDER_COMMAND).then((command) => {
        command.channel.end(JSON.stringify({ verb: "watch", ...rules }));
        return follow(command, events);
      }),
  };
}

export function sandboxFolder(client: Client): RemoteFolder {
  const root = sandboxPath(SSH_WORKSPACE);
  const gone = shellWord(`${root} is gone from the sandbox, or is no longer a folder.`);
  const run = (script: string, file = ""): Promise<Buffer> =>
    commandOutput(
      client,
      `cd ${shellWord(root)} 2>/dev/null || { echo ${gone} >&2; exit 1; }; file=${shellWord(`./${file}`)}; ${script}`,
    );
  const toTrash = `trash="$HOME/.towline-trash"; to="$trash/$(date +%Y%m%dT%H%M%S)-$$/$file"; mkdir -p "\${to%/*}" && mv "$file" "$to" &&
    find "$trash" -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {} +`;
  const precious = [".git", ...SECRET_NAMES].map((name) => `-iname ${name}`).join(" -o ");
  const environment = Object.entries(GO_SETTINGS).map((pair) => pair.join("="));
  return {
    root,
    prepare: (program) => installAgent(client, program),
    startAgent: () => startCommand(client, ["exec env", ...environment, AGENT_AT_HOME, SYNCHRONIZER].join(" ")),
    identity: async () =>
      String(await run("stat -c %i:%W ."))
        .trim()
        .slice(0, 256),
    async describe() {
      const script = `test -d ${WORKSPACE_STATE}; echo $?; test ! -f ${IGNORE_FILE} || head -c ${BLOCK_BYTES} ${IGNORE_FILE}`;
      const [status, rest] = firstLine(await run(script));
      return folderAnswers.describe.parse({ hasState: status === "0", ignoreFile: parseIgnoreFile(rest) });
    },
    async version(file) {
      const script = `if [ -L "$file" ]; then echo link; readlink -n "$file"; elif [ -d "$file" ]; then echo folder;
        elif [ -f "$file" ]; then stat -c 'file %s %Y' "$file" && head -c ${BLOCK_BYTES} "$file"; else echo absent; fi`;
      const [line, rest] = firstLine(await run(script, file));
      const [kind, size, seconds] = line.split(" ");
      if (kind === "file") return fileVersion(Number(size), Number(seconds) * 1000, rest);
      return kind === "link" ? { kind, text: String(rest) } : { kind: kind === "folder" ? kind : "absent" };
    },
    discard: async (file) => void (await run(toTrash, file)),
    clear: async (file) =>
      void (await run(`found=$(find "$file" ${precious}) && [ -z "$found" ] && { ${toTrash}; }`, file)),
    async watch(rules, events) {
      const watcher = readFileSync(bundlePath("workers/sync/mutagen/sandbox-watcher/main"), "utf8");
      const command = await startCommand(client, `exec node -e ${shellWord(RUN_FIRST_LINE)}`);
      const script = Buffer.from(`const WATCH_JOB = ${JSON.stringify({ root, rules })};\n${watcher}`);
      command.channel.write(`${script.toString("base64")}\n`);
      return follow(command, events);
    },
  };
}

async function installAgent(client: Client, program: MutagenProgram): Promise<void> {
  const [system, machine] = String(await commandOutput(client, `test -x ${AGENT_AT_HOME} || uname -sm`))
    .trim()
    .split(" ");
  if (!system) return;
  const agent = readFileSync(await mutagenAgent(program, mutagenPlatform(system, machine)));
  const staged = `${AGENT_AT_HOME}.$$`;
  const steps = [
    `mkdir -p ${path.dirname(AGENT_AT_HOME)}`,
    `cat > ${staged}`,
    `[ "$(wc -c < ${staged})" -eq ${agent.length} ]`,
    `chmod 700 ${staged}`,
    `mv ${staged} ${AGENT_AT_HOME}`,
  ];
  await commandOutput(client, `${steps.join(" && ")} || { rm -f ${staged}; exit 1; }`, agent);
}

/** A watch that cannot start, as in a sandbox without Node, is an incomplete one. */
async function follow({ channel, failure }: RemoteCommand, events: WatchEvents): Promise<Watch> {
  let [isStarted, isClosed, partial] = [false, false, ""];
  const isComplete = await new Promise<boolean>((resolve) => {
    const fail = (): void => (isStarted && !isClosed ? events.failed() : resolve(false));
    void failure.then(fail);
    channel.on("data", (chunk: Buffer) => {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop()?.slice(0, MAX_LINE_LENGTH) ?? "";
      if (lines.includes(WATCH_LINES.incomplete)) return fail();
      if (isStarted && lines.length > 0) events.changed();
      isStarted ||= lines.includes(WATCH_LINES.complete);
      if (isStarted) resolve(true);
    });
  });
  const close = (): void => {
    isClosed = true;
    channel.close();
  };
  if (!isComplete) close();
  return { isComplete, close };
}

function firstLine(output: Buffer): [line: string, rest: Buffer] {
  const end = output.indexOf("\n");
  return [output.toString("utf8", 0, end), output.subarray(end + 1)];
}
