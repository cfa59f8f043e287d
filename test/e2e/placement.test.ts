import { beforeAll, expect, test } from "vitest";
import { type Computer, connectMcp, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { linkForSessions, PROMPT, untilState, watchShell } from "../harness/sessions.ts";

const world = sharedWorld();
let hub: TestHub;
let laptop: Computer;
let box: Computer;

beforeAll(async () => {
  hub = await world.hub();
  [laptop, box] = [world.computer(), world.computer()];
  await Promise.all([
    linkForSessions(hub, laptop, { allow: "sessions,shell" }),
    linkForSessions(hub, box, { name: "box", allow: "sessions,shell" }),
    box.run("labels", "add", "Builder, cuda=12"),
  ]);
});

const auto = (wanted: object = {}) => hub.api.session.start({ machine: "auto", kind: "shell", ...wanted });

test("auto takes a machine that has the labels, the kind and the folder, and says why", async () => {
  const { stdout, stderr } = await hub.computer.try(
    "session",
    "start",
    "--kind",
    "shell",
    "--label",
    `builder,${process.arch}`,
  );
  expect(stdout).toContain(" on box.");
  expect(stderr).toMatch(
    /Chose box\. It has builder, \w+ and is the only one that fits: .* free.*\n {2}Not laptop\. It lacks builder/,
  );

  laptop.folder("work/only-here");
  const { machine, placement } = await auto({ dir: "only-here" });
  expect([machine, placement.passedOver.length]).toEqual(["laptop", 1]);
  await expect(auto({ dir: "nowhere" })).rejects.toThrow(
    /No machine fits\.(\n {2}\w+: .*nowhere is not a folder.*){2}/,
  );
  await expect(auto({ kind: "absent" })).rejects.toThrow("laptop: It does not have absent.");
  await expect(auto({ machine: "laptop", labels: ["builder"] })).rejects.toThrow("It lacks builder");
});

test("a cap that cannot be enforced is refused: at the start, later, and as the owner's", async () => {
  const refusal = "cannot enforce a cap on memory";
  await expect(auto({ caps: { memory: 2 ** 26 } })).rejects.toThrow(refusal);
  const { id, fence } = await auto();
  expect(fence).toBeUndefined();
  await expect(hub.api.fleet.limit({ id, caps: { memory: 2 ** 26 } })).rejects.toThrow(refusal);
  expect((await laptop.try("caps", "--memory", "1G")).stderr).toContain(refusal);
});

test("an agent hands a command to a labelled machine, within that machine's ceiling", async () => {
  const { token } = await hub.api.token.create({ name: "sandbox", kind: "agent" });
  const tools = await connectMcp(`${hub.url}/mcp/hub`, { authorization: `Bearer ${token}` });
  world.defer(() => tools.close());
  const listed = JSON.parse((await tools.call("fleet_machines")).text);
  expect(listed.filter(({ takesCommands }) => takesCommands)).toMatchObject([
    { machine: "box", labels: expect.arrayContaining(["cuda=12"]) },
  ]);
  const ran = JSON.parse((await tools.call("fleet_run", { command: "pwd; exit 4", labels: ["builder"] })).text);
  expect(ran).toMatchObject({ machine: "box", output: `Exit code 4 (failed).\n--- stdout ---\n${box.path("work")}` });

  const refusals = [
    [{ machine: "laptop" }, "only once its owner has labelled it"],
    [{ cwd: box.home }, "outside the folders"],
    [{ labels: ["tpu"] }, "It lacks tpu"],
  ] as const;
  for (const [more, words] of refusals)
    expect(await tools.call("fleet_run", { command: "true", ...more })).toMatchObject({
      isError: true,
      text: expect.stringContaining(words),
    });
  await box.run("device", "deny", "shell");
  expect((await tools.call("fleet_run", { command: "true" })).text).toContain("towline device allow shell");
});

test("a session starts and is used on its machine while the hub is away, and appears there when it returns", async () => {
  await hub.stop();
  const outside = await laptop.try("session", "start", "--local", "--kind", "shell", "--dir", laptop.home);
  expect(outside.stderr).toContain("outside the folders");
  const { id } = await laptop.json("session", "start", "--kind", "shell", "--name", "on-the-train");
  const attached = laptop.start("session", "attach", "on-the-train", "--local");
  await until(() => attached.output.stdout.includes(PROMPT));
  attached.stdin.write("echo offline-$((40+2))\r");
  await until(() => attached.output.stdout.includes("offline-42"));
  expect((await laptop.json("session", "list"))[0]).toMatchObject({ id, machine: "laptop" });

  await hub.start();
  expect(await untilState(hub, id, "idle", "working")).toMatchObject({
    machine: "laptop",
    startedBy: "the machine's owner",
  });
  const viewer = await (await watchShell(world, hub, id)).sees("offline-42");
  viewer.type("exit 6\r");
  expect((await attached.ended).code).toBe(6);
});
