import { chmodSync, existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { writeFiles } from "../harness/folders.ts";
import { type Computer, sharedWorld, until } from "../harness/index.ts";
import { daemonsOf, filesIn, numbered, sessionsOf, text } from "../harness/mutagen.ts";
import { pair } from "../harness/pairing.ts";
import { hasMutagen } from "../harness/sandbox.ts";

describe.skipIf(!hasMutagen)("the Mutagen engine with a hub (needs mutagen)", () => {
  const world = sharedWorld();
  let laptop: Computer;
  let hub: Awaited<ReturnType<typeof world.hub>>;
  let pairing: Awaited<ReturnType<typeof pair>>;
  let here: string;
  let there: string;
  const flush = () => pairing.sync("flush");
  const whyNot = async () => (await laptop.try("sync", "flush")).stderr;
  const remove = (root: string, file: string) => rmSync(path.join(root, file), { recursive: true });

  /** Makes changes that Mutagen meets all at once. */
  async function whilePaused(change: () => void): Promise<void> {
    await pairing.sync("pause");
    change();
    await pairing.sync("resume");
  }

  beforeAll(async () => {
    hub = await world.hub();
    laptop = world.computer({ home: "h".repeat(120), env: { TOWLINE_SYNC_QUIET_MS: "30" } });
    [here, there] = [
      laptop.folder("mirror", { "up.txt": "up", ".env": "mine", "tree/.git": "gitdir: x" }),
      hub.workspace,
    ];
    writeFiles(there, { ...numbered(20, "src/"), "node_modules/a.js": "", ".git/HEAD": "" });
    writeFiles(there, { ".intentic/notes": "kept", ".intentic/secrets/key": "never" });
    pairing = await pair(hub, laptop, { args: ["--engine", "mutagen"] });
  });

  test("the first sync goes both ways, backs up the state, and leaves out what is ignored", async () => {
    expect(text(there, "up.txt")).toBe("up");
    await flush();
    expect(filesIn(here)).toEqual([
      ".env",
      ".intentic/notes",
      ...Object.keys(numbered(20, "src/")).sort(),
      "tree/.git",
      "up.txt",
    ]);
    expect([".env", "tree/.git"].filter((file) => existsSync(path.join(there, file)))).toEqual([]);
    expect(await pairing.status()).toMatchObject({
      engine: "mutagen",
      mutagenStatus: "watching",
      backupStatus: "watching",
      files: { files: 21 },
    });
    expect([".ssh", ".mutagen"].filter((own) => existsSync(laptop.path(own)))).toEqual([]);
  });

  test("edits travel unasked, in new folders too", async () => {
    writeFiles(here, { "new/deep/a": "1" });
    writeFiles(there, { "other/deep/b": "2" });
    await until(() => text(there, "new/deep/a") === "1" && text(here, "other/deep/b") === "2");
    writeFiles(here, { "other/deep/b": "3" });
    await until(() => text(there, "other/deep/b") === "3");
    writeFiles(there, { "new/deep/a": "4" });
    await until(() => text(here, "new/deep/a") !== "1");
    expect(text(here, "new/deep/a")).toBe("4");
  });

  test("files keep their modes, and what is overwritten or deleted can be restored on its side", async () => {
    const modes = { plain: 0o644, script: 0o755, key: 0o600 };
    writeFiles(here, { plain: "old", script: "old", key: "old", doomed: "my work" });
    for (const [file, mode] of Object.entries(modes)) chmodSync(path.join(here, file), mode);
    await flush();
    writeFiles(there, { plain: "new", script: "new", key: "new" });
    remove(there, "doomed");
    writeFiles(here, { "up.txt": "changed" });
    await flush();
    for (const [file, mode] of Object.entries(modes))
      expect([text(here, file), statSync(path.join(here, file)).mode & 0o777]).toEqual(["new", mode]);
    expect(existsSync(path.join(here, "doomed"))).toBe(false);
    await pairing.sync("restore", "doomed");
    await pairing.sync("restore", "key");
    await hub.api.workspace.restore({ path: "up.txt" });
    await flush();
    expect([text(there, "doomed"), text(there, "key"), text(here, "up.txt")]).toEqual(["my work", "old", "up"]);
  });

  test("a pause stops the daemon, and conflicts keep both sides until they are resolved", async () => {
    await pairing.sync("pause");
    expect(daemonsOf(laptop)).toEqual([]);
    expect(await whyNot()).toContain("paused");
    writeFiles(here, numbered(12, "src/", "mine"));
    writeFiles(there, numbered(12, "src/", "theirs"));
    await pairing.sync("resume");
    expect(await whyNot()).toContain("src/0 is in conflict");
    expect(await pairing.status()).toMatchObject({ conflicts: 12, files: { unlistedConflicts: 2 } });
    expect((await laptop.try("status")).stdout).toContain("2 more conflicts");
    expect((await laptop.try("sync", "resolve", "src/0")).stdout).toMatch(
      /mine 0[\s\S]*theirs 0|theirs 0[\s\S]*mine 0/,
    );
    await pairing.sync("resolve", "src/0", "--keep", "local");
    await pairing.sync("resolve", "src/1", "--keep", "remote");
    expect([text(there, "src/0"), text(here, "src/1"), text(here, "src/2")]).toEqual(["mine 0", "theirs 1", "mine 2"]);
    writeFiles(here, { ...numbered(12, "src/", "theirs"), "src/0": "mine 0" });
    await flush();
  });

  test("build output gives way to a deletion on either side, and a repository does not", async () => {
    const packages = Array.from({ length: 11 }, (_, index) => `p${index}`);
    for (const name of [...packages, "repo", "back"]) writeFiles(here, { [`${name}/index.ts`]: name });
    for (const name of packages) writeFiles(here, { [`${name}/node_modules/x`]: "" });
    writeFiles(here, { "repo/dist/.git/HEAD": "" });
    await flush();
    writeFiles(there, { "back/dist/x": "" });
    for (const name of [...packages, "repo"]) remove(there, name);
    remove(here, "back");
    expect(await whyNot()).toContain("repo is in conflict (ignored-content)");
    expect([...packages, "repo/dist/.git/HEAD"].filter((name) => existsSync(path.join(here, name)))).toEqual([
      "repo/dist/.git/HEAD",
    ]);
    expect(existsSync(path.join(there, "back"))).toBe(false);
    await pairing.sync("resolve", "repo", "--keep", "remote");
  });

  test("a new ignore file takes effect before what it names can travel, and deletes nothing", async () => {
    await whilePaused(() => writeFiles(there, { "a.log": "old" }));
    await flush();
    writeFiles(there, { ".towlineignore": "*.log\n{x}\n[\n", "b.log": "", "{x}": "" });
    await flush();
    expect(["a.log", "b.log", "{x}"].filter((file) => existsSync(path.join(here, file)))).toEqual(["a.log"]);
    await whilePaused(() => writeFiles(there, { ".towlineignore": "# The same.\n*.log\n{x}\n[\n", beside: "it" }));
    await flush();
    expect(text(here, "beside")).toBe("it");
  });

  test("the workspace can add an ignore, and only this machine can lift one", async () => {
    const own = "*.log\n{x}\n[\nprivate\n";
    writeFiles(there, { ".towlineignore": own });
    await flush();
    writeFiles(here, { private: "secret", "#.env#": "secret" });
    remove(there, ".towlineignore");
    expect(await whyNot()).toContain("The workspace deleted it");
    writeFiles(there, { ".towlineignore": "*.log\n{x}\n[\n" });
    expect(await whyNot()).toContain('removed the line "private"');
    expect([text(here, ".towlineignore"), existsSync(path.join(there, "private"))]).toEqual([own, false]);
    writeFiles(here, { ".towlineignore": "*.log\n{x}\n[\n" });
    await flush();
    expect([text(there, "private"), existsSync(path.join(there, "#.env#"))]).toEqual(["secret", false]);
  });

  test("a rename of most files passes, and a deletion of most is held", async () => {
    writeFiles(there, numbered(60, "bulk/"));
    await flush();
    renameSync(path.join(there, "bulk"), path.join(there, "moved"));
    await flush();
    remove(there, "moved");
    expect(await whyNot()).toContain("The deletion of 60 of");
    expect(filesIn(path.join(here, "moved"))).toHaveLength(60);
    await pairing.sync("refill");
    expect(filesIn(path.join(there, "moved"))).toHaveLength(60);
    remove(here, "moved");
    expect(await whyNot()).toMatch(/from the workspace is held.*towline sync confirm/);
    expect(await pairing.sync("confirm")).toContain("60 files");
    expect(existsSync(path.join(there, "moved"))).toBe(false);
  });

  test("a recreated workspace deletes and overwrites nothing here", async () => {
    const before = filesIn(here);
    renameSync(there, `${there}.old`);
    mkdirSync(there);
    writeFiles(there, { ".intentic/notes": "fresh", "up.txt": "the image's", "node_modules/x": "" });
    await until(async () => (await whyNot()).includes("is held"));
    expect((await pairing.status()).files.holds).toMatchObject([{ side: "local", reason: "replaced" }]);
    expect(text(here, ".intentic/notes")).toBe("kept");
    await pairing.sync("refill");
    expect(await whyNot()).toContain("up.txt is in conflict");
    expect([filesIn(here), text(here, "up.txt"), text(there, "src/0")]).toEqual([before, "up", "mine 0"]);
    expect([text(here, ".intentic/notes"), daemonsOf(laptop).length, sessionsOf(laptop).length]).toEqual([
      "fresh",
      1,
      2,
    ]);
  });
});
