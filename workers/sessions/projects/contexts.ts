import { HubSocket } from "../../../link/hub-socket.ts";
import { loadBundle } from "../../../platform/build.ts";
import { messageOf } from "../../../platform/errors.ts";
import { isLoopback } from "../../../platform/listeners.ts";
import type { Log } from "../../../platform/log.ts";
import { printable } from "../../../platform/text.ts";
import { pollFor, withDeadline } from "../../../platform/time.ts";
import type { Problem } from "../../../protocol/connection.ts";
import { CONTEXT_ROUTE, type ProjectReference } from "../../../protocol/session-work.ts";
import type { Link } from "../../../state/device.ts";
import { contextFolder } from "../../../state/session-places.ts";
import type * as lazy from "./context-sync.lazy.ts";

const CONNECT_MS = 20_000;
const SHOWN_LENGTH = 500;
const CATCH_UP_MS = 120_000;

interface Context {
  name: string;
  sync: lazy.ContextSync;
  socket: HubSocket;
}

/** The context folders that one link keeps in step: one for each project that has a session here, ended or not. */
export class Contexts {
  private readonly open = new Map<string, Context>();
  /** A folder has one sync at a time, so a new one waits for the last to stop. */
  private stopping: Promise<unknown> = Promise.resolve();
  private readonly starting: ProjectReference[] = [];

  constructor(
    private readonly link: Link,
    private readonly wanted: () => ProjectReference[],
    private readonly log: Log,
  ) {}

  get problems(): Problem[] {
    return [...this.open.values()]
      .filter(({ sync }) => sync.problem !== "")
      .map(({ name, sync }) => ({
        message: printable(
          `Some notes of ${name} are not in step with the hub: ${sync.problem.slice(0, SHOWN_LENGTH)}`,
        ),
        remedy: "Mend or delete the files that are named. The other notes are kept in step meanwhile.",
      }));
  }

  review(): void {
    const wanted = new Map([...this.wanted(), ...this.starting].map((project) => [project.id, project]));
    for (const id of this.open.keys()) if (!wanted.has(id)) this.close(id);
    for (const project of wanted.values()) {
      try {
        this.contextOf(project);
      } catch (error) {
        this.log.warn(`the notes of ${project.name} cannot be kept in step: ${messageOf(error)}`);
      }
    }
  }

  /** Does the work once the project's notes are in step. */
  async whenInStep<Result>(project: ProjectReference | undefined, work: () => Promise<Result>): Promise<Result> {
    if (!project) return work();
    this.starting.push(project);
    try {
      const { sync } = this.contextOf(project);
      const late = `The notes of ${project.name} are not in step with the hub yet`;
      if (!(await pollFor(() => sync.isConnected, CONNECT_MS, 5)))
        throw new Error(`${late}. On that machine, see why with: towline logs sessions`);
      await withDeadline(sync.catchUp(), CATCH_UP_MS, `${late}. Try again, or keep large files out of them.`);
      return await work();
    } finally {
      this.starting.splice(this.starting.indexOf(project), 1);
      this.review();
    }
  }

  stop(): void {
    for (const id of this.open.keys()) this.close(id);
  }

  private contextOf(project: ProjectReference): Context {
    const context = this.open.get(project.id) ?? this.start(project);
    this.open.set(project.id, context);
    return context;
  }

  private start(project: ProjectReference): Context {
    const { link, stopping } = this;
    const log = this.log.child({ project: project.name });
    const { ContextSync } = loadBundle<typeof lazy>("workers/sessions/projects/context-sync.lazy");
    const folder = contextFolder(link.sandboxId, project);
    const sync = new ContextSync({ folder, machine: link.id, report: (problem) => log.warn(`notes: ${problem}`) });
    const socket = new HubSocket({
      hub: link,
      log,
      path: `${CONTEXT_ROUTE}/${project.id}`,
      socket: { headers: { authorization: `Bearer ${link.token}` }, perMessageDeflate: true },
      onOpen: (opened, accepted, { url }) => {
        accepted();
        void stopping.then(
          () => opened.readyState === opened.OPEN && sync.attach(opened, !isLoopback(new URL(url).hostname)),
        );
      },
    });
    return { name: project.name, sync, socket };
  }

  private close(id: string): void {
    const context = this.open.get(id);
    this.open.delete(id);
    context?.socket.stop();
    this.stopping = Promise.allSettled([this.stopping, context?.sync.stop()]);
  }
}
