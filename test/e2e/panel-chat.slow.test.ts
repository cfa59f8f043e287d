import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { addFixtureKind, imageOf, TestAgent } from "../harness/agents.ts";
import { chromiumPath, DESKTOP, loginLinkOf, type Panel, PHONE, sharedBrowser } from "../harness/browser.ts";
import { sharedWorld, type TestHub, until } from "../harness/index.ts";
import { linkForSessions } from "../harness/sessions.ts";

const world = sharedWorld();
const open = sharedBrowser();
let hub: TestHub;
let root: string;

async function openChat({ id }: TestAgent, device = DESKTOP, link = loginLinkOf(hub)): Promise<Panel> {
  const panel = await open(link, device);
  await panel.page.locator(".shell").waitFor();
  await panel.page.goto(`${hub.url}/#/sessions/${id}`);
  await panel.page.getByRole("region", { name: "Conversation" }).waitFor();
  return panel;
}

async function say(panel: Panel, text: string): Promise<void> {
  const box = panel.page.getByRole("textbox", { name: "Message" });
  await box.fill(text);
  await panel.button("Send").click();
  await until(async () => (await box.inputValue()) === "");
}

describe.skipIf(!chromiumPath)("in Chromium", () => {
  beforeAll(async () => {
    hub = await world.hub();
    const laptop = world.computer();
    await addFixtureKind(laptop);
    root = await linkForSessions(hub, laptop);
    laptop.folder("work", { "retry.ts": "for (;;) {\n  if (attempt > attempts) throw error;\n}\n" });
  });

  test("a chat shows Markdown as text, a plan, a diff and a hung call, and steers the agent", async () => {
    const agent = await TestAgent.start(hub, { name: "Fix double charge" });
    const panel = await openChat(agent);
    await say(panel, "plan Find the retry loop, Fix the comparison, Run the tests");
    await panel.sees("Plan · 1 of 3 done");
    await agent.ask(
      "say The loop is **off by one**:\n- `retry.ts` <img src=x onerror=alert(1)>\n- [docs](javascript:void)\n\n| a | b |\n|---|---|\n| 1 | 2 |",
    );
    await panel.page.locator(".prose strong", { hasText: "off by one" }).waitFor();
    expect(await panel.page.locator(".chat :is(img, a)").count()).toBe(0);

    await say(panel, "write retry.ts for (;;) {\n  if (attempt >= attempts) throw error;\n}\n");
    const card = panel.page.getByRole("article");
    await panel.sees("+  if (attempt >= attempts) throw error;", card);
    expect(await panel.accessibilityFaults()).toEqual([]);
    await panel.button("Allow").click();
    await panel.sees("Allowed by owner");
    await until(() => readFileSync(path.join(root, "retry.ts"), "utf8").includes(">="));

    await panel.page.getByRole("combobox", { name: "Model" }).selectOption("large");
    await say(panel, "hang");
    await panel.sees(/^[1-9]\d* s$/, panel.page.getByRole("button", { name: "Wait for ever" }));
    await say(panel, "recall");
    await panel.sees("Queued by owner");
    await panel.page.emulateMedia({ colorScheme: "dark" });
    await panel.button("Cancel the turn").click();
    await panel.sees(/default large: plan/);
    expect(panel.faults).toEqual([]);
  });

  test("a phone attaches a 5 MB image, and answers in the inbox while a desktop sees who did", async () => {
    execFileSync("git", ["init", "-q", path.join(root, "clean")]);
    const agent = await TestAgent.start(hub, { dir: "clean", name: "Release notes" });
    const { token } = await hub.api.token.create({ name: "phone", kind: "owner" });
    const phone = await openChat(agent, PHONE, `${hub.url}/#token=${token}`);
    const buffer = imageOf(5 * 1024 * 1024);
    await phone.page
      .locator("input[type=file]")
      .setInputFiles({ name: "Screen shot.png", mimeType: "image/png", buffer });
    await say(phone, "run printf 'a\u202eb' # and then a very long comment that has to wrap on a narrow screen");
    await phone.sees(`Got image/png ${createHash("sha256").update(buffer).digest("hex")}`);
    expect(
      execFileSync("git", ["status", "--porcelain", "--ignored"], { cwd: path.join(root, "clean") }).toString(),
    ).toBe("");
    await phone.button(/Screen shot\.png/).click();
    await until(() => phone.dialog.locator("canvas").evaluate((canvas) => canvas.width === 64));
    await phone.answer("Close");
    expect(await phone.fitsItsWidth()).toBe(true);

    const desktop = await openChat(agent);
    await phone.page.goto(`${hub.url}/#/approvals`);
    await phone.sees("printf 'a\\u{202e}b'", phone.page.getByRole("article"));
    expect(await phone.fitsItsWidth()).toBe(true);
    expect(await phone.accessibilityFaults()).toEqual([]);
    await phone.button("Deny").click();
    await desktop.sees("Denied by phone");
    expect([...phone.faults, ...desktop.faults]).toEqual([]);
  });

  test("a request that moves up into an answered one's place cannot be answered at once", async () => {
    const first = await TestAgent.start(hub, { prompt: "run true" });
    const { id } = await first.approval();
    const second = await TestAgent.start(hub, { prompt: "run false" });
    await second.approval();
    const desktop = await openChat(second);
    await desktop.page.goto(`${hub.url}/#/approvals`);
    await until(async () => (await desktop.page.locator(".approval .primary:enabled").count()) === 2);
    await desktop.page.evaluate(() =>
      new MutationObserver(() => {
        if (document.querySelectorAll(".approval").length === 1)
          document.body.dataset.armed ??= String(document.querySelectorAll(".approval button:enabled").length);
      }).observe(document.body, { childList: true, subtree: true }),
    );
    await hub.api.approval.deny({ id });
    expect(await until(() => desktop.page.locator("body").getAttribute("data-armed"))).toBe("0");
    await desktop.button("Deny").click();
    await second.phase("ready");
  });

  test("a long transcript opens at its end, reads back without a gap, and goes on after a restart of the hub", async () => {
    const agent = await TestAgent.start(hub);
    await agent.ask("count 3000");
    const panel = await openChat(agent);
    const numbers = async () => (await panel.page.locator(".prose").first().innerText()).trim().split("\n").map(Number);
    expect((await numbers()).length).toBeLessThan(1000);
    await until(async () => {
      await panel.page.locator(".chat-room").evaluate((room) => room.scrollTo(0, 0));
      return (await numbers())[0] === 1;
    });
    expect(await numbers()).toEqual(Array.from({ length: 3000 }, (_, index) => index + 1));
    await hub.stop();
    await hub.start();
    await agent.ask("say Back again.");
    await panel.page.locator(".prose", { hasText: "Back again." }).waitFor();
    expect(await panel.page.locator(".prose").count()).toBe(2);
  });

  test("the browser notifies of a session that is not on the screen, and a click opens it", async () => {
    const agent = await TestAgent.start(hub, { name: "elsewhere" });
    const panel = await open(loginLinkOf(hub));
    await panel.page.context().grantPermissions(["notifications"]);
    await panel.visit("Approvals");
    await panel.button("Notifications").click();
    await panel.answer("Turn on");
    await panel.answer("Close");
    await panel.page.evaluate(`{
      const Real = Notification;
      window.shown = [];
      window.Notification = function (...args) { return shown[shown.push(new Real(...args)) - 1]; };
    }`);
    await agent.send("run true");
    await until(() => panel.page.evaluate("shown.length > 0"));
    expect(await panel.page.evaluate("shown.map(({ title, body }) => [title, body])")).toEqual([
      ["elsewhere on laptop", "Wants to run a command.\ntrue"],
    ]);
    await panel.page.evaluate(`shown[0].dispatchEvent(new Event("click"))`);
    await panel.page.getByRole("heading", { name: "elsewhere", level: 1 }).waitFor();
  });
});
