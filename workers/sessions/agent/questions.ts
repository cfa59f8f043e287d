import { randomBytes } from "node:crypto";
import type { PermissionOption, RequestPermissionResponse } from "@agentclientprotocol/sdk";
import { describeAnswer } from "../../../protocol/conversation.ts";
import type { Answer, NewEvent, Question, Tool } from "../../../protocol/transcript.ts";
import { approvalRules, describeRule, ruleFor } from "../../../state/approval-rules.ts";
import { audit } from "../../../state/audit.ts";
import { withWorktrees } from "../../../state/worktrees.ts";

const MAX_OPEN = 100;
const KEPT_ANSWERS = 1000;

type Option = Question["options"][number];

interface Open {
  question: Question;
  reply(response: RequestPermissionResponse): void;
}

/** An agent's requests for permission. This is the one place that decides which answer came first. None times out. */
export class Questions {
  private readonly open = new Map<string, Open>();
  private readonly answered = new Map<string, Answer>();

  constructor(
    private readonly session: { id: string; link: string; dir: string },
    private readonly record: (event: NewEvent) => void,
  ) {}

  get oldest(): Question | undefined {
    return this.open.values().next().value?.question;
  }

  /** The ids of the tool calls that wait for an answer. */
  get calls(): string[] {
    return [...this.open.values()].map(({ question }) => question.tool);
  }

  /** `withdrawn` fires when the agent no longer wants the answer. */
  async ask(
    call: Tool & { id: string },
    offered: PermissionOption[],
    withdrawn: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    if (this.open.size >= MAX_OPEN || withdrawn.aborted) return responseOf(undefined);
    const { title, kind, command, input, output, diffs, paths } = call;
    const id = randomBytes(6).toString("hex");
    const question = {
      id,
      tool: call.id,
      title,
      kind,
      command,
      input,
      output,
      diffs,
      paths,
      options: offered.map(optionOf),
    };
    const standing = this.standingAnswer(question);
    this.record({ type: "approval", ...question, answer: standing?.answer });
    if (standing) return responseOf(standing.option);
    withdrawn.addEventListener("abort", () => this.settle(id, { decision: "cancelled" }));
    return new Promise((reply) => this.open.set(id, { question, reply }));
  }

  answer(id: string, allow: boolean, wanted: string | undefined, by: string): void {
    const question = this.open.get(id)?.question;
    const earlier = this.answered.get(id);
    if (!question)
      throw new Error(earlier ? `It was already ${describeAnswer(earlier)}.` : "The agent no longer asks this.");
    const option =
      wanted === undefined ? onceOption(question, allow) : question.options.find((one) => one.id === wanted);
    if (option ? option.allows !== allow : allow || wanted !== undefined) {
      const ids = question.options.filter(({ allows }) => allows === allow).map((one) => one.id);
      throw new Error(
        `Name the option with which to ${allow ? "allow" : "deny"} it. It has: ${ids.join(", ") || "none"}.`,
      );
    }
    this.settle(id, { decision: allow ? "allowed" : "denied", by, option: wanted && option?.name }, option);
  }

  cancelAll(by?: string): void {
    for (const id of [...this.open.keys()]) this.settle(id, { decision: "cancelled", by });
  }

  private settle(id: string, answer: Answer, option?: Option): void {
    const open = this.open.get(id);
    if (!open) return;
    this.open.delete(id);
    this.answered.set(id, answer);
    if (this.answered.size > KEPT_ANSWERS) this.answered.delete(this.answered.keys().next().value ?? id);
    this.record({ type: "answer", id, ...answer });
    open.reply(responseOf(option));
  }

  /** Rules that cannot be read, or an answer that cannot be audited, leave the question to a person. */
  private standingAnswer(question: Question): { answer: Answer; option?: Option } | undefined {
    try {
      const rule = ruleFor(withWorktrees(approvalRules.require().rules), question, this.session.dir);
      const allow = rule?.decision === "allow";
      const option = onceOption(question, allow);
      if (!rule || (allow && !option)) return undefined;
      const answer = { decision: allow ? "allowed" : "denied", by: `the rule "${describeRule(rule)}"` } as const;
      const detail = `${this.session.id}, ${describeAnswer(answer)}: ${question.command ?? question.title}`;
      audit({ link: this.session.link, tool: "approval.rule", ok: true, detail });
      return { answer, option };
    } catch {
      return undefined;
    }
  }
}

function optionOf({ optionId, name, kind }: PermissionOption): Option {
  return { id: optionId, name, allows: kind.startsWith("allow"), always: kind.endsWith("always") };
}

/** A plain yes or no never picks an option that outlasts the call. */
function onceOption({ options }: Question, allow: boolean): Option | undefined {
  return options.find(({ allows, always }) => allows === allow && !always);
}

function responseOf(option: Option | undefined): RequestPermissionResponse {
  return { outcome: option ? { outcome: "selected", optionId: option.id } : { outcome: "cancelled" } };
}
