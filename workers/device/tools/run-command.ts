import { statSync } from "node:fs";
import { constants, homedir } from "node:os";
import * as z from "zod";
import { forgetLoginEnvironment, loginShell } from "../../../platform/login-environment.ts";
import { type Permissions, Refusal } from "../../../state/permissions.ts";
import { asTheLinkRuns } from "../commands/confined.ts";
import { destructiveAct } from "../commands/destructive.ts";
import { commandEnvironment } from "../commands/environment.ts";
import { HeadAndTail } from "../commands/head-and-tail.ts";
import { type Ending, runGroup } from "../commands/run-group.ts";
import { shellLaunch } from "../commands/shell-launch.ts";
import { defineTool } from "../tool.ts";
import { wslDistro } from "../wsl.ts";

/** Linux takes 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 128_000;
const KEPT_BYTES = 100_000;
const COMMAND_NOT_FOUND = 127;

export const runCommand = defineTool({
  name: "run_command",
  description: [
    "Runs a command line on this computer as its user, in their shell (PowerShell on Windows) and with their login PATH.",
    "Gives the exit code, stdout and stderr; of a long stream, the first and last 50,000 bytes.",
    "Each call is a new shell with no terminal and no input: cd and variables do not carry over, and nothing can prompt, so pass flags such as -y or -m.",
    "For a server or a long job, end the line with `> log 2>&1 &` and read the log later.",
    "To read, search, edit or delete files, prefer the file tools.",
  ].join(" "),
  annotations: { title: "Run a command", readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  input: z.object({
    command: z
      .string()
      .min(1)
      .refine((command) => !command.includes("\0"), "A command cannot hold a NUL character")
      .refine(
        (command) => Buffer.byteLength(command) <= MAX_COMMAND_BYTES,
        `A command has at most ${MAX_COMMAND_BYTES} bytes. Save a longer one with write_file, and run that file`,
      ),
    cwd: z.string().optional().describe("The folder to start in, within the open folders. Default: the first one."),
    timeoutMs: z
      .number()
      .positive()
      .max(600_000)
      .default(120_000)
      .describe("After this, the command and all that it started are killed."),
    in: z
      .string()
      .regex(/^(windows|wsl(:\w[\w. -]{0,99})?)$/, 'Write "windows", "wsl" or "wsl:DISTRO"')
      .optional()
      .describe(
        'Only on Windows or WSL: run on the other side, "windows" or "wsl[:DISTRO]". cwd is then a path there.',
      ),
  }),
  async run(input, { permissions, signal, recordStart }) {
    permissions.need("shell");
    if (!permissions.has("destructive")) refuseDestructive(input.command, permissions);
    const { file, args, cwd } = shellLaunch(
      { platform: process.platform, shell: loginShell(), distro: wslDistro() },
      input,
    );
    const folder = startFolder(cwd, permissions);
    const env = await commandEnvironment();
    const command = await asTheLinkRuns({ file, args, env, cwd: folder }, permissions, input.in);
    const output = { stdout: new HeadAndTail(KEPT_BYTES / 2), stderr: new HeadAndTail(KEPT_BYTES / 2) };
    recordStart();
    const ending = await runGroup({
      ...command,
      signal,
      link: permissions.link.sandboxId,
      timeoutMs: input.timeoutMs,
      onOutput: (stream, chunk) => output[stream].add(chunk),
    });
    // The program may have been installed, and the profile changed, since the environment was captured.
    if (ending.kind === "exited" && ending.code === COMMAND_NOT_FOUND) forgetLoginEnvironment();
    const streams = Object.entries(output).flatMap(([name, kept]) => {
      const text = kept.text().trimEnd();
      return text === "" ? [] : [`--- ${name} ---`, text];
    });
    return [headline(ending, input.timeoutMs), ...streams].join("\n");
  },
});

function refuseDestructive(command: string, permissions: Permissions): void {
  const act = destructiveAct(command);
  if (act === undefined) return;
  throw new Refusal(
    `${permissions.refusal("destructive")}\nThe command looks like ${act}, and did not run. trash_file removes a file or folder in a way that can be undone.`,
  );
}

function startFolder(asked: string | undefined, permissions: Permissions): string {
  const isFolder = (file: string): boolean => statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (!asked) return permissions.roots.find(isFolder) ?? homedir();
  const real = permissions.resolve(asked);
  if (!isFolder(real)) throw new Error(`cwd ${real} is not a folder. Check the path, or make the folder first.`);
  return real;
}

/** An intentic sandbox parses the first line of a command that exited. */
function headline(ending: Ending, timeoutMs: number): string {
  switch (ending.kind) {
    case "exited":
      return `Exit code ${ending.code} (${ending.code === 0 ? "success" : "failed"}).`;
    case "signalled":
      return `Exit code ${128 + constants.signals[ending.signal]} (failed).\nThe command was killed by ${ending.signal}.`;
    case "timedOut":
      return `The command timed out after ${timeoutMs} ms, and was killed with all that it started. Raise timeoutMs, or run it in the background.`;
    case "cancelled":
      return "The command was cancelled.";
  }
}
