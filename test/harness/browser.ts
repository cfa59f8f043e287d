import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import type { TestHub } from "./hub.ts";
import { findProgram, sharedWorld, testWorld, until } from "./index.ts";
import type { World } from "./world.ts";

/** A test that needs a browser says "in Chromium" in its name, and is skipped without one. */
export const chromiumPath = process.env.TOWLINE_TEST_CHROMIUM ?? findProgram("chromium");

export const DESKTOP: BrowserContextOptions = { viewport: { width: 1280, height: 800 } };
export const PHONE: BrowserContextOptions = { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true };

const WAIT_MS = Number(process.env.TOWLINE_TEST_WAIT_MS) || 45_000;

export async function launchBrowser(world: World): Promise<Browser> {
  const browser = await chromium.launch({
    executablePath: chromiumPath,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
  world.defer(() => browser.close());
  return browser;
}

/** One browser for the tests of a file. The result opens a link in a profile that ends with the running test. */
export function sharedBrowser(): (link: string, device?: BrowserContextOptions) => Promise<Panel> {
  const world = sharedWorld();
  let browser: Promise<Browser> | undefined;
  return async (link, device) => {
    browser ??= launchBrowser(world);
    return Panel.open(testWorld(), await browser, link, device);
  };
}

/** The arguments of a `towline … setup` command that the panel showed, for a computer with no login entry. */
export function setupArguments(command: string): string[] {
  return [...command.split(" ").slice(1), "--no-autostart"];
}

export function loginLinkOf(hub: TestHub): string {
  return `${hub.url}/#token=${hub.token}`;
}

/** The panel in a browser profile of its own. */
export class Panel {
  /** Uncaught errors, and whatever the page's policy had to block. */
  readonly faults: string[] = [];
  /** The address of every request and WebSocket. */
  readonly requests: string[] = [];
  readonly terminal: Locator;
  readonly dialog: Locator;

  constructor(readonly page: Page) {
    page.setDefaultTimeout(WAIT_MS);
    page.on("pageerror", (error) => this.faults.push(error.stack ?? error.message));
    page.on(
      "console",
      (line) => /Content.Security|Trusted ?(Type|HTML|Script)/i.test(line.text()) && this.faults.push(line.text()),
    );
    page.on("request", (request) => this.requests.push(request.url()));
    page.on("websocket", (socket) => this.requests.push(socket.url()));
    this.terminal = page.locator(".xterm-screen");
    this.dialog = page.getByRole("dialog");
  }

  static async open(world: World, browser: Browser, link: string, device = DESKTOP): Promise<Panel> {
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...device });
    world.defer(() => context.close());
    const panel = new Panel(await context.newPage());
    await panel.page.goto(link);
    return panel;
  }

  button(name: string | RegExp, within: Locator | Page = this.page): Locator {
    return within.getByRole("button", { name, exact: true });
  }

  /** Presses a button of the open dialog. */
  answer(name: string): Promise<void> {
    return this.button(name, this.dialog).click();
  }

  /** Follows a link of the navigation. */
  async visit(name: string): Promise<void> {
    await this.page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
    await this.page.getByRole("heading", { name, level: 1 }).waitFor();
  }

  /** Goes through Add machine, and gives its command. */
  async invite(name: string): Promise<string> {
    await this.button("Add machine").click();
    await this.dialog.getByLabel("Name").fill(name);
    await this.answer("Continue");
    return this.copyable("Command");
  }

  /** Whether the page can be read without scrolling sideways. */
  fitsItsWidth(): Promise<boolean> {
    return this.page.getByRole("main").evaluate((main) => main.scrollWidth <= main.clientWidth);
  }

  /** Opens a session's terminal by its deep link, and waits until it is attached. */
  async attach(id: string): Promise<this> {
    await this.page.locator(".shell").waitFor();
    await this.page.goto(new URL(`#/sessions/${id}`, this.page.url()).href);
    await this.size();
    return this;
  }

  sees(text: string | RegExp, within: Locator = this.page.getByRole("main")): Promise<void> {
    return within.getByText(text).first().waitFor();
  }

  /** The text of a box that has a Copy button. */
  copyable(name: string): Promise<string> {
    return this.page.getByRole("figure", { name }).locator("code").innerText();
  }

  /** The terminal's visible rows. */
  async rows(): Promise<string[]> {
    const rows = await this.page.locator(".xterm-rows > div").allTextContents();
    return rows.map((row) => row.replaceAll("\u00a0", " ").trimEnd());
  }

  /** Waits for text on the terminal's screen. */
  async shows(wanted: string | RegExp): Promise<void> {
    let screen = "";
    const found = async () => {
      screen = (await this.rows()).join("\n");
      return typeof wanted === "string" ? screen.includes(wanted) : wanted.test(screen);
    };
    await until(found, "the screen", WAIT_MS).catch(() => {
      throw new Error(`The terminal never showed ${wanted}:\n${screen}`);
    });
  }

  /** The session's size, as the bar under the terminal gives it. */
  async size(): Promise<{ cols: number; rows: number }> {
    const [cols, rows] = (await this.page.locator(".terminal-size", { hasText: "×" }).innerText())
      .split("×")
      .map(Number);
    return { cols, rows };
  }

  /** Types a line and Enter: on a phone through the compose box, elsewhere into the terminal. */
  async enter(line: string): Promise<void> {
    const compose = this.page.getByRole("textbox", { name: "Compose" });
    if (await compose.isVisible()) {
      await compose.fill(line);
      return this.button("Send").click();
    }
    await this.page.locator(".xterm-helper-textarea").focus();
    await this.page.keyboard.type(`${line}\n`);
  }

  /** What axe rates as serious or critical. The colours inside a terminal are its program's. */
  async accessibilityFaults(): Promise<string[]> {
    await this.page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
    const violations: { id: string; impact: string; nodes: { html: string; failureSummary: string }[] }[] =
      await this.page.evaluate(
        `axe.run({ exclude: [".xterm-rows"] }, { preload: false }).then((result) => result.violations)`,
      );
    return violations
      .filter(({ impact }) => ["serious", "critical"].includes(impact))
      .flatMap(({ id, nodes }) =>
        nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
      );
  }
}
