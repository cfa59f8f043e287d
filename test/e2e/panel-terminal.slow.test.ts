import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Browser } from "playwright-core";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { chromiumPath, DESKTOP, launchBrowser, loginLinkOf, Panel, PHONE } from "../harness/browser.ts";
import { type Computer, findProgram, repository, sharedWorld, type TestHub, testWorld } from "../harness/index.ts";
import { linkForSessions, PROMPT, startSession, untilState } from "../harness/sessions.ts";
import { findAgent, StubModel } from "../harness/stub-model.ts";

const DEVICES = [
  ["a desktop", DESKTOP],
  ["a phone", PHONE],
] as const;

describe.skipIf(!chromiumPath)("terminals in Chromium", () => {
  const world = sharedWorld();
  const model = new StubModel(() => []);
  let hub: TestHub;
  let browser: Browser;
  let laptop: Computer;
  let work: string;

  beforeAll(async () => {
    [hub, browser] = await Promise.all([world.hub(), launchBrowser(world), model.start(world)]);
    laptop = world.computer();
    model.installClaude(laptop, [laptop.folder("work")]);
    work = await linkForSessions(hub, laptop);
  });

  async function open(device = DESKTOP, link = loginLinkOf(hub)): Promise<Panel> {
    const panel = await Panel.open(testWorld(), browser, link, device);
    onTestFinished(() => expect(panel.faults).toEqual([]));
    return panel;
  }

  /** Starts a session whose program prints `setup` and then records the bytes that it is sent. */
  async function startRecorder(setup: string, delayMs = "") {
    const id = await startSession(hub);
    const [file, setupFile] = [path.join(work, `${id}.keys`), path.join(work, `${id}.setup`)];
    writeFileSync(setupFile, setup);
    const recorder = path.join(repository, "test/fixtures/key-recorder.cjs");
    const run = () =>
      hub.api.session.send({ id, text: `'${process.execPath}' '${recorder}' ${file} ${setupFile} ${delayMs}` });
    return { id, run, received: () => readFileSync(file, "utf8") };
  }

  async function sizeSeenByProgram(id: string, panel: Panel): Promise<{ cols: number; rows: number }> {
    const { cols, rows } = await panel.size();
    await hub.api.session.send({ id, text: "clear; echo size=$(stty size)." });
    await panel.shows(`size=${rows} ${cols}.`);
    return { cols, rows };
  }

  test.skipIf(!findProgram("vim")).each(DEVICES)(
    "on %s, vim takes keys, follows a resize and survives a reload",
    async (name, device) => {
      const file = path.join(work, `${name.slice(2)}.txt`);
      const panel = await open(device);
      const pressEscape = () => (device === PHONE ? panel.button("Esc").tap() : panel.page.keyboard.press("Escape"));
      await panel.button("New session").click();
      await panel.dialog.getByRole("radio", { name: "shell" }).check();
      expect(await panel.accessibilityFaults()).toEqual([]);
      await panel.answer("Start");
      await panel.shows(PROMPT);

      await panel.enter(`vim -u NONE -N -n -i NONE ${path.basename(file)}`);
      await panel.shows(/^~$/m);
      await panel.enter("iça va, 世界");
      await panel.shows("-- INSERT --");
      await expect.poll(async () => (await panel.rows()).slice(0, 3)).toEqual(["ça va, 世界", "", "~"]);
      await pressEscape();
      await expect.poll(() => panel.rows()).not.toContain("-- INSERT --");

      const before = await panel.size();
      await panel.page.setViewportSize({ width: device.viewport.width - 40, height: 600 });
      await expect.poll(async () => (await panel.size()).rows).toBeLessThan(before.rows);
      const after = await panel.size();
      expect(after.cols).toBeLessThan(before.cols);
      await panel.enter(":echo &columns 'by' &lines");
      await panel.shows(`${after.cols} by ${after.rows}`);

      await panel.page.reload();
      await panel.shows("ça va, 世界");
      expect(await panel.accessibilityFaults()).toEqual([]);
      await panel.enter(":wq");
      await panel.shows(`${PROMPT} vim`);
      expect(readFileSync(file, "utf8")).toBe("ça va, 世界\n\n");

      await panel.button("Stop").click();
      await panel.answer("Stop session");
      await panel.sees("Ended: stopped by owner");
    },
  );

  test.each(DEVICES)("on %s, a shared link shows one terminal, names its viewer and cannot type", async (_, device) => {
    const { id, run, received } = await startRecorder("");
    const owner = await (await open(device)).attach(id);
    await run();
    await owner.button("Share").click();
    await owner.dialog.getByLabel("Who is it for?").fill("Sam");
    await owner.answer("Create link");
    const link = await owner.copyable("Link");
    await owner.answer("Close");

    const guest = await open(device, link);
    await guest.shows("recording");
    await guest.sees("View only");
    await guest.sees("Shared with owner");
    await owner.sees("Shared with Sam (view only)");
    expect(await guest.page.getByRole("button").count()).toBe(0);
    expect(await guest.page.getByRole("navigation").count()).toBe(0);
    expect(await guest.accessibilityFaults()).toEqual([]);

    await guest.page.locator(".xterm-helper-textarea").focus();
    await guest.page.keyboard.type("guest\n");
    await owner.enter("owner");
    await expect.poll(received).toBe("owner\r");

    const token = (await hub.api.token.list()).findLast(({ subject }) => subject === id);
    expect(token.expires - token.created).toBeCloseTo(3_600_000, -4);
    await hub.api.token.revoke({ id: token.id });
    await guest.sees("was revoked");
    await guest.page.getByRole("heading", { name: "Sign in" }).waitFor();
    await owner.sees("Only you are here");
  });

  test("a reload and a second viewer get the same cells, modes and scrollback, and type no stale reply", async () => {
    const history = Array.from({ length: 300 }, (_, line) => `history ${line}\r\n`).join("");
    const frame = (count: number) =>
      `\x1b[${(count % 20) + 1};1H\x1b[1;38;2;${count % 256};99;200mframe ${count} 世界\x1b[0m ${"·".repeat(40)}`;
    const flood = Array.from({ length: 9000 }, (_, count) => frame(count)).join("");
    expect(Buffer.byteLength(flood)).toBeGreaterThan(1_000_000);
    const modes = "\x1b[?1049h\x1b[?1h\x1b[?1000h\x1b[?1006h\x1b[?2004h";
    const { id, run, received } = await startRecorder(`${history}${modes}\x1b[3;7H\x1b[6n${flood}\x1b[22;1H\x1b[?25l`);
    const first = await (await open()).attach(id);
    await run();
    await first.shows("recording");
    await expect.poll(received).toBe("\x1b[3;7R");
    const cells = (panel: Panel) =>
      panel.page.locator(".xterm-rows > div").evaluateAll((rows) =>
        rows.map((row) =>
          [...row.children]
            .flatMap((run) => [...run.textContent].map((cell) => `${cell}${run.className}${run.style.color}`))
            .join("")
            .trimEnd(),
        ),
      );
    const drawn = await cells(first);
    expect(drawn[0]).toContain("世xterm-boldrgb(20, 99, 200)");

    await first.page.reload();
    const second = await (await open()).attach(id);
    let expected = received();
    for (const panel of [first, second]) {
      await panel.shows("recording");
      await expect.poll(() => cells(panel)).toEqual(drawn);
      await panel.terminal.click({ position: { x: 2, y: 2 } });
      await panel.page.keyboard.press("ArrowUp");
      await panel.page.evaluate("navigator.clipboard.writeText('pasted')");
      await panel.page.keyboard.press("Control+Shift+V");
      expected += "\x1b[<0;1;1M\x1b[<0;1;1m\x1bOA\x1b[200~pasted\x1b[201~";
      await expect.poll(received).toBe(expected);
    }

    const { pid } = laptop.processes().find(({ command }) => command.includes(`${id}.keys`));
    process.kill(pid);
    await first.shows(PROMPT);
    await hub.api.session.send({ id, text: String.raw`printf '\e[?1049l\e[?1000l'` });
    for (const panel of [first, second]) {
      await panel.shows("history 299");
      for (let page = 0; page < 10; page++) await panel.page.keyboard.press("Shift+PageUp");
      await panel.shows("history 0\nhistory 1\n");
    }
  });

  test("a phone's keys are exact bytes, a suggestion arrives once, and the keyboard stays open", async () => {
    const { id, run, received } = await startRecorder(
      Array.from({ length: 200 }, (_, line) => `line ${line}\r\n`).join(""),
    );
    const phone = await (await open(PHONE)).attach(id);
    await phone.button("Take control").tap();
    await phone.button("Take control").waitFor({ state: "hidden" });
    await run();
    await phone.shows("recording");
    const compose = phone.page.getByRole("textbox", { name: "Compose" });
    await compose.tap();
    await compose.evaluate((box) => box.addEventListener("blur", () => box.setAttribute("data-blurred", "")));
    for (const key of ["Esc", "Ctrl-C", "Shift-Tab", "Up", "Down", "Left", "Right", "Tab", "Backspace", "Ctrl", "Left"])
      await phone.button(key).tap();

    // As Gboard does: it composes a word letter by letter, and replaces it whole with the suggestion.
    const input = await phone.page.context().newCDPSession(phone.page);
    const composing = (text: string) =>
      input.send("Input.imeSetComposition", { text, selectionStart: text.length, selectionEnd: text.length });
    for (const text of ["t", "te", "teh"]) await composing(text);
    await input.send("Input.insertText", { text: "the " });
    await phone.button("Ctrl").tap();
    await composing("d");
    expect(await compose.inputValue()).toBe("the ");
    await composing("end");
    await phone.button("Send").tap();

    await expect.poll(received).toBe("\x1b\x03\x1b[Z\x1b[A\x1b[B\x1b[D\x1b[C\t\x7f\x1b[1;5D\x04the end\r");
    expect(await compose.inputValue()).toBe("");
    expect(await compose.getAttribute("data-blurred")).toBeNull();
    expect(await phone.page.evaluate("document.documentElement.scrollWidth")).toBe(390);

    const [top] = await phone.rows();
    for (let y = 100; y <= 400; y += 50)
      await input.send("Input.dispatchTouchEvent", {
        type: y === 100 ? "touchStart" : "touchMove",
        touchPoints: [{ x: 150, y }],
      });
    await expect.poll(async () => Number((await phone.rows())[0].slice(5))).toBeLessThan(Number(top.slice(5)) - 10);
  });

  test("a phone changes the size only when it takes control, and gives it back when it leaves", async () => {
    const id = await startSession(hub);
    const desktop = await (await open({ viewport: { width: 1560, height: 800 } })).attach(id);
    await expect.poll(async () => (await desktop.size()).cols).toBeGreaterThanOrEqual(160);
    await hub.api.session.send({ id, text: String.raw`printf '\e[?1004h'; bind '"\e[I": ""' '"\e[O": ""'` });
    const wide = await sizeSeenByProgram(id, desktop);

    const phone = await (await open(PHONE)).attach(id);
    await desktop.sees("Shared with owner");
    await phone.terminal.tap({ position: { x: 20, y: 20 } });
    await phone.page.setViewportSize({ width: 390, height: 500 });
    expect(await sizeSeenByProgram(id, phone)).toEqual(wide);

    await phone.button("Take control").tap();
    await expect.poll(async () => (await desktop.size()).cols).toBeLessThan(60);
    const narrow = await sizeSeenByProgram(id, desktop);
    expect(await phone.size()).toEqual(narrow);
    expect((await phone.terminal.boundingBox()).width).toSatisfy((width: number) => width > 350 && width <= 390);

    await phone.page.close();
    await expect.poll(() => desktop.size()).toEqual(wide);
    expect(await sizeSeenByProgram(id, desktop)).toEqual(wide);
  });

  test("a paste of 1 MB reaches a slow reader whole, in one pair of brackets, on one socket", async () => {
    const { id, run, received } = await startRecorder("\x1b[?2004h", "5");
    const panel = await (await open()).attach(id);
    await run();
    await panel.shows("recording");
    const text = Array.from({ length: 50_000 }, (_, line) => `line ${line} é 世界 ok\n`).join("");
    expect(Buffer.byteLength(text)).toBeGreaterThan(1024 * 1024);
    await panel.page.evaluate((pasted) => navigator.clipboard.writeText(pasted), text);
    await panel.page.keyboard.press("Control+Shift+V");

    const hash = (content: string) => createHash("sha256").update(content).digest("hex");
    await expect.poll(() => received().endsWith("\x1b[201~"), { timeout: 90_000 }).toBe(true);
    expect(hash(received())).toBe(hash(`\x1b[200~${text.replaceAll("\n", "\r")}\x1b[201~`));
    expect(panel.requests.filter((url) => url.includes("/terminal?"))).toHaveLength(1);
  });

  test.skipIf(!findAgent("claude"))(
    "Claude Code from npm is found, runs in the panel and takes an approval from a phone",
    async () => {
      model.reply = ({ toolResult }) =>
        toolResult === undefined
          ? [{ tool: "Bash", input: { command: "echo towed > proof.txt", description: "Write the proof" } }]
          : [{ text: "The proof is written." }];
      const panel = await open();
      await panel.button("New session").click();
      await panel.dialog.getByRole("radio", { name: /^Claude Code \d+\.\d+/ }).check();
      await panel.answer("Start");
      await panel.shows(/for shortcuts|mode/);
      const id = panel.page.url().split("/").at(-1);

      const phone = await (await open(PHONE)).attach(id);
      await phone.enter("Please write the proof");
      await panel.shows("Do you want to proceed?");
      expect(model.turns[0].prompt).toContain("Please write the proof");
      await panel.page.reload();
      await panel.shows("echo towed > proof.txt");
      await phone.button("Send").tap();
      await panel.shows("The proof is written.");
      expect(readFileSync(path.join(work, "proof.txt"), "utf8")).toBe("towed\n");
      await phone.enter("/exit");
      await untilState(hub, id, "ended");
    },
  );
});
