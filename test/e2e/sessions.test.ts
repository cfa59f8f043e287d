import { createHash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { spawn } from "node-pty";
import { beforeAll, describe, expect, test } from "vitest";
import { isAlive } from "../../platform/processes.ts";
import { encodeControl, encodeFrame, FRAME, terminalPath } from "../../protocol/terminal.ts";
import { type Computer, repository, sharedWorld, type TestHub, until } from "../harness/index.ts";
import {
  linkForSessions,
  PROMPT,
  snapshotOf,
  startSession,
  TestViewer,
  untilState,
  watchShell,
} from "../harness/sessions.ts";

const world = sharedWorld();
let hub: TestHub;
let laptop: Computer;
let root: string;

beforeAll(async () => {
  hub = await world.hub();
  laptop = world.computer({
    unprivileged: true,
    env: { TOWLINE_SESSION_IDLE_MS: "200", TOWLINE_SESSION_GRACE_MS: "300" },
  });
  root = await linkForSessions(hub, laptop);
  const fixtures = path.join(repository, "test/fixtures/sessions");
  laptop.folder(
    "work",
    Object.fromEntries(readdirSync(fixtures).map((name) => [name, readFileSync(path.join(fixtures, name))])),
  );
});

async function shell(options?: Parameters<typeof watchShell>[3]) {
  const id = await startSession(hub);
  return { id, viewer: await watchShell(world, hub, id, options) };
}

describe("a terminal", () => {
  test("passes every byte value both ways, and erases whole characters in line mode", async () => {
    const { viewer } = await shell();
    viewer.type(
      'read -r word; echo "[$word]"; stty raw -echo; echo raw$((1+1)); head -c 256 | tee got; stty sane; echo done$?\r',
    );
    await viewer.sees("done$?");
    viewer.type("aé\x7fb\r");
    await viewer.sees(/\[ab\]\s+raw2/);
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, value) => value));
    viewer.type(bytes);
    await until(() => Buffer.concat(viewer.chunks).includes("done0"));
    expect(readFileSync(path.join(root, "got"))).toEqual(bytes);
    expect(Buffer.concat(viewer.chunks).includes(bytes)).toBe(true);
  });

  test("keeps the end of the output, for a viewer that is there and one that comes after", async () => {
    const { id, viewer } = await shell();
    viewer.type("exec sh -c 'seq 40000; exit 3'\r");
    await until(() => viewer.state.state === "ended");
    const late = new TestViewer(world, hub, id);
    await until(() => late.state.state === "ended");
    for (const { text, state } of [viewer, late]) {
      expect(text.split("\n").slice(-1000)).toEqual(Array.from({ length: 1000 }, (_, index) => String(39_001 + index)));
      expect(state).toEqual({ state: "ended", reason: "exited with code 3", code: 3 });
    }
    await untilState(hub, id, "ended");
    await expect(hub.api.session.send({ id, text: "x" })).rejects.toThrow("has ended: exited with code 3");
    await hub.api.session.remove({ id });
    await until(async () => !(await hub.api.session.list()).some((session) => session.id === id));
  });

  test("shows late viewers a full-screen program exactly, and answers its question once", async () => {
    const { id, viewer } = await shell();
    viewer.type("node full-screen.cjs\r");
    await viewer.sees("heard ^[5;7R.");
    const late = await Promise.all([1, 2].map(() => new TestViewer(world, hub, id).sees("heard")));
    late[0].type("k");
    for (const each of [viewer, ...late]) await each.sees("heard ^[5;7Rk.");
    const expected = snapshotOf(late[0].terminal);
    expect(expected.modes).toMatchObject({
      mouseTrackingMode: "drag",
      mouse: "SGR",
      bracketedPasteMode: true,
      region: [1, 19],
    });
    expect(expected.normal).toHaveLength(1036);
    expect(expected.normal.at(-2)).toContain("12999");
    for (const { terminal } of [viewer, late[1]])
      await expect.poll(() => snapshotOf(terminal), { timeout: 20_000 }).toEqual(expected);
  });

  test("takes a 1 MB paste into a slow reader whole, from a viewer and from send", async () => {
    const { id, viewer } = await shell();
    const digest = (text: string) => createHash("sha256").update(text).digest("hex");
    viewer.type("node slow-reader.cjs\r");
    await viewer.sees("reading");
    const paste = `\x1b[200~${randomBytes(768 * 1024).toString("base64")}é\x1b[201~`;
    viewer.type(paste);
    await viewer.sees(`got ${digest(paste)}`);
    await until(() => viewer.viewer.pendingInput === 0);
    await hub.api.session.send({ id, text: "two\r\nlines\x1b[20\x1b[201~1~" });
    await viewer.sees(
      new RegExp(["", "\r"].map((enter) => digest(`\x1b[200~two\rlines␛[20␛[201~1~\x1b[201~${enter}`)).join("|")),
    );
    expect(viewer.connections).toBe(1);
  });

  test("lets Ctrl-C through a flood, for slow viewers and beside a stuck one", async () => {
    const { id, viewer } = await shell({ bytesPerSecond: 100_000 });
    const faster = await watchShell(world, hub, id, { bytesPerSecond: 1_000_000 });
    const stuck = hub.socket(terminalPath(id, "stuck"), hub.token);
    let stuckBytes = 0;
    stuck.on("message", (frame: Buffer) => {
      stuckBytes += frame.length;
    });
    await until(() => viewer.others.length === 2);
    viewer.type("seq 1000000000\r");
    await viewer.sees(/\n\d{7,}\n/);
    viewer.type("\x03");
    for (const each of [viewer, faster]) await each.sees(new RegExp(`\\^C[\\d\\s]*${PROMPT}\\s*$`));
    for (const { chunks } of [viewer, faster]) {
      const texts = chunks.map((chunk) => Buffer.from(chunk).toString());
      const prompt = texts.findIndex(
        (text, index) => text.includes(PROMPT) && /\d{7}/.test(texts.slice(0, index).join("")),
      );
      expect(texts[prompt - 1], "the prompt must not wait for the scrollback's repaint").not.toBe("\x1bc");
    }
    expect(Buffer.concat(viewer.chunks).length).toBeLessThan(4_000_000);
    expect(stuckBytes).toBeLessThan(64 * 1024);
    expect([viewer.connections, faster.connections, stuck.readyState]).toEqual([1, 1, stuck.OPEN]);
    await until(() => viewer.text === faster.text, "both scrollbacks to be mended");
  });

  test("has the size of whoever types, and gives it back when they leave", async () => {
    const { id, viewer: desktop } = await shell({ room: { cols: 160, rows: 50 }, fitWhenFree: true });
    await until(() => desktop.inControl);
    const { token } = await hub.api.token.create({ name: "phone", kind: "owner" });
    const phone = await watchShell(world, hub, id, { token, room: { cols: 45, rows: 30 }, fitWhenFree: true });
    phone.type("\x1b[I");
    await until(() => phone.viewer.pendingInput === 0);
    await hub.api.session.send({ id, text: "stty size" });
    await phone.sees("50 160");
    expect([phone.terminal.cols, desktop.others]).toEqual([160, [{ name: "phone", canType: true, inControl: false }]]);
    phone.type("stty size\r");
    await desktop.sees("30 45");
    expect([desktop.terminal.cols, desktop.inControl, phone.inControl]).toEqual([45, false, true]);
    phone.viewer.close();
    await until(() => desktop.terminal.cols === 160 && desktop.others.length === 0);
  });

  test("tells working from idle from asking for attention", async () => {
    const { id, viewer } = await shell();
    await untilState(hub, id, "idle");
    viewer.type("until [ -e enough ]; do echo; sleep 0.02; done\r");
    await untilState(hub, id, "working");
    laptop.folder("work", { enough: "" });
    await untilState(hub, id, "idle");
    viewer.type("printf '\\e]2;A title\\a\\e]9;Approve?\\a'\r");
    expect(await untilState(hub, id, "attention")).toMatchObject({ title: "A title", notice: "Approve?" });
    viewer.type("x");
    await untilState(hub, id, "idle");
  });
});

