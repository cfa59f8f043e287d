import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { manyFiles, writeFiles } from "../harness/folders.ts";
import { signal, testWorld, until } from "../harness/index.ts";
import { daemonsOf, filesIn, sessionsOf, text } from "../harness/mutagen.ts";
import { pair } from "../harness/pairing.ts";
import { hasMutagen, hasSshd, mockSandbox } from "../harness/sandbox.ts";

describe.skipIf(!hasMutagen)("the Mutagen engine under failure (needs mutagen)", () => {
  test("a daemon or worker that is killed in mid-transfer costs no link, no file and no second session", async () => {
    const world = testWorld();
    const hub = await world.hub();
    const laptop = world.computer();
    const relay = await world.relay(hub.url);
    await hub.link(laptop);
    const pairing = await pair(hub, laptop, { url: relay.url, args: ["--engine", "mutagen"] });
    const link = async () => (await laptop.status()).device.links;
    const before = await link();

    const victims = { daemon: () => daemonsOf(laptop)[0].pid, worker: () => laptop.pid("sync") };
    for (const [name, victim] of Object.entries(victims)) {
      const large = randomBytes(24 * 1024 * 1024);
      await pairing.sync("pause");
      writeFiles(hub.workspace, { ...manyFiles(300, `${name}-down`), [name]: large });
      writeFiles(pairing.dir, manyFiles(300, `${name}-up`));
      // At this delay SSH's window lets the file take a second.
      relay.delayMs = 40;
      const resumed = laptop.try("sync", "resume");
      await until(
        () => filesIn(laptop.state("sync")).some((file) => file.includes("mutagen/staging/")),
        "the transfer to begin",
      );
      relay.blackHole();
      relay.delayMs = 0;
      await resumed;
      expect(existsSync(path.join(pairing.dir, name))).toBe(false);
      const pid = victim();
      signal(pid, "SIGKILL");
      relay.resume();
      await until(
        async () => victim() !== pid && (await laptop.try("sync", "flush")).code === 0,
        "the sync to complete",
      );

      expect(readFileSync(path.join(pairing.dir, name)).equals(large)).toBe(true);
      expect(filesIn(pairing.dir)).toEqual(filesIn(hub.workspace));
      const agents = [laptop, hub.computer].map((one) =>
        one.processes().filter(({ command }) => command.includes(" synchronizer")),
      );
      expect([daemonsOf(laptop), sessionsOf(laptop), ...agents].map(({ length }) => length)).toEqual([1, 1, 1, 1]);
    }
    expect(filesIn(pairing.dir)).toHaveLength(1202);
    expect([await link(), await hub.isOnline()]).toEqual([before, true]);

    await laptop.run("run", "--stop");
    expect(await until(() => laptop.processes().length === 0)).toBe(true);
  }, 240_000);

  test("a hub that restarts, and one with no watches left, still gets and sends edits", async () => {
    const world = testWorld();
    const env = { TOWLINE_SYNC_MAX_WATCHES: "1" };
    const hub = await world.hub({ computer: world.computer({ env }) });
    const laptop = world.computer({ env });
    const { dir } = await pair(hub, laptop, { args: ["--engine", "mutagen"] });
    await hub.stop("SIGKILL");
    writeFiles(dir, { "a/b/offline": "1" });
    await hub.start();
    await until(() => text(hub.workspace, "a/b/offline") === "1");
    await laptop.run("sync", "flush");
    writeFiles(dir, { "a/b/up": "2" });
    writeFiles(hub.workspace, { "a/b/down": "3" });
    await until(() => text(hub.workspace, "a/b/up") === "2" && text(dir, "a/b/down") === "3");
    expect(filesIn(dir)).toEqual(["a/b/down", "a/b/offline", "a/b/up"]);
  });

  test.skipIf(!hasSshd)("a sandbox that comes up on loopback takes over from its public URL (needs sshd)", async () => {
    const world = testWorld();
    const sandbox = await mockSandbox(world);
    const { url, proxy, certificate, openLoopback } = await sandbox.publish();
    const laptop = sandbox.machine({
      TOWLINE_REPROBE_MS: "200",
      HTTPS_PROXY: proxy.url,
      NODE_EXTRA_CA_CERTS: certificate,
    });
    const dir = laptop.folder("mirror", { file: "far ".repeat(500_000) });
    await laptop.run("sync", "setup", "--url", url, "--pair", "sync", "--no-autostart", "--dir", dir);
    expect(text(sandbox.workspace, "file")).toHaveLength(2_000_000);
    const via = async () => (await laptop.status()).sync.pairings[0].connection.via;
    expect(await via()).toBe(url);

    const loopback = await openLoopback();
    await until(async () => (await via()) === loopback.url && sandbox.publicSockets() === 0);
    writeFiles(dir, { file: "near" });
    await until(() => text(sandbox.workspace, "file") === "near");
  });
});
