import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { chromiumPath, loginLinkOf, setupArguments, sharedBrowser } from "../harness/browser.ts";
import { findProgram, testWorld, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";
import { PROMPT, SHELL } from "../harness/sessions.ts";
import type { World } from "../harness/world.ts";

const nginx = findProgram("nginx");
/** nginx's 60 s against pings every 5 s, scaled down. */
const IDLE_SECONDS = 3;
const QUICK_PINGS = { TOWLINE_LINK_BEAT_MS: "1000" };

/** A hub under /agents/, with the configuration that docs/panel.md gives. `upstreamPath` is `/` to strip the sub-path. */
async function behindNginx(world: World, upstreamPath: string) {
  const silent = await mockServer(world, () => {});
  const placeholder = await mockServer(world, () => {});
  const origin = placeholder.url;
  const computer = world.computer({ env: QUICK_PINGS });
  const hub = await world.hub({ computer, args: ["--public-url", `${origin}/agents`] });
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    computer.path("nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${temporary.join(" ")}
      proxy_read_timeout ${IDLE_SECONDS}s;
      server {
        listen 127.0.0.1:${placeholder.port};
        location /silent { proxy_pass ${silent.url}; }
        location /agents/ {
          proxy_pass ${hub.localUrl}${upstreamPath};
          proxy_http_version 1.1;
          proxy_set_header Host $http_host;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $http_connection;
          proxy_set_header X-Forwarded-For $remote_addr;
        }
      }
    }`,
  );
  await once(placeholder.server.close(), "close");
  computer.spawn(nginx, ["-p", computer.home, "-c", "nginx.conf", "-e", "stderr"]);
  await until(async () => (await fetch(`${origin}/agents/health`)).ok, "nginx to listen");
  return { hub, origin };
}

describe.skipIf(!chromiumPath || !nginx)("in Chromium, behind nginx", () => {
  const open = sharedBrowser();

  test.each([
    ["strips", "/"],
    ["keeps", ""],
  ])("when it %s the sub-path, login, enrolment, deep links and an idle terminal work", async (_, upstreamPath) => {
    const world = testWorld();
    const { hub, origin } = await behindNginx(world, upstreamPath);
    const panel = await open(loginLinkOf(hub));
    const command = await panel.invite("laptop");
    expect(command).toContain(`--url ${origin}/agents `);

    const laptop = world.computer({ env: QUICK_PINGS });
    await laptop.run("kinds", "add", "shell", "--", ...SHELL);
    await laptop.run(...setupArguments(command), "--allow", "sessions", "--root", laptop.folder("work"));
    await panel.answer("Open laptop");
    await panel.button("New session").click();
    await panel.answer("Start");
    await panel.shows(PROMPT);

    const deepLink = panel.page.url().replace("/agents/#", "/agents#");
    await panel.page.goto("about:blank");
    await panel.page.goto(deepLink);
    await panel.shows(PROMPT);
    const sockets = () => panel.requests.filter((url) => url.startsWith("ws:"));
    const opened = sockets();
    // nginx itself times the wait: it gives up on a connection that is really silent, three times over.
    for (let round = 0; round < 3; round++) expect((await fetch(`${origin}/silent`)).status).toBe(504);
    await panel.enter("echo still $((2 + 2))");
    await panel.shows("still 4");
    expect(sockets()).toEqual(opened);
    expect(panel.requests.filter((url) => !url.replace(/^ws/, "http").startsWith(`${origin}/agents`))).toEqual([]);
    expect(panel.faults).toEqual([]);
  });
});
