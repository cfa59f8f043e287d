// The agent against an intentic sandbox's sync routes, with OpenSSH's own server behind them.
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { writeFiles } from "../harness/folders.ts";
import { commit, git } from "../harness/git.ts";
import { type Computer, sharedWorld, testWorld, until } from "../harness/index.ts";
import { daemonsOf, filesIn, text } from "../harness/mutagen.ts";
import { exchange, freePort } from "../harness/pairing.ts";
import { hasMutagen, hasSshd, mockSandbox, REPORT_SHAPES } from "../harness/sandbox.ts";

describe.skipIf(!hasMutagen || !hasSshd)("an intentic sandbox (needs mutagen and sshd)", () => {
  const world = sharedWorld();
  let sandbox: Awaited<ReturnType<typeof mockSandbox>>;
  let laptop: Computer;
  let here: string;
  let there: string;
  let id: string;
  const setup = (...args: string[]) =>
    laptop.try("sync", "setup", "--url", sandbox.url, "--no-autostart", "--dir", here, ...args);
  const flush = () => laptop.try("sync", "flush");
  const lastReport = () => REPORT_SHAPES.later.parse(sandbox.reports.at(-1));

  /** Runs a line as the Devices tab does, and gives what it printed. */
  let runCommand: (command: string) => Promise<string>;

  beforeAll(async () => {
    sandbox = await mockSandbox(world);
    laptop = sandbox.machine({ TOWLINE_SYNC_QUIET_MS: "30" });
    [here, there] = [laptop.folder("mirror", { "up.txt": "up" }), sandbox.workspace];
    writeFiles(there, { "down.txt": "down", ".intentic/notes": "kept", ".intentic/local/cache": "never" });
    const hub = await world.hub();
    await hub.link(laptop, { roots: [laptop.home] });
    const mcp = await hub.mcp();
    runCommand = async (command) => {
      const [verdict, output = ""] = (await mcp.call("run_command", { command })).text.split("\n--- stdout ---\n");
      expect(verdict).toBe("Exit code 0 (success).");
      return output;
    };
  });

  test("setup says why a code is refused, takes over when told to, and syncs with Mutagen", async () => {
    sandbox.holder = "desktop";
    expect((await setup("--pair", "spent")).stderr).toMatch(/expired/);
    expect((await setup("--pair", "sync")).stderr).toMatch(/desktop already syncs.*--takeover/);
    const { stdout, stderr } = await setup("--pair", "sync", "--takeover", "--json");
    expect(stderr).toBe("");
    expect(JSON.parse(stdout)).toMatchObject({ engine: "mutagen", mode: "sync", mutagenStatus: "watching" });
    id = JSON.parse(stdout).sandboxId;
    expect((await flush()).stderr).toBe("");
    expect([filesIn(here), text(there, "up.txt")]).toEqual([[".intentic/notes", "down.txt", "up.txt"], "up"]);
  });

  test("edits travel both ways, and again as soon as a dropped tunnel is back", async () => {
    for (const round of ["first", "second", "third"]) {
      writeFiles(here, { "up.txt": round });
      writeFiles(there, { "down.txt": round });
      await until(() => text(there, "up.txt") === round && text(here, "down.txt") === round);
      await flush();
      for (const tunnel of sandbox.tunnels.clients) tunnel.terminate();
    }
    await until(async () => (await flush()).code === 0);
    const watchers = () => sandbox.computer.processes().filter(({ command }) => command.startsWith("node -e"));
    expect(await until(() => watchers().length === 1)).toBe(true);
  });

  test("a conflict is reported in both versions' shapes, and its loser is kept in the sandbox", async () => {
    const name = "it's $(a) file";
    await runCommand("intentic-machine sync pause");
    await until(() => lastReport().pairings[0]?.paused);
    writeFiles(here, { [name]: "mine\n" });
    writeFiles(there, { [name]: "theirs\n" });
    await runCommand(`intentic-machine sync resume --sandbox ${id}`);
    await until(() => lastReport().pairings[0]?.conflicts === 1);
    const conflictedPaths = [{ path: name, local: "created", sandbox: "created", nature: "both-edited" }];
    expect(lastReport().pairings).toMatchObject([{ sandboxId: id, localDir: here, conflictedPaths }]);
    expect(REPORT_SHAPES.earlier.parse(sandbox.reports.at(-1)).watcher.running).toBe(true);
    const line = await runCommand("intentic-machine status --json");
    expect(line).not.toContain("\n");
    expect(REPORT_SHAPES.later.parse(JSON.parse(line).sync).pairings).toMatchObject([{ conflictedPaths }]);
    expect(
      REPORT_SHAPES.earlier.parse(JSON.parse(await runCommand("intentic-sync status --json"))).pairings,
    ).toHaveLength(1);

    expect((await laptop.try("sync", "resolve", name)).stdout).toContain("theirs");
    await laptop.run("sync", "resolve", name, "--keep", "local");
    const trash = sandbox.computer.path(".towline-trash");
    expect([text(there, name), filesIn(trash).map((file) => text(trash, file))]).toEqual(["mine\n", ["theirs\n"]]);
  });

  test("with autoheal off, build output stays until it is cleaned", async () => {
    await runCommand("intentic-machine sync autoheal off");
    writeFiles(here, { "one/a.ts": "", "one/dist/a.js": "", "two/b.ts": "" });
    await flush();
    writeFiles(there, { "two/node_modules/b.js": "" });
    rmSync(path.join(there, "one"), { recursive: true });
    rmSync(path.join(here, "two"), { recursive: true });
    expect((await flush()).stderr).toMatch(/one is in conflict \(derived-leftover\)[\s\S]*two is in conflict/);
    expect(await runCommand("intentic-machine sync clean")).toContain("2 deleted folders");
    expect([existsSync(path.join(here, "one")), existsSync(path.join(there, "two"))]).toEqual([false, false]);
  });

  test("a wholly emptied workspace deletes nothing, and is refilled", async () => {
    const before = filesIn(here).filter((file) => !file.startsWith(".intentic"));
    for (const name of readdirSync(there)) rmSync(path.join(there, name), { recursive: true });
    expect((await flush()).stderr).toContain("is held");
    await laptop.run("sync", "refill");
    expect([filesIn(there), text(here, ".intentic/notes")]).toEqual([before, "kept"]);
  });

  test("commits are bridged although the ports cannot be listed", async () => {
    sandbox.portsFail = 502;
    const [folder, clone] = [path.join(there, "apps/web"), path.join(here, "apps/web")];
    mkdirSync(folder, { recursive: true });
    git(folder, "init", "-q", `--separate-git-dir=${sandbox.gitFolder("apps/web")}`);
    const tip = commit(folder, { "index.ts": "one" });
    await until(() => git(clone, "rev-parse", "HEAD") === tip);
    await flush();
    expect(git(clone, "status", "--porcelain")).toBe("");
    sandbox.portsFail = 0;
  });

  test("workspace ports are mirrored through SSH, with half-close, and switched from the Devices tab", async () => {
    const port = await freePort();
    const row = { host: "127.0.0.2", forwardable: true, kind: "workspace", command: "vite" };
    sandbox.ports = [
      { ...row, port },
      { ...row, port: 22, kind: "system" },
      { ...row, port: 23, forwardable: false },
      { port: "bad" },
    ];
    await until(() => lastReport().ports[0]?.state === "mirrored");
    expect(lastReport().ports).toEqual([{ port, host: "127.0.0.1", sandboxId: id, state: "mirrored" }]);

    const server = createServer({ allowHalfOpen: true }, (socket) => {
      let heard = "";
      socket
        .on("error", () => {})
        .on("data", (chunk) => {
          heard += chunk;
          if (heard === "stall") socket.write("a start");
        });
      socket.on("end", () => socket.end(heard.repeat(1_000_000)));
    });
    world.defer(() => server.close());
    await once(server.listen(port, "127.0.0.2"), "listening");
    expect(await exchange(port, "ping")).toHaveLength(4_000_000);

    const stalled = connect(port, "127.0.0.1");
    stalled.write("stall");
    await once(stalled, "data");
    for (const tunnel of sandbox.tunnels.clients) tunnel.terminate();
    await expect(stalled.toArray()).rejects.toThrow("ECONNRESET");

    await runCommand(`intentic-machine sync mirror ignore --sandbox ${id} --port ${port}`);
    await until(() => lastReport().ports[0]?.state === "ignored");
    sandbox.version = "earlier";
    await runCommand("intentic-sync pause");
    await until(() => REPORT_SHAPES.earlier.parse(sandbox.reports.at(-1)).pairings[0].paused);
    expect(REPORT_SHAPES.earlier.parse(JSON.parse(await runCommand("intentic-sync status --json"))).ports).toEqual([]);
    sandbox.version = "later";
    await runCommand("intentic-sync resume");
    await runCommand(`intentic-machine sync mirror unignore --sandbox ${id} --port ${port}`);
    await runCommand("intentic-machine sync mirror off");
    await until(() => lastReport().pairings[0]?.mirroring === "off");
    await expect(exchange(port)).rejects.toThrow("ECONNREFUSED");
  });

  test("a revocation stops Mutagen, and unpairing revokes the key and keeps the files", async () => {
    sandbox.isRevoked = true;
    await until(async () => (await flush()).stderr.includes("revoked") && daemonsOf(laptop).length === 0);
    sandbox.holder = undefined;
    expect((await setup("--pair", "sync")).code).toBe(0);
    await runCommand(`intentic-machine sync uninstall --sandbox ${id}`);
    await until(() => daemonsOf(laptop).length === 0);
    expect([sandbox.isRevoked, text(here, "up.txt")]).toEqual([true, "third"]);
  });
});

test.skipIf(!hasSshd)(
  "a sandbox's code for ports alone needs no Mutagen and makes no folder (needs sshd)",
  async () => {
    const sandbox = await mockSandbox(testWorld());
    const laptop = sandbox.machine({ TOWLINE_MUTAGEN: "/absent" });
    const port = await freePort();
    sandbox.ports = [{ port, host: "::1", forwardable: true, kind: "workspace" }];
    await laptop.run("sync", "setup", "--url", sandbox.url, "--pair", "mirror", "--no-autostart");
    await until(async () => (await laptop.status()).sync.ports[0]?.state === "mirrored");
    expect([(await laptop.status()).sync.pairings[0].mode, existsSync(laptop.path("towline"))]).toEqual([
      "mirror",
      false,
    ]);
    const { code, stderr } = await laptop.try(
      "sync",
      "setup",
      "--url",
      sandbox.url,
      "--pair",
      "sync",
      "--no-autostart",
    );
    expect([code, stderr]).toEqual([1, expect.stringMatching(/not syncing files: TOWLINE_MUTAGEN names \/absent/)]);
  },
);
