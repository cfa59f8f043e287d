import { release } from "node:os";
import { runProgram } from "./commands/program.ts";

/** The WSL distribution that this process runs in. A service manager hides the name, which is then empty. */
export function wslDistro(): string | undefined {
  if (process.platform !== "linux") return undefined;
  return process.env.WSL_DISTRO_NAME || (/microsoft/i.test(release()) ? "" : undefined);
}

/** The distributions that `in` can name. Docker Desktop's own are not for running commands in. */
export async function wslDistros(): Promise<string[] | undefined> {
  if (process.platform !== "win32" && wslDistro() === undefined) return undefined;
  const listing = await runProgram("wsl.exe", ["--list", "--quiet"], { encoding: "utf16le", env: { WSL_UTF8: "0" } });
  return listing
    .split("\n")
    .map((name) => name.trim())
    .filter((name) => name !== "" && !name.startsWith("docker-desktop"));
}
