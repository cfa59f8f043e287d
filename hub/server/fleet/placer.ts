import { withDeadline } from "../../../platform/time.ts";
import type { Machine } from "../../../protocol/api/machines.ts";
import type { Placement } from "../../../protocol/fleet.ts";
import { vitalsSchema } from "../../../protocol/host-contract.ts";
import { allLabels, parseLabels } from "../../../protocol/labels.ts";
import { CAPABILITY } from "../../../protocol/wire.ts";
import type { Machines } from "../machines/machines.ts";
import { type Candidate, choose } from "./choose.ts";

const ANSWER_MS = 5000;
/** The load is an average over a minute. */
const ARRIVING_MS = 60_000;

export interface Work<Result> {
  labels?: string[];
  /** The one machine to consider. */
  only?: string;
  /** Why a machine that has answered cannot take the work. */
  unfit(machine: Machine): string | undefined;
  run(machine: string): Promise<Result>;
  /** Whether a failure means that nothing was begun, so that the next machine may be tried. */
  isRefusal?(error: unknown): error is Error;
  /** Whether the work goes on after `run` has returned. */
  lasts?: boolean;
}

/** Puts work on the machine with the most room. */
export class Placer {
  private readonly arrivals = new Set<{ machine: string; at: number }>();

  constructor(private readonly machines: Machines) {}

  /** Asks each machine for its vitals. One that does not answer in time has none. */
  survey(only?: string): Promise<Machine[]> {
    const asked = only === undefined ? this.machines.list() : [this.machines.get(only)];
    return Promise.all(
      asked.map(async (machine) => {
        const { name, online, capabilities } = machine;
        if (!online || !capabilities.includes(CAPABILITY.vitals)) return machine;
        try {
          const answer = this.machines.connection(name).then((connection) => connection.use((host) => host.vitals()));
          const vitals = vitalsSchema.parse(await withDeadline(answer, ANSWER_MS, "no answer"));
          this.machines.seen(name, vitals);
          return { ...machine, vitals };
        } catch {
          return { ...machine, vitals: undefined };
        }
      }),
    );
  }

  async place<Result>(work: Work<Result>): Promise<{ machine: string; placement: Placement; result: Result }> {
    const labels = parseLabels(work.labels ?? []);
    const surveyed = await this.survey(work.only);
    if (surveyed.length === 0) throw new Error("This hub has no machine. Link one with: towline hub pair device NAME");
    const refusals = new Map<string, string>();
    for (;;) {
      const candidates = surveyed.map((each) =>
        this.candidate(each, absenceOf(each) ?? refusals.get(each.name) ?? work.unfit(each)),
      );
      const { machine, ...placement } = choose(candidates, labels);
      if (machine === undefined)
        throw new Error(
          [placement.why, ...placement.passedOver.map((each) => `  ${each.machine}: ${each.why}`)].join("\n"),
        );
      const arrival = { machine, at: performance.now() };
      this.arrivals.add(arrival);
      try {
        const result = await work.run(machine);
        if (!work.lasts) this.arrivals.delete(arrival);
        return { machine, placement, result };
      } catch (error) {
        this.arrivals.delete(arrival);
        if (!work.isRefusal?.(error)) throw error;
        refusals.set(machine, error.message);
      }
    }
  }

  private candidate({ name, vitals }: Machine, unfit: string | undefined): Candidate {
    for (const arrival of this.arrivals)
      if (performance.now() - arrival.at > ARRIVING_MS) this.arrivals.delete(arrival);
    return {
      machine: name,
      unfit,
      labels: allLabels(vitals?.labels),
      freeMemory: vitals?.memory.free ?? 0,
      cpus: vitals?.cpus ?? 0,
      load: vitals?.load ?? 0,
      arriving: [...this.arrivals].filter(({ machine }) => machine === name).length,
    };
  }
}

function absenceOf({ online, vitals }: Machine): string | undefined {
  if (!online) return "It is offline.";
  return vitals ? undefined : "It does not say how much room it has.";
}
