// The desktop's own trash, from which the file manager restores.
import { existsSync, lstatSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { codeOf, messageOf } from "../../../platform/errors.ts";
import { runProgram } from "../commands/program.ts";
import { POWERSHELL_FLAGS } from "../commands/shell-launch.ts";

const MACOS_SCRIPT = `function run([file]) {
  if (!$.NSFileManager.defaultManager.trashItemAtURLResultingItemURLError($.NSURL.fileURLWithPath(file), null, null))
    throw new Error("this disk has no Trash, or the file is locked");
}`;
// Windows deletes for good where a drive has no Recycle Bin.
const WINDOWS_SCRIPT = `$ErrorActionPreference = 'Stop'; $file = $env:TOWLINE_FILE
if ([IO.DriveInfo]::new($file).DriveType -ne 'Fixed') { throw 'this drive has no Recycle Bin' }
Add-Type -AssemblyName Microsoft.VisualBasic
$method = if (Test-Path -LiteralPath $file -PathType Container) { 'DeleteDirectory' } else { 'DeleteFile' }
[Microsoft.VisualBasic.FileIO.FileSystem]::$method($file, 'OnlyErrorDialogs', 'SendToRecycleBin')`;
/** Leaves room for a number and `.trashinfo` in a name of 255 bytes. */
const MAX_NAME_CHARACTERS = 56;

/** Moves a file, folder or link to the trash, and says where it is now. */
export async function moveToTrash(file: string): Promise<string> {
  if (process.platform === "darwin") {
    await runProgram("osascript", ["-l", "JavaScript", "-e", MACOS_SCRIPT, file]);
    return "the Trash";
  }
  if (process.platform === "win32") {
    await runProgram("powershell.exe", [...POWERSHELL_FLAGS, WINDOWS_SCRIPT], { env: { TOWLINE_FILE: file } });
    return "the Recycle Bin";
  }
  const homeTrash = path.join(process.env.XDG_DATA_HOME || path.join(homedir(), ".local", "share"), "Trash");
  try {
    return moveInto(homeTrash, file, file);
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
  }
  const top = topOfDisk(path.dirname(file));
  try {
    return moveInto(diskTrash(top), file, path.relative(top, file));
  } catch (error) {
    throw new Error(`${file} is on a disk without a usable trash (${messageOf(error)}), so it was left where it is.`);
  }
}

/** By the freedesktop.org rules, making the info file claims the name. */
function moveInto(trash: string, file: string, recordedPath: string): string {
  for (const part of ["files", "info"]) mkdirSync(path.join(trash, part), { recursive: true, mode: 0o700 });
  const now = new Date();
  const localTime = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  const info = `[Trash Info]\nPath=${recordedPath.split("/").map(encodeURIComponent).join("/")}\nDeletionDate=${localTime}\n`;
  const stem = [...path.basename(file)].slice(-MAX_NAME_CHARACTERS).join("");
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}.${number}`;
    const [target, infoFile] = [path.join(trash, "files", name), path.join(trash, "info", `${name}.trashinfo`)];
    if (lstatSync(target, { throwIfNoEntry: false }) || existsSync(infoFile)) continue;
    writeFileSync(infoFile, info, { flag: "wx", mode: 0o600 });
    try {
      renameSync(file, target);
      return target;
    } catch (error) {
      rmSync(infoFile, { force: true });
      throw codeOf(error) === "EINVAL" ? new Error(`${file} holds the trash itself, so it cannot go there.`) : error;
    }
  }
}

function topOfDisk(folder: string): string {
  const parent = path.dirname(folder);
  return parent === folder || statSync(parent).dev !== statSync(folder).dev ? folder : topOfDisk(parent);
}

function diskTrash(top: string): string {
  const uid = process.getuid?.();
  const trash = path.join(top, `.Trash-${uid}`);
  mkdirSync(trash, { recursive: true, mode: 0o700 });
  const stats = lstatSync(trash);
  if (!stats.isDirectory() || stats.uid !== uid) throw new Error(`${trash} is not this user's own folder`);
  return trash;
}
