import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { text as readText } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { addFixtureKind, imageOf, TestAgent, textIn } from "../harness/agents.ts";
import { type Computer, connectMcp, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";
import { linkForSessions, PROMPT, startSession } from "../harness/sessions.ts";

const world = sharedWorld();
const posts: { title: string; click: string; authorization: string; body: string }[] = [];
const postsFor = (id: string) => posts.filter(({ click }) => click.endsWith(id));
let hub: TestHub;
let laptop: Computer;
let root: string;

beforeAll(async () => {
  hub = await world.hub();
  laptop = world.computer({ env: { TOWLINE_AGENT_FLOOD_BYTES: "4000000", TOWLINE_AGENT_QUIET_MS: "200" } });
  await Promise.all([addFixtureKind(laptop), addFixtureKind(laptop, "broken", "--fail-start")]);
  root = await linkForSessions(hub, laptop);
  const ntfy = await mockServer(world, async (request, response) => {
    posts.push({ ...request.headers, body: await readText(request) });
    response.end();
  });
  await hub.computer.run("notify", "set", `${ntfy.url}/topic`, "--token", "tk_secret");
});

describe.concurrent("an ACP session", () => {
  test("is started, asked, allowed and read from the command line", async () => {
    const cli = hub.computer;
    const { id } = await cli.json("session", "start", "--kind", "fixture", "--name", "cli", "--model", "large");
    const sending = cli.try("session", "send", "--wait", "cli", "run echo $((6 * 7)) # \x1b[2J");
    const approval = await new TestAgent(hub, id).approval();
    expect(await cli.run("approvals")).toContain("$ echo $((6 * 7)) # \\u{1b}[2J");
    await cli.run("approvals", "allow", approval.id.slice(0, 8));
    expect(await sending).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/\| 42\nDone\.\n-- The turn is finished\.\n$/),
    });
    expect(await cli.try("approvals", "deny", approval.id)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already allowed by owner"),
    });
    expect(await cli.run("session", "log", "cli")).toMatch(
      /owner:\n> run echo.*\(completed\).*\| 42\n.*: allowed by owner\nDone\./s,
    );
    expect(readFileSync(laptop.state("audit.jsonl"), "utf8")).toMatch(
      new RegExp(`session.answer.*${approval.id}.*by owner`),
    );
  });

  test("shows a hang, queues in order, takes a repeated message once, and can be cancelled or interrupted", async () => {
    const agent = await TestAgent.start(hub, { prompt: "hang" });
    const { id } = agent;
    const hung = await until(async () => (await agent.get()).agent?.quietSince && agent.get());
    expect(hung).toMatchObject({ state: "working", agent: { tools: [{ title: "Wait for ever" }] } });
    const dropped = await agent.send("never");
    for (const text of ["one", "one", "hang", "two"]) await agent.send(text, { message: text });
    await hub.api.agent.unqueue({ id, message: dropped });
    await hub.api.agent.cancel({ id });
    await until(async () => (await agent.events()).filter(({ title }) => title === "Wait for ever").length === 3);
    await agent.send("first", { interrupt: true });
    await agent.turn("two");
    const { events } = await hub.api.agent.getConversation({ id });
    expect(events.map((entry) => entry.text ?? entry.status ?? entry.reason ?? entry.type).join()).toBe(
      "started,hang,unfinished,cancelled,one,You said: one,end_turn,hang,unfinished,cancelled,first,You said: first,end_turn,two,You said: two,end_turn",
    );
    await expect(hub.api.agent.setMode({ id, mode: "wild" })).rejects.toThrow("It offers: default, plan, auto");
    await expect(agent.send(" ")).rejects.toThrow("empty");
    expect((await agent.turn(await agent.send("fail"))).at(-1).error).toContain("the model is overloaded");
  });

  test("follows the machine's standing rules, and asks for the rest", async () => {
    const dir = laptop.folder("work/ruled", { "secrets/key": "old" });
    await laptop.run("approvals", "rules", "add", "allow", "edit", dir);
    await laptop.run("approvals", "rules", "add", "deny", "any", path.join(dir, "secrets"));
    const agent = await TestAgent.start(hub, { dir });
    expect([await agent.ask("write notes new"), await agent.ask("write secrets/key new")]).toEqual([
      "Done.",
      "Not done.",
    ]);
    const answers = (await agent.events()).flatMap((event) => event.answer?.by ?? []);
    expect(answers).toEqual([`the rule "allow edit in ${dir}"`, `the rule "deny any in ${dir}/secrets"`]);
    const outside = await agent.send("write ../outside new\n");
    const approval = await agent.approval();
    expect(approval.diffs).toEqual([{ path: path.join(root, "outside"), patch: "@@ -1,0 +1,1 @@\n+new" }]);
    await expect(hub.api.approval.allow({ id: approval.id, option: "reject_once" })).rejects.toThrow(
      "allow_always, allow_once",
    );
    await hub.api.agent.cancel({ id: agent.id });
    expect(await agent.turn(outside)).toContainEqual(
      expect.objectContaining({ type: "answer", decision: "cancelled", by: "owner" }),
    );
    expect(readFileSync(path.join(dir, "secrets/key"), "utf8")).toBe("old");
  });

  test("keeps a request from the background waiting after its turn, until it is answered or cancelled", async () => {
    const agent = await TestAgent.start(hub, { dir: laptop.folder("work/background") });
    const message = await agent.send("background echo later");
    const { id, tool } = await agent.approval();
    laptop.folder("work/background", { go: "" });
    await agent.turn(message);
    await hub.api.approval.allow({ id });
    await until(async () => textIn(await agent.events()).endsWith("Done."));
    const call = (await agent.events()).filter((event) => event.type === "tool" && event.id === tool);
    expect(call.map(({ title, status }) => `${title}: ${status}`)).toEqual([
      "Run echo later: running",
      "Run echo later: completed",
    ]);
    await agent.ask("background echo never");
    await agent.approval();
    await hub.api.agent.cancel({ id: agent.id });
    await until(async () => textIn(await agent.events()).endsWith("Not done."));
    await hub.api.session.stop({ id: agent.id });
  });

  test("gets a 5 MB image that is kept outside its folder, until the session is removed", async () => {
    const dir = laptop.folder("work/clean");
    const agent = await TestAgent.start(hub, { dir });
    const image = imageOf(5 * 1024 * 1024);
    const attachments = [
      { name: "../../shot.jpg", data: image.toString("base64") },
      { name: "notes.txt", data: "aGk=" },
    ];
    const said = await agent.ask("look", { attachments });
    expect(said).toContain(`Got image/png ${createHash("sha256").update(image).digest("hex")}.`);
    expect(readFileSync(new URL(/file:\S+txt/.exec(said)[0]), "utf8")).toBe("hi");
    expect(readdirSync(dir)).toEqual([]);
    await expect(hub.api.agent.attachment({ id: agent.id, file: "../agent.json" })).rejects.toThrow(
      "no such attachment",
    );
    await hub.api.session.stop({ id: agent.id });
    await hub.api.session.remove({ id: agent.id });
    expect(existsSync(laptop.state("sessions", agent.id))).toBe(false);
    await expect(agent.events()).rejects.toThrow("No session matches");
  });

  test("goes on after junk, and ends clearly when its agent dies in a turn", async () => {
    const agent = await TestAgent.start(hub);
    const junk = await agent.turn(await agent.send("junk"));
    expect(textIn(junk)).toBe("Still here.");
    expect(junk.filter(({ type }) => type === "notice").at(-1).text).toBe("Further lines that were not ACP: 15.");
    await agent.send("die");
    expect((await agent.ended()).slice(-4)).toMatchObject([
      { type: "message", text: "Last words." },
      { type: "turn", reason: "error" },
      { type: "notice", detail: "warming up\nfatal: out of tokens" },
      { type: "ended", reason: "exited with code 3" },
    ]);
    await until(() => postsFor(agent.id).some(({ body }) => body === "The session has ended."));
  });

  test("is stopped when its agent floods, with all that came before kept", async () => {
    const agent = await TestAgent.start(hub, { prompt: "flood" });
    const events = await agent.ended();
    expect(events.at(-1).reason).toContain("stopped for flooding");
    const said = textIn(events);
    expect(said.length).toBeGreaterThan(2_000_000);
    expect(said === "y\n".repeat(said.length / 2)).toBe(true);
  });

  test("that fails to start says why, and never runs in a mode that it was not given", async () => {
    const failed = await hub.computer.try("session", "start", "--kind", "broken");
    expect(failed).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/exited with code 1 while starting.*no API key is set/s),
    });
    const events = await (await TestAgent.start(hub, { mode: "careful", prompt: "hello" })).ended();
    expect(events.at(-1).reason).toContain('no mode "careful"');
    expect(events.map(({ type }) => type)).not.toContain("prompt");
    await expect(TestAgent.start(hub, { kind: "shell", mode: "plan" })).rejects.toThrow("needs an ACP kind");
  });

  test("notifies once when it asks and once when it finishes, without the command", async () => {
    const agent = await TestAgent.start(hub, { name: "naïve\nname", prompt: "run echo private" });
    await until(() => postsFor(agent.id).length > 0);
    await hub.api.approval.allow({ id: (await agent.approval()).id });
    await until(() => postsFor(agent.id).length > 1);
    const title = `=?UTF-8?B?${Buffer.from("naïve\nname on laptop").toString("base64")}?=`;
    const common = { title, click: `${hub.url}/#/sessions/${agent.id}`, authorization: "Bearer tk_secret" };
    expect(postsFor(agent.id)).toMatchObject([
      { ...common, body: "Wants to run a command.", priority: "high" },
      { ...common, body: "The turn is finished." },
    ]);
    expect(await hub.api.notification.webhook()).not.toHaveProperty("token");
  });

  test("can be started and messaged by another agent, which can neither approve nor choose a mode", async () => {
    const { token } = await hub.api.token.create({ name: "coordinator", kind: "agent" });
    const mcp = await connectMcp(`${hub.url}/mcp/hub`, { authorization: `Bearer ${token}` });
    world.defer(() => mcp.close());
    const wanted = { machine: "laptop", kind: "fixture" };
    expect((await mcp.call("session_start", { ...wanted, mode: "auto" })).text).toContain("may not choose a mode");
    const { id } = JSON.parse((await mcp.call("session_start", wanted)).text);
    await mcp.call("session_send", { id, text: "count 3" });
    await until(async () => (await mcp.call("agent_getConversation", { id })).text.includes(String.raw`"1\n2\n3\n"`));
    expect((await mcp.listTools()).tools.map(({ name }) => name).join()).not.toMatch(/approval|setMode/);
  });

  test("is shown by a link to it alone, which answers nothing", async () => {
    const [shared, other] = await Promise.all([1, 2].map(() => TestAgent.start(hub, { prompt: "run true" })));
    const [mine, theirs] = await Promise.all([shared.approval(), other.approval()]);
    const api = hub.apiAs((await hub.api.token.create({ name: "guest", kind: "viewer", session: shared.id })).token);
    expect(await api.approval.list()).toEqual([mine]);
    expect((await api.agent.transcript({ id: shared.id })).events.at(-1).type).toBe("approval");
    await expect(api.agent.transcript({ id: other.id })).rejects.toThrow("No session matches");
    await expect(api.approval.get({ id: theirs.id })).rejects.toThrow("No approval matches");
    await expect(api.approval.allow({ id: mine.id })).rejects.toThrow("may not call");
  });

  test("differs from a terminal, whose screen is read live and whose bell notifies", async () => {
    const id = await startSession(hub);
    const screen = async () => (await hub.api.terminal.readOutput({ id })).text;
    await until(async () => (await screen()).includes(PROMPT));
    await hub.api.session.send({
      id,
      text: "printf '%0200d\\a\\n' 7; cat",
      attachments: [{ name: "a b", data: "c2hvd24K" }],
    });
    await until(async () => (await screen()).includes(`\n${"7".padStart(200, "0")}\nshown\n`));
    await until(() => postsFor(id).some(({ body }) => body === "Needs your attention."));
    await expect(hub.api.agent.transcript({ id })).rejects.toThrow("Nothing of a terminal session is stored");
    expect((await hub.api.terminal.list()).map((session) => session.id)).toEqual([id]);
  });
});
