import path from "node:path";
import { loginEnvironment } from "../../platform/login-environment.ts";
import { absolutePath } from "../../platform/paths.ts";
import { shellWord } from "../../platform/text.ts";
import { MAX_SESSIONS } from "../../protocol/session-host-contract.ts";
import { addKind, sessionsState } from "../../state/sessions.ts";
import { withSoftware } from "../../state/software.ts";
import { findKinds, versionOf } from "../../workers/sessions/kinds.ts";
import { applyState } from "../agent.ts";
import { JSON_OPTION, parse, repeated, verb, wholeNumber } from "../command.ts";
import { print, report, table, warn } from "../output.ts";

interface Json {
  json?: boolean;
}

export default function kinds(args: string[]): Promise<void> {
  const command = verb("kinds", "The programs that sessions may run on this computer");
  command
    .command("list", { isDefault: true })
    .description("list the kinds, and where each was found")
    .option(...JSON_OPTION)
    .action(list);
  command
    .command("add <name> <command...>")
    .usage("[options] NAME -- COMMAND...")
    .description("add a kind, or change what one runs")
    .option("--acp", "the command speaks the Agent Client Protocol, in place of using a terminal")
    .option("--resume-arg <arg>", "an argument to add when a session is restored; repeat it for more", repeated)
    .option(...JSON_OPTION)
    .action(add);
  command.command("remove <name>").description("remove a kind that was added; its sessions run on").action(remove);
  command
    .command("limit")
    .description("show or set how many sessions may run at once")
    .option("--machine <count>", "on this computer in all", wholeNumber(0, MAX_SESSIONS))
    .option("--link <count>", "for any one hub", wholeNumber(0, MAX_SESSIONS))
    .option(...JSON_OPTION)
    .action(limit);
  return parse(command, args);
}

async function describeKinds(only?: string) {
  const env = withSoftware(await loginEnvironment());
  const found = findKinds(sessionsState.require().kinds, env).filter(({ name }) => (only ?? name) === name);
  return Promise.all(found.map(async (kind) => ({ ...kind, agent: undefined, version: await versionOf(kind, env) })));
}

async function list(options: Json): Promise<void> {
  const found = await describeKinds();
  const rows = found.map(({ name, available, version, command }) => [
    name,
    available ? (version ?? "found") : "not found",
    command.map(shellWord).join(" "),
  ]);
  const { PATH } = await loginEnvironment();
  const searched = found.some(({ available }) => !available) ? ["", `Looked on the login PATH: ${PATH}`] : [];
  report(options, found, () => [...table([["KIND", "VERSION", "RUNS"], ...rows]), ...searched]);
}

async function add(
  name: string,
  [program = "", ...args]: string[],
  options: Json & { resumeArg?: string[]; acp?: boolean },
): Promise<void> {
  if (program === "") throw new Error("The command is empty. Give it after --, as in: towline kinds add shell -- bash");
  // A session runs in another folder than this command does.
  const file = path.basename(program) === program ? program : absolutePath(program);
  await addKind({ name, command: [file, ...args], resume: options.resumeArg, acp: options.acp });
  await applyState("sessions");
  const [added] = await describeKinds(name);
  report(options, added, () => [`Sessions of the kind ${name} run: ${added?.command.map(shellWord).join(" ")}`]);
  if (added?.problem) warn(added.problem);
}

async function remove(name: string): Promise<void> {
  await sessionsState.update((state) => {
    if (!state.kinds.some((kind) => kind.name === name))
      throw new Error(`No kind called "${name}" was added here. List them with: towline kinds list`);
    state.kinds = state.kinds.filter((kind) => kind.name !== name);
  });
  await applyState("sessions");
  print(`Removed the kind ${name}.`);
}

async function limit({ json, ...wanted }: Json & { machine?: number; link?: number }): Promise<void> {
  if (Object.keys(wanted).length > 0) {
    await sessionsState.update(({ limits }) => Object.assign(limits, wanted));
    await applyState("sessions");
  }
  const { limits } = sessionsState.require();
  report({ json }, limits, () => [`At most ${limits.machine} sessions at once, and ${limits.link} for any one hub.`]);
}