test("a view-only link sees its one session, can neither type nor resize, and ends when revoked", async () => {
  const { id, viewer: owner } = await shell();
  const other = await startSession(hub);
  const link = await hub.api.token.create({ name: "colleague", kind: "viewer", session: id.slice(0, 8) });
  await expect(hub.api.token.create({ name: "lost", kind: "viewer", session: "typo" })).rejects.toThrow(
    "No session matches",
  );
  const api = hub.apiAs(link.token);
  expect((await api.session.list()).map((session) => session.id)).toEqual([id]);
  await expect(api.session.hosts()).rejects.toThrow("may not call");
  await expect(api.session.get({ id: other })).rejects.toThrow("No session matches");
  await expect(api.session.send({ id, text: "x" })).rejects.toThrow("may not call");
  const elsewhere = new TestViewer(world, hub, other, { token: link.token });
  await until(() => elsewhere.state.state === "closed");

  const socket = hub.socket(terminalPath(id, "by-hand"), link.token);
  await until(() => owner.others.length === 1);
  socket.send(encodeFrame(FRAME.input, id, Buffer.from("intruded")));
  socket.send(encodeFrame(FRAME.control, id, encodeControl({ op: "size", cols: 10, rows: 10, take: "now" })));
  socket.close();
  await until(() => owner.others.length === 0);
  const watcher = await watchShell(world, hub, id, { token: link.token });
  expect(watcher.type("x")).toBe(false);
  owner.type("stty size\r");
  await watcher.sees("36 120");
  expect(watcher.text).not.toContain("intruded");
  await hub.api.token.revoke({ id: link.id });
  await until(() => watcher.state.state === "closed" && owner.others.length === 0);
});

