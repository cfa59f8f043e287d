import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { chromiumPath, DESKTOP, loginLinkOf, PHONE, setupArguments, sharedBrowser } from "../harness/browser.ts";
import { testWorld } from "../harness/index.ts";
import { pair, serveInWorkspace } from "../harness/pairing.ts";

describe.skipIf(!chromiumPath)("the sync buttons in Chromium", () => {
  const open = sharedBrowser();

  async function setUp(device = DESKTOP) {
    const world = testWorld();
    const hub = await world.hub();
    hub.computer.folder(
      "workspace",
      Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`src/${n}.txt`, "first"])),
    );
    const panel = await open(loginLinkOf(hub), device);
    await panel.visit("Sync");
    const toggle = async (name: string, on: boolean) => {
      await panel.page.getByRole("switch", { name, checked: !on }).first().click();
      await panel.page.getByRole("switch", { name, checked: on }).first().waitFor();
    };
    return { world, hub, laptop: world.computer(), panel, toggle };
  }

  test.each([
    ["a desktop", DESKTOP],
    ["a phone", PHONE],
  ])("on %s, they pair, pause, settle a conflict and held deletions, and unpair", async (_, device) => {
    const { hub, laptop, panel, toggle } = await setUp(device);
    const [local, remote] = [laptop.path("mirror", "src"), path.join(hub.workspace, "src")];
    await panel.button("Pair a computer").click();
    await panel.answer("Continue");
    const command = await panel.copyable("Command");
    await laptop.run(...setupArguments(command), "--dir", laptop.path("mirror"));
    await panel.sees("is paired", panel.dialog);
    await panel.answer("Close");
    await panel.sees("In sync");

    await toggle("File syncing", false);
    expect((await laptop.status()).sync.pairings[0].paused).toBe(true);
    for (const name of ["0.txt", "<b>1.txt"]) {
      writeFileSync(path.join(local, name), "the machine's");
      writeFileSync(path.join(remote, name), "the workspace's");
    }
    await toggle("File syncing", true);
    await panel.sees("2 conflicts");
    expect(await panel.accessibilityFaults()).toEqual([]);
    expect(await panel.fitsItsWidth()).toBe(true);
    const conflict = (name: string) => panel.page.getByRole("listitem").filter({ hasText: `src/${name}` });
    await panel.button("Keep machine's", conflict("0.txt")).click();
    await conflict("0.txt").waitFor({ state: "hidden" });
    await panel.button("Keep workspace's", conflict("<b>1.txt")).click();
    await panel.sees("In sync");
    await expect.poll(() => readFileSync(path.join(remote, "0.txt"), "utf8")).toBe("the machine's");
    await expect.poll(() => readFileSync(path.join(local, "<b>1.txt"), "utf8")).toBe("the workspace's");

    rmSync(remote, { recursive: true });
    await panel.sees("towline sync confirm");
    expect(await panel.button("Confirm deletion").count()).toBe(0);
    await panel.button("Bring them back").click();
    await expect.poll(() => readdirSync(remote)).toHaveLength(13);
    await panel.sees("In sync");

    rmSync(local, { recursive: true });
    await panel.button("Confirm deletion").click();
    expect(readdirSync(remote)).toHaveLength(13);
    await panel.answer("Delete them");
    await expect.poll(() => existsSync(remote)).toBe(false);

    await panel.button("Unpair").click();
    await panel.answer("Unpair");
    await panel.sees("Nothing is paired yet");
    await expect.poll(async () => (await laptop.status()).sync.pairings).toEqual([]);
    expect(panel.faults).toEqual([]);
  });

  test("a port is a link that carries no credential, and what the machine switched off stays off", async () => {
    const { hub, laptop, panel, toggle } = await setUp();
    const pairing = await pair(hub, laptop, { portsOnly: true });
    const { port } = await serveInWorkspace(
      hub,
      `(socket) => socket.once("data", (asked) => socket.end("HTTP/1.0 200 OK\\r\\n\\r\\n" + asked))`,
    );
    const link = panel.page.getByRole("link", { name: `localhost:${port}` });
    const [tab] = await Promise.all([panel.page.context().waitForEvent("page"), link.click()]);
    const request = await tab.locator("body").innerText();
    expect(request).toContain("GET / HTTP/1.1");
    expect(request).not.toMatch(/cookie|authorization|referer|tow_/i);
    await tab.close();

    await panel.button(`Ignore port ${port}`).click();
    await link.waitFor({ state: "hidden" });
    expect((await pairing.status()).ports).toMatchObject([{ port, state: "ignored" }]);
    await panel.button(`Mirror port ${port}`).click();
    await link.waitFor();
    await toggle("Port mirroring", false);
    expect((await pairing.status()).mirroring).toBe("off");
    await toggle("Port mirroring", true);

    await pairing.sync("mirror", "off");
    await panel.sees("towline sync mirror on");
    expect(await panel.page.getByRole("switch", { name: "Port mirroring" }).isDisabled()).toBe(true);
  });

  test("a machine whose pairings disagree is drawn so, and offered both directions", async () => {
    const { world, hub, laptop, panel } = await setUp();
    // Two homes on one host are one machine to the hub.
    const pairings = [await pair(hub, laptop), await pair(hub, world.computer(), { portsOnly: true })];
    const mirroring = () => Promise.all(pairings.map(async (pairing) => (await pairing.status()).mirroring));
    const portsOnly = panel.page.getByRole("article", { name: "Ports only" }).getByRole("switch");
    for (const [direction, state] of [
      ["All on", "on"],
      ["All off", "off"],
    ]) {
      await portsOnly.and(panel.page.getByRole("switch", { checked: true })).click();
      await panel.sees("1 on, 1 off");
      await panel.button(direction).click();
      await expect.poll(mirroring).toEqual([state, state]);
    }
  });
});
