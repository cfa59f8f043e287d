import "../../scripts/build-folder.ts";
import { installFrom, Publisher } from "../harness/releases.ts";
import { SHELL, startSession, untilReady, watchShell } from "../harness/sessions.ts";
import { sleep } from "../harness/wait.ts";
import { type Benchmark, timed } from "./measure.ts";

const UPGRADES = 3;

/** The longest that a client waits while the agent is upgraded under it. */
export const gap: Benchmark = {
  async run(world, report) {
    const publisher = new Publisher(world);
    publisher.publish(await publisher.build("1.0.0", { whole: true }));
    const hub = await publisher.hub();
    const laptop = world.computer({ env: { TOWLINE_STEADY_MS: "1000" } });
    const root = laptop.folder("work", { file: "text" });
    await installFrom(hub, laptop, "laptop", "--allow", "read,sessions", "--root", root, "--no-autostart");
    await laptop.run("kinds", "add", "shell", "--", ...SHELL);
    await untilReady(hub);
    const viewer = await watchShell(world, hub, await startSession(hub));
    viewer.type("while sleep 0.01; do printf .; done\r");
    const mcp = await hub.mcp();

    const longest = { call: 0, terminal: 0, upgrade: 0 };
    let failed = 0;
    for (let minor = 1; minor <= UPGRADES; minor++) {
      publisher.publish(await publisher.build(`1.${minor}.0`, { whole: true }));
      let upgrading = true;
      const watch = async (name: keyof typeof longest, step: () => Promise<unknown>) => {
        while (upgrading) longest[name] = Math.max(longest[name], await timed(step));
      };
      const watching = [
        watch("call", async () => {
          if ((await mcp.call("read_file", { path: "file" })).isError) failed++;
          await sleep(2);
        }),
        watch("terminal", async () => {
          for (const seen = viewer.chunks.length; upgrading && viewer.chunks.length === seen; ) await sleep(2);
        }),
      ];
      longest.upgrade = Math.max(longest.upgrade, await timed(() => laptop.run("upgrade")));
      upgrading = false;
      await Promise.all(watching);
    }
    const measure = `Longest wait for a tool call in ${UPGRADES} upgrades (${failed} failed)`;
    report({ measure, unit: "ms", ours: longest.call, target: "< 300 ms", met: longest.call < 300 && failed === 0 });
    report({ measure: "Longest pause of a terminal's output in those upgrades", unit: "ms", ours: longest.terminal });
    report({ measure: "Longest whole upgrade, with a trial of 1 s", unit: "ms", ours: longest.upgrade });
  },
};
