import { expect, test } from "vitest";
import { chromiumPath, launchBrowser, loginLinkOf, Panel } from "../harness/browser.ts";
import { snapshot } from "../harness/folders.ts";
import { sleep, testWorld, until } from "../harness/index.ts";
import { TwoMachines } from "../harness/moves.ts";
import { PROMPT } from "../harness/sessions.ts";

test.skipIf(!chromiumPath)("in Chromium, Change machine previews a move and follows it", async () => {
  const world = testWorld();
  const [pair, browser] = await Promise.all([new TwoMachines(world).start({ fixture: false }), launchBrowser(world)]);
  const { hub, laptop, server } = pair;
  const dir = laptop.folder("work/app", { "a.txt": "a", ".env": "KEY=1", "node_modules/m.js": "m" });
  const { id } = await hub.api.session.start({ machine: "laptop", kind: "shell", dir });
  const panel = await (await Panel.open(world, browser, loginLinkOf(hub))).attach(id);
  await panel.shows(PROMPT);

  await panel.button("Change machine").click();
  await panel.dialog.getByLabel("Folder", { exact: true }).fill("~/elsewhere");
  await panel.sees("is outside the folders", panel.dialog);
  expect(await panel.button("Move", panel.dialog).isDisabled()).toBe(true);
  await panel.dialog.getByLabel("Folder", { exact: true }).fill("moved");
  await panel.dialog.getByRole("checkbox", { name: ".env may be a secret" }).check();
  await panel.sees("2 files", panel.dialog);
  expect(await panel.accessibilityFaults()).toEqual([]);
  await panel.answer("Move");

  expect((await pair.ended(id)).step).toBe("done");
  await panel.sees("server");
  // Keys that were typed for the old terminal are dropped, and the page may still be on it.
  await until(async () => {
    await panel.enter("pwd");
    await sleep(300);
    return (await panel.rows()).join("\n").includes("work/moved");
  }, "the new terminal to answer");
  expect(snapshot(server.path("work/moved"))).toEqual({ "a.txt": "a", ".env": "KEY=1" });
  expect(panel.faults).toEqual([]);
});
