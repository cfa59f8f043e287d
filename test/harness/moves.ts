import type { Move, MoveStep } from "../../protocol/api/moves.ts";
import { isOver } from "../../protocol/move-words.ts";
import { addFixtureKind } from "./agents.ts";
import type { Computer } from "./computer.ts";
import { git } from "./git.ts";
import type { TestHub } from "./hub.ts";
import type { Relay } from "./relay.ts";
import { linkForSessions } from "./sessions.ts";
import { until } from "./wait.ts";
import type { World } from "./world.ts";

/** A hub and two machines with homes of their own. Each may run sessions in its `work` folder. */
export class TwoMachines {
  hub!: TestHub;
  readonly laptop: Computer;
  readonly server: Computer;
  /** The server's way to the hub, when it was asked for. */
  relay!: Relay;

  constructor(private readonly world: World) {
    const env = { TOWLINE_SESSION_IDLE_MS: "100" };
    this.laptop = world.computer({ env });
    this.server = world.computer({ env, home: "other home" });
  }

  async start({ relayed = false, fixture = true } = {}): Promise<this> {
    this.hub = await this.world.hub();
    if (relayed) this.relay = await this.world.relay(this.hub.url);
    const link = async (name: "laptop" | "server", url?: string) => {
      if (fixture) await addFixtureKind(this[name]);
      await linkForSessions(this.hub, this[name], { name, url });
    };
    await Promise.all([link("laptop"), link("server", this.relay?.url)]);
    return this;
  }

  /** Moves a session, and gives the move as it ended. */
  async move(session: string, to: string, more: { dir?: string; include?: string[] } = {}): Promise<Move> {
    await this.hub.api.move.start({ session, to, ...more });
    return this.ended(session);
  }

  async latest(session: string): Promise<Move | undefined> {
    return (await this.hub.api.move.list()).find((move) => move.session === session);
  }

  reaches(session: string, ...steps: MoveStep[]): Promise<Move> {
    return this.when(session, ({ step }) => steps.includes(step));
  }

  ended(session: string, timeoutMs?: number): Promise<Move> {
    return this.when(session, ({ step }) => isOver(step), timeoutMs);
  }

  when(session: string, holds: (move: Move) => unknown, timeoutMs?: number): Promise<Move> {
    let seen: Move | undefined;
    const look = async () => {
      seen = await this.latest(session);
      return seen && holds(seen) ? seen : undefined;
    };
    return until(look, "the move", timeoutMs).catch((cause) => {
      throw new Error(`The move got no further than ${JSON.stringify(seen)}`, { cause });
    });
  }

  /** The machines on which a process holds the session. */
  holders(id: string): string[] {
    return (["laptop", "server"] as const).filter((name) =>
      this[name].processes().some(({ command }) => command.includes("holder") && command.includes(id)),
    );
  }
}

/** All that git says of a repository's state. */
export function gitState(folder: string) {
  const ask = (...args: string[]) => git(folder, "--no-optional-locks", ...args);
  return {
    status: ask("status", "--porcelain=v2", "--branch", "--show-stash", "--untracked-files=all"),
    refs: ask("for-each-ref"),
    remotes: ask("remote", "-v"),
    stash: ask("stash", "list", "--patch"),
    staged: ask("diff", "--cached"),
    unstaged: ask("diff"),
    reflog: ask("reflog"),
    damage: ask("fsck", "--no-dangling"),
  };
}
