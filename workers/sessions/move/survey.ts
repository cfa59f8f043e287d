// What a session would take along, and what would stay.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { isWithin, realPath } from "../../../platform/paths.ts";
import { MAX_STAYING_SHOWN } from "../../../protocol/api/moves.ts";
import type { Passport, Survey } from "../../../protocol/move-contract.ts";
import { Refusal } from "../../../state/permissions.ts";
import { agentMemory } from "../../../state/session-files.ts";
import { type SessionRecord, sessionsState } from "../../../state/sessions.ts";
import type { AgentHome } from "./agent-stores.ts";
import { inventoryOf, permitIn, type Whereabouts } from "./belongings.ts";
import { type Inventory, inWork } from "./inventory.ts";
import { agentHome, latestConversation, NativeConversation } from "./native.ts";
import { GIT, type Permit, Repository } from "./repository.ts";
import { patternFor, REASONS } from "./staying.ts";

const MOST_NOTES = 50;
const NAMES_IN_A_NOTE = 20;
/** What a user most needs to hear of comes first, since the list is cut short. */
const ORDER: string[] = [REASONS.secret, REASONS.link, REASONS.broken, REASONS.ignored, REASONS.output];

const slashed = (file: string): string => file.replaceAll(path.sep, "/");

export async function whereaboutsOf(record: SessionRecord, include: string[], roots: Permit): Promise<Whereabouts> {
  const { id, kind, name, cols, rows, created, startedBy, conversation, caps, project, worktree } = record;
  const checkout = worktree?.repository;
  const permit = permitIn({ folder: worktree?.path ?? "", checkout }, roots);
  const dir = permit(record.dir);
  if (!existsSync(dir)) throw new Error(`The session's folder, ${dir}, is gone. Bring it back, or stop the session.`);
  const folder = worktree?.path ?? (await topOf(dir, permit));
  const within = slashed(path.relative(folder, dir));
  const passport: Passport = { kind, name, cols, rows, created, startedBy, conversation, caps, project, within };
  const home = await agentHome(kind);
  if (record.acp) {
    const { conversation, mode, model } = agentMemory(id).require();
    passport.memory = { conversation, mode, model };
  } else passport.conversation = chosenByAgent(record, dir, home) ?? conversation;
  passport.agent = NativeConversation.find(passport, dir, home)?.agent;
  return { folder, include, passport, checkout };
}

/** An agent on a terminal that takes no id is in its folder's latest conversation, unless a rival runs there too. */
function chosenByAgent(
  { id, kind, created, arrived }: SessionRecord,
  dir: string,
  home: AgentHome,
): string | undefined {
  const { sessions, kinds } = sessionsState.require();
  if (sessions.some((other) => other.id !== id && (other.kind === kind || other.acp) && other.dir === dir))
    return undefined;
  const program = kinds.find(({ name }) => name === kind)?.command[0] ?? kind;
  return latestConversation(path.parse(program).name, dir, arrived ?? created, home);
}

/** The top of the repository that tracks the folder, when that is open to the link and is not the home folder. */
async function topOf(dir: string, permit: Permit): Promise<string> {
  let top = dir;
  for (; !existsSync(path.join(top, GIT)); top = path.dirname(top)) if (top === path.dirname(top)) return dir;
  if (top === dir || top === realPath(homedir())) return dir;
  try {
    const repository = await Repository.at(permit(top), permit);
    return (await repository?.tracked())?.has(slashed(path.relative(top, dir)).normalize()) ? top : dir;
  } catch (error) {
    if (error instanceof Refusal) return dir;
    throw error;
  }
}

export async function survey(record: SessionRecord, include: string[], permit: Permit): Promise<Survey> {
  const where = await whereaboutsOf(record, include, permit);
  const { folder, passport } = where;
  const inventory = await inventoryOf(record.id, where, permit);
  const staying: Survey["staying"] = [];
  let [files, bytes] = [0, 0];
  await inventory.walk({
    folder() {},
    link: () => files++,
    file(_file, _place, { size }) {
      files++;
      bytes += size;
    },
    stays(inTree, reason, isFolder) {
      const file = inWork(inTree) ?? inTree;
      staying.push({
        path: isFolder ? `${file}/` : file,
        reason,
        pattern: ORDER.includes(reason) ? patternFor(file) : "",
      });
    },
  });
  staying.sort((one, other) => ORDER.indexOf(one.reason) - ORDER.indexOf(other.reason));
  const home = realPath(homedir());
  const called = record.worktree ? `${record.worktree.repository}-${record.worktree.name}` : folder;
  return {
    passport,
    folder,
    portablePath: slashed(isWithin(home, called) ? path.join("~", path.relative(home, called)) : called),
    files,
    bytes,
    staying: staying.slice(0, MAX_STAYING_SHOWN),
    stayingCount: staying.length,
    conversation: passport.agent ? "native" : passport.memory ? "transcript" : "none",
    notes: (await notesOn(inventory, passport)).slice(0, MOST_NOTES),
  };
}

async function notesOn({ repositories, scope }: Inventory, { within }: Passport): Promise<string[]> {
  const listed = (names: string[]): string =>
    (names.slice(0, NAMES_IN_A_NOTE).join(", ") + (names.length > NAMES_IN_A_NOTE ? " and more" : "")).slice(0, 2000);
  const notes = within ? [`The session runs in ${within}, and the whole repository moves.`] : [];
  if (!repositories.has("")) notes.push(`${scope.folder} is not the top of a repository, and moves as plain files.`);
  for (const [folder, repository] of repositories) {
    const of = folder === "" ? "" : ` of ${folder}`;
    const [hooks, { left }] = [repository.hooks(), await repository.settings()];
    if (repository.isLinked)
      notes.push(`The linked worktree${of} arrives as a repository of its own, with every branch.`);
    if (hooks.length > 0) notes.push(`Git hooks${of} stay behind: ${listed(hooks)}.`);
    if (left.length > 0) notes.push(`Git settings${of} stay behind: ${listed(left)}.`);
  }
  return notes;
}
