import { MAX_LABELS, parseLabels } from "../../protocol/labels.ts";
import { fleetState } from "../../state/fleet.ts";
import { machineLabels } from "../../state/labels.ts";
import { JSON_OPTION, parse, verb } from "../command.ts";
import { report } from "../output.ts";

interface Json {
  json?: boolean;
}

export default function labels(args: string[]): Promise<void> {
  const command = verb("labels", "What this computer is good for, so that a hub can place work on it");
  for (const [usage, description, action] of [
    [
      "add <labels...>",
      "add labels; where shell is allowed, a hub's agents may then hand commands to this computer",
      add,
    ],
    ["remove <labels...>", "remove labels that were added", remove],
  ] as const)
    command
      .command(usage)
      .description(description)
      .option(...JSON_OPTION)
      .action(action);
  command
    .command("list", { isDefault: true })
    .description("list the labels that were set, and those that were found")
    .option(...JSON_OPTION)
    .action(show);
  return parse(command, args);
}

async function add(words: string[], options: Json): Promise<void> {
  await fleetState.update((state) => {
    state.labels = [...new Set([...state.labels, ...parseLabels(words)])];
    if (state.labels.length > MAX_LABELS)
      throw new Error(`A machine has at most ${MAX_LABELS} labels. Remove some first.`);
  });
  show(options);
}

async function remove(words: string[], options: Json): Promise<void> {
  const unwanted = parseLabels(words);
  await fleetState.update((state) => {
    const stranger = unwanted.find((label) => !state.labels.includes(label));
    if (stranger)
      throw new Error(`"${stranger}" is not among the labels that were set (${state.labels.join(", ") || "none"}).`);
    state.labels = state.labels.filter((label) => !unwanted.includes(label));
  });
  show(options);
}

function show(options: Json): void {
  fleetState.require();
  const { set, found } = machineLabels();
  report(options, { set, found }, () => [
    `Set: ${set.join(", ") || "none"}. Found: ${found.join(", ")}.`,
    ...(set.length > 0 ? ["A hub that is allowed shell here may let its agents hand commands to this computer."] : []),
  ]);
}
