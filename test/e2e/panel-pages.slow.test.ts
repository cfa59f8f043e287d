import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { chromiumPath, DESKTOP, loginLinkOf, PHONE, setupArguments, sharedBrowser } from "../harness/browser.ts";
import { connectMcp, testWorld } from "../harness/index.ts";
import { linkForSessions, PROMPT, startSession, untilState } from "../harness/sessions.ts";

describe.skipIf(!chromiumPath)("the panel's pages in Chromium", () => {
  const open = sharedBrowser();

  async function setUp(device = DESKTOP) {
    const world = testWorld();
    const hub = await world.hub();
    return { world, hub, laptop: world.computer(), panel: await open(loginLinkOf(hub), device) };
  }

  test.each([
    ["a desktop in the light theme", DESKTOP],
    ["a phone in the dark theme", { ...PHONE, colorScheme: "dark" as const }],
  ])("on %s, a machine is enrolled, used and revoked, and axe finds nothing serious", async (_, device) => {
    const { hub, laptop, panel } = await setUp(device);
    const isSound = async () => {
      expect(await panel.accessibilityFaults()).toEqual([]);
      expect(await panel.fitsItsWidth()).toBe(true);
    };
    await panel.button("Add machine").click();
    await panel.dialog.getByLabel("Name").fill("my laptop");
    await panel.answer("Continue");
    await panel.sees("A machine's name is up to 63 letters", panel.dialog);
    await panel.dialog.getByLabel("Name").fill("laptop");
    await panel.answer("Continue");
    await panel.answer("Copy");
    expect(await panel.dialog.innerText()).toMatch(/your whole user account.*towline device setup/s);
    await isSound();

    const command: string = await panel.page.evaluate("navigator.clipboard.readText()");
    await laptop.run(
      "kinds",
      "add",
      "bell",
      "--",
      "sh",
      "-c",
      String.raw`printf '\033]9;May I deploy?\007'; read answer; exit 3`,
    );
    await laptop.run(...setupArguments(command), "--allow", "read,sessions", "--root", laptop.folder("work"));
    await panel.answer("Open laptop");
    for (const text of ["Online", /B free/, "device running", "sessions running", "~/work", "bell"])
      await panel.sees(text);
    expect(await panel.page.locator("dt:text('Allows') + dd .tag").allInnerTexts()).toEqual(["read", "sessions"]);
    await panel.page.getByText(/^Not found: .*Codex/).click();
    await panel.sees(/"codex" is not on the login PATH \(looked in .*\/usr\/bin/);
    await isSound();

    await panel.button("Connect an agent").click();
    await panel.answer("Create token");
    await panel.dialog.getByRole("radio", { name: "Any MCP client" }).check();
    const { url, headers } = JSON.parse(await panel.copyable("Configuration")).mcpServers.laptop;
    const agent = await connectMcp(url, headers);
    expect((await agent.call("describe")).text).toContain(laptop.home);
    await agent.close();
    await panel.answer("Close");

    await panel.button("New session").click();
    await panel.dialog.getByLabel("Folder").fill("/etc");
    await panel.answer("Start");
    await panel.sees("towline device allow", panel.dialog.getByRole("alert"));
    await panel.answer("Cancel");

    await panel.visit("Sessions");
    const { id } = await hub.api.session.start({ machine: "laptop", kind: "bell", dir: "~/work" });
    await panel.sees("May I deploy?", panel.page.getByRole("region", { name: "Needs you" }));
    await expect.poll(() => panel.page.title()).toBe("(1) Sessions · Towline");
    await isSound();
    await hub.api.session.send({ id, text: "yes" });
    await panel.sees("exited with code 3", panel.page.getByRole("region", { name: "Ended" }));

    await panel.visit("Activity");
    for (const text of ["laptop was linked", "owner started bell in work"]) await panel.sees(text);
    for (const page of ["Activity", "Access", "Sync", "Machines"]) await panel.visit(page).then(isSound);
    await panel.button(/Settings/).click();
    await isSound();
    await panel.answer("Close");

    await panel.page.getByRole("link", { name: "laptop", exact: true }).click();
    await panel.button("Revoke").click();
    await panel.answer("Revoke machine");
    await panel.sees("No machines yet");
    expect(await hub.api.machine.list()).toEqual([]);
    expect(panel.faults).toEqual([]);
  });

  test("the keyboard alone starts a session, leaves its terminal and finds it again", async () => {
    const { hub, laptop, panel } = await setUp();
    await linkForSessions(hub, laptop);
    const { keyboard } = panel.page;
    await panel.button("New session").waitFor();
    await keyboard.press("n");
    await panel.dialog.getByRole("radio", { name: "shell" }).waitFor();
    await keyboard.press("Enter");
    await panel.shows(PROMPT);
    await keyboard.type("echo 2n/?\n");
    await panel.shows(/^2n\/\?$/m);

    await keyboard.press("Control+.");
    await keyboard.press("4");
    await panel.sees("1 of 1 online");
    await keyboard.press("/");
    await panel.dialog.waitFor();
    await keyboard.type("shell");
    await keyboard.press("Enter");
    await panel.shows(/^2n\/\?$/m);
    expect(panel.faults).toEqual([]);
  });

  test("it says when the hub is out of reach, after a restart or a silent drop, and recovers unaided", async () => {
    const world = testWorld();
    const hub = await world.hub();
    await linkForSessions(hub, world.computer());
    const relay = await world.relay(hub.url);
    const id = await startSession(hub);
    const panel = await (await open(`${relay.url}/#token=${hub.token}`)).attach(id);
    const banner = panel.page.getByText("The hub is out of reach");

    await hub.stop("SIGKILL");
    await banner.waitFor();
    await panel.enter("echo typed $((1 + 1)) early");
    await hub.start();
    await banner.waitFor({ state: "hidden" });
    await panel.shows("typed 2 early");

    relay.blackHole(true);
    await banner.waitFor();
    await hub.api.session.stop({ id });
    await untilState(hub, id, "ended");
    relay.resume();
    await banner.waitFor({ state: "hidden" });
    await panel.button("Start again").waitFor();
    expect(panel.faults).toEqual([]);
  });

  test("a sandbox's flow is narrated while it runs, and removal is confirmed first", async () => {
    const { hub, laptop, panel } = await setUp();
    const programs = {
      docker: `case $1 in ps) echo '{"Names":"intentic-sandbox-shop","State":"running","Image":"sandbox:1"}';; info) echo 17179869184 8;; esac`,
      ic: `echo "$*" >> ~/calls; echo "pulling <b>layers"; until [ -e ~/go ]; do sleep 0.05; done; echo done`,
    };
    laptop.folder("bin");
    for (const [name, script] of Object.entries(programs)) {
      writeFileSync(laptop.path("bin", name), `#!/bin/sh\n${script}\n`);
      chmodSync(laptop.path("bin", name), 0o755);
    }
    writeFileSync(laptop.path(".profile"), 'PATH="$HOME/bin:$PATH"\n');
    await hub.link(laptop, { allow: "sandboxes" });
    await panel.page.goto(`${hub.url}/#/machines/laptop`);

    await panel.button("Remove").click();
    await panel.sees("deleted for good", panel.dialog);
    await panel.page.keyboard.press("Enter");
    await panel.button("Update").click();
    await panel.answer("Update");
    await panel.sees("pulling <b>layers", panel.page.getByRole("log"));
    expect(await panel.button("Restart").isDisabled()).toBe(true);
    expect(await panel.accessibilityFaults()).toEqual([]);
    await panel.visit("Activity");
    writeFileSync(laptop.path("go"), "");
    await panel.page.goBack();
    await panel.sees('Updated sandbox "shop"');

    await panel.button("Resources").click();
    await panel.dialog.getByLabel("CPUs").fill("2");
    await panel.answer("Apply and restart");
    await panel.sees('Reshaped sandbox "shop"');
    expect(readFileSync(laptop.path("calls"), "utf8")).toMatch(
      /^sandbox update shop.*\nsandbox reshape shop --cpus[ =]2\n$/,
    );
  });
});
