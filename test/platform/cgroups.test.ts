import { expect, test } from "vitest";
import { heldMemory, memoryKills, readAmounts } from "../../platform/cgroups/files.ts";
import { locateCgroups } from "../../platform/cgroups/own.ts";
import { scratchFolder } from "../harness/tools.ts";

const mount = (root: string, point: string, type: string, options: string): string =>
  `30 25 0:26 ${root} ${point} rw,nosuid shared:4 - ${type} cgroup ${options}\n`;

test("cgroups are found on a unified, a hybrid and a container's hierarchy", () => {
  const unified = mount("/", "/my\\040groups", "cgroup2", "rw,nsdelegate");
  const all = "/my groups/user.slice/a:b";
  expect(locateCgroups("0::/user.slice/a:b\n", unified)).toEqual({ memory: all, cpus: all, processes: all });
  expect(locateCgroups("0::/../outside\n", unified)).toEqual({});
  const hybrid =
    mount("/docker/1", "/cg/memory", "cgroup", "rw,memory") +
    mount("/", "/cg/set", "cgroup", "rw,cpuset") +
    mount("/", "/cg/cpu", "cgroup", "rw,cpu,cpuacct");
  expect(
    locateCgroups("5:pids:/\n4:memory:/docker/1/x\n3:cpuset:/\n2:cpu,cpuacct:/y\n0::/\n", hybrid + unified),
  ).toEqual({
    memory: "/cg/memory/x",
    cpus: "/cg/cpu/y",
  });
});

test("version 2's files are read as amounts, and max as none", () => {
  const folder = scratchFolder({
    "memory.max": "33554432\n",
    "cpu.max": "150000 100000\n",
    "pids.max": "max\n",
    "memory.events": "oom 5\noom_kill 2\noom_group_kill 9\n",
    "memory.stat": "anon 100\nfile 5000\nshmem 20\nanon_thp 7\n",
  });
  expect(readAmounts({ memory: folder, cpus: folder, processes: folder })).toEqual({ memory: 2 ** 25, cpus: 1.5 });
  expect([memoryKills(folder), heldMemory(folder)]).toEqual([2, 120]);
});
