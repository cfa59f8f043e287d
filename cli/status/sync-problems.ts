import type { PairingStatus } from "../../ipc/sync.ts";
import { plural, printable, shellWord } from "../../platform/text.ts";
import type { Problem } from "../../protocol/connection.ts";
import type { FileSyncStatus, Hold } from "../../protocol/sync-files.ts";

const MAX_FILE_PROBLEMS = 20;

const CAUSES: Record<Hold["reason"], string> = {
  "mass-deletion": "lost most of its files",
  emptied: "is empty",
  replaced: "has been replaced by another",
};

type Command = (words: string) => string;

/** What is wrong with a pairing, each with the command that mends it. */
export function pairingProblems(pairing: PairingStatus): Problem[] {
  const { sandboxId, localDir = "", files, fault, ports } = pairing;
  const command: Command = (words) => `towline sync ${words} --sandbox ${shellWord(sandboxId)}`;
  const problems = [
    ...connectionProblems(pairing, command),
    ...(fault ? [{ message: `${localDir} cannot sync: ${fault}`, remedy: "See more with: towline logs sync" }] : []),
    ...(files ? fileProblems(files, localDir, command) : []),
    ...ports
      .filter(({ state }) => state === "busy" || state === "held-by-sandbox")
      .map(({ port, heldBy }) => ({
        message: `Port ${port} of ${sandboxId} is not mirrored: it is held by ${heldBy}.`,
        remedy: `Free the port, or run: ${command(`mirror ignore --port ${port}`)}`,
      })),
  ];
  return problems.map(({ message, remedy }) => ({ message: printable(message), remedy: printable(remedy) }));
}

function connectionProblems({ connection, files, sandboxUrl, localDir }: PairingStatus, command: Command): Problem[] {
  if (!connection) return [];
  if (connection.state === "open") {
    if (files?.state !== "disconnected" || !files.detail) return [];
    return [{ message: `${localDir} is not syncing: ${files.detail}`, remedy: "See more with: towline logs sync" }];
  }
  const remedy =
    connection.state === "refused"
      ? `Pair again with "towline sync setup", or drop it: ${command("uninstall")}`
      : `Start the hub, or check the network; the agent keeps trying. If the hub is gone: ${command("uninstall")}`;
  return [
    {
      message: `The pairing with ${sandboxUrl} is not connected: ${connection.problem ?? "it is still dialling"}.`,
      remedy,
    },
  ];
}

function fileProblems(status: FileSyncStatus, folder: string, command: Command): Problem[] {
  const { holds, conflicts, unlistedConflicts, problems } = status;
  const found = holds.map(({ side, reason, files, totalFiles, examples, byMachine }): Problem => {
    const [loser, other] = side === "local" ? [folder, "the workspace"] : ["the workspace", folder];
    const confirm = side === "local" || byMachine ? command("confirm") : "towline workspace confirm (on the hub)";
    return {
      message: `Deleting ${files} of ${plural(totalFiles, "file")} in ${loser} is held, because ${other} ${CAUSES[reason]} (${examples.slice(0, 3).join(", ")}).`,
      remedy: `To delete them: ${confirm}. To copy them back to ${other}: ${command("refill")}`,
    };
  });
  const leftovers = conflicts.filter(({ nature }) => nature === "derived-leftover").length;
  if (leftovers > 0)
    found.push({
      message: `Build output keeps ${plural(leftovers, "deleted folder")} in ${folder}.`,
      remedy: `Run: ${command("clean")}`,
    });
  if (conflicts.length > leftovers)
    found.push({
      message: `${folder} has ${plural(conflicts.length - leftovers, "conflict")}; both sides keep their own copy.`,
      remedy: `See both with "${command("resolve PATH")}", and choose with --keep local or --keep remote.`,
    });
  if (unlistedConflicts)
    found.push({
      message: `${folder} has ${plural(unlistedConflicts, "more conflict")}: Mutagen lists only ten at a time.`,
      remedy: "Resolve those that are listed, and the next ones show.",
    });
  for (const { side, path, message } of problems.slice(0, MAX_FILE_PROBLEMS))
    found.push({
      message: `${side === "local" ? folder : "The workspace"}${path && `${side === "local" ? "/" : "'s "}${path}`} does not sync.`,
      remedy: message,
    });
  if (problems.length > MAX_FILE_PROBLEMS)
    found.push({
      message: `${plural(problems.length - MAX_FILE_PROBLEMS, "more path")} in ${folder} cannot sync.`,
      remedy: "List them all with: towline status --json",
    });
  return found;
}
