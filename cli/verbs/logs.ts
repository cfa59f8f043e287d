import { readdirSync, readFileSync } from "node:fs";
import { unlessMissing } from "../../platform/errors.ts";
import { statePath } from "../../platform/paths.ts";
import { sleep } from "../../platform/time.ts";
import { parse, verb, wholeNumber } from "../command.ts";
import { print, printAll, printJson } from "../output.ts";

interface Line {
  time: number;
  name: string;
  level: number;
  msg: string;
  link?: string;
  err?: { stack?: string };
}

const FOLLOW_MS = 250;
const LEVELS: Record<number, string> = { 40: "warning: ", 50: "error: ", 60: "fatal: " };

export default function logs(args: string[]): Promise<void> {
  const command = verb("logs", "Show the logs of the agent and the hub, merged by time")
    .argument("[process]", "supervisor, device, sync, sessions, upgrade or hub")
    .option("-f, --follow", "keep printing new lines")
    .option("-n, --lines <n>", "how many of the latest lines", wholeNumber(0, 1_000_000), 100)
    .option("--json", "print each line as JSON")
    .action(async (only: string | undefined, options: { follow?: boolean; lines: number; json?: boolean }) => {
      const show = (lines: Line[]): void => (options.json ? lines.forEach(printJson) : printAll(lines.map(format)));
      const read = logReader(only);
      const earlier = read();
      if (earlier.length === 0 && !options.follow && !options.json)
        print(`Nothing has been logged${only ? ` by ${only}` : ""} in ${statePath("logs")}.`);
      show(earlier.slice(Math.max(0, earlier.length - options.lines)));
      while (options.follow) {
        await sleep(FOLLOW_MS);
        show(read());
      }
    });
  return parse(command, args);
}

/** Each call gives the whole lines that were written since the last one. */
function logReader(only: string | undefined): () => Line[] {
  const seen = new Map<string, string>();
  const contentOf = (file: string): string => unlessMissing(() => readFileSync(statePath("logs", file), "utf8")) ?? "";
  const freshText = (name: string): string => {
    const content = contentOf(`${name}.log`);
    const whole = content.slice(0, content.lastIndexOf("\n") + 1);
    const before = seen.get(name);
    seen.set(name, whole);
    if (before !== undefined && whole.startsWith(before)) return whole.slice(before.length);
    const rotated = contentOf(`${name}.log.1`);
    return rotated.slice(before && rotated.startsWith(before) ? before.length : 0) + whole;
  };
  return () =>
    (unlessMissing(() => readdirSync(statePath("logs"))) ?? [])
      .filter((file) => file.endsWith(".log"))
      .map((file) => file.slice(0, -".log".length))
      .filter((name) => only === undefined || name === only)
      .flatMap((name) => parseLines(name, freshText(name)))
      .sort((a, b) => a.time - b.time);
}

/** A line is labelled by the file that it is in. Raw stderr takes the time of the line before it. */
function parseLines(name: string, text: string): Line[] {
  let time = 0;
  return text
    .split("\n")
    .filter(Boolean)
    .map((raw) => {
      const entry = raw.startsWith('{"level"') ? tryParse(raw) : undefined;
      time = entry?.time ?? time;
      return { time, level: 50, msg: raw, ...entry, name };
    });
}

function tryParse(raw: string): Partial<Line> | undefined {
  try {
    return JSON.parse(raw);
  } catch {
    return undefined;
  }
}

function format({ time, name, level, msg, link, err }: Line): string {
  const when = time > 0 ? new Date(time).toISOString() : " ".repeat(24);
  return `${when} ${name.padEnd(10)} ${LEVELS[level] ?? ""}${link ? `${link}: ` : ""}${msg}${err?.stack ? `\n${err.stack}` : ""}`;
}
