// The machine has the last word: what a link may do is its ceiling, cut down by what its hub pushed.

import path from "node:path";
import { isGitFolderName } from "../platform/git-folder.ts";
import { expandHome, isWithin, loginEntryPaths, ownPaths, realPath, statePath } from "../platform/paths.ts";
import { shellWord } from "../platform/text.ts";
import type { PushedScopes } from "../protocol/host-contract.ts";
import { type Grant, SCOPES, type Scope } from "../protocol/scopes.ts";
import type { Link } from "./device.ts";
import { fleetState } from "./fleet.ts";

/** A call that the limits forbid, as opposed to one that failed. */
export class Refusal extends Error {}

const MAX_PATH_LENGTH = 4096;
const foldCase =
  process.platform === "linux" ? (file: string): string => file : (file: string): string => file.toLowerCase();

export function ceilingOf(link: Link): Grant {
  return { scopes: SCOPES.filter((scope) => link.ceiling.scopes.includes(scope)), roots: link.ceiling.roots };
}

/** What one link may do at this moment. Links are resolved when it is made, so make a new one when either side changes. */
export class Permissions {
  readonly scopes: Scope[];
  /** Real paths. */
  readonly roots: string[];
  private readonly own = ownPaths().map(foldCase);

  /** `pushed` is absent until the hub has spoken on the current connection. */
  constructor(
    readonly link: Link,
    readonly pushed: PushedScopes | undefined,
  ) {
    // An intentic sandbox has no switch for reading, and an older one none for `destructive`: the ceiling decides.
    const isImplied = (scope: Scope): boolean => !link.towline && (scope === "read" || scope === "destructive");
    const isPushed = (scope: Scope): boolean =>
      pushed !== undefined && (pushed[scope] ?? (isImplied(scope) ? "on" : "off")) === "on";
    this.scopes = ceilingOf(link).scopes.filter(isPushed);
    const ceilingRoots = realRoots(trustedRoots(link.ceiling.roots));
    const named = (pushed?.roots ?? "")
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    const unnamed = link.towline ? ceilingRoots : realRoots(["~"]);
    this.roots = pushed ? commonRoots(ceilingRoots, named.length > 0 ? realRoots(named) : unnamed) : [];
  }

  has(scope: Scope): boolean {
    return this.scopes.includes(scope);
  }

  /** Throws a refusal that names what would allow the call. */
  need(scope: Scope): void {
    if (!this.has(scope)) throw new Refusal(this.refusal(scope));
  }

  /** Why a scope does not apply, and what would allow it. */
  refusal(scope: Scope): string {
    if (!this.link.ceiling.scopes.includes(scope))
      return `Refused: "${scope}" is not allowed on this machine. Its owner can allow it there with: ${this.allowCommand(scope)}`;
    const where = this.link.towline
      ? `with: towline hub grant ${shellWord(this.link.id)}`
      : "on this device's card in the sandbox.";
    return `Refused: the hub has not granted "${scope}" to this machine. Turn it on ${where}`;
  }

  /** A path as asked, with no link followed and nothing judged. A relative path starts at the first root. */
  absolute(asked: string): string {
    return path.resolve(this.roots[0] ?? path.sep, expandHome(asked));
  }

  /** The real path of a file within the roots. Use the result, not the input. */
  resolve(asked: string): string {
    if (asked.length > MAX_PATH_LENGTH || asked.includes("\0")) {
      throw new Refusal(`Refused: a path has at most ${MAX_PATH_LENGTH} characters, and no NUL.`);
    }
    if (this.roots.length === 0) {
      throw new Refusal(
        `Refused: no folder on this machine is open to this hub. Its owner can open one with: ${this.allowCommand("--root DIR")}`,
      );
    }
    const absolute = this.absolute(asked);
    const real = this.resolveLinks(absolute);
    if (this.isOwn(real))
      throw new Refusal(`Refused: ${asked} is part of Towline's own state, which no hub may touch.`);
    if (this.isInRoots(real)) return real;
    const remedy = realRoots(this.link.ceiling.roots).some((root) => isWithin(root, real))
      ? "The hub has narrowed them; widen them there."
      : `Its owner can open another with: ${this.allowCommand(`--root ${shellWord(path.dirname(absolute))}`)}`;
    throw new Refusal(
      `Refused: ${asked} is outside the folders that are open on this machine (${this.roots.join(", ")}). ${remedy}`,
    );
  }

