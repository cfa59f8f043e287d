// Git in a checkout that an agent writes to, and whose settings therefore must not make it run a command.
import { type GitOptions, type GitResult, git, tryGit } from "../../../platform/git.ts";
import { isWithin, realPath } from "../../../platform/paths.ts";
import type { Worktree } from "../../../protocol/session-work.ts";
import { type Permissions, Refusal } from "../../../state/permissions.ts";
import { isCommand, ownSettings, standInFor } from "./settings.ts";

const GIT_MS = 10 * 60_000;

type RunOptions = Partial<Pick<GitOptions, "env" | "input" | "maxBytes">> & {
  /** The command puts files into the repository or takes them out, so skipping a filter would give wrong content. */
  converts?: boolean;
};

export class Repository {
  private constructor(
    readonly top: string,
    readonly gitFolder: string,
    /** Holds this checkout's HEAD and index. */
    readonly ownFolder: string,
    private readonly env: Record<string, string>,
    /** The repository's own settings that name a command. */
    private readonly commands: string[],
  ) {}

  /** The repository of a folder, when the roots hold all of it. */
  static async within(
    permissions: Pick<Permissions, "resolve">,
    dir: string,
    login: Record<string, string>,
  ): Promise<Repository> {
    const repository = await Repository.find(dir, login);
    permissions.resolve(repository.top);
    permissions.resolve(repository.gitFolder);
    return repository;
  }

  static async of(
    { path, gitFolder }: Pick<Worktree, "path" | "gitFolder">,
    login: Record<string, string>,
  ): Promise<Repository> {
    const repository = await Repository.find(path, login);
    if (repository.top === path && repository.gitFolder === gitFolder) return repository;
    throw new Refusal(`Refused: ${path} is no longer a worktree of ${gitFolder}. Mend it with: git worktree repair`);
  }

  private static async find(dir: string, login: Record<string, string>): Promise<Repository> {
    const env = Object.fromEntries(Object.entries(login).filter(([name]) => FROM_LOGIN.test(name)));
    const options = { cwd: dir, env };
    const [places, settings] = await Promise.all([
      tryGit(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-dir"], options),
      tryGit(["config", "--list", "--show-scope", "-z"], options),
    ]);
    if (/not a git repository/.test(places.stderr))
      throw new Error(`${dir} is not in a git repository. Choose a folder that is, or run there: git init`);
    const [top, gitFolder, ownFolder] = places.stdout.split("\n").map((place) => place && realPath(place));
    if (!places.ok || !settings.ok || !top || !gitFolder || !ownFolder || !isWithin(top, dir))
      throw new Error(
        `git cannot work in ${dir}: ${places.stderr || settings.stderr || "it needs git 2.31 or later."}`,
      );
    if (!isWithin(gitFolder, ownFolder)) throw new Refusal(`Refused: ${ownFolder} is no part of ${gitFolder}.`);
    const own = ownSettings(settings.stdout);
    const pinned = {
      GIT_DIR: ownFolder,
      GIT_WORK_TREE: top,
      // Only Linux confines sessions, and any other session can run commands by itself.
      ...(process.platform === "linux" && { GIT_COMMON_DIR: standInFor(gitFolder, top, own) }),
    };
    const commands = own.filter(isCommand).map(({ key }) => key);
    return new Repository(top, gitFolder, ownFolder, { ...env, ...pinned }, commands);
  }

  async run(args: string[], options: RunOptions = {}): Promise<string> {
    try {
      return await git(args, this.optionsFor(options));
    } catch (error) {
      if (!(error instanceof Error && /filter|gpg/.test(error.message) && this.commands.length > 0)) throw error;
      throw new Error(
        `${error.message}. Towline runs no command that a repository names (${this.commands.join(", ")}). Use git in a session, or move the setting to ~/.gitconfig.`,
      );
    }
  }

  attempt(args: string[], options: RunOptions = {}): Promise<GitResult> {
    return tryGit(args, this.optionsFor(options));
  }

  /** The commit that a name stands for, if any. */
  async commitOf(revision: string): Promise<string | undefined> {
    const { stdout } = await this.attempt(["rev-parse", "-q", "--verify", "--end-of-options", `${revision}^{commit}`]);
    return /^[0-9a-f]+$/.test(stdout) ? stdout : undefined;
  }

  private optionsFor({ converts = false, env, ...options }: RunOptions): GitOptions {
    const filters = this.commands.filter((key) => key.startsWith("filter."));
    const settings = [
      ...this.commands.map((key) => [key, ""]),
      ...filters.map((key) => [key.replace(/\w+$/, "required"), String(converts)]),
      ...Object.entries(SETTINGS),
    ];
    const variables = settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]);
    const own = { GIT_CONFIG_COUNT: String(settings.length), GIT_LITERAL_PATHSPECS: "1" };
    return {
      ...options,
      cwd: this.top,
      env: { ...this.env, ...own, ...Object.fromEntries(variables), ...env },
      signal: AbortSignal.timeout(GIT_MS),
    };
  }
}

/** Who the user is, and where git finds their settings, filters and keys. */
const FROM_LOGIN = /^(PATH|EMAIL|XDG_CONFIG_HOME|GNUPGHOME|SSH_AUTH_SOCK|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;
/** A submodule has settings of its own, so git is kept out of each. */
const SETTINGS = {
  "submodule.recurse": "false",
  "status.submoduleSummary": "false",
  "diff.ignoreSubmodules": "dirty",
  "core.quotePath": "false",
  "maintenance.auto": "false",
  "gc.auto": "0",
};
