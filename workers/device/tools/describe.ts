import * as z from "zod";
import { fleetState } from "../../../state/fleet.ts";
import { hostFacts } from "../facts.ts";
import { defineTool } from "../tool.ts";

export const describe = defineTool({
  name: "describe",
  description:
    "Says what this computer is, which shell it has, what you may do on it and in which folders. Call it first: it is another computer than the one that you run on.",
  annotations: { title: "Describe this computer", readOnlyHint: true, openWorldHint: false },
  input: z.object({}),
  async run(_input, { permissions }) {
    const { hostname, os, arch, shell, home, roots, engine, wsl, wslDistros = [] } = await hostFacts(permissions);
    const lines = [
      `${hostname}: ${os} on ${arch}. Shell: ${shell}. Home: ${home}.`,
      `Allowed: ${permissions.scopes.join(", ") || "nothing"}.`,
      `Folders: ${roots.join(", ") || "none"}.`,
      roots.length > 1 && "Relative paths and commands start in the first folder.",
      fleetState.read().state.confinedLinks.some(({ name }) => name === permissions.link.sandboxId) &&
        "Commands are confined: they see these folders, the system's programs, and a home and /tmp of their own.",
      "A refusal names what the owner can do to allow more: pass that on to them.",
      engine && `Docker engine: ${(engine.memoryBytes / 1024 ** 3).toFixed(1)} GiB of memory, ${engine.cpus} CPUs.`,
      wsl && `This is WSL${wsl.distro && ` (${wsl.distro})`}. run_command reaches Windows with in: "windows".`,
      wslDistros.length > 0 && `WSL distributions, for run_command's in: "wsl:NAME": ${wslDistros.join(", ")}.`,
    ];
    return lines.filter(Boolean).join("\n");
  },
});
