// Listening sockets where there is no /proc, as on macOS.
import { execFile } from "node:child_process";

export interface ProgramListener {
  address: string;
  port: number;
  pid: number;
  command?: string;
  cwd?: string;
}

/** Empty where there is no `lsof`. */
export async function lsofListeners(): Promise<ProgramListener[]> {
  const sockets = parseLsof(await lsof("-iTCP", "-sTCP:LISTEN"));
  if (sockets.length === 0) return [];
  const folders = parseLsof(await lsof("-a", "-d", "cwd", "-p", [...new Set(sockets.map(({ pid }) => pid))].join()));
  return sockets.map(({ pid, command, type, name }) => {
    const host = name.slice(0, name.lastIndexOf(":")).replace(/^\[|\]$/g, "");
    return {
      address: host !== "*" ? host : type === "IPv6" ? "::" : "0.0.0.0",
      port: Number(name.slice(name.lastIndexOf(":") + 1)),
      pid,
      command,
      cwd: folders.find((folder) => folder.pid === pid)?.name,
    };
  });
}

/** It exits with 1 when it finds nothing, so only its output counts. */
function lsof(...args: string[]): Promise<string> {
  return new Promise((resolve) =>
    execFile("lsof", ["-nPw", "-Fpctn", ...args], { timeout: 10_000 }, (_error, stdout) => resolve(stdout)),
  );
}

function parseLsof(output: string): { pid: number; command?: string; type?: string; name: string }[] {
  const fields: Record<string, string> = {};
  return output.split("\n").flatMap((line) => {
    fields[line.charAt(0)] = line.slice(1);
    return line.startsWith("n")
      ? [{ pid: Number(fields.p), command: fields.c, type: fields.t, name: line.slice(1) }]
      : [];
  });
}
