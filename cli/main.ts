// Loads the one verb that was called, and nothing else.
import { existsSync } from "node:fs";
import { bundlePath, loadBundle } from "../platform/build.ts";
import { messageOf } from "../platform/errors.ts";
import { printable } from "../platform/text.ts";
import { warn } from "./output.ts";

const ALIASES: Record<string, string> = {
  "--help": "help",
  "-h": "help",
  "--version": "version",
  "-v": "version",
  "-V": "version",
};

async function main(argv: string[]): Promise<void> {
  const literalFrom = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const words = argv.filter((word, index) => word !== "--allow-root" || index > literalFrom);
  if (words.length < argv.length) process.env.TOWLINE_ALLOW_ROOT = "1";

  const [given = "help", ...args] = words;
  const entry = `cli/verbs/${Object.hasOwn(ALIASES, given) ? ALIASES[given] : given}`;
  if (!/^[-\w]+$/.test(given) || !existsSync(bundlePath(entry))) {
    throw new Error(`"${printable(given)}" is not a command. List them with: towline help`);
  }
  await loadBundle<{ default(args: string[]): Promise<void> | void }>(entry).default(args);
}

main(process.argv.slice(2)).catch((error: unknown) => {
  warn(`towline: ${messageOf(error)}`);
  process.exit(1);
});
