import { useEffect } from "preact/hooks";
import type { HubClient } from "../../../protocol/api/contract.ts";
import { messageOf } from "../ui/format.ts";
import { changes, connection } from "./connection.ts";
import { Store, useStore } from "./store.ts";

export interface Loaded<Data> {
  /** The last answer, which stays through a failure or an outage. */
  data?: Data;
  error?: string;
}

const LONGEST_REST_MS = 1000;

/** A question to the hub, asked again whenever one of its families changes, for as long as a component shows it. */
export class LiveQuery<Data> extends Store<Loaded<Data>> {
  private watchers = 0;
  private stops: (() => void)[] = [];
  private askingOn?: HubClient;
  private stale = false;

  constructor(
    private readonly families: string[],
    private readonly ask: (api: HubClient) => Promise<Data>,
  ) {
    super({});
  }

  watch(): () => void {
    if (this.watchers++ === 0) {
      this.stops = [
        connection.subscribe(() => this.refresh()),
        changes.subscribe((changed) => changed.some((family) => this.families.includes(family)) && this.refresh()),
      ];
      void this.refresh();
    }
    return () => {
      if (--this.watchers === 0) for (const stop of this.stops) stop();
    };
  }

  /** One question is in flight at a time, and a costly one is followed by a rest, however many changes arrive. */
  async refresh(): Promise<void> {
    const { api } = connection.value;
    this.stale = true;
    if (!api || this.askingOn === api) return;
    this.askingOn = api;
    while (this.stale) {
      this.stale = false;
      const asked = performance.now();
      const answer = await this.ask(api).then(
        (data) => ({ data }),
        (error) => ({ data: this.value.data, error: messageOf(error) }),
      );
      if (connection.value.api !== api) return;
      this.set(answer);
      await new Promise((resolve) => setTimeout(resolve, Math.min(LONGEST_REST_MS, 3 * (performance.now() - asked))));
      if (connection.value.api !== api) return;
    }
    this.askingOn = undefined;
  }
}

/** `wanted` is false for a token that may not ask. */
export function useLive<Data>(query: LiveQuery<Data>, wanted = true): Loaded<Data> {
  useEffect(() => (wanted ? query.watch() : undefined), [query, wanted]);
  return useStore(query);
}
