// The hub's SSH endpoint, met by OpenSSH's client and Mutagen as upstream's agent runs them.
import { existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { writeFiles } from "../../harness/folders.ts";
import { commit, git } from "../../harness/git.ts";
import { sharedWorld, type TestHub, until } from "../../harness/index.ts";
import { filesIn, text } from "../../harness/mutagen.ts";
import { exchange, freePort, serveInWorkspace } from "../../harness/pairing.ts";
import { hasMutagen, hasSshd } from "../../harness/sandbox.ts";
import { stockAgent } from "../../harness/stock-agent.ts";

describe.skipIf(!hasMutagen || !hasSshd)("the hub's SSH endpoint (needs mutagen and ssh)", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let files: Awaited<ReturnType<typeof stockAgent>>;
  let ports: typeof files;
  const create = (agent: typeof files, ...args: string[]) => agent.mutagen("sync", "create", ...args);

  beforeAll(async () => {
    hub = await world.hub();
    [files, ports] = [await stockAgent(world, hub, "sync"), await stockAgent(world, hub, "mirror")];
  });

  test("takes only the key that was enrolled with the socket's token, and gives it no shell", async () => {
    expect((await files.ssh("box", "true")).code).toBe(0);
    expect((await ports.ssh("-i", files.key, "other", "true")).stderr).toContain("Permission denied");
    const marker = path.join(hub.workspace, "marker");
    expect(await files.ssh("box", `touch ${marker}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no shell"),
    });
    for (const args of [["box"], ["-s", "box", "sftp"], ["-W", new URL(hub.url).host, "box"]])
      expect((await files.ssh(...args)).code).toBe(255);
    expect(existsSync(marker)).toBe(false);
  });

  test("serves /work to Mutagen, with a trash and ordinary modes, and never git's data", async () => {
    const here = files.computer.folder("mirror", { "up/file": "up", "up/.git/config": "", big: "x".repeat(3_000_000) });
    writeFiles(hub.workspace, { down: "down", "repo/.git/HEAD": "" });
    const options = ["--sync-mode", "two-way-safe", "--stage-mode-beta", "neighboring", "--name", "work"];
    expect((await create(files, ...options, here, "box:/work")).code).toBe(0);
    await files.mutagen("sync", "flush", "work");
    expect([existsSync(path.join(here, "repo/.git")), existsSync(path.join(hub.workspace, "up"))]).toEqual([
      false,
      false,
    ]);
    rmSync(path.join(here, "up/.git"), { recursive: true });
    writeFiles(here, { down: "changed" });
    await files.mutagen("sync", "flush", "work");
    expect(filesIn(hub.workspace)).toEqual(["big", "down", "repo/.git/HEAD", "up/file"]);
    expect(statSync(path.join(hub.workspace, "up/file")).mode).toBe(
      statSync(path.join(hub.workspace, "repo/.git/HEAD")).mode,
    );
    expect(await hub.api.workspace.history({})).toMatchObject([{ path: "down", reason: "overwritten" }]);
    await files.mutagen("sync", "terminate", "work");
  });

  test("serves the workspace's state without its secrets and read-only, and no other folder", async () => {
    writeFiles(hub.workspace, { ".intentic/notes": "kept", ".intentic/secrets/key": "never" });
    const backup = files.computer.folder("backup");
    await create(files, "--name", "state", "box:/work/.intentic", backup);
    await files.mutagen("sync", "flush", "state");
    expect(filesIn(backup)).toEqual(["notes"]);
    writeFiles(backup, { notes: "changed" });
    expect((await files.mutagen("sync", "flush", "state")).code).toBe(1);
    expect(text(hub.workspace, ".intentic/notes")).toBe("kept");
    await files.mutagen("sync", "terminate", "state");
    for (const root of [hub.computer.folder("elsewhere"), "/work/../elsewhere"])
      expect((await create(files, backup, `box:${root}`)).code).toBe(1);
  });

  test("lists and serves repositories under upstream's paths", async () => {
    const folder = path.join(hub.workspace, "apps/web");
    mkdirSync(folder, { recursive: true });
    git(folder, "init", "-q");
    const tip = commit(folder, { file: "1" });
    await until(async () => (await files.ssh("box", "ls", "/history/gits")).stdout === "apps%2Fweb\n");
    expect((await files.run("git", "clone", "-q", "box:/history/gits/apps%2Fweb", "clone")).stderr).toBe("");
    expect(git(files.computer.path("clone"), "rev-parse", "HEAD")).toBe(tip);
  });

  test("lets a ports-only key forward listed ports, and nothing else", async () => {
    const echo = "(socket) => socket.pipe(socket)";
    const [listed, unlisted] = [
      await serveInWorkspace(hub, echo),
      await serveInWorkspace(hub, echo, { cwd: hub.computer.home }),
    ];
    const local = await freePort();
    const forward = (from: string, to: string) => ports.mutagen("forward", "create", from, to);
    expect((await forward(`tcp:127.0.0.1:${local}`, `box:tcp:127.0.0.2:${listed.port}`)).code).toBe(0);
    expect(await until(() => exchange(local, "hello"))).toBe("hello");
    expect((await forward(`tcp:127.0.0.1:${await freePort()}`, `box:tcp:127.0.0.2:${unlisted.port}`)).code).toBe(1);
    expect((await forward(`box:tcp:127.0.0.2:${listed.port}`, `tcp:127.0.0.1:${local}`)).code).toBe(1);
    expect((await create(ports, ports.computer.folder("mirror"), "box:/work")).stderr).toContain("ports alone");
    for (const command of ["ls /history/gits", "git-upload-pack '/history/gits/apps%2Fweb'", "towline-folder"])
      expect(await ports.ssh("box", command)).toMatchObject({ code: 1, stdout: "" });
  });

  test("ends a revoked pairing's agents", async () => {
    const agents = () => hub.computer.processes().filter(({ command }) => command.includes("--log-level=disabled"));
    expect(agents()).not.toEqual([]);
    for (const { id } of await hub.api.sync.list()) await hub.api.sync.revoke({ id });
    await until(() => agents().length === 0);
    expect((await files.ssh("box", "true")).code).toBe(255);
  });
});
