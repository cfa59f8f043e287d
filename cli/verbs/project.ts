import { type Command, Option } from "commander";
import { shellWord } from "../../platform/text.ts";
import { MAX_NOTE_BYTES, type Project } from "../../protocol/api/projects.ts";
import { JSON_OPTION, parse, verb } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { report, table } from "../output.ts";
import { readText } from "../text-input.ts";

interface Options {
  json?: boolean;
  archived?: boolean;
  prompt?: string;
  promptFile?: string;
}

export default function project(args: string[]): Promise<void> {
  const command = verb("project", "Give sessions on any machine shared notes and a prompt to open with");
  const add = (usage: string, description: string): Command =>
    command
      .command(usage)
      .description(description)
      .option(...JSON_OPTION);
  withPrompt(add("create <name>", "make a project")).action(async (name: string, options: Options) => {
    const prompt = await promptOf(options);
    const created = await withHub(({ api }) => api.project.create({ name, prompt }));
    report(options, created, () => [
      `Created ${created.name}. Work on it with: towline session start --project ${shellWord(created.name)} --kind KIND`,
    ]);
  });
  add("list", "list the projects")
    .option("--archived", "archived ones too")
    .action(async (options: Options) => {
      const projects = await withHub(({ api }) => api.project.list({ archived: options.archived }));
      report(options, projects, () => listLines(projects));
    });
  add("show <name>", "print a project's folder and seeding prompt").action(async (id: string, options: Options) => {
    const found = await withHub(({ api }) => api.project.get({ id }));
    report(options, found, () => [
      `${found.name}${found.archived ? " (archived)" : ""}`,
      `Its notes are in ${found.folder} on the hub's computer.`,
      "",
      found.prompt ?? "It has no seeding prompt.",
    ]);
  });
  withPrompt(add("update <name>", "change the seeding prompt")).action(async (id: string, options: Options) => {
    const prompt = await promptOf(options);
    if (prompt === undefined) throw new Error('Give --prompt TEXT or --prompt-file FILE. For none: --prompt ""');
    const updated = await withHub(({ api }) => api.project.update({ id, prompt }));
    report(options, updated, () => [
      `New sessions of ${updated.name} open with ${updated.prompt ? "that" : "no"} prompt.`,
    ]);
  });
  const archive = (archived: boolean) => async (id: string, options: Options) => {
    const updated = await withHub(({ api }) => api.project.archive({ id, archived }));
    report(options, updated, () => [
      archived ? `Archived ${updated.name}. Its notes stay.` : `Restored ${updated.name}.`,
    ]);
  };
  add("archive <name>", "start no more sessions of a project").action(archive(true));
  add("restore <name>", "bring an archived project back").action(archive(false));
  return parse(command, args);
}

function withPrompt(command: Command): Command {
  return command
    .option("--prompt <text>", "what opens each new session")
    .addOption(new Option("--prompt-file <file>", "the same from a file; - reads stdin").conflicts("prompt"));
}

async function promptOf({ prompt, promptFile }: Options): Promise<string | undefined> {
  return promptFile === undefined ? prompt : readText(promptFile, MAX_NOTE_BYTES);
}

function listLines(projects: Project[]): string[] {
  if (projects.length === 0) return ["No projects. Make one with: towline project create NAME"];
  const rows = projects.map(({ name, archived, prompt, folder }) => [
    archived ? `${name} (archived)` : name,
    prompt ? "yes" : "no",
    folder,
  ]);
  return table([["NAME", "PROMPT", "NOTES AT THE HUB"], ...rows]);
}
