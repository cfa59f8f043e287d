import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { workFolder } from "../../../platform/paths.ts";
import { shellWord, slug } from "../../../platform/text.ts";
import type { Project } from "../../../protocol/api/projects.ts";
import type { Database } from "../database.ts";

type Row = Omit<Project, "prompt" | "archived" | "folder"> & { prompt: string; archived: number | null };

const MAX_PROJECTS = 10_000;
const keyOf = (name: string): string => name.normalize().toLowerCase();

export class ProjectStore {
  constructor(private readonly db: Database) {
    db.migrate("projects", [
      `CREATE TABLE projects (id TEXT PRIMARY KEY, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL, prompt TEXT NOT NULL,
         created INTEGER NOT NULL, archived INTEGER)`,
    ]);
  }

  list(): Project[] {
    return this.db.all<Row>("SELECT * FROM projects ORDER BY key").map(toProject);
  }

  /** By its name in any letter case, or by its id. */
  find(wanted: string): Project | undefined {
    const row = this.db.get<Row>("SELECT * FROM projects WHERE id = ? OR key = ?", wanted, keyOf(wanted));
    return row && toProject(row);
  }

  choose(wanted: string): Project {
    const project = this.find(wanted);
    if (project) return project;
    throw new Error(
      `There is no project called "${wanted}". Make it with: towline project create ${shellWord(wanted)}`,
    );
  }

  /** What a machine is told of the project of a session that is to start. */
  forSession(wanted: string): Pick<Project, "id" | "name" | "prompt"> {
    const { id, name, prompt, archived } = this.choose(wanted);
    if (archived)
      throw new Error(`${name} is archived. Bring it back with: towline project restore ${shellWord(name)}`);
    return { id, name, prompt };
  }

  create(name: string, prompt = ""): Project {
    const taken = this.find(name);
    if (taken)
      throw new Error(`There is ${taken.archived ? "an archived" : "a"} project called "${taken.name}" already.`);
    if (this.db.get(`SELECT 1 FROM projects LIMIT 1 OFFSET ${MAX_PROJECTS - 1}`))
      throw new Error(`A hub has at most ${MAX_PROJECTS} projects. Use one that it has.`);
    const project = toProject({
      id: randomBytes(16).toString("hex"),
      name,
      prompt,
      created: Date.now(),
      archived: null,
    });
    mkdirSync(project.folder, { recursive: true, mode: 0o700 });
    this.db.run(
      "INSERT INTO projects VALUES (?, ?, ?, ?, ?, NULL)",
      project.id,
      keyOf(name),
      name,
      prompt,
      project.created,
    );
    return project;
  }

  set(wanted: string, field: "prompt" | "archived", value: string | number | null): Project {
    const { id } = this.choose(wanted);
    this.db.run(`UPDATE projects SET ${field} = ? WHERE id = ?`, value, id);
    return this.choose(id);
  }
}

function toProject({ id, name, prompt, created, archived }: Row): Project {
  const folder = workFolder("projects", `${slug(name)}-${id.slice(0, 8)}`);
  return { id, name, prompt: prompt || undefined, folder, created, archived: archived ?? undefined };
}
