import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { chromiumPath, launchBrowser, loginLinkOf, Panel } from "../harness/browser.ts";
import { commit, git } from "../harness/git.ts";
import { testWorld } from "../harness/index.ts";
import { linkForSessions, PROMPT } from "../harness/sessions.ts";

test.skipIf(!chromiumPath)(
  "in Chromium, a project gets a note and a worktree session, whose change is committed",
  async () => {
    const world = testWorld();
    const [hub, browser] = await Promise.all([world.hub(), launchBrowser(world)]);
    const laptop = world.computer();
    const root = await linkForSessions(hub, laptop, { allow: "sessions,read,write" });
    writeFileSync(path.join(laptop.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    git(root, "init");
    commit(root, { "cart.ts": "export function total(items) {\n  return items.length;\n}\n" });
    const panel = await Panel.open(world, browser, loginLinkOf(hub));
    const { dialog } = panel;

    await panel.visit("Projects");
    await panel.button("New project").click();
    await dialog.getByLabel("Name").fill("Checkout");
    await dialog.getByLabel("Seeding prompt").fill("Read the notes before you plan.");
    await panel.answer("Create");
    await panel.button("New note").click();
    await dialog.getByLabel("File name").fill("plan.md");
    await dialog.getByLabel("Text").fill("<b>Sum the prices</b>\n");
    await panel.answer("Save");
    await panel.button("Open plan.md").click();
    await dialog.getByLabel("Text").fill("mine");
    await hub.api.note.write({ project: "Checkout", path: "plan.md", content: "<b>an agent's</b>\n" });
    await panel.answer("Save");
    await panel.sees("has changed since it was read", dialog);
    expect(await dialog.getByLabel("Text").inputValue()).toBe("mine");
    await panel.answer("Cancel");

    await panel.button("New session").click();
    await dialog.getByLabel("new git worktree").check();
    await panel.answer("Start");
    await panel.shows(PROMPT);
    await panel.enter(
      'sed -i s/items.length/sum\\(items\\)/ cart.ts; cp "$TOWLINE_CONTEXT/plan.md" .; echo $((6 * 7))th',
    );
    await panel.shows("42th");
    await panel.button("Changes").click();
    await panel.sees("+<b>an agent's</b>", dialog);
    await panel.answer("Stage cart.ts");
    await panel.button("Unstage cart.ts").waitFor();
    await dialog.getByLabel("Commit message").fill("Sum the prices");
    await panel.answer("Commit 1 staged file");
    await panel.sees(/Committed \w+/);
    const [{ id, worktree }] = await hub.api.session.list();
    expect(git(root, "show", "--format=%s", "--name-only", worktree.branch)).toBe("Sum the prices\n\ncart.ts");

    await hub.api.session.stop({ id });
    await panel.visit("Projects");
    await panel.button(`Remove ${worktree.branch}`).click();
    await panel.sees("uncommitted changes (plan.md)");
    await panel.page.getByRole("link", { name: "Checkout" }).first().click();
    await panel.button("Open plan.md").waitFor();
    expect(panel.faults).toEqual([]);
    expect(await panel.accessibilityFaults()).toEqual([]);
    await panel.page.getByRole("link", { name: "shell in" }).click();
    await panel.button("Start again").click();
    await panel.button("Stop").waitFor();
    await panel.button("Changes").click();
    await panel.sees("1 commit ahead of main", dialog);
    await panel.button("Stage plan.md").waitFor();
    expect(await panel.accessibilityFaults()).toEqual([]);
  },
);
