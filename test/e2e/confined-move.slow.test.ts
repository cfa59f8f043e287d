import { rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../harness/folders.ts";
import { commit, git } from "../harness/git.ts";
import { findProgram, testWorld, until } from "../harness/index.ts";
import { TwoMachines } from "../harness/moves.ts";

test.skipIf(!findProgram("bwrap"))("a confined session moves with its own repository, and with no other", async () => {
  const pair = new TwoMachines(testWorld());
  await pair.start({ fixture: false });
  const { hub, laptop, server } = pair;
  for (const machine of [laptop, server]) await machine.run("confine", "kind", "shell");
  const [own, other] = ["own", "other"].map((name) => {
    const top = laptop.folder(`work/${name}`);
    git(top, "init");
    commit(top, { "a.txt": name });
    return top;
  });
  for (const worktree of [false, true]) {
    const { id: session, dir } = await hub.api.session.start({ machine: "laptop", kind: "shell", dir: own, worktree });
    writeFiles(dir, { "inner/.git": `gitdir: ${other}/.git\n` });
    await expect(hub.api.move.preview({ session, to: "server" })).rejects.toThrow("may not read");
    rmSync(path.join(dir, "inner"), { recursive: true });
    const move = await hub.api.move.start({ session, to: "server" });
    await until(async () => (await hub.api.move.list()).some(({ id, step }) => id === move.id && step === "done"));
    expect(git(move.dir, "rev-parse", "HEAD")).toBe(git(dir, "rev-parse", "HEAD"));
    expect((await hub.api.session.get({ id: session })).fence.confined).toBe(true);
  }
});
