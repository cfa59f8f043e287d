// Runs in a sandbox, on its own Node, which reads it from standard input.
import type { Rules } from "../../../../protocol/replica.ts";
import { printChanges } from "../../../../replica/mutagen/change-watch.ts";

/** Declared by a line that is sent ahead of this bundle. */
declare const WATCH_JOB: { root: string; rules: Rules };

void printChanges(WATCH_JOB.root, WATCH_JOB.rules, (text) => process.stdout.write(text));
