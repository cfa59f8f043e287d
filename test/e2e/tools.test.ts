import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { isAlive } from "../../platform/processes.ts";
import { type Computer, findProgram, sharedWorld, signal, type TestHub, until } from "../harness/index.ts";

const world = sharedWorld();
let hub: TestHub;
let laptop: Computer;
let root: string;
let mcp: Awaited<ReturnType<TestHub["mcp"]>>;

const run = async (command: string, more = {}) => (await mcp.call("run_command", { command, ...more })).text;
const pidIn = (name: string) => until(() => Number(readFileSync(`${root}/${name}`, "utf8")));
const SUCCESS = "Exit code 0 (success).";

beforeAll(async () => {
  hub = await world.hub();
  const env = { TOWLINE_KILL_GRACE_MS: "200", TOWLINE_SEARCH_MS: "400" };
  laptop = world.computer({ unprivileged: true, home: "my home", env });
  laptop.folder(".", {
    ".bash_profile": 'echo Welcome; echo read >> ~/profile-runs; export PATH="$HOME/bin:$PATH" EDITOR=vi',
    "bin/greet": "#!/bin/sh\necho hello",
  });
  chmodSync(laptop.path("bin/greet"), 0o755);
  root = laptop.folder("work", { "slow.txt": `${"a".repeat(60)}!`, "sub/a": "", "fixed/a": "old", "read-only": "old" });
  await hub.link(laptop, { roots: [root], allow: "read,write,shell,screen" });
  mcp = await hub.mcp();
});

test("every tool has a title, and says whether it changes anything", async () => {
  const { tools } = await mcp.listTools();
  const named = (wanted: (hints: (typeof tools)[number]["annotations"]) => boolean) =>
    tools.filter(({ annotations }) => wanted(annotations)).map(({ name }) => name);
  expect(named((hints) => !hints.title || Boolean(hints.readOnlyHint) === Boolean(hints.destructiveHint))).toEqual([]);
  expect(named((hints) => hints.readOnlyHint).join(" ")).toBe(
    "describe read_file list_dir search_files screenshot list_sandboxes sandbox_logs",
  );
});

