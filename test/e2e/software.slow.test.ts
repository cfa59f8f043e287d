import { existsSync, readdirSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { type Computer, findProgram, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { npmRegistry } from "../harness/registry.ts";
import { linkForSessions, startSession, TestViewer } from "../harness/sessions.ts";

describe.skipIf(!findProgram("npm"))("agent software, by npm from a registry on loopback", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let laptop: Computer;
  let registry: Awaited<ReturnType<typeof npmRegistry>>;

  beforeAll(async () => {
    [hub, registry] = await Promise.all([world.hub(), npmRegistry(world)]);
    laptop = world.computer({ env: registry.env });
    await linkForSessions(hub, laptop);
  });

  const publish = (version: string, more?: Parameters<typeof registry.publish>[3]) =>
    registry.publish("@openai/codex", "codex", version, more);
  const change = (action: "install" | "pin" | "unpin" | "remove", version?: string, name = "codex") =>
    hub.api.fleet.software({ machine: "laptop", name, action, version });
  const onDisk = () => readdirSync(laptop.state("software", "codex")).sort();
  async function sessionOf(version: string): Promise<string> {
    const id = await startSession(hub, "codex");
    await new TestViewer(world, hub, id).sees(`agent ${version}`);
    return id;
  }

  test("a hub installs only when the owner allows it, only known agents, and runs no dependency's script", async () => {
    const marks = (name: string) => ({ scripts: { postinstall: `touch ${laptop.path(name)}` } });
    registry.publish("helper", "helper", "1.0.0", { manifest: marks("helper-ran") });
    publish("1.0.0", { manifest: { ...marks("agent-ran"), dependencies: { helper: "1.0.0" } } });
    await expect(change("install")).rejects.toThrow("towline software allow");
    await laptop.run("software", "allow");
    await expect(change("install", undefined, "helper")).rejects.toThrow('cannot install "helper"');
    await expect(change("install", "npm:helper@1.0.0")).rejects.toThrow("three numbers");
    expect(await hub.computer.run("software", "install", "codex", "--machine", "laptop")).toMatch(/codex +1\.0\.0/);
    expect(["agent-ran", "helper-ran"].filter((name) => existsSync(laptop.path(name)))).toEqual(["agent-ran"]);
    await until(async () =>
      (await hub.api.session.hosts())[0].kinds.some(({ name, version }) => name === "codex" && version === "1.0.0"),
    );
  });

  test("a release that is tampered with, does not start, or is another version changes nothing", async () => {
    const faults = [
      ["1.0.1", { tampered: true }, /integrity/i],
      ["1.0.2", { script: "echo needs a newer libc >&2; exit 1" }, /needs a newer libc/],
      ["1.0.3", { script: "echo 1.0.30" }, /says "1.0.30"/],
    ] as const;
    for (const [version, fault, cause] of faults) {
      publish(version, fault);
      const failure = await change("install").catch((error) => error.message);
      expect(failure).toMatch(cause);
      expect(failure).toContain("Sessions still get 1.0.0");
    }
    expect(onDisk()).toEqual(["1.0.0"]);
  });

  test("an update leaves a running session its version, and a pin on the machine binds the hub", async () => {
    const old = await sessionOf("1.0.0");
    for (const version of ["2.0.0", "3.0.0"]) {
      publish(version);
      await laptop.run("software", "update");
    }
    expect(onDisk()).toEqual(["1.0.0", "2.0.0", "3.0.0"]);
    for (const id of [old, await sessionOf("3.0.0")]) await hub.api.session.stop({ id });

    await laptop.run("software", "pin", "codex@v2.0.0");
    expect(onDisk()).toEqual(["2.0.0", "3.0.0"]);
    for (const action of ["install", "unpin", "remove"] as const)
      await expect(change(action)).rejects.toThrow("owner has pinned");
    expect(await laptop.run("software", "update")).toMatch(/codex +2\.0\.0 +by the machine/);
    await hub.api.session.stop({ id: await sessionOf("2.0.0") });
    await laptop.run("software", "unpin", "codex");
    expect(await change("remove")).toMatchObject({ kept: [] });
    expect(onDisk()).toEqual([]);
  });
});
