// Where the known agents keep their conversations.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../../../platform/errors.ts";
import type { Environment } from "../../../platform/login-environment.ts";
import { sha256 } from "../../../platform/secrets.ts";
import { isAtOrUnder } from "../../../replica/relative-path.ts";

/** The home folder and the environment that an agent runs with. */
export interface AgentHome {
  home: string;
  env: Environment;
  /** Whether the agent is confined, so that a link it has left in its home must lead nowhere else. */
  isCell: boolean;
}

export interface Store {
  /** The folder that holds the conversations of a working folder. */
  folder(dir: string, home: AgentHome): string;
  /** Whether a path in that folder is part of the conversation. */
  isPart(file: string, id: string): boolean;
  /** Whether it is a folder on the way to one. */
  leadsTo?(folder: string): boolean;
  /** The conversation that a file's first line begins, if that was in `dir`. For agents that choose their own ids. */
  begins?(line: string, dir: string): string | undefined;
  prepare?(folder: string, dir: string): void;
}

const CLAUDE_NAME_LENGTH = 200;
const GEMINI_MARKER = ".project_root";

const claude: Store = {
  folder: (dir, { home, env }) =>
    path.join(env.CLAUDE_CONFIG_DIR || path.join(home, ".claude"), "projects", claudeName(dir.normalize())),
  isPart: (file, id) => file === `${id}.jsonl` || isAtOrUnder(id, file),
};

/** A name that is cut short ends in the hash that Claude Code gives it. */
function claudeName(dir: string): string {
  const name = dir.replace(/[^a-zA-Z0-9]/g, "-");
  if (name.length <= CLAUDE_NAME_LENGTH) return name;
  const hash = dir.split("").reduce((sum, unit) => (Math.imul(sum, 31) + unit.charCodeAt(0)) | 0, 0);
  return `${name.slice(0, CLAUDE_NAME_LENGTH)}-${Math.abs(hash).toString(36)}`;
}

const codex: Store = {
  folder: (_dir, { home, env }) => path.join(env.CODEX_HOME || path.join(home, ".codex"), "sessions"),
  isPart: (file, id) => /^\d{4}\/\d\d\/\d\d\/rollout-[\w-]+\.jsonl$/.test(file) && file.endsWith(`-${id}.jsonl`),
  leadsTo: (folder) => /^\d{4}(\/\d\d){0,2}$/.test(folder),
  begins: (line, dir) =>
    line.includes(`"cwd":${JSON.stringify(dir)}`) && !line.includes('"source":{"subagent"')
      ? /"id":"([\w-]+)"/.exec(line)?.[1]
      : undefined,
};

const gemini: Store = {
  folder(dir, { home, env }) {
    const projects = path.join(env.GEMINI_CLI_HOME || home, ".gemini", "tmp");
    const isOwner = (name: string): boolean => {
      const marker = path.join(projects, name, GEMINI_MARKER);
      return existsSync(marker) && readFileSync(marker, "utf8").trim() === dir;
    };
    const name = unlessMissing(() => readdirSync(projects))?.find(isOwner);
    return path.join(projects, name ?? `moved-${sha256(dir).slice(0, 12)}`, "chats");
  },
  isPart: (file, id) => /^session-[\w-]+-(\w{8})\.jsonl?$/.exec(file)?.[1] === id.slice(0, 8),
  begins: (line) => /"sessionId":"([\w-]+)"/.exec(line)?.[1],
  prepare(folder, dir) {
    const marker = path.join(folder, "..", GEMINI_MARKER);
    if (!existsSync(marker)) writeFileSync(marker, dir, { flag: "wx" });
  },
};

/** By the name of the agent's program. */
export const STORES = new Map(Object.entries({ claude, codex, gemini }));
