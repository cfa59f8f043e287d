import { expect, test } from "vitest";
import { chromiumPath, loginLinkOf, sharedBrowser } from "../harness/browser.ts";
import { delegateCgroups, hasCgroups } from "../harness/cgroups.ts";
import { findProgram, testWorld, until } from "../harness/index.ts";
import { npmRegistry } from "../harness/registry.ts";
import { linkForSessions, untilReady } from "../harness/sessions.ts";

const open = sharedBrowser();

test.skipIf(!chromiumPath || !hasCgroups || !findProgram("npm"))(
  "in Chromium, an agent is installed and pinned, placed where it is, and capped in cgroups",
  async () => {
    const world = testWorld();
    const [hub, registry] = await Promise.all([world.hub(), npmRegistry(world)]);
    const box = world.computer({ env: registry.env });
    const cgroups = delegateCgroups(world, box);
    registry.publish("@openai/codex", "codex", "1.2.3");
    await Promise.all([linkForSessions(hub, world.computer()), linkForSessions(hub, box, { name: "box" })]);
    await Promise.all([box.run("labels", "add", "builder"), box.run("software", "allow")]);
    await box.run("run", "--stop");
    await cgroups.startAgent();
    await untilReady(hub, "box");

    const panel = await open(loginLinkOf(hub));
    await panel.visit("Machines");
    await panel.page.getByRole("link", { name: "box", exact: true }).first().click();
    await panel.sees("builder");
    await panel.sees(/enforced by cgroup v/);
    await panel.button("Install Codex").click();
    await panel.button("Update Codex").waitFor();
    await panel.button("Pin Codex").click();
    await panel.answer("Pin");
    await panel.button("Unpin Codex").waitFor();
    expect(await panel.accessibilityFaults()).toEqual([]);

    await panel.button("New session").click();
    await panel.dialog.getByRole("radio", { name: "Most room" }).check();
    await panel.dialog.getByRole("radio", { name: "Codex", exact: true }).check();
    await panel.dialog.getByText("Limits").click();
    await panel.dialog.getByLabel("Memory").fill("64m");
    await panel.answer("Start");
    await panel.sees("Chose box.", panel.page.locator("body"));
    await panel.shows("agent 1.2.3");
    await panel.button("Limits").click();
    await panel.dialog.getByLabel("Cores").fill("lots");
    await panel.answer("Apply");
    await panel.sees("is not a cap on cpus", panel.dialog);
    await panel.dialog.getByLabel("Cores").fill("0.5");
    await panel.answer("Apply");
    await until(async () => (await hub.api.session.list())[0].fence.caps.cpus);
    expect((await hub.api.session.list())[0].fence.caps).toEqual({ memory: 2 ** 26, cpus: 0.5 });
    expect(panel.faults).toEqual([]);
  },
);
