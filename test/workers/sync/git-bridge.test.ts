import { execFileSync, spawn } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { WorkspaceRepository } from "../../../protocol/pairing-contract.ts";
import { GitBridge } from "../../../workers/sync/git/bridge.ts";
import { commit, git } from "../../harness/git.ts";
import { findProgram, testWorld, until } from "../../harness/index.ts";

function bridged() {
  const computer = testWorld().computer();
  const [remote, local, outside] = ["remote", "local", "outside"].map((name) => computer.folder(name));
  const source = { folder: remote };
  git(remote, "init");
  const first = commit(remote, { "a.txt": "one" });
  const bridge = new GitBridge({
    folder: local,
    async uploadPack(_repository, socket) {
      const child = spawn("git", ["upload-pack", source.folder]);
      socket.pipe(child.stdin).on("error", () => {});
      child.stdout.pipe(socket);
    },
    log: { info() {} },
    onChange() {},
  });
  onTestFinished(() => bridge.stop());
  /** Tells the bridge where the workspace is, and gives its refusal. */
  const announce = async (claim: Partial<WorkspaceRepository> = {}) => {
    const branch = git(source.folder, "branch", "--show-current") || undefined;
    bridge.setRepositories([{ path: "", branch, commit: git(source.folder, "rev-parse", "HEAD"), ...claim }]);
    await bridge.settle();
    return bridge.status()[0].refusal;
  };
  return { remote, local, outside, source, first, bridge, announce, head: () => git(local, "rev-parse", "HEAD") };
}

