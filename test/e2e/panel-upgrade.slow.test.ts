import { expect, test } from "vitest";
import { chromiumPath, launchBrowser, loginLinkOf, Panel } from "../harness/browser.ts";
import { findProgram, testWorld } from "../harness/index.ts";
import { Publisher, QUICK_TRIALS } from "../harness/releases.ts";

test.skipIf(!chromiumPath || !findProgram("curl"))(
  "in Chromium, the one-liner installs a machine, and an approval names the version that it upgrades to",
  async () => {
    const world = testWorld();
    const publisher = new Publisher(world);
    publisher.publish(await publisher.build("1.0.0"));
    const [hub, browser] = await Promise.all([publisher.hub(), launchBrowser(world)]);
    const panel = await Panel.open(world, browser, loginLinkOf(hub));
    const oneLiner = await panel.invite("laptop");
    await panel.dialog.getByRole("radio", { name: "Windows" }).check();
    await panel.sees("install.ps1", panel.dialog);

    const laptop = world.computer({ env: QUICK_TRIALS });
    const installed = await laptop.spawn("/bin/sh", ["-c", `${oneLiner} --allow none --no-autostart`]).ended;
    expect(installed).toMatchObject({ code: 0 });
    await panel.answer("Open laptop");
    await panel.sees("Up to date");

    publisher.publish(await publisher.build("1.1.0"));
    await panel.button("Check now").click();
    await panel.sees(/1\.1\.0 is available.*towline device allow shell/);
    expect(await panel.button("Upgrade to 1.1.0").count()).toBe(0);
    await laptop.spawn(laptop.state("bin", "towline"), ["device", "allow", "shell"]).ended;
    await panel.button("Check now").click();
    await panel.button("Upgrade to 1.1.0").click();
    expect((await hub.api.machine.list())[0].version).toMatch(/^1\.0\.0/);
    await panel.answer("Approve 1.1.0");
    await panel.sees("Upgraded to 1.1.0");
    await panel.sees(/^1\.1\.0\+/);
    await panel.visit("Activity");
    await panel.sees("owner approved an upgrade of laptop1.1.0");
    expect(panel.faults).toEqual([]);
  },
);
