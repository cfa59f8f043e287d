// What the user can decide about a running sync.
import { plural, shellWord } from "../../platform/text.ts";
import { type Conflict, type FileSyncStatus, type Hold, otherSide, type Side } from "../../protocol/sync-files.ts";
import { isIgnored, isUnknown } from "../entry.ts";
import { SIDES } from "../reconcile.ts";
import type { Session } from "./session.ts";

export async function confirm(session: Session, side: Side): Promise<number> {
  const files = session.parts.guards[side].hold?.files ?? 0;
  if (files === 0) return 0;
  session.round({ settled: true, confirmed: side });
  await session.drain();
  return files;
}

/** Forgetting that both sides had the files makes them new on the side that still has them. */
export async function refill(session: Session): Promise<number> {
  const { agreed, guards } = session.parts;
  let files = 0;
  for (const side of SIDES) {
    const { hold, waiting } = guards[side];
    if (!hold) continue;
    files += hold.files;
    for (const { path } of waiting) agreed.set(path, undefined);
    agreed.save();
    session.mark(waiting.map(({ path }) => path));
    guards[side].reset();
  }
  await session.drain();
  return files;
}

export function conflictAt(session: Session, path: string): Conflict {
  const conflict = session.conflicts.get(path);
  if (!conflict) throw new Error(`${path} is not in conflict. To list the conflicts, run: towline status`);
  return conflict;
}

/** Taking the loser for what both agreed on makes the winner the only change. */
export async function resolve(session: Session, path: string, keep: Side): Promise<void> {
  const conflict = conflictAt(session, path);
  const { agreed } = session.parts;
  const loser = otherSide(keep);
  const { tree } = session.parts[loser];
  if (conflict.nature === "ignored-content" && conflict[loser] === "untracked") {
    throw new Error(
      `${path} holds something that is ignored and cannot be rebuilt, such as a repository or a .env file. Move or delete it on the ${loser} side yourself, or keep that side.`,
    );
  }
  agreed.set(path, undefined);
  for (const [inside, entry] of [[path, tree.get(path)] as const, ...tree.walk(path)]) {
    if (!isIgnored(entry) && !isUnknown(entry)) agreed.set(inside, entry);
  }
  session.round({ only: { paths: [path], reason: "conflict" } });
  await session.drain();
  const failure = session.failures.get(path);
  if (failure) throw new Error(`${path}: ${failure.message}`);
}

export async function clean(session: Session): Promise<string[]> {
  const leftovers = session.conflicts.list().filter(({ nature }) => nature === "derived-leftover");
  const paths = leftovers.map(({ path }) => path);
  session.round({ only: { paths } });
  await session.drain();
  const { local, remote } = session.parts;
  return paths.filter((path) => local.tree.get(path) === remote.tree.get(path));
}

export function describeHold({ side, files, totalFiles, byMachine }: Hold): string {
  const [where, command] =
    side === "local"
      ? ["this machine", "towline sync confirm"]
      : ["the workspace", byMachine ? "towline sync confirm" : "towline workspace confirm (on the hub)"];
  return `The deletion of ${files} of ${plural(totalFiles, "file")} from ${where} is held. To apply it, run: ${command}. To bring the files back, run: towline sync refill`;
}

/** Why the sides do not agree, if they do not. */
export function disagreement({ conflicts, problems, holds }: FileSyncStatus): string | undefined {
  const some = <T>(items: T[], noun: string, describe: (item: T) => string): string[] => [
    ...items.slice(0, 5).map(describe),
    ...(items.length > 5
      ? [`… and ${plural(items.length - 5, `more ${noun}`)}. To list them, run: towline status`]
      : []),
  ];
  const lines = [
    ...holds.map(describeHold),
    ...some(
      conflicts,
      "conflict",
      ({ path, nature }) =>
        `${path} is in conflict (${nature}). Run: towline sync resolve ${shellWord(path)} --keep local|remote`,
    ),
    ...some(problems, "problem", ({ side, path, message }) => `${path || "The folder"} (${side}): ${message}`),
  ];
  return lines.length > 0 ? lines.join("\n") : undefined;
}
