// Which program runs a command line, on this side of WSL or the other.
import path from "node:path";

export const POWERSHELL_FLAGS = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command"];

export interface Side {
  platform: NodeJS.Platform;
  shell: string;
  /** The WSL distribution that this process runs in. */
  distro?: string;
}

export interface Launch {
  file: string;
  args: string[];
  /** The folder on this side to start in. A folder on the other side is in the arguments. */
  cwd?: string;
}

export function shellLaunch(side: Side, call: { command: string; cwd?: string; in?: string }): Launch {
  const { command, cwd, in: target } = call;
  const onWindows = side.platform === "win32";
  const here = onWindows ? ["windows"] : side.distro === undefined ? [] : ["wsl", `wsl:${side.distro}`];
  if (target === undefined || here.includes(target))
    return onWindows
      ? { ...powershell(command), file: side.shell, cwd }
      : { file: side.shell, args: ["-c", command], cwd };
  if (here.length === 0) throw new Error(`This computer is neither Windows nor WSL, so leave out "in".`);
  if (target === "windows") {
    if (cwd === undefined || path.posix.isAbsolute(cwd)) return { ...powershell(command), cwd };
    // PowerShell takes typographic apostrophes for quotes too.
    const quoted = cwd.replace(/['\u2018-\u201b]/g, "$&$&");
    return powershell(`Set-Location -ErrorAction Stop -LiteralPath '${quoted}'; ${command}`);
  }
  const distro = target.slice("wsl:".length);
  return {
    file: "wsl.exe",
    args: [...(distro ? ["-d", distro] : []), "--cd", cwd ?? "~", "--exec", "sh", "-lc", command],
  };
}

function powershell(command: string): Launch {
  const utf8Output = "try { [Console]::OutputEncoding = [Text.UTF8Encoding]::new() } catch {}";
  return { file: "powershell.exe", args: [...POWERSHELL_FLAGS, `${utf8Output}\n${command}`] };
}
