import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../../../platform/errors.ts";
import { pollFor } from "../../../platform/time.ts";
import { explain, Stale } from "../../../replica/disk/failure.ts";
import { type Change, KIND } from "../../../replica/mutagen/messages.ts";
import { isIgnoreFile, refuseLifting } from "../../../replica/own-ignores.ts";

/** Nothing tells when the agent has written the contents that it was sent. */
const STAGING_MS = 5000;

/** Why a change may not be made on this machine, if it would lift one of its ignores. */
export async function liftingProblem(change: Change, root: string, dataFolder: string): Promise<string | undefined> {
  const own = change.old.find((item) => isIgnoreFile(item.path));
  const incoming = change.new.find((item) => item.path === own?.path && item.kind === KIND.file);
  if (!own || own.content === incoming?.content) return undefined;
  try {
    const staged = incoming && (await pollFor(() => stagedFile(dataFolder, incoming.content), STAGING_MS));
    if (incoming && !staged) throw new Stale();
    refuseLifting(path.join(root, own.path), staged);
    return undefined;
  } catch (error) {
    return explain(error);
  }
}

/** Mutagen's agent stages a file under a name that starts with its SHA-1, in a folder named after the first byte. */
function stagedFile(dataFolder: string, digest: string): string | undefined {
  const hex = Buffer.from(digest, "base64").toString("hex");
  const inside = (folder: string): string[] =>
    (unlessMissing(() => readdirSync(folder)) ?? []).map((name) => path.join(folder, name));
  return inside(path.join(dataFolder, "staging"))
    .flatMap((session) => inside(path.join(session, hex.slice(0, 2))))
    .filter((file) => path.basename(file).startsWith(hex))
    .find((file) => createHash("sha1").update(readFileSync(file)).digest("hex") === hex);
}
