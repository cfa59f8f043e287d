import { readFileSync, statSync, watch } from "node:fs";
import path from "node:path";
import type * as z from "zod";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { messageOf } from "../platform/errors.ts";
import { withLock } from "../platform/lock.ts";
import { stateFolder, statePath } from "../platform/paths.ts";
import { shellWord } from "../platform/text.ts";
import type { Problem } from "../protocol/connection.ts";

/** What a state file says. A damaged one says what an empty one would, which grants nothing, and names the problem. */
export interface Reading<State> {
  state: State;
  problem?: Problem;
}

/**
 * One JSON file in the state folder, with a format version. Use loose objects in the schema, so that fields which
 * a later release added survive a write by this one. The schema gives every field of an empty file its default.
 */
export class StateFile<State extends object> {
  private last?: { stamp: string; reading: Reading<State> };

  constructor(
    private readonly name: string,
    private readonly format: number,
    private readonly schema: z.ZodType<State>,
  ) {}

  get path(): string {
    return statePath(this.name);
  }

  /** Costs one `stat` while the file is unchanged, and then gives the same object. */
  read(): Reading<State> {
    const file = this.path;
    try {
      const stats = statSync(file, { throwIfNoEntry: false });
      const stamp = stats ? `${file} ${stats.ino} ${stats.size} ${stats.ctimeMs}` : file;
      if (this.last?.stamp !== stamp)
        this.last = { stamp, reading: stats ? this.parse(file) : { state: this.schema.parse({}) } };
      return this.last.reading;
    } catch (error) {
      return this.damaged(`is damaged (${messageOf(error)})`);
    }
  }

  /** The state, for a caller that cannot go on without it. */
  require(): State {
    const { state, problem } = this.read();
    if (problem) throw new Error(`${problem.message} ${problem.remedy}`);
    return state;
  }

  /** Changes the state under the lock. A damaged file is never overwritten. */
  async update<Result>(change: (state: State) => Result): Promise<Result> {
    stateFolder(path.dirname(this.name));
    return withLock(this.path, () => {
      this.last = undefined;
      const state = structuredClone(this.require());
      const result = change(state);
      writeFileAtomic(this.path, `${JSON.stringify({ format: this.format, ...this.schema.parse(state) }, null, 2)}\n`);
      return result;
    });
  }

  /** Calls back when the file may have changed. Where nothing can be watched, the CLI's `reload` still tells. */
  watch(onChange: () => void): () => void {
    try {
      const watcher = watch(stateFolder(path.dirname(this.name)), (_event, changed) => {
        if (changed === path.basename(this.name)) onChange();
      });
      watcher.on("error", () => watcher.close()).unref();
      return () => watcher.close();
    } catch {
      return () => {};
    }
  }

  private parse(file: string): Reading<State> {
    const text = new TextDecoder().decode(readFileSync(file));
    let json: { format?: unknown } | null;
    try {
      json = JSON.parse(text);
    } catch {
      // The parser's message quotes the file, which holds tokens.
      return this.damaged("is damaged (it is not valid JSON)");
    }
    const format = json?.format;
    if (typeof format === "number" && format > this.format) {
      return this.damaged(`was written by a newer Towline (format ${format})`, "Run: towline upgrade");
    }
    if (format !== this.format) return this.damaged("is damaged (it has no known format version)");
    const parsed = this.schema.safeParse(json);
    if (parsed.success) return { state: parsed.data };
    const issue = parsed.error.issues[0];
    return this.damaged(`is damaged (${issue?.path.join(".")}: ${issue?.message})`);
  }

  private damaged(what: string, remedy?: string): Reading<State> {
    const moveAside = `Mend it, or set it aside and run setup again: mv ${shellWord(this.path)} ${shellWord(`${this.path}.damaged`)}`;
    return {
      state: this.schema.parse({}),
      problem: { message: `${this.path} ${what}, so nothing in it applies.`, remedy: remedy ?? moveAside },
    };
  }
}
