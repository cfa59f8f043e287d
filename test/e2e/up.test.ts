import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { connectMcp, findProgram, repository, sharedWorld, testWorld, until } from "../harness/index.ts";
import { exchange, serveInWorkspace } from "../harness/pairing.ts";

/** Starts `towline up`, and reads its first screen as a user would. */
async function up(computer, ...args: string[]) {
  const child = computer.start("up", ...args);
  await until(
    () => child.output.stdout.includes("See how things stand") || child.exitCode !== null,
    "the first screen",
    80_000,
  );
  const screen = child.output.stdout;
  expect(screen, child.output.stderr).toContain("Towline is up");
  const [[name, server]] = Object.entries(JSON.parse(/^ +(\{"mcpServers".*)$/m.exec(screen)[1]).mcpServers);
  return { child, screen, name, server: server as { url: string; headers: Record<string, string> } };
}

describe("an unprivileged user's `towline up`, on a real source tree", () => {
  const world = sharedWorld();
  const laptop = world.computer({ unprivileged: true });
  const [workspace, mirror] = [laptop.folder("towline/workspace"), laptop.path("towline/mirror")];
  const differences = () => execFileSync("sh", ["-c", 'diff -rq "$0" "$1" || true', workspace, mirror]).toString();
  let first;
  let mcp;

  test("mirrors the workspace, and says what it allowed and what to do next", async () => {
    for (const source of [
      "zod",
      "ajv",
      "@modelcontextprotocol/sdk/dist/esm",
      "@modelcontextprotocol/sdk/dist/cjs",
      "@xterm/xterm/src",
      "@types/node",
      "hono/dist",
    ]) {
      const target = path.join(workspace, source.replace(/\W/g, "-"));
      execFileSync("sh", [
        "-c",
        'mkdir "$1" && tar -C "$0" --exclude dist --exclude node_modules -c . | tar -C "$1" -x',
        path.join(repository, "node_modules", source),
        target,
      ]);
    }
    laptop.own();
    expect(execFileSync("find", [workspace, "-type", "f"]).toString().split("\n").length).toBeGreaterThan(2000);
    first = await up(laptop, "--port", "0");
    expect(first.screen).toContain(`Allowed: read, write, shell, sessions. Folders: ${mirror}.`);
    expect(first.screen).toMatch(/whole user account.*claude mcp add .*towline device setup --url/s);
    expect(first.child.output.stderr).not.toContain("!");
    expect(differences()).toBe("");
    expect((await laptop.status()).summary).toMatch(/^1 of 1 link connected/);
  });

  test("lets the MCP SDK's client read, search, edit and run, within the limits", async () => {
    mcp = await connectMcp(first.server.url, first.server.headers);
    world.defer(() => mcp.close());
    expect((await mcp.call("read_file", { path: "zod/package.json" })).text).toBe(
      readFileSync(`${workspace}/zod/package.json`, "utf8"),
    );
    expect((await mcp.call("search_files", { pattern: "export class Terminal " })).text).toContain("Terminal.ts");
    await mcp.call("edit_file", { path: "zod/package.json", oldText: '"name": "zod"', newText: '"name": "edited"' });
    await until(() => readFileSync(`${workspace}/zod/package.json`, "utf8").includes('"name": "edited"'));
    const { text } = await mcp.call("run_command", { command: "id -u; pwd" });
    expect(text).toBe(`Exit code 0 (success).\n--- stdout ---\n${laptop.user.uid ?? process.getuid()}\n${mirror}`);
    expect(await mcp.call("read_file", { path: "/etc/passwd" })).toMatchObject({
      isError: true,
      text: expect.stringContaining("towline device allow --root"),
    });
    expect((await mcp.call("screenshot")).text).toContain("towline device allow screen");
    expect((await laptop.json("audit")).map(({ tool, ok }) => `${tool} ${ok}`)).toEqual([
      "read_file true",
      "search_files true",
      "edit_file true",
      "run_command true",
      "read_file false",
      "screenshot false",
    ]);
  });

  test.skipIf(!findProgram("mcp-inspector-cli"))(
    "lets the MCP Inspector's CLI list and call the tools (needs mcp-inspector-cli)",
    async () => {
      const inspect = async (...args: string[]) => {
        const header = `Authorization: ${first.server.headers.Authorization}`;
        const program = execFileSync("realpath", [findProgram("mcp-inspector-cli")])
          .toString()
          .trim();
        const { stdout, stderr } = await laptop.spawn(
          process.execPath,
          [program, "--cli", first.server.url, "--transport", "http", "--header", header, ...args],
          { cwd: path.dirname(program) },
        ).ended;
        expect(stdout, stderr).toMatch(/^\{/);
        return JSON.parse(stdout);
      };
      const { tools } = await inspect("--method", "tools/list");
      expect(tools.find(({ name }) => name === "read_file").annotations.readOnlyHint).toBe(true);
      const { content } = await inspect(
        "--method",
        "tools/call",
        "--tool-name",
        "run_command",
        "--tool-arg",
        "command=echo inspected",
      );
      expect(content[0].text).toContain("inspected");
    },
  );

  test("carries a file saved on either side, and a workspace server's port", async () => {
    laptop.folder("towline/workspace", { "from/the workspace.txt": "down" });
    laptop.folder("towline/mirror", { "from/the mirror.txt": "up" });
    await expect.poll(differences).toBe("");
    const { port } = await serveInWorkspace(
      { computer: laptop, workspace } as never,
      "(socket) => socket.end('served')",
    );
    await expect.poll(() => exchange(port)).toBe("served");
  });

  test("links another computer with the command on its screen", async () => {
    const command = /^ +towline (device setup .*)$/m.exec(first.screen)[1];
    expect(await world.computer().run(...command.split(" "), "--no-autostart")).toContain("as computer-2");
  });

  test("stops what it started on Ctrl-C, and a rerun resumes with the same MCP configuration and a narrowed ceiling", async () => {
    await laptop.run("device", "deny", "shell");
    first.child.kill("SIGINT");
    expect((await first.child.ended).code).toBe(130);
    expect(laptop.processes().filter(({ command }) => !command.includes("createServer"))).toEqual([]);
    expect(existsSync(laptop.path(".config"))).toBe(false);
    writeFileSync(`${workspace}/while stopped.txt`, "later");
    laptop.own();
    const second = await up(laptop);
    expect(second.server).toEqual(first.server);
    expect(second.screen).toContain("Allowed: read, write, sessions.");
    expect((await mcp.call("read_file", { path: "while stopped.txt" })).text).toBe("later");
  });
});

test("`up` takes other folders, fewer scopes and a new port, and refuses folders that overlap", async () => {
  const laptop = testWorld().computer({ env: { TOWLINE_ALLOW_ROOT: undefined } });
  const workspace = laptop.folder("My Work", { "a.txt": "a" });
  expect((await laptop.try("up", "--workspace", workspace, "--dir", `${workspace}/inside`)).stderr).toContain(
    "overlap",
  );
  const first = await up(laptop, "--workspace", "~/My Work", "--dir", "one", "--port", "0", "--allow", "read");
  expect(first.screen).toContain(`Allowed: read. Folders: ${laptop.path("one")}.`);
  first.child.kill("SIGKILL");
  await first.child.ended;

  const second = await up(laptop, "--dir", "two", "--port", "0");
  expect(readFileSync(laptop.path("two/a.txt"), "utf8")).toBe("a");
  const { device, sync } = await laptop.status();
  expect(device.links).toMatchObject([{ state: "open", effective: { scopes: ["read"], roots: [laptop.path("two")] } }]);
  expect(sync.pairings).toHaveLength(1);
  second.child.kill("SIGTERM");
  await second.child.ended;
  expect(laptop.processes()).toEqual([]);
});
