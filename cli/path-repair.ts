// Putting the launcher of a release on the user's PATH, and taking it off again.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { messageOf, unlessMissing } from "../platform/errors.ts";
import { launcherPath } from "../platform/installation.ts";
import { realPath, statePath } from "../platform/paths.ts";
import { powershellWord } from "../platform/powershell.ts";
import { shellWord } from "../platform/text.ts";
import { command } from "../supervisor/login-entry/managers.ts";
import { warn } from "./output.ts";

const inHome = (...parts: string[]): string => path.join(homedir(), ...parts);
const searchPath = (): string[] => (process.env.PATH ?? "").split(path.delimiter).filter(path.isAbsolute);
const linkPath = (): string => inHome(".local", "bin", "towline");

/** The `towline` that this terminal's PATH finds. */
export function commandOnPath(): string | undefined {
  return searchPath()
    .map((folder) => path.join(folder, path.basename(launcherPath())))
    .find((file) => existsSync(file));
}

export async function repairPath(): Promise<void> {
  if (commandOnPath()) return;
  try {
    if (process.platform === "win32") await editWindowsPath("add");
    else if (searchPath().includes(path.dirname(linkPath()))) return link();
    else for (const { file, line } of profiles().filter(({ used }) => used)) addLine(file, line);
    warn(`The towline command is on the PATH of new terminals. In this one, it is ${shellWord(launcherPath())}`);
  } catch (error) {
    warn(`Your PATH could not be changed (${messageOf(error)}). Add this folder to it: ${statePath("bin")}`);
  }
}

export async function restorePath(): Promise<void> {
  if (process.platform === "win32") return void (await editWindowsPath("remove"));
  if (existsSync(linkPath()) && realPath(linkPath()) === realPath(launcherPath())) rmSync(linkPath());
  for (const { file, line } of profiles()) {
    const bytes = unlessMissing(() => readFileSync(file));
    const start = bytes?.indexOf(line) ?? -1;
    if (!bytes || start < 0) continue;
    const rest = Buffer.concat([bytes.subarray(0, start), bytes.subarray(start + Buffer.byteLength(line))]);
    writeFileAtomic(realPath(file), rest, statSync(file).mode & 0o777);
  }
}

function link(): void {
  mkdirSync(path.dirname(linkPath()), { recursive: true });
  // No command was found there, so a link of that name leads nowhere.
  if (unlessMissing(() => readlinkSync(linkPath()))) rmSync(linkPath());
  symlinkSync(launcherPath(), linkPath());
}

function addLine(file: string, line: string): void {
  const text = unlessMissing(() => readFileSync(file, "utf8")) ?? "";
  if (text.includes(line)) return;
  mkdirSync(path.dirname(file), { recursive: true });
  appendFileSync(file, text === "" || text.endsWith("\n") ? line : `\n${line}`);
}

/** Every profile that may hold our line, and whether this user's shells read it. */
function profiles(): { file: string; line: string; used: boolean }[] {
  const shell = path.basename(process.env.SHELL ?? "");
  const bin = shellWord(statePath("bin"));
  const line = `case ":$PATH:" in *:${bin}:*) ;; *) export PATH=${bin}:"$PATH" ;; esac # Towline\n`;
  const ifPresent = (name: string) => ({ file: inHome(name), line, used: existsSync(inHome(name)) });
  const fishBin = `'${statePath("bin").replace(/['\\]/g, "\\$&")}'`;
  return [
    { file: inHome(".profile"), line, used: true },
    ...[".bash_profile", ".bash_login"].map(ifPresent),
    { file: inHome(".bashrc"), line, used: shell === "bash" },
    { file: path.join(process.env.ZDOTDIR || homedir(), ".zshenv"), line, used: shell === "zsh" },
    {
      file: path.join(process.env.XDG_CONFIG_HOME || inHome(".config"), "fish", "conf.d", "towline.fish"),
      line: `contains ${fishBin} $PATH; or set -gx PATH ${fishBin} $PATH # Towline\n`,
      used: shell === "fish",
    },
  ];
}

/** The registry value is edited as it is stored, so that its %VARIABLES% stay unexpanded. */
function editWindowsPath(change: "add" | "remove"): Promise<string> {
  const script = `$bin = ${powershellWord(statePath("bin"))}
$key = [Microsoft.Win32.Registry]::CurrentUser.OpenSubKey('Environment', $true)
$parts = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' | Where-Object { $_ -and $_ -ne $bin })
$key.SetValue('Path', ($parts${change === "add" ? " + $bin" : ""}) -join ';', 'ExpandString')
[Environment]::SetEnvironmentVariable('TOWLINE_PATH_CHANGED', [NullString]::Value, 'User')`;
  const encoded = Buffer.from(script, "utf16le").toString("base64");
  return command("powershell", "-NoProfile", "-NonInteractive", "-EncodedCommand", encoded);
}
