import { type Command, InvalidArgumentError } from "commander";
import { messageOf } from "../../platform/errors.ts";
import { CAP_NAMES, type CapName, type CapsChange, parseCap } from "../../protocol/caps.ts";

/** As typed: commander would turn the `null` of a lifted cap into an empty string. */
export type CapOptions = Partial<Record<CapName, string>>;

const OPTIONS: Record<CapName, [string, string]> = {
  memory: ["<size>", "a cap on memory, such as 4G, or none"],
  cpus: ["<cores>", "a cap on processor time, such as 1.5, or none"],
  processes: ["<count>", "a cap on processes and threads, or none"],
};

export function withCapOptions(command: Command): Command {
  for (const name of CAP_NAMES)
    command.option(`--${name} ${OPTIONS[name][0]}`, OPTIONS[name][1], (text) => {
      try {
        parseCap(name, text);
        return text;
      } catch (error) {
        throw new InvalidArgumentError(messageOf(error));
      }
    });
  return command;
}

export function capsChangeOf(options: CapOptions): CapsChange {
  return Object.fromEntries(
    CAP_NAMES.flatMap((name) => (options[name] === undefined ? [] : [[name, parseCap(name, options[name])]])),
  );
}