test("a view-only link hears of no other list's changes, and cannot take the owner's place", async () => {
  const id = await startSession(hub);
  const { token } = await hub.api.token.create({ name: "crowd", kind: "viewer", session: id });
  const changes = await hub.apiAs(token).event.changes();
  expect((await changes.next()).value).toEqual([]);
  await hub.api.token.create({ name: "unrelated", kind: "viewer" });
  const crowd = Array.from({ length: 64 }, (_, seat) => hub.socket(terminalPath(id, `seat-${seat}`), token));
  expect((await changes.next()).value).toEqual(["session"]);
  await changes.return(undefined);
  await until(async () => (await hub.api.session.get({ id })).viewers.length === 64);
  const owner = await watchShell(world, hub, id);
  owner.type("echo in-$((6*7))\r");
  await owner.sees("in-42");
  for (const socket of crowd) socket.close();
  await hub.api.session.stop({ id });
});

test("stopping leaves no descendant, however it detached and whatever it ignores", async () => {
  const { id, viewer } = await shell();
  const stubborn = `sh -c 'trap "" TERM HUP; echo child $$; while :; do sleep 1; done'`;
  viewer.type(`setsid ${stubborn} & (setsid ${stubborn} &); (env -i /usr/bin/setsid ${stubborn} &)\r`);
  await viewer.sees(/(child \d+.*){3}/s);
  const { pid } = await hub.api.session.get({ id });
  const pids = [
    pid,
    laptop.pid(`s-${id}`),
    ...[...viewer.text.matchAll(/child (\d+)/g)].map(([, child]) => Number(child)),
  ];
  expect(pids.filter(isAlive)).toHaveLength(5);
  expect(await hub.api.session.stop({ id })).toMatchObject({ state: "ended" });
  expect(pids.filter(isAlive)).toEqual([]);
  await until(() => viewer.state.state === "ended");
});

