// Git, files and worktrees. Each call is the machine's to judge, so the hub only passes it on.
import type { SessionHostClient } from "../../../protocol/session-host-contract.ts";
import { api, type Caller } from "../api.ts";
import type { Hub } from "../hub.ts";
import type { sessionsFeature } from "../sessions/feature.ts";

export function workRouters(hub: Hub, { ask, choose, hosts }: ReturnType<typeof sessionsFeature>) {
  /** A handler that passes its input to the session's machine. `record` gives the action and detail of a change. */
  const relay =
    <Input extends { id: string }, Result>(
      call: (work: SessionHostClient["work"], input: Input & { by: string }) => Promise<Result>,
      record?: (input: Input, result: Result) => [action: `${string}.${string}`, detail?: string],
    ) =>
    async ({ input, context: { credential } }: { input: Input; context: Caller }): Promise<Result> => {
      const { id, machine } = choose(credential, input.id);
      const result = await ask(machine, (host) => call(host.work, { ...input, id, by: credential.name }));
      const [action, detail] = record?.(input, result) ?? [];
      if (action) hub.events.record(credential.name, action, id, detail);
      return result;
    };

  return {
    git: api.git.router({
      status: api.git.status.handler(relay((work, input) => work.status(input))),
      diff: api.git.diff.handler(relay((work, input) => work.diff(input))),
      stage: api.git.stage.handler(
        relay(
          (work, input) => work.stage(input),
          () => ["git.staged"],
        ),
      ),
      unstage: api.git.unstage.handler(
        relay(
          (work, input) => work.unstage(input),
          () => ["git.unstaged"],
        ),
      ),
      commit: api.git.commit.handler(
        relay(
          (work, input) => work.commit(input),
          (_, { commit }) => ["git.committed", String(commit).slice(0, 12)],
        ),
      ),
    }),
    file: api.file.router({
      list: api.file.list.handler(relay((work, input) => work.list(input))),
      read: api.file.read.handler(relay((work, input) => work.read(input))),
      write: api.file.write.handler(
        relay(
          (work, input) => work.write(input),
          ({ path }) => ["file.written", path],
        ),
      ),
    }),
    worktree: api.worktree.router({
      list: api.worktree.list.handler(async ({ context: { credential } }) => {
        const serving = hosts.list().filter(({ ready }) => ready);
        const lists = serving.map(async ({ machine }) => {
          const worktrees = await ask(machine, (host) => host.work.worktrees({ by: credential.name }));
          return worktrees.map((worktree) => ({ ...worktree, machine }));
        });
        return (await Promise.all(lists)).flat().sort((one, other) => other.created - one.created);
      }),
      remove: api.worktree.remove.handler(async ({ input: { machine, name }, context: { credential } }) => {
        const removal = await ask(machine, (host) => host.work.removeWorktree({ name, by: credential.name }));
        hub.events.record(credential.name, "worktree.removed", name, `on ${machine}`);
        return removal;
      }),
    }),
  };
}
