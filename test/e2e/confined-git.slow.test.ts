import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { commit, git } from "../harness/git.ts";
import { type Computer, findProgram, sharedWorld, type TestHub } from "../harness/index.ts";
import { linkForSessions, watchShell } from "../harness/sessions.ts";

describe.skipIf(!findProgram("bwrap"))("git in a confined session", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let laptop: Computer;

  beforeAll(async () => {
    hub = await world.hub();
    laptop = world.computer();
    await linkForSessions(hub, laptop, { allow: "sessions,read,write" });
    await laptop.run("confine", "kind", "shell");
  });

  function repository(name: string): string {
    const top = laptop.folder(`work/${name}`);
    git(top, "init");
    git(top, "config", "user.name", "Test");
    git(top, "config", "user.email", "test@example.com");
    commit(top, { "a.txt": "one\n" });
    return top;
  }
  const start = (dir: string, worktree = false) =>
    hub.api.session.start({ machine: "laptop", kind: "shell", dir, worktree });

  /** Gives those of the commands that succeed in the session. */
  async function succeeding(id: string, dir: string, commands: string[]): Promise<string[]> {
    const script = 'while read -r line; do sh -c "$line" >/dev/null 2>&1 </dev/null && echo "$line"; done <tries';
    writeFileSync(path.join(dir, "tries"), `${commands.join("\n")}\n`);
    const viewer = await watchShell(world, hub, id);
    viewer.type(`${script} >done; echo over-$((1+1))\r`);
    await viewer.sees("over-2");
    return readFileSync(path.join(dir, "done"), "utf8").split("\n").filter(Boolean);
  }

  test.each([false, true])("it works, but cannot change what the user's git runs (worktree: %s)", async (worktree) => {
    const top = repository(`shop-${worktree}`);
    const other = await start(top, true);
    const { id, dir } = await start(top, worktree);
    await hub.api.session.stop(other);
    await hub.api.session.remove(other);
    git(top, "worktree", "add", "-q", laptop.path(`beside-${worktree}`));
    const work = [
      "echo two >>a.txt && git commit -am Two",
      "git switch -c side && git commit --allow-empty -m Three && git rebase -f HEAD~2 && git switch -",
      "echo three >>a.txt && git stash && git stash pop && git pack-refs --all && git branch -D side",
    ];
    const shared = `${top}/.git`;
    const changes = [
      "git config core.fsmonitor true",
      `echo >>${shared}/config`,
      `rm ${shared}/config`,
      `touch ${shared}/hooks/pre-commit`,
      `mv ${shared}/hooks ${shared}/old`,
      `echo other >${shared}/commondir`,
      `echo >${shared}/config.worktree`,
      `echo other >${shared}/worktrees/beside-${worktree}/commondir`,
      'echo other >"$(git rev-parse --git-dir)/commondir"',
      "mv .git old",
      ...(worktree ? ["echo >.git", `mkdir -p ${shared}/modules/part`] : []),
    ];
    expect(await succeeding(id, dir, [...work, ...changes])).toEqual(work);
    git(top, "worktree", "prune");
    expect(git(top, "worktree", "list").split("\n")).toHaveLength(worktree ? 3 : 2);
    expect(git(dir, "log", "-1", "--format=%s")).toBe("Two");
    expect((await hub.api.git.diff({ id })).patch).toContain("+three");
  });

  test("what cannot be held in place is refused, until the owner opens the git folder", async () => {
    const top = repository("linked");
    await expect(start(path.join(top, ".git"))).rejects.toThrow("git's own folder");
    rmSync(path.join(top, ".git/hooks"), { recursive: true });
    symlinkSync("../scripts", path.join(top, ".git/hooks"));
    await expect(start(top)).rejects.toThrow(`--write ${top}/.git`);
    await laptop.run("confine", "kind", "shell", "--write", `${top}/.git`);
    const setting = ["git config user.name Other"];
    expect(await succeeding((await start(top)).id, top, setting)).toEqual(setting);
  });

  test("Towline's own git follows nothing out of a git folder that the session can write to", async () => {
    const top = repository("strays");
    const { id } = await start(top);
    writeFileSync(path.join(top, "a.txt"), "two\n");
    const message = path.join(top, ".git/COMMIT_EDITMSG");
    rmSync(message);
    symlinkSync(laptop.path("outside"), message);
    await expect(hub.api.git.commit({ id, message: "Two", all: true })).rejects.toThrow("leads elsewhere");
    expect(existsSync(laptop.path("outside"))).toBe(false);
    rmSync(message);
    mkdirSync(path.join(top, ".git/objects/info"), { recursive: true });
    writeFileSync(path.join(top, ".git/objects/info/alternates"), laptop.folder("private"));
    await expect(hub.api.git.diff({ id })).rejects.toThrow("leads elsewhere");
  });
});
