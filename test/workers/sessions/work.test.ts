import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { splitPatch } from "../../../hub/panel/projects/split-patch.ts";
import { ruleFor } from "../../../state/approval-rules.ts";
import { withWorktrees } from "../../../state/worktrees.ts";
import { commit as commitStaged, diffOf, stage, statusOf, unstage } from "../../../workers/sessions/work/changes.ts";
import { Repository } from "../../../workers/sessions/work/repository.ts";
import { createWorktree, removeWorktree } from "../../../workers/sessions/work/worktrees.ts";
import { commit, git } from "../../harness/git.ts";

const home = realpathSync(mkdtempSync(path.join(tmpdir(), "towline-work-")));
vi.stubEnv("HOME", home);
vi.stubEnv("TOWLINE_HOME", path.join(home, ".towline"));
writeFileSync(path.join(home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
afterAll(() => rmSync(home, { recursive: true, force: true }));

const ALL = { of: "all" as const, paths: [] };
const open = (folder: string) => Repository.within({ resolve: (file) => file }, folder, {});

function write(folder: string, file: string, content = "new\n"): void {
  mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
  writeFileSync(path.join(folder, file), content);
}

async function setUp() {
  const main = mkdtempSync(path.join(home, "repo-"));
  git(main, "init");
  commit(main, { "a.txt": "one\n", "b.txt": "two\n", ".gitignore": ".env\nnode_modules\n" });
  const worktree = await createWorktree(await open(main), { link: "hub", login: {}, label: "Task" });
  return { main, worktree, dir: worktree.path, repository: await Repository.of(worktree, {}) };
}

const KEPT: Record<string, (dir: string) => unknown> = {
  "uncommitted changes (a.txt)": (dir) => write(dir, "a.txt"),
  "not build output (pkg/.env)": (dir) => write(dir, "pkg/.env"),
  "on no branch": (dir) => [git(dir, "switch", "--detach"), commit(dir, { c: "" })],
  "not to look for changes in a.txt": (dir) => [
    git(dir, "update-index", "--assume-unchanged", "a.txt"),
    write(dir, "a.txt"),
  ],
  "uncommitted changes (inner/)": (dir) => git(dir, "init", "inner"),
};

test.each(Object.keys(KEPT))("a worktree is kept for: %s", async (reason) => {
  const { worktree, dir } = await setUp();
  KEPT[reason](dir);
  expect(await removeWorktree(worktree, {})).toEqual({ removed: false, message: expect.stringContaining(reason) });
  expect(existsSync(dir)).toBe(true);
});

test("a merged worktree goes with its branch and build output, and one deleted by hand keeps its commits", async () => {
  const { main, worktree, dir } = await setUp();
  commit(dir, { c: "" });
  write(dir, "pkg/node_modules/x.js");
  git(main, "merge", worktree.branch);
  await removeWorktree(worktree, {});
  expect([existsSync(dir), git(main, "branch")]).toEqual([false, "* main"]);

  const other = await createWorktree(await open(main), { link: "hub", login: {}, label: "日本", branch: "topic" });
  commit(other.path, { d: "" });
  rmSync(other.path, { recursive: true });
  expect((await removeWorktree(other, {})).message).toContain("topic stays, with 1 unmerged commit");
  expect(git(main, "worktree", "list")).not.toContain("topic");
  for (const wanted of [{ branch: "topic" }, { branch: "-D" }, { base: "--all" }])
    await expect(createWorktree(await open(main), { link: "hub", login: {}, label: "x", ...wanted })).rejects.toThrow(
      /branch/,
    );
});

test("status, diff and staging take any name as it is, and a diff leaves the index alone", async () => {
  const { main, worktree, dir, repository } = await setUp();
  const odd = ["*.txt", "-rf", "sub dir/é b/x.md"];
  commit(dir, { "done.txt": "done\n" });
  commit(main, { "theirs.txt": "theirs\n" });
  for (const file of odd) write(dir, file, "diff --git a/x b/x\r\n");
  renameSync(path.join(dir, "b.txt"), path.join(dir, "c.txt"));
  const files = splitPatch((await diffOf(repository, ALL, worktree)).patch);
  expect(files.map((file) => file.path).sort()).toEqual([...odd, "c.txt", "done.txt"].sort());
  expect(git(dir, "ls-files")).not.toContain("-rf");

  await stage(repository, ["*.txt", "./sub dir/", "b.txt", "c.txt"]);
  await unstage(repository, ["sub dir"]);
  const status = await statusOf(repository, worktree);
  expect(status).toMatchObject({ ahead: 1, behind: 1, total: 4 });
  expect(status.files.filter(({ staged }) => staged)).toMatchObject([
    { path: "*.txt" },
    { path: "c.txt", from: "b.txt" },
  ]);
  await expect(stage(repository, ["../a.txt"])).rejects.toThrow("has no change");
  await commitStaged(repository, "#1 all of it", true);
  expect([git(dir, "status", "-s"), git(dir, "log", "-1", "--format=%s")]).toEqual(["", "#1 all of it"]);
});

test("a worktree whose folder is gone is kept while it alone holds a commit", async () => {
  const { main, worktree, dir } = await setUp();
  git(dir, "switch", "--detach");
  const loose = commit(dir, { c: "" });
  rmSync(dir, { recursive: true });
  expect(await removeWorktree(worktree, {})).toEqual({ removed: false, message: expect.stringContaining(loose) });
  git(main, "branch", "saved", loose);
  expect(await removeWorktree(worktree, {})).toMatchObject({ removed: true });
});

test("a repository with no commit has a diff, and a long one is cut at a line", async () => {
  const folder = mkdtempSync(path.join(home, "repo-"));
  git(folder, "init");
  write(folder, "long.txt", "語語語\n".repeat(600_000));
  const { patch, truncated } = await diffOf(await open(folder), ALL);
  expect([truncated, patch.endsWith("+語語語\n")]).toEqual([true, true]);
  await stage(await open(folder), []);
  await unstage(await open(folder), []);
  expect((await statusOf(await open(folder))).files).toEqual([{ path: "long.txt", unstaged: "untracked" }]);
});

test("no command that a repository names is run, and no file is staged without its filter", async () => {
  const { main, worktree, dir } = await setUp();
  const mark = `touch ${main}/ran`;
  writeFileSync(path.join(main, ".git/hooks/pre-commit"), `#!/bin/sh\n${mark}\n`, { mode: 0o755 });
  for (const key of ["filter.vault.clean", "diff.vault.textconv", "diff.external", "core.fsmonitor"])
    git(main, "config", key, `${mark}; cat`);
  write(dir, ".gitattributes", "a.txt filter=vault diff=vault\n");
  write(dir, "a.txt");
  const repository = await Repository.of(worktree, {});
  expect((await diffOf(repository, ALL)).patch).toContain("+new");
  await expect(stage(repository, ["a.txt"])).rejects.toThrow("filter.vault.clean");
  write(dir, ".gitattributes", "a.txt diff=vault\n");
  await stage(repository, [".gitattributes"]);
  // Only Linux confines sessions, so only there is a setting that comes late kept out.
  if (process.platform === "linux") git(main, "config", "filter.late.clean", `${mark}; cat`);
  write(dir, ".gitattributes", "b.txt filter=late\n");
  write(dir, "b.txt");
  await diffOf(repository, ALL);
  await commitStaged(repository, "Add attributes", false);
  expect(existsSync(path.join(main, "ran"))).toBe(false);
});

test("a standing rule for a repository holds at the same place in its worktrees", async () => {
  const { main, dir } = await setUp();
  const rules = withWorktrees([
    { decision: "allow" as const, kind: "edit", dir: main },
    { decision: "deny" as const, kind: "edit", dir: path.join(main, "keys") },
  ]);
  const decide = (file: string) => ruleFor(rules, { kind: "edit", paths: [file] }, dir)?.decision;
  expect(["a.txt", "keys/id", "../x"].map(decide)).toEqual(["allow", "deny", undefined]);
});