  /** Like `resolve`, for a file tool: checks the scope, and without `shell` keeps out of `.git`, whose hooks run commands. */
  file(asked: string, scope: "read" | "write"): string {
    this.need(scope);
    const real = this.resolve(asked);
    if (this.hides(real)) {
      throw new Refusal(
        `Refused: ${asked} is inside .git, which needs the "shell" scope. The machine's owner can allow it with: ${this.allowCommand("shell")}`,
      );
    }
    return real;
  }

  /** Whether a walk of the roots must skip this real path. */
  hides(real: string): boolean {
    return this.isOwn(real) || (!this.has("shell") && real.split(path.sep).some(isGitFolderName));
  }

  /** Whether this real path may be read. */
  shows(real: string): boolean {
    return this.has("read") && this.isInRoots(real) && !this.hides(real);
  }

  /** Whether moving this real path away would take some of Towline's own state with it. */
  holdsOwnState(real: string): boolean {
    return holdsOwnState(real);
  }

  private isOwn(real: string): boolean {
    return this.own.some((own) => isWithin(own, foldCase(real)));
  }

  private isInRoots(real: string): boolean {
    return this.roots.some((root) => isWithin(root, real));
  }

  /** Why a path outside the roots cannot be resolved is not the hub's to know. */
  private resolveLinks(absolute: string): string {
    try {
      return realPath(absolute);
    } catch (error) {
      const parent = path.dirname(absolute);
      const nearest = parent === absolute ? parent : this.resolveLinks(parent);
      if (this.isInRoots(nearest) && !this.isOwn(nearest)) throw error;
      return nearest;
    }
  }

  private allowCommand(what: string): string {
    return `towline device allow ${what} --sandbox ${shellWord(this.link.sandboxId)}`;
  }
}

export function holdsOwnState(real: string): boolean {
  // A link on the way to the state counts too: without it, the same name would be an ordinary folder.
  const ways = [statePath(), ...Object.values(loginEntryPaths())].flatMap(stepsTo);
  return [...ownPaths(), ...ways].some((own) => isWithin(foldCase(real), foldCase(own)));
}

/** A confined program could turn a root that is reached through another root into a link to anywhere. */
function trustedRoots(roots: string[]): string[] {
  if (roots.length < 2) return roots;
  const { state, problem } = fleetState.read();
  if (!problem && state.confinedKinds.length + state.confinedLinks.length === 0) return roots;
  return roots.filter((root) => {
    const outer = realRoots(roots.filter((other) => other !== root));
    const steps = stepsTo(expandHome(root));
    return !steps.some((step) => outer.some((folder) => step !== folder && isWithin(folder, step)));
  });
}

function realRoots(roots: string[]): string[] {
  return roots
    .map(expandHome)
    .filter((root) => path.isAbsolute(root))
    .flatMap((root) => {
      try {
        return [realPath(root)];
      } catch {
        return [];
      }
    });
}

function commonRoots(ours: string[], theirs: string[]): string[] {
  const common = ours.flatMap((our) =>
    theirs.flatMap((their) => (isWithin(our, their) ? [their] : isWithin(their, our) ? [our] : [])),
  );
  return [...new Set(common)];
}

/** Each folder entry that a path passes through, with the links before it followed and its own not. */
function stepsTo(file: string): string[] {
  const parent = path.dirname(file);
  if (parent === file) return [];
  return [...stepsTo(parent), ...realRoots([parent]).map((real) => path.join(real, path.basename(file)))];
}
