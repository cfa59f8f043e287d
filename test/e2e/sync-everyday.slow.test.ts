// What people do all day in a synced folder. None of it may end in a conflict, a hold or a stall, and nothing here flushes.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { manyFiles, snapshot, writeFiles } from "../harness/folders.ts";
import { commit, git } from "../harness/git.ts";
import { sharedWorld, sleep, until } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";
import { hasMutagen } from "../harness/sandbox.ts";
import { World } from "../harness/world.ts";

const SAVES: ((file: string, text: string) => void)[] = [
  (file, text) => writeFileSync(file, text),
  (file, text) => {
    writeFileSync(`${file}.tmp`, text);
    renameSync(`${file}.tmp`, file);
  },
  (file, text) => {
    renameSync(file, `${file}~`);
    writeFileSync(file, text);
    rmSync(`${file}~`);
  },
];

const synced = (root: string) =>
  Object.fromEntries(Object.entries(snapshot(root)).filter(([file]) => !/(^|\/)(\.git|node_modules)(\/|$)/.test(file)));

describe.for(["native", "mutagen"])("everyday work under the %s engine", (engine) => {
  const world = sharedWorld();
  const it = test.skipIf(engine === "mutagen" && !hasMutagen);
  let hub: Awaited<ReturnType<typeof world.hub>>;
  let pairing: Awaited<ReturnType<typeof pair>>;

  async function expectAgreement(source: string): Promise<void> {
    const wanted = synced(source);
    await expect.poll(() => [pairing.dir, hub.workspace].map(synced), { timeout: 60_000 }).toEqual([wanted, wanted]);
    await expect
      .poll(async () => (await pairing.status()).files)
      .toMatchObject({ state: "watching", conflicts: [], problems: [], holds: [] });
  }

  beforeAll(async () => {
    if (engine === "mutagen" && !hasMutagen) return;
    hub = await world.hub();
    writeFiles(hub.workspace, { ...manyFiles(20), notes: "" });
    pairing = await pair(hub, world.computer(), { args: ["--engine", engine] });
  });

  it("editors save in place, by rename and by backup, on either side", async () => {
    for (const root of [pairing.dir, hub.workspace]) {
      for (let save = 0; save < 60; save++) {
        SAVES[save % SAVES.length](path.join(root, "notes"), `${root} ${save}`);
        await sleep((save * 7) % 40);
      }
      await expectAgreement(root);
    }
  });

  it("git switches between branches, slowly and fast", async () => {
    const root = path.join(pairing.dir, "project");
    mkdirSync(root);
    git(root, "init", "-q");
    commit(root, manyFiles(40, "shared"));
    for (const branch of ["one", "two"]) {
      git(root, "checkout", "-qb", branch, "main");
      commit(root, {
        ...manyFiles(50, branch),
        "shared/0/0.ts": branch,
        [branch === "one" ? "swap" : "swap/file"]: "",
      });
      await expectAgreement(pairing.dir);
    }
    for (const branch of ["one", "two", "one"]) {
      git(root, "checkout", "-q", branch);
      await expectAgreement(pairing.dir);
    }
    for (let turn = 0; turn < 9; turn++) {
      git(root, "checkout", "-q", turn % 2 ? "one" : "two");
      await sleep(turn * 30);
    }
    await expectAgreement(pairing.dir);
  });

  it("npm installs on both sides", async () => {
    const manifest = { name: "app", dependencies: { library: "file:../library" } };
    writeFiles(pairing.dir, {
      "app/package.json": JSON.stringify(manifest),
      "library/package.json": '{"name":"library","version":"1.0.0"}',
    });
    await expectAgreement(pairing.dir);
    const cache = path.join(path.dirname(pairing.dir), "npm-cache");
    const install = ["install", "--offline", "--no-audit", "--install-links", "--no-update-notifier", "--cache", cache];
    for (const root of [pairing.dir, hub.workspace]) {
      expect(existsSync(path.join(root, "app/node_modules"))).toBe(false);
      execFileSync("npm", install, { cwd: path.join(root, "app"), stdio: "pipe" });
      await expectAgreement(root);
    }
  });

  it("the hub is killed while a file is being saved over and over", async () => {
    const save = (text: string) => SAVES[1](path.join(pairing.dir, "notes"), text);
    save("before");
    await expectAgreement(pairing.dir);
    // Mutagen keeps no record of a write whose answer was lost, so its hub is killed at rest.
    if (engine === "mutagen") await hub.stop("SIGKILL");
    let saves = 0;
    const typing = setInterval(() => save(`save ${saves++}`), 5);
    try {
      if (engine === "native") {
        await until(() => synced(hub.workspace).notes?.startsWith("save"));
        await hub.stop("SIGKILL");
      }
      await hub.start();
    } finally {
      clearInterval(typing);
    }
    await expectAgreement(pairing.dir);
  });
});

test.skipIf(!hasMutagen)("a cycle that Mutagen starts by itself does not send what a new ignore names", async () => {
  const world = new World();
  onTestFinished(() => world.dispose());
  const hub = await world.hub();
  writeFiles(hub.workspace, manyFiles(20));
  const laptop = world.computer({ env: { TOWLINE_SYNC_MAX_WATCHES: "1" } });
  const pairing = await pair(hub, laptop, { args: ["--engine", "mutagen"] });
  writeFiles(pairing.dir, { ".towlineignore": "private\n", private: "secret" });
  await until(() => existsSync(path.join(hub.workspace, ".towlineignore")), "Mutagen's own poll", 60_000);
  await pairing.sync("flush");
  expect(existsSync(path.join(hub.workspace, "private"))).toBe(false);
});
