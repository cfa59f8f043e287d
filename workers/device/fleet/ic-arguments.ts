// How each flow is spelled for `ic`, intentic's own tool for making and replacing sandbox containers.
import type { POWER_OPS, Resources, SandboxFlow } from "../../../protocol/sandbox-fleet.ts";
import type { Engine } from "./docker.ts";

export type IcFlow = SandboxFlow & { op: Exclude<SandboxFlow["op"], (typeof POWER_OPS)[number] | "logs"> };

/** Where a runner's definition and overlay are saved, when the flow has them. */
export interface RunnerFiles {
  definition: string;
  overlay: string;
}

const GIB = 1024 ** 3;

export function icArguments(flow: IcFlow, files: RunnerFiles): string[] {
  const { op, slug } = flow;
  const needed = (name: "hash" | "setupCode" | "parentUrl" | "pair" | "overlayHash"): string => {
    const value = flow[name];
    if (value === undefined) throw new Error(`${op} needs "${name}", which the request does not have.`);
    return value;
  };
  switch (op) {
    case "prepare":
    case "update":
    case "rollback":
      return ["sandbox", op, slug];
    case "rebuild":
      return ["sandbox", op, slug, needed("hash")];
    case "reshape":
      return ["sandbox", op, slug, ...reshapeFlags(flow.resources ?? {})];
    case "remove":
      return ["sandbox", op, slug, "-y"];
    case "reconnect":
      return ["sandbox", "connect", needed("setupCode"), "-y"];
    case "runner-remove":
      return ["runner", "remove", slug, "-y"];
    case "runner-up": {
      if (flow.overlay === undefined && flow.overlayHash !== undefined)
        throw new Error(`runner-up has "overlayHash" without the "overlay" that it pins.`);
      const [url, pair] = [needed("parentUrl"), needed("pair")];
      return [
        ...["runner", "up", url, ...(pair.startsWith("-") ? [`--pair=${pair}`] : ["--pair", pair]), "--name", slug],
        ...(flow.definition === undefined ? [] : ["--definition-file", files.definition]),
        ...(flow.overlay === undefined
          ? []
          : ["--overlay-file", files.overlay, "--environment-hash", needed("overlayHash")]),
      ];
    }
  }
}

function reshapeFlags({ memoryGib, cpus, privileged, gpu }: Resources): string[] {
  const cap = (flag: string, value: number | null | undefined, unit = ""): string[] =>
    value === undefined ? [] : [flag, value === null ? "default" : `${value}${unit}`];
  const toggle = (flag: string, value: boolean | undefined): string[] =>
    value === undefined ? [] : [flag, value ? "on" : "off"];
  const flags = [
    ...cap("--memory", memoryGib, "g"),
    ...cap("--cpus", cpus),
    ...toggle("--privileged", privileged),
    ...toggle("--gpus", gpu),
  ];
  if (flags.length === 0) throw new Error("reshape needs at least one of: memoryGib, cpus, privileged, gpu.");
  return flags;
}

/** Docker refuses to start a container with more cores than it has, and more memory is no cap at all. */
export function heldTo(engine: Engine, asked: Resources): { resources: Resources; notes: string[] } {
  const resources = { ...asked };
  const notes: string[] = [];
  for (const [name, most] of [
    ["memoryGib", Math.max(1, Math.floor(engine.memoryBytes / GIB))],
    ["cpus", engine.cpus],
  ] as const) {
    if ((asked[name] ?? 0) <= most) continue;
    resources[name] = most;
    notes.push(`${name} was held to ${most}, which is all that the Docker engine has.`);
  }
  return { resources, notes };
}
