export const SCOPES = ["read", "write", "shell", "destructive", "screen", "sandboxes", "sessions"] as const;
export type Scope = (typeof SCOPES)[number];

/** What a link may do, and in which folders. */
export interface Grant {
  scopes: Scope[];
  roots: string[];
}

export const SCOPE_MEANINGS: Record<Scope, string> = {
  read: "read and search files in the roots",
  write: "create, edit and trash files in the roots",
  shell: "run any command, which amounts to your whole user account",
  destructive: "run commands that look like a recursive delete or a disk wipe",
  screen: "take screenshots",
  sandboxes: "manage the sandbox containers here and make them privileged, which amounts to all that Docker can do",
  sessions: "run agents and type into them, which amounts to your whole user account",
};

/** Reads scopes as users type them: separated by commas or spaces, in any letter case. */
export function parseScopes(words: string[]): Scope[] {
  const names = words.flatMap((word) => word.toLowerCase().split(/[\s,]+/)).filter((name) => name && name !== "none");
  const unknown = names.find((name) => !SCOPES.some((scope) => scope === name));
  if (unknown) throw new Error(`"${unknown}" is not a scope. The scopes are: ${SCOPES.join(", ")}.`);
  return SCOPES.filter((scope) => names.includes(scope));
}
