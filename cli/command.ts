import { Command, InvalidArgumentError } from "commander";

/** The parser of one verb. Run it with `parse`. */
export function verb(name: string, description: string): Command {
  return new Command(`towline ${name}`).description(description).showHelpAfterError("(add --help for the usage)");
}

export async function parse(command: Command, args: string[]): Promise<void> {
  await command.parseAsync(args, { from: "user" });
}

/** For an option that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export const portNumber = wholeNumber(1, 65_535);

export const JSON_OPTION = ["--json", "print the result as one line of JSON"] as const;
export const SANDBOX_OPTION = ["--sandbox <id>", "the hub, by its id or a unique part of it"] as const;
