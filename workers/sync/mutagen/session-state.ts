// A session as the daemon lists it. Its first endpoint is called `local` here and its second `remote`.
import type { Conflict, FileProblem, Side } from "../../../protocol/sync-files.ts";
import { REBUILDABLE_NAMES } from "../../../replica/ignores.ts";
import { type Change, KIND, readChange } from "../../../replica/mutagen/messages.ts";
import { Message } from "../../../replica/mutagen/protobuf.ts";
import { nameOf } from "../../../replica/relative-path.ts";

/** By Mutagen's number for each. It leaves out a zero, which is why that one is `disconnected`. */
const PHASES = [
  ...["disconnected", "emptied", "rootless", "rootless", "disconnected", "disconnected", "watching"],
  ...["scanning", "scanning", "scanning", "syncing", "syncing", "syncing", "syncing"],
] as const;

export interface EndpointState {
  /** With the links. */
  files: number;
  folders: number;
  bytes: number;
  staging?: { files: number; totalFiles: number; bytes: number };
}

export interface ListedConflict extends Conflict {
  /** What keeps a deleted folder: paths that Mutagen does not carry, on the side that is `untracked`. */
  untracked: string[];
}

export interface SessionState extends Record<Side, EndpointState> {
  id: string;
  name: string;
  /** `emptied` and `rootless` are Mutagen's own halts. */
  phase: (typeof PHASES)[number];
  lastError: string;
  cycles: number;
  conflicts: ListedConflict[];
  unlistedConflicts: number;
  problems: FileProblem[];
}

export function readSession(state: Message): SessionState {
  const session = state.message(1) ?? new Message();
  const [local = new Message(), remote = new Message()] = [state.message(7), state.message(8)];
  return {
    id: session.text(1),
    name: session.text(14),
    phase: PHASES[state.count(2)] ?? "disconnected",
    lastError: state.text(3),
    cycles: state.count(4),
    conflicts: state.messages(5).map(readConflict),
    unlistedConflicts: state.count(6),
    local: readEndpoint(local),
    remote: readEndpoint(remote),
    problems: [...readProblems("local", local), ...readProblems("remote", remote)],
  };
}

function readEndpoint(state: Message): EndpointState {
  const staging = state.message(11);
  return {
    files: state.count(4) + state.count(5),
    folders: state.count(3),
    bytes: state.count(6),
    staging: staging && { files: staging.count(4), totalFiles: staging.count(5), bytes: staging.count(6) },
  };
}

function readProblems(side: Side, state: Message): FileProblem[] {
  const problems = [...state.messages(7), ...state.messages(9)].map((problem) => {
    const cause = problem.text(2);
    return {
      side,
      path: problem.text(1),
      message: cause.endsWith(".") ? cause : `Mutagen says: ${cause}. Mend that, or add it to .towlineignore.`,
    };
  });
  const unlisted = state.count(8) + state.count(10);
  const message = `Mutagen lists ten problems of a kind at a time, and there are ${unlisted} more. Mend those that are listed.`;
  return unlisted > 0 ? [...problems, { side, path: "", message }] : problems;
}

function readConflict(conflict: Message): ListedConflict {
  const path = conflict.text(1);
  const [here, there] = [conflict.messages(2).map(readChange), conflict.messages(3).map(readChange)];
  const [local, remote] = [summarise(path, here), summarise(path, there)];
  const untracked = [...here, ...there].filter(isUntracked).map((change) => change.path);
  const isOutput = untracked.every((file) => file !== path && REBUILDABLE_NAMES.includes(nameOf(file)));
  const kindIn = (changes: Change[]): number =>
    changes.find((change) => change.path === path)?.new[0]?.kind ?? KIND.folder;
  const described = { path, local, remote, untracked };
  if (untracked.length > 0) return { ...described, nature: isOutput ? "derived-leftover" : "ignored-content" };
  return { ...described, nature: kindIn(here) === kindIn(there) ? "both-edited" : "kinds-differ" };
}

const isUntracked = (change: Change): boolean => (change.new[0]?.kind ?? 0) >= KIND.untracked;

function summarise(path: string, changes: Change[]): Conflict["local"] {
  if (changes.some(isUntracked)) return "untracked";
  const whole = changes.find((change) => change.path === path);
  if (whole?.new.length === 0) return "deleted";
  return whole?.old.length === 0 ? "created" : "modified";
}
