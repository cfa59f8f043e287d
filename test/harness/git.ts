import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";

const IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"];

/** Runs git in a folder as a user would, and gives its output. */
export function git(folder: string, ...args: string[]): string {
  return execFileSync("git", [...IDENTITY, ...args], { cwd: folder, stdio: "pipe" })
    .toString()
    .trimEnd();
}

/** Writes the files and commits them alone. It gives the commit. */
export function commit(folder: string, files: Record<string, string>, ...options: string[]): string {
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
    writeFileSync(path.join(folder, file), content);
  }
  git(folder, "add", "--", ...Object.keys(files));
  git(folder, "commit", "-qm", `Change ${Object.keys(files).join(", ")}`, ...options);
  return git(folder, "rev-parse", "HEAD");
}
