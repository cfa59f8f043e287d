// The part of a repository's config that travels. It is a list of what is known to run nothing, and both ends apply it.
import { appendFileSync, constants, copyFileSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { git } from "../../../platform/git.ts";
import type { GitSettings } from "../../../protocol/move-contract.ts";

const HARMLESS = new RegExp(
  `^(${[
    "core\\.(repositoryformatversion|autocrlf|eol|safecrlf|whitespace|logallrefupdates|sparsecheckout(cone)?|quotepath)",
    "extensions\\.(objectformat|refstorage|partialclone|preciousobjects)",
    "remote\\..+\\.(url|pushurl|fetch|push|tagopt|prune|mirror|promisor|partialclonefilter|gh-resolved)",
    "remote\\.pushdefault",
    "branch\\..+\\.(remote|pushremote|merge|rebase|description)",
    "submodule\\.(.+\\.(url|branch|ignore)|(.+\\.)?active|recurse)",
    "user\\.(name|email|signingkey)",
    "(commit|tag)\\.gpgsign|gpg\\.format",
    "pull\\.(rebase|ff)|push\\.(default|autosetupremote|followtags)|fetch\\.prune|rebase\\.(autostash|autosquash)",
    "merge\\.(conflictstyle|ff)|rerere\\.enabled|index\\.(sparse|version)|status\\.showuntrackedfiles",
    "lfs\\.repositoryformatversion",
  ].join("|")})$`,
);
/** These describe one disk or layout, and the destination has its own. */
const LOCAL = /^(core\.(bare|worktree|filemode|ignorecase|symlinks|precomposeunicode)|extensions\.worktreeconfig)$/;
const NAMES_A_REMOTE = /\.(url|pushurl|remote|pushremote|pushdefault|partialclone)$/;
/** `helper::address` runs a program, and a leading dash is an option to one. */
const RUNS_A_COMMAND = /^(-|[\w+.-]*::|(ext|fd):)/i;
/** A password, or a token in the place of the user's name. */
const CREDENTIAL = /^(https?:\/\/)([^/@]*:[^/]*|[^/@]{32,})@/i;

export async function readSettings(files: string[]): Promise<GitSettings> {
  const settings: GitSettings = [];
  for (const file of files.filter(existsSync)) {
    const listed = await git(["config", "--file", file, "--list", "-z"], { cwd: path.parse(file).root });
    for (const item of listed.split("\0").filter(Boolean)) {
      const [key = "", value = "true"] = item.split(/\n(.*)/s);
      settings.push([key, value]);
    }
  }
  return settings;
}

/** What may travel, and the keys of what may not. */
export function portable(settings: GitSettings): { kept: GitSettings; left: string[] } {
  const kept: GitSettings = [];
  const left = new Set<string>();
  for (const [key, value] of settings) {
    const isRemote = NAMES_A_REMOTE.test(key);
    if (!HARMLESS.test(key) || (key + value).includes("\0") || (isRemote && RUNS_A_COMMAND.test(value))) {
      if (!LOCAL.test(key)) left.add(key);
      continue;
    }
    if (isRemote && CREDENTIAL.test(value)) left.add(`the password in ${key}`);
    kept.push([key, isRemote ? value.replace(CREDENTIAL, "$1") : value]);
  }
  return { kept, left: [...left] };
}

/** Brings the portable part of a config into line, in one step. All the rest of it stays as it is. */
export async function writeSettings(file: string, sent: GitSettings, modeless: boolean): Promise<void> {
  const wanted = byKey(portable(sent).kept);
  const present = byKey(portable(await readSettings([file])).kept);
  const differs = (key: string): boolean => JSON.stringify(wanted.get(key)) !== JSON.stringify(present.get(key));
  const staged = `${file}.towline.lock`;
  // Whoever worked in the folder may have left a link under that name.
  rmSync(staged, { force: true });
  if (existsSync(file)) copyFileSync(file, staged, constants.COPYFILE_EXCL);
  else {
    writeFileSync(staged, "", { flag: "wx" });
    const foldsCase = existsSync(path.join(path.dirname(staged), path.basename(staged).toUpperCase()));
    const own = [`bare = false`, `filemode = ${!modeless}`];
    if (foldsCase) own.push("ignorecase = true");
    if (process.platform === "darwin") own.push("precomposeunicode = true");
    writeFileSync(staged, `[core]\n\t${own.join("\n\t")}`);
  }
  for (const key of [...present.keys()].filter(differs))
    await git(["config", "--file", staged, "--unset-all", key], { cwd: path.parse(file).root });
  const added = [...wanted].filter(([key]) => differs(key));
  if (added.length > 0) appendFileSync(staged, textOf(added));
  renameSync(staged, file);
}

function byKey(settings: GitSettings): Map<string, string[]> {
  const values = new Map<string, string[]>();
  for (const [key, value] of settings) {
    if (!values.has(key)) values.set(key, []);
    values.get(key)?.push(value);
  }
  return values;
}

function textOf(settings: [key: string, values: string[]][]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  let [text, last] = ["", ""];
  for (const [key, values] of settings) {
    const [section, ...middle] = key.split(".");
    const name = middle.pop();
    const header = middle.length > 0 ? `[${section} ${quoted(middle.join("."))}]` : `[${section}]`;
    if (header !== last) text += `\n${header}`;
    last = header;
    for (const value of values) text += `\n\t${name} = ${quoted(value)}`;
  }
  return `${text}\n`;
}
