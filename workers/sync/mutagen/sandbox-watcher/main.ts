// Runs in a sandbox, on its own Node, which reads it from standard input. It ends when its output is closed.
import type { Rules } from "../../../../protocol/replica.ts";
import { printChanges } from "../../../../replica/mutagen/change-watch.ts";

/** Declared by a line that is sent ahead of this bundle. */
declare const WATCH_JOB: { root: string; rules: Rules };

/** A closed output shows only on a write, and a space is no line. */
const BEAT_MS = 15_000;

process.stdout.on("error", () => process.exit(0));
setInterval(() => process.stdout.write(" "), BEAT_MS);
void printChanges(WATCH_JOB.root, WATCH_JOB.rules, (text) => process.stdout.write(text));
