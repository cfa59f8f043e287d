import path from "node:path";
import type { Project } from "../../../protocol/api/projects.ts";
import { CONTEXT_ROUTE } from "../../../protocol/session-work.ts";
import { api } from "../api.ts";
import { HttpError, type HubRequest, type SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { Notes } from "./notes.ts";
import { ProjectStore } from "./store.ts";

export function projectsFeature(hub: Hub) {
  const store = new ProjectStore(hub.db);
  const opened = new Map<string, Notes>();
  function notesOf({ id, folder }: Project): Notes {
    const notes =
      opened.get(id) ?? new Notes(folder, path.join(hub.folder, "projects", id), () => hub.events.changed("note"));
    opened.set(id, notes);
    return notes;
  }

  const project = api.project.router({
    list: api.project.list.handler(({ input }) => store.list().filter(({ archived }) => input?.archived || !archived)),
    get: api.project.get.handler(({ input }) => store.choose(input.id)),
    create: api.project.create.handler(({ input, context }) => {
      const created = store.create(input.name, input.prompt);
      hub.events.record(context.credential.name, "project.created", created.name);
      return created;
    }),
    update: api.project.update.handler(({ input, context }) => {
      const updated = store.set(input.id, "prompt", input.prompt);
      hub.events.record(context.credential.name, "project.updated", updated.name, "the seeding prompt");
      return updated;
    }),
    archive: api.project.archive.handler(({ input: { id, archived }, context }) => {
      const updated = store.set(id, "archived", archived ? Date.now() : null);
      hub.events.record(context.credential.name, archived ? "project.archived" : "project.restored", updated.name);
      return updated;
    }),
  });

  const note = api.note.router({
    list: api.note.list.handler(({ input }) => notesOf(store.choose(input.project)).list()),
    read: api.note.read.handler(({ input }) => notesOf(store.choose(input.project)).read(input.path)),
    write: api.note.write.handler(async ({ input, context }) => {
      const chosen = store.choose(input.project);
      const version = await notesOf(chosen).write(input.path, input.content, input.version);
      hub.events.record(context.credential.name, "note.written", input.path, `in ${chosen.name}`);
      return { version };
    }),
    delete: api.note.delete.handler(({ input, context }) => {
      const chosen = store.choose(input.project);
      notesOf(chosen).delete(input.path);
      hub.events.record(context.credential.name, "note.deleted", input.path, `in ${chosen.name}`);
    }),
  });

  /** A name will not do: a machine learns a project's id only by being given one of its sessions. */
  function projectOf({ params: { id = "" } }: HubRequest): Project {
    const found = store.find(id);
    if (found?.id !== id) throw new HttpError(404, "This hub has no such project.");
    return found;
  }
  const context: SocketRoute = {
    path: `${CONTEXT_ROUTE}/:id`,
    access: ["machine"],
    options: { perMessageDeflate: { zlibDeflateOptions: { level: 1 } } },
    check: (request) => void projectOf(request),
    accept: (socket, request) => notesOf(projectOf(request)).serve(socket),
  };

  return {
    store,
    routers: { project, note },
    sockets: [context],
    close: async (): Promise<void> => void (await Promise.all([...opened.values()].map((notes) => notes.close()))),
  };
}
