import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { MissingProgram } from "../commands/program.ts";
import { type OnLine, runLines } from "../commands/run-lines.ts";

/** An update downloads and builds an image of several gigabytes. */
const IC_MS = 60 * 60_000;

export async function runIc(args: string[], onLine: OnLine, signal?: AbortSignal): Promise<void> {
  const name = process.platform === "win32" ? "ic.exe" : "ic";
  const installed = [path.join(homedir(), ".intentic", "ic", "bin", name), `/usr/local/bin/${name}`];
  try {
    await runLines({ file: installed.find(existsSync) ?? name, args, timeoutMs: IC_MS, signal }, onLine);
  } catch (error) {
    if (!(error instanceof MissingProgram)) throw error;
    throw new Error(
      "This computer has no ic, in ~/.intentic/ic/bin, /usr/local/bin or on its login PATH. A sandbox's install command puts it there: run that again.",
    );
  }
}
