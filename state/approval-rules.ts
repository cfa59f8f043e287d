// Standing answers to agents' questions. Only the machine's own CLI sets them.
import { statSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { isGitFolderName } from "../platform/git-folder.ts";
import { expandHome, isWithin, ownPaths, realPath } from "../platform/paths.ts";
import type { Tool } from "../protocol/transcript.ts";
import { StateFile } from "./state-file.ts";

export const ANY_KIND = "any";

const ruleSchema = z.looseObject({
  decision: z.enum(["allow", "deny"]),
  /** A tool kind, or `any`. */
  kind: z.string(),
  dir: z.string(),
});
export type Rule = z.infer<typeof ruleSchema>;

export const approvalRules = new StateFile(
  "approval-rules.json",
  1,
  z.looseObject({ rules: z.array(ruleSchema).default(() => []) }),
);

const FILE_KINDS = ["read", "edit", "delete", "move"];
/** An agent that may write its own settings may run anything. */
const AGENT_SETTINGS = /^\.(claude|codex|gemini|agents|mcp\.json|claude\.json)$/i;

export function describeRule({ decision, kind, dir }: Rule): string {
  return `${decision} ${kind} in ${dir}`;
}

/**
 * The rule that answers for a tool call in a session that runs in `dir`. A denial needs one of the call's places in
 * its folder, and wins; an allowance needs them all. What cannot be judged is left to a person.
 */
export function ruleFor(
  rules: Rule[],
  { kind, paths = [] }: Pick<Tool, "kind" | "paths">,
  dir: string,
): Rule | undefined {
  const isAboutFiles = FILE_KINDS.includes(kind);
  const named = paths.map((file) => resolved(file, dir));
  const places = isAboutFiles && named.length > 0 ? named : [resolved(dir), ...named];
  const fitting = rules.filter((rule) => rule.kind === kind || rule.kind === ANY_KIND);
  const holds = (rule: Rule) => (place?: string) =>
    place !== undefined && isWithin(resolved(rule.dir) ?? rule.dir, place);
  const denial = fitting.find((rule) => rule.decision === "deny" && places.some(holds(rule)));
  if (denial || (isAboutFiles && named.length === 0)) return denial;
  const closed = fitting.flatMap((rule) => (rule.decision === "deny" ? (resolved(rule.dir) ?? rule.dir) : []));
  if ((named.length > 0 ? named : places).some((place) => place && reachesFurther(kind, place, closed)))
    return undefined;
  return fitting.find(
    (rule) => rule.decision === "allow" && places.every((place) => holds(rule)(place) && !isGuarded(place ?? "", rule)),
  );
}

/** Whether a call that is given a folder may get at something in it that no rule allows. */
function reachesFurther(kind: Tool["kind"], place: string, closed: string[]): boolean {
  if (kind === "delete" || kind === "move") return statSync(place, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (kind !== "search" && !FILE_KINDS.includes(kind)) return false;
  // A pattern may reach whatever begins as it does.
  const wildcard = place.search(/[*?[{]/);
  return [...closed, ...ownPaths()].some((inner) =>
    wildcard < 0 ? isWithin(place, inner) : inner.startsWith(place.slice(0, wildcard)),
  );
}

function isGuarded(place: string, rule: Rule): boolean {
  const steps = path.relative(resolved(rule.dir) ?? rule.dir, place).split(path.sep);
  return (
    ownPaths().some((own) => isWithin(own, place)) ||
    steps.some((step) => isGitFolderName(step) || AGENT_SETTINGS.test(step))
  );
}

function resolved(given: string, dir = ""): string | undefined {
  try {
    const file = /^file:/i.test(given) ? fileURLToPath(given) : expandHome(given);
    // The parts are not joined by `path`, which would drop a `..` that comes after a link.
    return realPath(path.isAbsolute(file) ? file : dir + path.sep + file);
  } catch {
    return undefined;
  }
}
