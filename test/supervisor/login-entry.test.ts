import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { posixLauncher } from "../../platform/launcher.ts";
import { command } from "../../supervisor/login-entry/managers.ts";
import {
  desktopEntry,
  homeOfEntry,
  launchdAgent,
  systemdUnit,
  windowsTask,
} from "../../supervisor/login-entry/texts.ts";
import { findProgram, testWorld } from "../harness/index.ts";

const specOf = (home: string) => ({ home, launcher: `${home}/bin/towline`, allowRoot: false });
const ODD = `/home/Zoë O'Neil/~Top "100%h" $HOME \\ <a&b> --`;
const homes = fc
  .string({ unit: fc.constantFrom(..."a /\\\"'`$%&<>;#~-=é\n\t"), maxLength: 20 })
  .map((name) => `/${name}`);

test("every kind of entry says which state folder it serves", () => {
  fc.assert(
    fc.property(homes, (home) => {
      for (const text of [systemdUnit, desktopEntry, launchdAgent, (spec) => windowsTask(spec, "me")])
        expect(homeOfEntry(text(specOf(home)))).toBe(home);
    }),
    { seed: 1 },
  );
  expect(homeOfEntry("[Service]\nExecStart=/usr/bin/towline run")).toBeUndefined();
});

test.skipIf(!findProgram("systemd-analyze"))("systemd-analyze accepts the unit and reads each path whole", () => {
  const computer = testWorld().computer();
  const unit = path.join(computer.folder("units", { "towline.service": systemdUnit(specOf(ODD)) }), "towline.service");
  const verify = (env = {}) =>
    spawnSync("systemd-analyze", ["verify", "--man=no", unit], { encoding: "utf8", env: { ...computer.env, ...env } });
  const { status, stderr } = verify();
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.not.stringContaining("towline.service") });
  const dump = verify({ SYSTEMD_LOG_LEVEL: "debug" }).stdout;
  expect(dump).toContain(`Environment: TOWLINE_HOME=${ODD}\n`);
  expect(dump).toContain("KillMode: process");
  expect(dump).toContain("Restart: on-failure");
  // systemd prints the command in shell quoting, and turns $$ into $ only when it runs it.
  const words = execFileSync("sh", ["-c", `printf '%s\\n' ${/Command Line: (.*)/.exec(dump)[1]}`]).toString();
  expect(words.replaceAll("$$", "$")).toBe(`/bin/sh\n${ODD}/bin/towline\nrun\n--login\n--foreground\n`);
});

test("a desktop entry, read by the specification's rules, keeps each path as one argument", () => {
  fc.assert(
    fc.property(homes, (home) => {
      const value = /^Exec=(.*)$/m
        .exec(desktopEntry(specOf(home)))[1]
        .replace(/\\(.)/g, (_, letter) => ({ n: "\n", "\\": "\\" })[letter]);
      const words = Array.from(value.matchAll(/"((?:[^"\\`$]|\\["`$\\])*)"|\S+/g), ([bare, quoted]) =>
        (quoted?.replace(/\\(.)/g, "$1") ?? bare).replaceAll("%%", "%"),
      );
      expect(words).toEqual([
        "/usr/bin/env",
        `TOWLINE_HOME=${home}`,
        "/bin/sh",
        `${home}/bin/towline`,
        "run",
        "--login",
      ]);
    }),
    { seed: 2 },
  );
});

test.skipIf(!findProgram("python3"))("python3 reads the launchd agent and the Windows task as they were meant", () => {
  const python = (code: string, input: string | Buffer) =>
    JSON.parse(execFileSync("python3", ["-c", `import json,sys\n${code}`], { input }).toString());
  expect(
    python("import plistlib\nprint(json.dumps(plistlib.loads(sys.stdin.buffer.read())))", launchdAgent(specOf(ODD))),
  ).toMatchObject({
    ProgramArguments: ["/bin/sh", `${ODD}/bin/towline`, "run", "--login", "--foreground"],
    EnvironmentVariables: { TOWLINE_HOME: ODD },
    KeepAlive: { SuccessfulExit: false },
    AbandonProcessGroup: true,
  });
  const home = String.raw`C:\Users\R&D Zoë\.towline`;
  const task = Buffer.from(`\ufeff${windowsTask(specOf(home), "PC\\R&D")}`, "utf16le");
  const fields = "{e.tag.split('}')[1]: e.text for e in E.parse(sys.stdin.buffer).iter()}";
  expect(python(`import xml.etree.ElementTree as E\nprint(json.dumps(${fields}))`, task)).toMatchObject({
    WorkingDirectory: home,
    UserId: "PC\\R&D",
    Arguments: expect.stringMatching(/^--headless /),
  });
});

test("the launcher starts the committed build, or the one before when that is gone or a rollback is asked", () => {
  const computer = testWorld().computer();
  const home = computer.folder(ODD.slice(1), { towline: posixLauncher(computer.path(ODD)) });
  for (const build of ["old", "new"]) {
    mkdirSync(`${home}/program/builds/${build}`, { recursive: true });
    const script = `#!/bin/sh\nprintf '%s|' ${build} "$TOWLINE_HOME" "$2" "$3"`;
    writeFileSync(`${home}/program/builds/${build}/node`, script, { mode: 0o755 });
  }
  const launch = (pointer: string, ...args: string[]) => {
    writeFileSync(`${home}/program/current`, `1 ${pointer}\n`);
    return spawnSync("sh", [`${home}/towline`, ...args], { encoding: "utf8", env: computer.env });
  };
  expect(launch("new old", "status", "a b").stdout).toBe(`new|${home}|status|a b|`);
  expect(launch("new old", "rollback").stdout).toMatch(/^old\|/);
  expect(launch("new", "rollback").stdout).toMatch(/^new\|/);
  expect(launch("gone old", "status").stdout).toMatch(/^old\|/);
  expect(launch("gone", "status")).toMatchObject({
    status: 127,
    stderr: expect.stringContaining("Install Towline again"),
  });
  if (findProgram("shellcheck")) expect(spawnSync("shellcheck", ["-e", "SC2016", `${home}/towline`]).status).toBe(0);
});

test("a manager's command is not looked for in the current folder, which may be a synced one", async () => {
  const synced = testWorld().computer().folder("synced");
  writeFileSync(path.join(synced, "echo"), "#!/bin/sh\nprintf synced\n", { mode: 0o755 });
  const before = process.cwd();
  onTestFinished(() => {
    process.chdir(before);
    vi.unstubAllEnvs();
  });
  process.chdir(synced);
  vi.stubEnv("PATH", `.:${process.env.PATH}`);
  expect(await command("echo", "system")).toBe("system\n");
});
