import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { connectMcp, findProgram, repository, sharedWorld, until } from "../harness/index.ts";

const world = sharedWorld();
const builder = world.computer();
const source = builder.path("source");
/** A PATH with what npm itself needs, and no compiler, make or Python. */
const tools = builder.folder("tools");

function npm(cwd: string, ...args: string[]): string {
  // The user's own npm settings and cache are what reach the registry.
  const env = { ...process.env, HOME: process.env.TOWLINE_TEST_REAL_HOME, PATH: tools };
  return execFileSync("npm", [...args, "--prefer-offline", "--loglevel=error"], { cwd, env }).toString();
}

beforeAll(() => {
  for (const name of ["node", "npm", "git", "sh", "env", "basename", "sed", "uname"])
    symlinkSync(findProgram(name), path.join(tools, name));
  const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: repository,
  })
    .toString()
    .split("\0");
  for (const file of files.filter((name) => name && existsSync(path.join(repository, name))))
    cpSync(path.join(repository, file), path.join(source, file));
  execFileSync(
    "sh",
    ["-ec", "git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm all"],
    { cwd: source },
  );
});

/** Runs `up` from that command as a user who may not write where it is installed, and uses each part that loads a native addon. */
async function expectUpWorks(command: string) {
  const user = world.computer({ unprivileged: true });
  const up = user.spawn(command, ["up", "--port", "0", "--json"]);
  await until(() => up.output.stdout.includes("\n") || up.exitCode !== null, "up to start", 120_000);
  expect(up.output.stdout, up.output.stderr).toContain("mcp");
  const { mcp, workspace, machine } = JSON.parse(up.output.stdout);
  const client = await connectMcp(mcp.url, mcp.headers);
  await client.call("write_file", { path: "hello.txt", content: "installed" });
  expect((await client.call("search_files", { pattern: "installed" })).text).toContain("hello.txt");
  await until(() => readFileSync(path.join(workspace, "hello.txt"), "utf8") === "installed");
  const session = await user.spawn(command, ["session", "start", "--machine", machine, "--kind", "shell", "--json"])
    .ended;
  expect(session.stdout, session.stderr).toContain('"id"');
  await client.close();
  up.kill("SIGINT");
  await up.ended;
  expect(user.processes()).toEqual([]);
  return user;
}

test("installed from git with no compiler, `towline up` bundles on first run and works", async () => {
  const prefix = builder.path("from-git");
  npm(builder.home, "install", "--global", "--prefix", prefix, `git+file://${source}`);
  await expectUpWorks(path.join(prefix, "bin/towline"));
});

test("a checkout never runs a stale bundle, even after an edit that keeps a file's length", () => {
  symlinkSync(path.join(repository, "node_modules"), path.join(source, "node_modules"));
  const help = () =>
    execFileSync(process.execPath, ["bin/towline.cjs", "help"], { cwd: source, env: builder.env }).toString();
  const file = path.join(source, "cli/verbs/help.ts");
  const original = readFileSync(file, "utf8");
  expect(help()).toContain("Usage: towline");
  writeFileSync(file, original.replace("Usage: towline", "USAGE: towline"));
  expect(help()).toContain("USAGE: towline");
  writeFileSync(file, original);
  expect(help()).toContain("Usage: towline");
});

test("installed from `npm pack` with no compiler, `towline up` runs the bundles that it was shipped with", async () => {
  const prefix = builder.path("from-tarball");
  const tarball = npm(source, "pack", "--pack-destination", builder.home).trim().split("\n").pop();
  npm(builder.home, "install", "--global", "--prefix", prefix, builder.path(tarball));
  const user = await expectUpWorks(path.join(prefix, "bin/towline"));
  const cache = user.path(".cache");
  expect(
    existsSync(cache) ? readdirSync(cache, { recursive: true }).filter((name) => String(name).endsWith(".cjs")) : [],
  ).toEqual([]);
});
