// The other end of the socket is played by the test, and says what no honest end would.
import { hash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { driverCalls, type Operation, replicaCalls } from "../../protocol/replica.ts";
import { fileEntry } from "../../replica/entry.ts";
import { linkStaysInside, nameProblem } from "../../replica/folder/boundary.ts";
import { DEFAULT_IGNORES } from "../../replica/ignores.ts";
import { Channel, type Handlers } from "../../replica/wire/channel.ts";
import { ReplicaServer } from "../../replica/wire/server.ts";
import { FolderPair, syncedPair } from "../harness/folder-pair.ts";
import { snapshot, writeFiles } from "../harness/folders.ts";

const evil = Buffer.from("evil");
const entryOf = (text: string) => fileEntry(hash("sha256", text, "base64url"), text.length, false);
const EVIL = entryOf("evil");

/** Talks to the served folder as a machine would. */
async function hostileMachine(pair: FolderPair, ignore: string[] = []) {
  const { client, served } = await pair.sockets();
  new ReplicaServer(pair.replica, served);
  const channel = new Channel(client, replicaCalls, driverCalls, {} as Handlers<typeof driverCalls>);
  await channel.call("open", { rules: { ignore: [ignore], include: [".git"] }, known: [] });
  const refuses = async (...operations: Operation[]) =>
    (await channel.call("apply", { operations, data: evil })).failures.some(
      ([index]) => index === operations.length - 1,
    );
  return { client, channel, refuses };
}

/** Serves this listing to the local folder, with `evil` for every file's content. */
async function hostileHub(pair: FolderPair, changes: [string, [string, string][]][]) {
  const { client, served } = await pair.sockets();
  const asked: unknown[] = [];
  const channel = new Channel(served, driverCalls, replicaCalls, {
    describe: () => ({ identity: "hub", ignoreFile: ["!.env", "!.git"], modeless: false }),
    open: () => channel.notify("listing", { changes, last: true }).then(() => ({})),
    rescan: () => ({}),
    recheck: () => ({}),
    read: ({ files }) => ({ data: Buffer.concat(files.map(() => evil)), private: [] }),
    apply: ({ operations }) => {
      asked.push(...operations.map(({ path }) => path));
      return { failures: operations.map((_, index) => [index, "no"]) };
    },
  } as Handlers<typeof replicaCalls>);
  pair.sync.attach(client, { compress: false });
  return asked;
}

const ESCAPES = ["../outside/x", "/tmp/x", "a/../../x", ".", "", "a//b", "nul\0"];

test.each(ESCAPES)("the path %j from a machine ends the connection", async (path) => {
  const pair = new FolderPair();
  await expect((await hostileMachine(pair)).refuses({ path, entry: EVIL })).rejects.toThrow("closed");
  expect(pair.read("remote")).toEqual({});
});

test.each(ESCAPES)("the name %j from a hub ends the connection", async (name) => {
  const pair = new FolderPair();
  await hostileHub(pair, [["", [[name, EVIL]]]]);
  await expect(pair.sync.flush()).rejects.toThrow("malformed sync message");
  expect(pair.read("local")).toEqual({});
});

test("a machine can neither write nor read in .git, through a link, or what is ignored", async () => {
  const pair = new FolderPair();
  writeFiles(pair.scratch, { "outside/secret": "shhh" });
  pair.write("remote", { ".git/config": "shhh", ".env": "shhh", "real/secret": "shhh" });
  symlinkSync("../outside", pair.remote("out"));
  const before = pair.read("remote");
  const { channel, refuses } = await hostileMachine(pair, DEFAULT_IGNORES);
  for (const path of [".git/hooks", "out/x", "missing/x", ".GIT", "real/.git", "real/git~1", ".towline-tmp-x"]) {
    expect([path, await refuses({ path, entry: EVIL })]).toEqual([path, true]);
  }
  expect(await refuses({ path: "real/.git", entry: "d" }, { path: "real/.git/config", entry: EVIL })).toBe(true);
  expect(await refuses({ path: "forged", entry: entryOf("good") })).toBe(true);
  for (const path of [".git/config", ".env", "out/secret"]) {
    const entry = entryOf("shhh");
    expect(await refuses({ path, old: entry })).toBe(true);
    expect(await refuses({ path: "stolen", from: path, entry })).toBe(true);
    expect(Buffer.from((await channel.call("read", { files: [[path, entry]] })).data).toString()).toBe("\0\0\0\0");
    await expect(channel.call("readBlock", { path, entry, index: 0 })).rejects.toThrow();
    expect(await channel.call("version", { path })).toEqual({ kind: "absent" });
  }
  expect(await refuses({ path: ".git", old: "d", reason: "residue" })).toBe(true);
  expect(await refuses({ path: "real", old: "d", reason: "residue" })).toBe(true);
  expect(pair.read("remote")).toEqual(before);
  expect(snapshot(`${pair.scratch}/outside`)).toEqual({ secret: "shhh" });
});

test("a folder that becomes a link before any event is read is not written or read through", async () => {
  const pair = await syncedPair({ "folder/secret": "1234" });
  writeFiles(pair.scratch, { "outside/secret": "shhh" });
  renameSync(pair.remote("folder"), `${pair.scratch}/moved`);
  symlinkSync("../outside", pair.remote("folder"));
  const [failures, { data }] = await Promise.all([
    pair.replica.apply([{ path: "folder/x", entry: EVIL }], evil),
    pair.replica.read([["folder/secret", entryOf("1234")]]),
  ]);
  expect([failures.length, Buffer.from(data).toString()]).toEqual([1, "\0\0\0\0"]);
  expect(snapshot(`${pair.scratch}/outside`)).toEqual({ secret: "shhh" });
});

test("a hub cannot write .git, ignored names or links that lead out, nor be sent what is ignored", async () => {
  const pair = new FolderPair();
  pair.write("local", { ".env": "secret", ".git/config": "mine", public: "1" });
  const asked = await hostileHub(pair, [
    [
      "",
      [
        [".git", "d"],
        ["sub", "d"],
        [".env", EVIL],
        ["out", "l../outside"],
        ["root", "l/"],
        ["fine", EVIL],
      ],
    ],
    [".git", [["config", EVIL]]],
    [
      "sub",
      [
        [".Git", "d"],
        ["claude.json", EVIL],
      ],
    ],
    ["sub/.Git", [["config", EVIL]]],
    ["out", [["x", EVIL]]],
  ]);
  const { problems } = await pair.settle();
  expect(pair.read("local")).toEqual({ ".env": "secret", ".git/config": "mine", public: "1", fine: "evil", sub: "/" });
  expect(problems.map(({ path }) => path).sort()).toEqual([
    ".env",
    ".git",
    "out",
    "public",
    "root",
    "sub/.Git",
    "sub/claude.json",
  ]);
  expect(new Set(asked)).toEqual(new Set(["public"]));
});

test("Towline's state and login entry are never read or written, even in a synced home folder", async () => {
  const pair = new FolderPair();
  vi.stubEnv("TOWLINE_HOME", pair.local(".towline"));
  vi.stubEnv("XDG_CONFIG_HOME", pair.local(".config"));
  pair.write("local", { ".towline/device.json": "token" });
  pair.write("remote", {
    ".towline/device.json": "evil",
    ".config/systemd/user/towline.service": "evil",
    ".config/other": "fine",
  });
  mkdirSync(pair.remote("elsewhere"));
  symlinkSync("../elsewhere", pair.remote(".config/autostart"));
  const { problems } = await (await pair.connect()).settle().finally(() => vi.unstubAllEnvs());
  expect(problems.map(({ path }) => path).sort()).toEqual([
    ".config/autostart",
    ".config/systemd/user/towline.service",
    ".towline",
  ]);
  expect(pair.read("local")).toEqual({
    ".towline/device.json": "token",
    ".config/other": "fine",
    ".config/systemd/user": "/",
    elsewhere: "/",
  });
  expect(pair.read("remote")[".towline/device.json"]).toBe("evil");
});

test.each(["not json", "[]", '{"call":"apply","id":1,"body":{}}', Buffer.from("bytes out of turn")])(
  "the frame %s ends the connection",
  async (frame) => {
    const { client } = await hostileMachine(new FolderPair());
    client.send(frame);
    expect((await once(client, "close"))[0]).toBe(1002);
  },
);

test("an unknown call and an oversized read are refused, and the connection lives on", async () => {
  const { channel } = await hostileMachine(new FolderPair());
  await expect(channel.call("future" as "rescan", {})).rejects.toThrow("does not know");
  await expect(channel.call("read", { files: [["a", `${EVIL}000000000`]] })).rejects.toThrow("more than one batch");
  expect(await channel.call("rescan", {})).toEqual({});
});

test("a link may lead only to inside the folder, however links are chained", () => {
  const inside = ["x", "./x", "..", "../x/y", ".././x"];
  const outside = ["/etc", "../..", "../../x", "up/..", "up/../..", "C:/x", "..\\..\\x"];
  expect([...inside, ...outside].filter((target) => linkStaysInside("folder/link", target))).toEqual(inside);
});

test("names that Windows cannot hold, or would take for others, are problems there alone", () => {
  const bad = ["a:b", "a\\b", "a?", "trailing.", "trailing ", "CON", "nul.txt", "COM1", "PROGRA~1", "tab\t"];
  const names = [...bad, "console.ts", "a.b", "é", "backup~"];
  expect(names.filter((name) => nameProblem(name, "win32"))).toEqual(bad);
  expect(names.filter((name) => nameProblem(name, "linux"))).toEqual([]);
});
