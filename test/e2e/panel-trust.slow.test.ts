import { writeFileSync } from "node:fs";
import type { Browser } from "playwright-core";
import { beforeAll, describe, expect, test } from "vitest";
import { chromiumPath, DESKTOP, launchBrowser, loginLinkOf, Panel, PHONE } from "../harness/browser.ts";
import { type Computer, sharedWorld, type TestHub, testWorld } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";
import { linkForSessions, PROMPT, startSession } from "../harness/sessions.ts";

const MARKUP = `<img src=x onerror="document.title='ran'"><b>bold`;

describe.skipIf(!chromiumPath)("what the panel trusts, in Chromium", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let browser: Browser;
  let laptop: Computer;

  beforeAll(async () => {
    [hub, browser] = await Promise.all([world.hub(), launchBrowser(world)]);
    // The machine's host name is the one name that no rule of ours limits.
    laptop = world.computer();
    writeFileSync(laptop.path("hostname.cjs"), `require("node:os").hostname = () => ${JSON.stringify(MARKUP)};`);
    laptop.env.NODE_OPTIONS = `--require ${laptop.path("hostname.cjs")}`;
    await linkForSessions(hub, laptop);
  });

  const open = (link = loginLinkOf(hub), device = DESKTOP) => Panel.open(testWorld(), browser, link, device);
  const signInPage = (panel: Panel) => panel.page.getByRole("heading", { name: "Sign in" }).waitFor();

  /** Another program on this computer, such as a mirrored dev server. */
  const otherServer = () =>
    mockServer(testWorld(), (_, response) => response.setHeader("content-type", "text/html").end("app"));

  test("without a token there is only the sign-in page, which takes a pasted link and keeps the deep link", async () => {
    const panel = await open(`${hub.url}/#/machines/laptop`);
    await signInPage(panel);
    expect(await panel.accessibilityFaults()).toEqual([]);
    const signIn = async (text: string) => {
      await panel.page.getByLabel("Login link or token").fill(text);
      await panel.button("Sign in").click();
    };
    await signIn("not a token");
    await panel.sees("neither a login link nor a token");
    await signIn("tow_unknown");
    await panel.sees("has expired, was revoked, or is not this hub's");
    await signIn(` ${loginLinkOf(hub)} `);
    await panel.page.getByRole("heading", { name: "laptop" }).waitFor();

    await panel.button(/Settings/).click();
    await panel.answer("Sign out");
    await signInPage(panel);
    expect(await panel.page.evaluate("JSON.stringify([localStorage, sessionStorage])")).not.toContain(hub.token);
  });

  test("the token leaves the address bar, is in no URL or cookie, and goes to no address that a link names", async () => {
    const other = await otherServer();
    const elsewhere = `url=${other.url}&hub=${other.url}&gatewayUrl=${other.url}`;
    const panel = await open(`${hub.url}/?${elsewhere}#token=${hub.token}&${elsewhere}`);
    await panel.attach(await startSession(hub));
    await panel.shows(PROMPT);
    await panel.page.goBack();
    expect(panel.page.url()).toBe(`${hub.url}/`);
    expect(await panel.page.context().cookies()).toEqual([]);
    expect(
      panel.requests.filter((url) => new URL(url).host !== new URL(hub.url).host || url.includes(hub.token)),
    ).toEqual([]);
    expect(other.received()).toBe("");

    await panel.page.goto(other.url);
    expect(await panel.page.evaluate("localStorage.length + sessionStorage.length")).toBe(0);
    expect(other.received()).not.toContain(hub.token);
    expect(other.received()).toContain("GET / ");
  });

  test("a browser that blocks site data is signed in by the link all the same", async () => {
    const { page } = await open("about:blank");
    await page.addInitScript(`for (const name of ["localStorage", "sessionStorage"])
      Object.defineProperty(window, name, { get() { throw new DOMException("denied", "SecurityError"); } });`);
    await page.goto(loginLinkOf(hub));
    expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe("Sessions");
  });

  test("a page on another port is refused, even with a valid token", async () => {
    const { page } = await open((await otherServer()).url);
    const dial = `new Promise((resolve) => {
      const socket = new WebSocket("${hub.url.replace("http", "ws")}/rpc", ["towline", "bearer.${hub.token}"]);
      socket.onopen = socket.onerror = ({ type }) => resolve(type);
    })`;
    expect(await page.evaluate(dial)).toBe("error");
    await page.goto(hub.url);
    expect(await page.evaluate(dial)).toBe("open");
  });

  test("a token that is revoked under Access loses its open terminal, and cannot come back", async () => {
    const owner = await open();
    await owner.visit("Access");
    await owner.button("New token").click();
    await owner.dialog.getByLabel("Who is it for?").fill("Old tablet");
    await owner.dialog.getByRole("radio", { name: "Full access" }).check();
    await owner.answer("Create link");
    const link = await owner.copyable("Link");
    await owner.answer("Close");

    const id = await startSession(hub);
    const tablet = await (await open(link)).attach(id);
    await tablet.shows(PROMPT);
    await owner.button("Revoke Old tablet").click();
    await owner.answer("Revoke token");
    await signInPage(tablet);
    await expect.poll(async () => (await hub.api.session.get({ id })).viewers).toEqual([]);
    await tablet.page.goto("about:blank");
    await tablet.page.goto(link);
    await tablet.sees("was revoked");
  });

  test("a view-only or stale link does not replace the owner's login in that browser", async () => {
    const panel = await open();
    await panel.visit("Access");
    const viewer = new Panel(await panel.page.context().newPage());
    await viewer.page.goto((await hub.api.token.create({ name: "Wall screen", kind: "viewer" })).link);
    await viewer.visit("Machines");
    await viewer.page.getByRole("link", { name: "laptop", exact: true }).click();
    await viewer.sees("Workers");
    expect(await viewer.page.getByRole("main").getByRole("button").count()).toBe(0);
    expect(await viewer.page.getByRole("link", { name: "Access" }).count()).toBe(0);
    await viewer.page.goto(`${hub.url}/#token=tow_stale`);
    await signInPage(viewer);

    await panel.page.reload();
    await panel.sees("This browser");
  });

  test.each([
    ["a desktop", DESKTOP],
    ["a phone", PHONE],
  ])("on %s, markup in a host name, a folder, a title and every name stays text", async (_, device) => {
    const dir = laptop.folder(`work/${MARKUP}`);
    const { id } = await hub.api.session.start({ machine: "laptop", kind: "shell", dir, name: `name ${MARKUP}` });
    await hub.api.session.send({ id, text: String.raw`printf '\e]0;title %s\a' "$(basename "$PWD")"` });
    const panel = await open((await hub.api.token.create({ name: `token ${MARKUP}`, kind: "owner" })).link, device);
    const staysText = async (...texts: string[]) => {
      for (const text of texts) await panel.sees(text);
      expect(await panel.page.locator("b, img:not(.logo)").count()).toBe(0);
      expect(await panel.fitsItsWidth()).toBe(true);
    };
    await staysText(`name ${MARKUP}`, `title ${MARKUP}`, `work/${MARKUP}`);
    await panel.visit("Machines");
    await panel.page.getByRole("link", { name: "laptop", exact: true }).click();
    await staysText(`${MARKUP} · `);
    await panel.visit("Activity");
    await staysText(`token ${MARKUP}`, `name ${MARKUP}`);
    await panel.visit("Access");
    await staysText(`token ${MARKUP}`);
    await panel.attach(id);
    await (await open()).attach(id).then((other) => other.sees(`Shared with token ${MARKUP}`));
    await staysText(`name ${MARKUP}`);
    expect(await panel.page.title()).toBe(`name ${MARKUP} · Towline`);
    expect(panel.faults).toEqual([]);
    await hub.api.session.stop({ id });
    await hub.api.session.remove({ id });
  });
});
