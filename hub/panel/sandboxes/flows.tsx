import { useLayoutEffect, useRef } from "preact/hooks";
import type { FlowEvent, SandboxFlow } from "../../../protocol/sandbox-fleet.ts";
import { api } from "../data/connection.ts";
import { Store, useStore } from "../data/store.ts";
import { Button } from "../ui/button.tsx";
import { messageOf } from "../ui/format.ts";
import { Notice, Status } from "../ui/parts.tsx";

interface Narration {
  title: string;
  lines: string[];
  outcome?: Exclude<FlowEvent, { kind: "line" }>;
}

const KEPT_LINES = 1000;

/** The latest flow on each machine. It outlives the page, so that leaving and coming back loses nothing. */
const narrations = new Map<string, Store<Narration | undefined>>();

function narrationOn(machine: string): Store<Narration | undefined> {
  const narration = narrations.get(machine) ?? new Store<Narration | undefined>(undefined);
  narrations.set(machine, narration);
  return narration;
}

export function useFlowIsRunning(machine: string): boolean {
  const narration = useStore(narrationOn(machine));
  return narration !== undefined && !narration.outcome;
}

/** Returns once the flow has begun. */
export async function startFlow(machine: string, title: string, flow: SandboxFlow): Promise<void> {
  const events = await api().sandbox.run({ machine, ...flow });
  const narration = narrationOn(machine);
  const lines: string[] = [];
  narration.set({ title, lines });
  async function narrate(): Promise<void> {
    for await (const event of events) {
      if (event.kind !== "line") return narration.set({ title, lines, outcome: event });
      if (lines.push(event.text) > KEPT_LINES) lines.shift();
      narration.set({ title, lines });
    }
    throw new Error("The hub gave no outcome.");
  }
  narrate().catch((error) => {
    narration.set({
      title,
      lines,
      outcome: { kind: "error", message: `${messageOf(error)} It may still be running.` },
    });
  });
}

export function FlowNarration({ machine }: { machine: string }) {
  const store = narrationOn(machine);
  const narration = useStore(store);
  const log = useRef<HTMLPreElement>(null);
  // Read before this draw adds lines: a reader who has scrolled back is left where they are.
  const following = !log.current || log.current.scrollHeight - log.current.scrollTop - log.current.clientHeight < 8;
  useLayoutEffect(() => {
    if (following) log.current?.scrollTo(0, log.current.scrollHeight);
  });
  if (!narration) return null;
  const { title, lines, outcome } = narration;
  return (
    <div class="card stack">
      <div class="spread">
        <strong>{title}</strong>
        {outcome ? (
          <Button look="quiet" onClick={() => store.set(undefined)}>
            Dismiss
          </Button>
        ) : (
          <Status tone="busy">Running</Status>
        )}
      </div>
      {lines.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable by keyboard.
        <pre ref={log} class="log" role="log" aria-label={title} tabIndex={0}>
          {lines.join("\n")}
        </pre>
      )}
      {outcome && <Notice tone={outcome.kind === "error" ? "bad" : "good"}>{outcome.message}</Notice>}
    </div>
  );
}
