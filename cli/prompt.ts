import { createInterface } from "node:readline/promises";

export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Asks on the terminal. An empty answer gives `standard`. */
export async function question(text: string, standard: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.once("SIGINT", () => process.exit(130));
  try {
    return (await terminal.question(`${text} [${standard}] `)).trim() || standard;
  } finally {
    terminal.close();
  }
}

export async function confirm(text: string): Promise<boolean> {
  return /^y(es)?$/i.test(await question(`${text} (yes/no)`, "no"));
}
