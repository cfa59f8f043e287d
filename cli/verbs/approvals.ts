import { statSync } from "node:fs";
import { Argument } from "commander";
import { absolutePath } from "../../platform/paths.ts";
import { printable } from "../../platform/text.ts";
import type { Approval } from "../../protocol/api/agents.ts";
import { describeAnswer, describeElapsed, describeKind } from "../../protocol/conversation.ts";
import { requestLines } from "../../protocol/conversation-text.ts";
import { revealed } from "../../protocol/tool-request.ts";
import { TOOL_KINDS } from "../../protocol/transcript.ts";
import { ANY_KIND, approvalRules, describeRule, type Rule } from "../../state/approval-rules.ts";
import { JSON_OPTION, parse, verb } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { report } from "../output.ts";

interface Json {
  json?: boolean;
}

export default function approvals(args: string[]): Promise<void> {
  const command = verb("approvals", "Answer what agents ask permission for, on any machine. An ID may be cut short");
  command
    .command("list", { isDefault: true })
    .description("list the requests that wait, each with its exact command or diff")
    .option("--answered", "list the last ones that were answered, and by whom")
    .option(...JSON_OPTION)
    .action(async (options: Json & { answered?: boolean }) => {
      const listed = await withHub(({ api }) => (options.answered ? api.approval.history({}) : api.approval.list()));
      const none = options.answered ? "None has been answered." : "Nothing waits for approval.";
      report(options, listed, () => (listed.length > 0 ? listed.flatMap(approvalLines).slice(1) : [none]));
    });
  for (const decision of ["allow", "deny"] as const) {
    command
      .command(`${decision} <id>`)
      .description(`${decision} one request`)
      .option("--option <id>", "one of the agent's own options, such as one that lasts")
      .option(...JSON_OPTION)
      .action(async (id: string, options: Json & { option?: string }) => {
        const answered = await withHub(({ api }) => api.approval[decision]({ id, option: options.option }));
        report(options, answered, () => [
          printable(`${decision === "allow" ? "Allowed" : "Denied"}: ${answered.title}`),
        ]);
      });
  }

  const rules = command.command("rules").description("standing answers for the sessions on this computer");
  rules
    .command("list", { isDefault: true })
    .option(...JSON_OPTION)
    .action((options: Json) => showRules(options));
  for (const [action, change] of [
    ["add", addRule],
    ["remove", removeRule],
  ] as const) {
    rules
      .command(action)
      .description(`${action} a rule; it applies at once`)
      .addArgument(new Argument("<decision>").choices(["allow", "deny"]))
      .addArgument(new Argument("<kind>", "the kind of tool").choices([...TOOL_KINDS, ANY_KIND]))
      .argument("<dir>", "the folder that it applies in")
      .option(...JSON_OPTION)
      .action(async (decision: Rule["decision"], kind: string, dir: string, options: Json) => {
        await change({ decision, kind, dir: absolutePath(dir) });
        showRules(options);
      });
  }
  return parse(command, args);
}

function approvalLines(approval: Approval): string[] {
  const { id, session, machine, title, at, answer, options } = approval;
  const state = answer ? describeAnswer(answer) : `waiting for ${describeElapsed(Date.now() - at)}`;
  const offered = options.map((option) => `${option.id} (${option.name})`).join(", ");
  return [
    "",
    `${id}  session ${session} on ${machine} wants to ${describeKind(approval)}, ${state}`,
    printable(`  ${revealed(title)}`),
    ...requestLines(approval),
    ...(answer ? [] : [printable(`  Options: ${offered}`)]),
  ];
}

function showRules(options: Json): void {
  const { rules } = approvalRules.require();
  report(options, rules, () =>
    rules.length > 0 ? rules.map(describeRule) : ["No rules: a person answers every request."],
  );
}

const isSame =
  (a: Rule) =>
  (b: Rule): boolean =>
    describeRule(a) === describeRule(b);

async function addRule(rule: Rule): Promise<void> {
  if (!statSync(rule.dir, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${rule.dir} is not a folder. Create it, or name another.`);
  await approvalRules.update(({ rules }) => rules.some(isSame(rule)) || rules.push(rule));
}

async function removeRule(rule: Rule): Promise<void> {
  await approvalRules.update(({ rules }) => {
    const index = rules.findIndex(isSame(rule));
    if (index < 0) throw new Error(`There is no rule "${describeRule(rule)}". List them with: towline approvals rules`);
    rules.splice(index, 1);
  });
}
