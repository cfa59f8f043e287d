import { createTwoFilesPatch } from "diff";
import { shellWord } from "../../platform/text.ts";
import type { Side, Version } from "../../protocol/sync-files.ts";
import { report } from "../output.ts";
import { askWorker, type Choice, chooseFolders, locate } from "./pairings.ts";
import { formatBytes } from "./progress.ts";

const DIFF_MS = 2000;

/** Shows how the two sides differ, and with `keep` ends the conflict. */
export async function resolve(typed: string, { keep, ...choice }: Choice & { keep?: Side }): Promise<void> {
  const { pairing, path } = locate(typed, chooseFolders(choice));
  const { sandboxId } = pairing;
  const versions = await askWorker((api) => api.versions(sandboxId, path));
  const diff = describeDifference(path, versions);
  const outcome = keep && (await askWorker((api) => api.run(sandboxId, { verb: "resolve", path, keep })));
  report(choice, { sandboxId, path, ...versions, kept: keep, diff: diff.join("\n") }, () => [
    ...diff,
    "",
    outcome?.message ?? `Choose one with: towline sync resolve ${shellWord(typed)} --keep local (or --keep remote)`,
  ]);
}

export function describeDifference(path: string, { local, remote }: Record<Side, Version>): string[] {
  const heading = [`local:  ${describeVersion(local)}`, `remote: ${describeVersion(remote)}`];
  const [before, after] = [local, remote].map(({ kind, text }) => (kind === "absent" ? "" : text));
  if (before === undefined || after === undefined) return heading;
  const patch = createTwoFilesPatch(`local/${path}`, `remote/${path}`, before, after, undefined, undefined, {
    context: 3,
    stripTrailingCr: true,
    timeout: DIFF_MS,
  });
  if (patch === undefined) return [...heading, "They differ too much for a diff."];
  if (!patch.includes("\n@@"))
    return [...heading, "Their lines are the same; line endings or the executable bit differ."];
  return [...heading, ...patch.slice(patch.indexOf("--- ")).replace(/\n$/, "").split("\n")];
}

function describeVersion({ kind, size, modifiedAt }: Version): string {
  if (kind === "absent") return "deleted";
  const changed = modifiedAt === undefined ? undefined : `changed ${new Date(modifiedAt).toLocaleString("sv")}`;
  return [kind, kind === "file" && size !== undefined && formatBytes(size), changed].filter(Boolean).join(", ");
}
