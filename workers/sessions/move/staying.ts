// Which untracked files stay behind, and the patterns that bring them along.
import ignore, { type Ignore } from "ignore";
import { REBUILDABLE_NAMES, SECRET_NAMES } from "../../../replica/ignores.ts";

export const REASONS = {
  secret: "may be a secret",
  output: "build output",
  ignored: "ignored by git",
  link: "a link that leads out of the folder",
  special: "a socket, pipe or device",
  own: "Towline's own state",
  broken: "not a repository that git can read",
} as const;

const OUTPUT = new Set([...REBUILDABLE_NAMES, "target", ".gradle", ".tox", ".lake", ".mypy_cache", ".pytest_cache"]);
const SECRET =
  /^(\.env\.(?!.*(example|sample|template|dist)$).+|\.envrc|.*\.(pem|key|p12|pfx|keystore|tfstate)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.(ssh|aws|gnupg|kube|docker|azure|npmrc|netrc|pypirc|pgpass|git-credentials|claude\.json|codex)|(\.?credentials|oauth_creds)(\.json)?|secrets?\.(json|ya?ml|toml))$/i;

export const isSecret = (name: string): boolean => SECRET_NAMES.includes(name) || SECRET.test(name);

export const isOutput = (name: string): boolean => OUTPUT.has(name);

/** The pattern that matches one path and no other. */
export const patternFor = (file: string): string => `/${file.replace(/[\\*?[\]]| $/g, "\\$&")}`;

export class Includes {
  private readonly matcher: Ignore;
  private readonly patterns: string[];

  constructor(patterns: string[]) {
    this.patterns = patterns.map((pattern) => pattern.normalize().replace(/^\.\//, "/"));
    this.matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(this.patterns);
  }

  has(file: string, isFolder: boolean): boolean {
    return this.patterns.length > 0 && this.matcher.ignores(file.normalize() + (isFolder ? "/" : ""));
  }

  /** Whether a pattern spells out a path below this folder. */
  leadsInto(folder: string): boolean {
    const start = `${patternFor(folder.normalize())}/`;
    return this.patterns.some((pattern) => pattern.startsWith(start) || `/${pattern}`.startsWith(start));
  }
}
