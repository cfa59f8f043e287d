// A sandbox keeps each repository's git data apart from its files, under the repository's URI-encoded path.
import type { Client } from "ssh2";
import { shellWord } from "../../../platform/text.ts";
import {
  MAX_REPOSITORIES,
  MAX_REPOSITORY_DEPTH,
  type WorkspaceRepository,
} from "../../../protocol/pairing-contract.ts";
import { ROOT_REPOSITORY, SSH_REPOSITORIES } from "../../../protocol/ssh.ts";
import { commandOutput, sandboxPath } from "./command.ts";

const SEGMENT = /^[A-Za-z0-9][A-Za-z0-9._-]*$/;
const HEAD_LINE = /^(\S+) (\S{1,128}) ([0-9a-f]{40}|[0-9a-f]{64}) (?:refs\/heads\/(\S{1,1024})|HEAD)$/;
const HEADS = `for name in *; do
  head=$(git --git-dir="./$name" rev-parse HEAD --symbolic-full-name HEAD 2>/dev/null) && printf '%s %s %s %s\\n' "$name" "$(stat -c %i:%W "./$name")" $head
done; true`;

export async function listRepositories(client: Client): Promise<WorkspaceRepository[]> {
  const script = `cd ${shellWord(sandboxPath(SSH_REPOSITORIES))} || exit 0; ${HEADS}`;
  return parseRepositories(String(await commandOutput(client, script)));
}

/** The root repository is the sandbox's own record of the workspace, and is not bridged. */
export function parseRepositories(listing: string): WorkspaceRepository[] {
  const repositories = listing.split("\n").flatMap((line) => {
    const [, name, identity, commit, branch] = HEAD_LINE.exec(line) ?? [];
    const segments = name?.split("%2F") ?? [];
    const isPlain = segments.length <= MAX_REPOSITORY_DEPTH && segments.every((segment) => SEGMENT.test(segment));
    return commit && isPlain && name !== ROOT_REPOSITORY
      ? [{ path: segments.join("/"), identity, branch, commit }]
      : [];
  });
  return repositories.slice(0, MAX_REPOSITORIES);
}

export function uploadPackCommand(repository: string): string {
  return `git upload-pack ${shellWord(sandboxPath(`${SSH_REPOSITORIES}/${encodeURIComponent(repository)}`))}`;
}
