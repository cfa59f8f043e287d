// A move as the CLI and the panel tell it. The panel loads this, so it has no schema.
import type { Luggage, Move, MoveStep } from "./api/moves.ts";

export const isOver = (step: MoveStep): boolean => step === "done" || step === "failed" || step === "cancelled";

export function describeStep({ step, from, to, dir, problem }: Move): string {
  const words: Record<MoveStep, string> = {
    copying: `Copying to ${to}.`,
    waiting: "Waiting for the session to be idle.",
    finishing: "Copying the last changes.",
    switching: `Starting on ${to}.`,
    done: `The session now runs in ${dir} on ${to}. Its files on ${from} are kept.`,
    failed: `The move failed, and the session stays on ${from}.`,
    cancelled: `The move was cancelled, and the session stays on ${from}.`,
  };
  return problem ? `${words[step]} ${problem}` : words[step];
}

export function describeConversation({ conversation }: Pick<Luggage, "conversation">): string {
  return {
    native: "The agent's own conversation travels, and goes on there.",
    transcript: "The agent takes up its conversation there if it can, and is otherwise handed the transcript.",
    none: "The program starts afresh there: it has no conversation that Towline can carry.",
  }[conversation];
}