describe.skipIf(!findProgram("git"))("the git bridge (needs git)", () => {
  test("follows commits, an amend, a rewind and a branch switch, and writes no file", async () => {
    const { remote, local, first, announce, head } = bridged();
    expect(await announce()).toBeUndefined();
    commit(remote, { "a.txt": "two" });
    await announce();
    const amended = commit(remote, { "a.txt": "three" }, "--amend");
    await announce();
    expect(head()).toBe(amended);
    git(remote, "reset", "--hard", first);
    await announce();
    expect(head()).toBe(first);
    git(remote, "switch", "-c", "feature/ü");
    const feature = commit(remote, { "b.txt": "b" });
    expect(await announce()).toBeUndefined();
    expect([head(), git(local, "branch", "--show-current")]).toEqual([feature, "feature/ü"]);
    expect(git(local, "diff", "--cached", "--name-only")).toBe("");
    expect(readdirSync(local)).toEqual([".git"]);
    git(local, "fsck", "--strict");
  });

  test("leaves staged work alone, and follows by itself once it is unstaged", async () => {
    const { remote, local, first, announce, head } = bridged();
    await announce();
    writeFileSync(path.join(local, "mine.txt"), "staged");
    git(local, "add", "mine.txt");
    const second = commit(remote, { "a.txt": "two" });
    expect(await announce()).toBe("changes are staged here");
    expect([head(), git(local, "show", ":mine.txt")]).toEqual([first, "staged"]);
    git(local, "reset", "-q");
    await until(() => head() === second);
  });

  test("leaves local commits alone, on the current branch and on the target, and names the workspace's commit", async () => {
    const { remote, local, first, announce, head } = bridged();
    await announce();
    const mine = commit(local, { "mine.txt": "mine" });
    const theirs = commit(remote, { "a.txt": "two" });
    expect(await announce()).toContain("main has commits here");
    expect([head(), git(local, "rev-parse", "workspace")]).toEqual([mine, theirs]);

    git(local, "branch", "topic");
    git(local, "reset", "-q", first);
    git(remote, "switch", "-c", "topic");
    expect(await announce()).toContain("topic has commits here");
    expect(git(local, "rev-parse", "topic")).toBe(mine);
  });

  test("never rewinds a commit that was made here, even one that the workspace once had, until it is pushed", async () => {
    const { remote, local, outside, first, announce, head } = bridged();
    await announce();
    const mine = commit(local, { "mine.txt": "mine" });
    git(remote, "pull", "-q", local, "main");
    commit(remote, { "a.txt": "two" });
    await announce();
    const amended = commit(remote, { "a.txt": "three" }, "--amend");
    expect([await announce(), head()]).toEqual([undefined, amended]);
    git(remote, "reset", "--hard", first);
    expect([await announce(), head()]).toEqual(["main has commits here that the workspace lacks", amended]);

    git(outside, "init", "--bare");
    git(local, "remote", "add", "origin", outside);
    git(local, "push", "-q", "origin", `${mine}:refs/heads/saved`);
    await until(() => head() === first);
  });

  test("leaves nothing staged when the workspace's branch cannot be made here", async () => {
    const { remote, local, announce, head } = bridged();
    await announce();
    git(local, "branch", "feature");
    git(remote, "switch", "-c", "feature/one");
    commit(remote, { "a.txt": "two" });
    expect(await announce()).toContain("'refs/heads/feature' exists");
    expect(git(local, "diff", "--cached", "--name-only")).toBe("");
    const latest = commit(remote, { "a.txt": "three" });
    git(local, "branch", "-D", "feature");
    expect([await announce(), head()]).toEqual([undefined, latest]);
  });

  test("refuses a small commit that unfolds into more paths than an index should hold", async () => {
    const { remote, first, announce, head } = bridged();
    await announce();
    let entry = `100644 blob ${git(remote, "rev-parse", "HEAD:a.txt")}`;
    let tree = "";
    for (let level = 0; level < 3; level++) {
      const input = Array.from({ length: 80 }, (_, index) => `${entry}\t${String(index).padStart(200, "x")}\n`).join(
        "",
      );
      tree = execFileSync("git", ["mktree"], { cwd: remote, input }).toString().trim();
      entry = `040000 tree ${tree}`;
    }
    git(remote, "update-ref", "HEAD", git(remote, "commit-tree", "-p", first, "-m", "Unfold", tree));
    expect([await announce(), head()]).toEqual([expect.stringContaining("too many files"), first]);
  });

  test("keeps the history of a whole clone when the workspace is a shallow one", async () => {
    const { remote, local, outside, source, announce } = bridged();
    commit(remote, { "a.txt": "two" });
    await announce();
    git(outside, "clone", "--depth=1", `file://${remote}`, "shallow");
    source.folder = path.join(outside, "shallow");
    commit(source.folder, { "a.txt": "three" });
    expect([await announce(), git(local, "rev-list", "--count", "HEAD")]).toEqual([undefined, "3"]);
  });

  test("runs no synced program named git, where the current folder is searched as it is on Windows", async () => {
    const { local, outside, first, bridge } = bridged();
    writeFileSync(path.join(local, "git"), `#!/bin/sh\n: > ${outside}/ran\n`, { mode: 0o755 });
    vi.stubEnv("PATH", `.:${process.env.PATH}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    bridge.setRepositories([{ path: "", branch: "main", commit: first }]);
    await bridge.settle();
    expect([readdirSync(outside), bridge.status()[0].refusal]).toEqual([[], undefined]);
  });

  test("lets no repository that has replaced the workspace's rewind its commits", async () => {
    const { remote, first, announce, head } = bridged();
    const second = commit(remote, { "a.txt": "two" });
    await announce({ identity: "original" });
    expect(await announce({ identity: "cloned afresh", commit: first })).toContain("main has commits here");
    expect(head()).toBe(second);
  });

  test("waits for a missing folder, a detached HEAD on either side, and an unfinished merge", async () => {
    const { remote, local, first, announce } = bridged();
    expect(await announce({ path: "later" })).toContain("not here yet");
    expect(readdirSync(local)).toEqual([]);
    await announce();
    expect(await announce({ branch: undefined })).toContain("no branch");
    commit(remote, { "a.txt": "two" });
    git(local, "update-ref", "--no-deref", "HEAD", first);
    expect(await announce()).toContain("detached");
    git(local, "symbolic-ref", "HEAD", "refs/heads/main");
    writeFileSync(path.join(local, ".git", "MERGE_HEAD"), first);
    commit(remote, { "a.txt": "three" });
    expect(await announce()).toContain("merge");
  });

  test("finishes a move that was cut short after the index", async () => {
    const { remote, local, announce, head } = bridged();
    await announce();
    const second = commit(remote, { "a.txt": "two" });
    git(local, "fetch", "-q", remote);
    git(local, "read-tree", second);
    expect(await announce()).toBeUndefined();
    expect(head()).toBe(second);
  });

  test("follows a shallow clone, and a repository with SHA-256 names", async () => {
    const { remote, local, outside, source, announce, head } = bridged();
    const second = commit(remote, { "a.txt": "two" });
    git(outside, "clone", "--depth=1", `file://${remote}`, "shallow");
    source.folder = path.join(outside, "shallow");
    expect(await announce()).toBeUndefined();
    expect(head()).toBe(second);
    git(local, "fsck");

    git(outside, "init", "--object-format=sha256", "wide");
    source.folder = path.join(outside, "wide");
    const wide = commit(source.folder, { "a.txt": "one" });
    mkdirSync(path.join(local, "wide"));
    expect(await announce({ path: "wide" })).toBeUndefined();
    expect(git(path.join(local, "wide"), "rev-parse", "HEAD")).toBe(wide);
  });

  test("writes nothing outside the folder, whatever path or branch the hub names", async () => {
    const { local, outside, announce } = bridged();
    symlinkSync(outside, path.join(local, "link"));
    mkdirSync(path.join(outside, "below"));
    for (const claimed of ["../outside", outside, "link", "link/below", ".GIT", "a//b", "..\\outside"])
      expect(await announce({ path: claimed })).toMatch(/not a plain one|symbolic link/);
    expect(readdirSync(outside, { recursive: true })).toEqual(["below"]);
    for (const branch of ["../../config", "a b", "x:y", "--upload-pack=x", "HEAD"])
      expect(await announce({ branch })).toContain("no valid name");
    expect(await announce({ commit: "1".repeat(40) })).toContain("did not send");

    git(outside, "init");
    mkdirSync(path.join(local, "linked"));
    writeFileSync(path.join(local, "linked", ".git"), `gitdir: ${outside}/.git\n`);
    expect(await announce({ path: "linked" })).toContain("outside the synced folder");
    expect(git(outside, "for-each-ref")).toBe("");
  });

  test("runs no hook, monitor or filter that a synced file could name", async () => {
    const { remote, local, outside, announce, head } = bridged();
    await announce();
    const ran = path.join(outside, "ran");
    const script = `#!/bin/sh\necho "$0" >> ${ran}\ncat\n`;
    mkdirSync(path.join(local, "hooks"));
    for (const name of ["reference-transaction", "post-index-change", "monitor", "filter"])
      writeFileSync(path.join(local, "hooks", name), script, { mode: 0o755 });
    writeFileSync(path.join(local, "a.txt"), "one");
    git(local, "update-index", "--refresh");
    writeFileSync(path.join(local, ".gitattributes"), "* filter=mark\n");
    const settings = `[core]\nhooksPath=${local}/hooks\nfsmonitor=${local}/hooks/monitor\n[filter "mark"]\nclean=${local}/hooks/filter\n`;
    appendFileSync(path.join(local, ".git", "config"), settings);
    const second = commit(remote, { "b.txt": "b" });
    expect(await announce()).toBeUndefined();
    expect(head()).toBe(second);
    expect(existsSync(ran) && readFileSync(ran, "utf8")).toBe(false);
  });
});