describe("run_command", () => {
  test("finds what only the login profile puts on the PATH, and reads that profile once", async () => {
    for (let round = 0; round < 3; round++) expect(await run("greet")).toBe(`${SUCCESS}\n--- stdout ---\nhello`);
    expect(readFileSync(laptop.path("profile-runs"), "utf8")).toBe("read\n");
  });

  test("reads the profile again after a program was not found", async () => {
    await run("echo >> ~/.bash_profile; echo export LATER=yes >> ~/.bash_profile; not-installed-yet");
    expect(await run("echo $LATER")).toContain("yes");
  });

  test.each([
    ["true", SUCCESS],
    [
      "echo a > /dev/stdout; echo b > /dev/stderr; exit 3",
      "Exit code 3 (failed).\n--- stdout ---\na\n--- stderr ---\nb",
    ],
    ["kill -9 $$", "Exit code 137 (failed).\nThe command was killed by SIGKILL."],
    ["cat", SUCCESS],
  ])("%s", async (command, text) => {
    expect(await mcp.call("run_command", { command })).toMatchObject({ text, isError: false });
  });

  test("starts in the first root, or in a folder within the roots", async () => {
    expect(await run("pwd")).toMatch(/\/work$/);
    expect(await run("pwd", { cwd: "sub" })).toMatch(/\/work\/sub$/);
    expect(await run("pwd", { cwd: "/" })).toMatch(/^Refused/);
    expect(await run("pwd", { cwd: "nowhere" })).toContain("is not a folder");
  });

  test("nothing can prompt", async () => {
    expect(await run("read x </dev/tty")).toContain("Exit code 1");
    const commit = "git init -q repo; cd repo; git -c user.name=a -c user.email=a@b commit --allow-empty";
    expect(await run(`${commit}; git rev-list --all --count`)).toMatch(/stdout ---\n0\n.*empty commit message/s);
  });

  test("commands at the same time each get their own output", async () => {
    const numbers = Array.from({ length: 20 }, (_, index) => index);
    for (let round = 0; round < 2; round++) {
      expect(await Promise.all(numbers.map((n) => run(`echo ${n}; echo -${n} >&2`)))).toEqual(
        numbers.map((n) => `${SUCCESS}\n--- stdout ---\n${n}\n--- stderr ---\n-${n}`),
      );
    }
  });

  test("a gigabyte of output leaves its head and tail, in flat memory, while other calls are answered", async () => {
    const peak = () => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${laptop.pid("device")}/status`, "utf8"))[1]);
    const before = peak();
    const flood = run("printf START; head -c 1000000000 /dev/zero; printf END; exit 3");
    await mcp.ping();
    expect((await flood).replace(/\0+/g, "0")).toBe(
      "Exit code 3 (failed).\n--- stdout ---\nSTART0\n[… 999900008 bytes omitted …]\n0END",
    );
    expect(peak() - before).toBeLessThan(40 * 1024);
  });

  test.each(["sleep 600", "setsid sleep 600", "while echo more >&2; do sleep 0.05; done"])(
    "a background `%s` does not hold the call, runs on, and is not heard by the next",
    async (child) => {
      expect(await run(`${child} & echo $! > background; echo done`)).toContain(`${SUCCESS}\n--- stdout ---\ndone`);
      expect(await run("sleep 0.1")).toBe(SUCCESS);
      const pid = await pidIn("background");
      expect(isAlive(pid)).toBe(true);
      signal(pid, "SIGKILL");
    },
  );

  /** A grandchild that ignores TERM, in a process group of its own. */
  const stubborn = (name: string) => `timeout 600 sh -c 'trap "" TERM; echo $$ > ${name}; exec sleep 600'`;

  test("a timeout ends all that the command started, and keeps what it printed", async () => {
    let result;
    for (let timeoutMs = 300; !existsSync(`${root}/timed`); timeoutMs *= 3)
      result = await mcp.call("run_command", { command: `echo started; ${stubborn("timed")} & wait`, timeoutMs });
    expect(result.text).toMatch(/^The command timed out after.*\n--- stdout ---\nstarted$/);
    expect([result.isError, isAlive(await pidIn("timed"))]).toEqual([false, false]);
  });

  test("so does a cancellation", async () => {
    const cancel = new AbortController();
    const command = `${stubborn("cancelled")} & wait`;
    mcp.call("run_command", { command }, { signal: cancel.signal }).catch(() => {});
    const pid = await pidIn("cancelled");
    cancel.abort();
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test("a recursive delete needs `destructive`", async () => {
    expect(await run("rm -rf sub")).toMatch(/^Refused: "destructive".*towline device allow destructive/);
    expect(existsSync(`${root}/sub/a`)).toBe(true);
    await laptop.run("device", "allow", "destructive");
    expect([await run("rm -rf sub"), existsSync(`${root}/sub`)]).toEqual([SUCCESS, false]);
  });

  test.each([
    [{ command: "a\0b" }, "NUL"],
    [{ command: "é".repeat(70_000) }, "write_file"],
    [{ command: "true", timeoutMs: 600_001 }, "timeoutMs"],
    [{ command: "true", in: "wsl:--help" }, "wsl:DISTRO"],
  ])("bad arguments are refused in words (%#)", async (args, word) => {
    expect(await mcp.call("run_command", args)).toMatchObject({ isError: true, text: expect.stringContaining(word) });
  });

  test("a crash of the worker leaves no command behind, and the audit log has the one that it cut short", async () => {
    await run("sleep 600 & echo $! > left");
    const cut = run(`${stubborn("running")} & wait`).catch(() => {});
    const pids = [await pidIn("left"), await pidIn("running")];
    signal(laptop.pid("device"), "SIGKILL");
    await cut;
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);
    expect((await laptop.json("audit")).at(-1)).toMatchObject({ tool: "run_command", unfinished: true });
    await until(async () => (await run("true")) === SUCCESS);
    expect(readdirSync(laptop.state("run", "pipes"))).toEqual([String(laptop.pid("device"))]);
  });
});

test("a search that is stuck in its pattern is ended", async () => {
  expect((await mcp.call("search_files", { pattern: "^(a+)+$", path: "slow.txt" })).text).toContain("nested repeats");
});

test("a read-only file is not replaced, and a file in a read-only folder is still written", async () => {
  chmodSync(`${root}/read-only`, 0o444);
  chmodSync(`${root}/fixed`, 0o555);
  expect((await mcp.call("write_file", { path: "read-only", content: "new" })).text).toContain("no permission");
  await mcp.call("write_file", { path: "fixed/a", content: "new" });
  expect(["read-only", "fixed/a"].map((name) => readFileSync(`${root}/${name}`, "utf8"))).toEqual(["old", "new"]);
});

describe("screenshot", () => {
  const withProfile = async (exports: string) => {
    laptop.folder(".", { ".bash_profile": `export ${exports}` });
    await run("exit 127");
    return mcp.call("screenshot");
  };

  test("says that there is no screen, or which program is missing", async () => {
    expect((await mcp.call("screenshot")).text).toContain("neither DISPLAY nor WAYLAND_DISPLAY");
    expect((await withProfile("WAYLAND_DISPLAY=none PATH=/nothing")).text).toContain("Install one of: grim");
  });

  test.skipIf(!findProgram("Xvfb") || !findProgram("import"))("shows the screen (needs Xvfb and import)", async () => {
    const server = laptop.spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp"]);
    const display = await until(() => /^(\d+)\n/.exec(server.output.stdout)?.[1]);
    const { text, content } = await withProfile(`DISPLAY=:${display}`);
    laptop.folder("bin", { systemctl: `#!/bin/sh\necho DISPLAY=:${display}` });
    chmodSync(laptop.path("bin/systemctl"), 0o755);
    const underSystemd = await withProfile('XDG_RUNTIME_DIR="$HOME" PATH="$HOME/bin:$PATH"');
    server.kill();
    await once(server, "close");
    expect(underSystemd.text).toBe(text);
    expect([text, content[1].mimeType]).toEqual(["The screen is 640x480.", "image/png"]);
    expect(Buffer.from(content[1].data, "base64").toString("latin1", 1, 4)).toBe("PNG");
  });
});

test("without their scopes, tools refuse and start nothing", async () => {
  await laptop.run("device", "deny", "shell", "screen", "write");
  const args = { command: "touch spawned", path: "slow.txt", content: "", oldText: "!", newText: "", slug: "a" };
  for (const tool of ["run_command", "screenshot", "write_file", "edit_file", "trash_file", "list_sandboxes"])
    expect((await mcp.call(tool, args)).text).toMatch(/^Refused: .*towline device allow/);
  expect(existsSync(`${root}/spawned`)).toBe(false);
});
