// Code that a test runs in its own process must never see the real home folder.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll } from "vitest";

const home = mkdtempSync(path.join(tmpdir(), "towline-own-"));
process.env.TOWLINE_TEST_REAL_HOME ??= process.env.HOME;
process.env.HOME = home;
process.env.TOWLINE_HOME = path.join(home, ".towline");
process.env.DOCKER_HOST = `unix://${home}/docker.sock`;
for (const name of Object.keys(process.env)) {
  if (/^(XDG_|DOCKER_CONTEXT$|(WAYLAND_)?DISPLAY$|DBUS_)/.test(name)) delete process.env[name];
}

afterAll(() => rmSync(home, { recursive: true, force: true }));
