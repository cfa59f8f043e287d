import { beforeAll, expect, test } from "vitest";
import { chromiumPath, launchBrowser, loginLinkOf, Panel } from "../harness/browser.ts";
import { sharedWorld, type TestHub } from "../harness/index.ts";
import { linkForSessions, PROMPT } from "../harness/sessions.ts";

const world = sharedWorld();
let hub: TestHub;

beforeAll(async () => {
  hub = await world.hub();
});

test("the panel's files need no token, may not be framed, and run no script but their own", async () => {
  const page = await fetch(`${hub.url}/`);
  const policy = page.headers.get("content-security-policy")?.split("; ");
  expect(policy).toEqual(
    expect.arrayContaining(["default-src 'none'", "script-src 'self'", "connect-src 'self'", "frame-ancestors 'none'"]),
  );
  const named = [...(await page.text()).matchAll(/(?:href|src)="([^"]+)"/g)].map(([, address]) => address);
  expect(named).toContain("panel/app.js");
  for (const address of named) expect((await fetch(`${hub.url}/${address}`)).status, address).toBe(200);

  const cached = await fetch(`${hub.url}/panel/app.js`, { headers: { "if-none-match": page.headers.get("etag") } });
  expect(cached.status).toBe(304);
  expect((await fetch(`${hub.url}/panel/..%2Fbuild.json`)).status).toBe(404);
});

test.skipIf(!chromiumPath)("in Chromium, a login link leads to a working terminal", async () => {
  const [browser] = await Promise.all([launchBrowser(world), linkForSessions(hub, world.computer())]);
  const panel = await Panel.open(world, browser, loginLinkOf(hub));
  await panel.button("New session").click();
  await panel.answer("Start");
  await panel.shows(PROMPT);
  await panel.enter("echo $((6 * 7))th");
  await panel.shows("42th");
  expect(panel.page.url()).not.toContain(hub.token);
  expect(panel.faults).toEqual([]);
});