test("a start is refused in words: an unknown kind, a missing agent, a folder outside the roots, a limit", async () => {
  const start = (wanted: object) => hub.api.session.start({ machine: "laptop", kind: "shell", ...wanted });
  await expect(start({ kind: "sh" })).rejects.toThrow("towline kinds add sh -- COMMAND");
  await laptop.run("kinds", "add", "absent", "--", "no-such-agent");
  await expect(start({ kind: "absent" })).rejects.toThrow(/not on the login PATH \(looked in .*\/usr\/bin/);
  await expect(start({ dir: laptop.home })).rejects.toThrow("outside the folders");
  await expect(start({ dir: "missing" })).rejects.toThrow("is not a folder");
  await expect(start({ machine: "nowhere" })).rejects.toThrow("No machine is called");
  const running = (await hub.api.session.list()).filter(({ ending }) => !ending).length;
  await laptop.run("kinds", "limit", "--link", String(running + 1));
  const outcomes = await Promise.allSettled([start({}), start({}), start({})]);
  expect(outcomes.flatMap((outcome) => outcome.reason?.message ?? [])).toEqual(
    Array(2).fill(expect.stringContaining("kinds limit --link N")),
  );
  await laptop.run("kinds", "limit", "--link", "32");
  expect(await laptop.run("audit")).toContain("outside the folders");
});

test("the CLI starts, sends, attaches, detaches and stops; who did so is recorded, and what was typed is not", async () => {
  const cli = hub.computer;
  const marker = `marker${randomBytes(8).toString("hex")}`;
  const { id } = await cli.json("session", "start", "--kind", "shell", "--dir", root, "--name", "my task");
  await cli.run(
    "session",
    "send",
    "my task",
    `printf '\\e]2;%s\\a\\e]9;%s\\a' ${marker} ${marker}; echo sent-$((6*7))`,
  );
  await until(async () => (await hub.api.session.get({ id })).notice === marker);

  const terminal = spawn(process.execPath, [cli.cli, "session", "attach", id.slice(0, 8)], {
    env: cli.env,
    cols: 99,
    rows: 31,
  });
  let shown = "";
  terminal.onData((text) => {
    shown += text;
  });
  const exited = new Promise((resolve) => terminal.onExit(resolve));
  await until(() => shown.includes("sent-42"));
  terminal.write(`stty size # ${marker}\r`);
  await until(() => shown.includes("31 99"));
  terminal.write("echo clip-$((6*7)) '\x1b]52;c;c2VjcmV0\x07'\r");
  await until(() => shown.includes("clip-42"));
  expect(shown).not.toContain("c2VjcmV0");
  await until(async () => (await hub.api.session.get({ id })).viewers.length === 1);
  expect(await laptop.run("status")).toMatch(
    new RegExp(`Session ${id} \\(my task\\): shell in ${root}, .*\\n.*attached: (?!nobody)`),
  );
  terminal.write("\x1d");
  expect(await exited).toMatchObject({ exitCode: 0 });

  const piped = cli.start("session", "attach", id);
  piped.stdin.end("echo piped-$((6*7))\r");
  await until(() => piped.output.stdout.includes("piped-42"));
  expect(await cli.json("session", "list")).toContainEqual(
    expect.objectContaining({ id, machine: "laptop", kind: "shell", dir: root }),
  );
  await cli.run("session", "stop", id);
  expect((await piped.ended).stderr).toContain("has ended: stopped by");

  const events = (await hub.api.event.query({})).filter(({ subject }) => subject === id);
  const { name } = await hub.api.token.self();
  for (const action of ["started", "sent", "attached", "detached", "stopped"])
    expect(events).toContainEqual(expect.objectContaining({ action: `session.${action}`, actor: name }));
  const files = [cli.state(), laptop.state()]
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => path.join(folder, String(file))))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
  const holding = (text: string) => files.filter((file) => readFileSync(file).includes(text));
  expect(holding(id).length).toBeGreaterThan(2);
  expect(holding(marker)).toEqual([]);
});
