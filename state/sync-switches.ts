// The switches of a pairing. The machine has the last word: a hub can undo only what a hub has set.
import type { SyncCommand } from "../protocol/sync-commands.ts";
import type { Setter } from "../protocol/sync-report.ts";
import type { Pairing } from "./sync.ts";

export type SwitchCommand =
  { verb: "pause" | "resume" } | Extract<SyncCommand, { verb: "mirror" | "autoheal" | "ignore" | "unignore" }>;

/** Changes the pairing, and says in a sentence how it now stands. */
export function setSwitch({ switches, folder }: Pairing, command: SwitchCommand, by: Setter): string {
  const next = (current: Setter | undefined, on: boolean, undo: string): Setter | undefined => {
    if (current !== "machine" || by === "machine") return on ? undefined : by;
    if (on)
      throw new Error(`That was switched off on the computer itself. To undo it, run there: towline sync ${undo}`);
    return current;
  };
  switch (command.verb) {
    case "pause":
    case "resume":
      if (!folder) return "This pairing is for ports alone, and syncs no files.";
      switches.paused = next(switches.paused, command.verb === "resume", "resume");
      return `File sync is ${switches.paused ? "paused" : "running"}.`;
    case "mirror":
      switches.mirrorOff = next(switches.mirrorOff, command.on, "mirror on");
      return `Port mirroring is ${command.on ? "on" : "off"}.`;
    case "autoheal":
      switches.autohealOff = next(switches.autohealOff, command.on, "autoheal on");
      return `Clearing build output unasked is ${command.on ? "on" : "off"}.`;
    case "ignore":
    case "unignore": {
      const { port } = command;
      const setter = next(switches.ignoredPorts[port], command.verb === "unignore", `mirror unignore --port ${port}`);
      if (setter) switches.ignoredPorts[port] = setter;
      else delete switches.ignoredPorts[port];
      return `Port ${port} is ${setter ? "ignored" : "no longer ignored"}.`;
    }
  }
}
