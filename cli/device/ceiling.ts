import { existsSync, statSync } from "node:fs";
import { absolutePath } from "../../platform/paths.ts";
import { shellWord } from "../../platform/text.ts";
import { type Grant, parseScopes, SCOPE_MEANINGS, SCOPES } from "../../protocol/scopes.ts";
import { table, warn } from "../output.ts";
import { canAsk, question } from "../prompt.ts";

/** Folders as typed, made absolute. One that does not exist is a typing mistake more often than not. */
export function parseRoots(typed: string[]): string[] {
  const roots = typed.map((root) => {
    const folder = absolutePath(root);
    if (root !== "" && existsSync(folder) && statSync(folder).isDirectory()) return folder;
    throw new Error(
      `--root ${shellWord(root)} is not a folder that you can reach. Check the path, or make the folder first.`,
    );
  });
  return [...new Set(roots)];
}

/** The ceiling that the options give. With no `--allow` it is asked for on a terminal, and is otherwise nothing. */
export async function chooseCeiling(options: { allow?: string[]; root?: string[] }): Promise<Grant> {
  const roots = parseRoots(options.root ?? []);
  if (options.allow || !canAsk()) return { scopes: parseScopes(options.allow ?? []), roots };
  warn(
    "What may this hub do on this computer?",
    "",
    ...table(SCOPES.map((scope) => [`  ${scope}`, SCOPE_MEANINGS[scope]])),
    "",
  );
  const scopes = parseScopes([await question("Scopes, separated by commas", "none")]);
  if (scopes.length === 0 || roots.length > 0) return { scopes, roots };
  const folder = await question("Folder that it may use", "none");
  return { scopes, roots: folder === "none" ? [] : parseRoots([folder]) };
}

export function describeCeiling({ scopes, roots }: Grant): string[] {
  const whole = scopes.filter((scope) => scope === "shell" || scope === "sessions");
  const lines = [`Allowed: ${scopes.join(", ") || "nothing"}. Folders: ${roots.join(", ") || "none"}.`];
  if (whole.length > 0)
    lines.push(
      `With ${whole.join(" or ")}, whoever controls the hub has your whole user account, not just those folders.`,
    );
  if (scopes.length === 0 || roots.length === 0) lines.push("Allow more with: towline device allow SCOPE… --root DIR");
  return lines;
}
