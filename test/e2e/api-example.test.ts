import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { addFixtureKind } from "../harness/agents.ts";
import { repository, testWorld } from "../harness/index.ts";
import { linkForSessions } from "../harness/sessions.ts";

test("the documented script pins the hub, lists workspaces, starts an agent, answers it and follows its events", async () => {
  const world = testWorld();
  // Spelled this way, a loopback address gets the TLS listener that any other would.
  const hub = await world.hub({ args: ["--listen", "127.1"] });
  const laptop = world.computer();
  await addFixtureKind(laptop);
  const root = await linkForSessions(hub, laptop);
  await hub.api.project.create({ name: "checkout" });
  const { link, token } = await hub.api.token.create({ name: "script", kind: "owner" });
  const { origin, hash } = new URL(link);

  function run(pin: string | null) {
    const script = path.join(repository, "docs", "examples", "run-agent.mjs");
    const env = { TOWLINE_URL: origin, TOWLINE_TOKEN: token, TOWLINE_SHA256: pin };
    const child = world
      .computer()
      .spawn(process.execPath, [script, "laptop", "fixture", "run echo yes > proof"], { env });
    child.stdin.end("y\n");
    return child.ended;
  }
  expect(await run("0".repeat(64))).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("not the pinned one"),
  });
  const { code, stdout, stderr } = await run(new URLSearchParams(hash).get("sha256"));
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout.trim().split("\n")).toEqual([
    'Workspaces: ["checkout"]',
    ...["1 started", "2 prompt", "3 tool", "4 approval", 'Allow "echo yes > proof"? [y/N]', "5 answer", "6 tool"],
    ...['"Done."', "8 turn", "9 ended"],
  ]);
  expect(readFileSync(path.join(root, "proof"), "utf8")).toBe("yes\n");
  expect((await hub.api.approval.history({}))[0].answer).toMatchObject({ decision: "allowed", by: "script" });
});
