// Whether this machine can take a session, and into which folder.
import { accessSync, constants, existsSync, readdirSync, statfsSync } from "node:fs";
import path from "node:path";
import { isGitFolderName } from "../../../platform/git-folder.ts";
import { isWithin } from "../../../platform/paths.ts";
import type { Landing } from "../../../protocol/api/moves.ts";
import type { Passport, Survey } from "../../../protocol/move-contract.ts";
import { lstatIfThere } from "../../../replica/disk/staging.ts";
import { moveNotes } from "../../../state/moves.ts";
import { type Permissions, Refusal } from "../../../state/permissions.ts";
import { sessionsState } from "../../../state/sessions.ts";
import { nativeOf } from "./belongings.ts";
import { conversationOf } from "./native.ts";
import type { OldCopy } from "./old-copy.ts";
import { STAGING } from "./staging.ts";

const NAMES_TRIED = 1000;
/** What a file takes on a disk beyond its size, on average. */
const FILE_OVERHEAD = 2048;

export interface Wish {
  permissions: Permissions;
  id: string;
  old: OldCopy | undefined;
}

/** The folder that was asked for, if the session may have it. */
export function claimable({ permissions, id, old }: Wish, asked: string): Omit<Landing, "notes"> {
  const dir = permissions.resolve(asked);
  if (permissions.holdsOwnState(dir))
    throw new Refusal(`Refused: ${dir} holds Towline's own state, which no hub may touch. Choose another folder.`);
  if (dir.split(path.sep).some(isGitFolderName))
    throw new Refusal(`Refused: ${dir} is inside .git, where files can run commands. Choose another folder.`);
  const { arrival } = moveNotes(permissions.link.sandboxId, id).require();
  const stats = lstatIfThere(dir);
  const isOwnStaging = (name: string): boolean => name === STAGING && arrival?.folder === dir;
  if (!stats || (stats.isDirectory() && readdirSync(dir).every(isOwnStaging))) return { dir, returns: false };
  const obstacle = dir === old?.folder ? obstacleTo(old, id) : "is not an empty folder";
  if (obstacle)
    throw new Refusal(`${dir} ${obstacle}, and a move overwrites nobody's work. Name a new folder with --dir.`);
  return { dir, returns: true };
}

function obstacleTo({ folder, obstacle }: OldCopy, id: string): string | undefined {
  const isUsed = sessionsState.require().sessions.some((other) => other.id !== id && isWithin(folder, other.dir));
  return obstacle ?? (isUsed ? "is in use by another session" : undefined);
}

/** The folder that it left, then the path that it has now, then its name in the first root. */
function choose(wish: Wish, { portablePath }: Survey): Omit<Landing, "notes"> {
  const name = path.posix.basename(portablePath).replace(/^(~|\.*)$/, "session");
  const numbered = Array.from({ length: NAMES_TRIED }, (_, at) => (at === 0 ? name : `${name}-${at + 1}`));
  let refusal: unknown;
  for (const asked of [wish.old?.folder ?? [], portablePath, numbered.map((each) => `./${each}`)].flat()) {
    try {
      return claimable(wish, asked);
    } catch (error) {
      refusal = error;
    }
  }
  throw refusal;
}

export async function checkLanding(wish: Wish, survey: Survey, asked: string | undefined): Promise<Landing> {
  const { permissions, id, old } = wish;
  const { dir, returns } = asked === undefined ? choose(wish, survey) : claimable(wish, asked);
  await checkConversation(permissions.link.sandboxId, id, dir, survey.passport);
  let nearest = dir;
  while (!existsSync(nearest)) nearest = path.dirname(nearest);
  try {
    accessSync(nearest, constants.W_OK);
  } catch {
    throw new Error(`This user cannot write in ${nearest}. Name another folder with --dir.`);
  }
  const { bavail, bsize, blocks } = statfsSync(nearest);
  const needed = survey.bytes + survey.files * FILE_OVERHEAD - (returns ? (old?.bytes ?? 0) : 0);
  const megabytes = (bytes: number): string => `${Math.ceil(bytes / 1e6)} MB`;
  if (blocks > 0 && needed > bavail * bsize) {
    throw new Error(
      `The session needs ${megabytes(needed)}, and the disk of ${nearest} has ${megabytes(bavail * bsize)} free. Free some space, or name a folder on another disk with --dir.`,
    );
  }
  const obstacle = old && !returns && obstacleTo(old, id);
  return { dir, returns, notes: obstacle ? [`${old.folder} ${obstacle}, so it stays as it is.`] : [] };
}

/** A conversation that this machine has already is someone else's, unless this session left it here. */
export async function checkConversation(link: string, id: string, dir: string, passport: Passport): Promise<void> {
  const { kept } = moveNotes(link, id).require();
  const isOwn =
    kept?.passport.agent === passport.agent && kept && conversationOf(kept.passport) === conversationOf(passport);
  const [part] = isOwn ? [] : ((await nativeOf(dir, passport))?.parts() ?? []);
  if (part) throw new Refusal("Refused: the agent on this machine has another copy of that conversation.");
}
