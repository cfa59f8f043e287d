// Fetches one package with the user's own npm, so that their registry, proxy and login apply.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { loginEnvironment } from "../../../platform/login-environment.ts";
import { stateFolder } from "../../../platform/paths.ts";
import { noteGroup, signalGroup } from "../../../platform/process-group.ts";
import { tunable } from "../../../platform/time.ts";
import { versionSchema } from "../../../protocol/fleet.ts";
import { programFolder } from "../../../state/software.ts";

export interface Release {
  package: string;
  version: string;
  integrity: string;
}

const LOOKUP_MS = 120_000;
const INSTALL_MS = 15 * 60_000;
const PROBE_MS = tunable("TOWLINE_PROBE_MS", 60_000);
const QUIETLY = ["--no-audit", "--no-fund", "--no-update-notifier", "--no-color", "--loglevel=error", "--global=false"];
const SHA512 = /(^| )sha512-/;

const manifestSchema = z.object({ version: versionSchema, dist: z.object({ integrity: z.string().optional() }) });
const lockSchema = z.object({
  packages: z.record(z.string(), z.object({ integrity: z.string().optional(), inBundle: z.boolean().optional() })),
});

/** What the registry has under a version, or as its latest. */
export async function findRelease(name: string, version?: string): Promise<Release> {
  const wanted = `${name}@${version ?? "latest"}`;
  const text = await npm(stateFolder("software"), ["view", wanted, "--json", "--prefer-online"], LOOKUP_MS);
  const manifest = manifestSchema.safeParse([JSON.parse(text || "null")].flat()[0]).data;
  if (!manifest || manifest.version !== (version ?? manifest.version)) throw new Error(`the registry has no ${wanted}`);
  const { integrity = "" } = manifest.dist;
  if (!SHA512.test(integrity)) throw new Error(`the registry gives no SHA-512 for ${wanted}`);
  return { package: name, version: manifest.version, integrity };
}

/** Nothing that was fetched runs before all of it is checked, and then only the agent's own install script does. */
export async function installRelease(program: string, release: Release): Promise<void> {
  const folder = stateFolder("software", program, release.version);
  const manifest = { private: true, dependencies: { [release.package]: release.version } };
  writeFileSync(path.join(folder, "package.json"), JSON.stringify(manifest));
  await npm(
    folder,
    ["install", "--ignore-scripts", "--package-lock", "--lockfile-version=3", "--include=optional"],
    INSTALL_MS,
  );
  const { packages } = lockSchema.parse(JSON.parse(readFileSync(path.join(folder, "package-lock.json"), "utf8")));
  if (packages[`node_modules/${release.package}`]?.integrity !== release.integrity)
    throw new Error("what was fetched does not have the SHA-512 that the registry gave");
  const [unchecked] =
    Object.entries(packages).find(
      ([place, { integrity = "", inBundle }]) => place && !inBundle && !/^sha\d+-/.test(integrity),
    ) ?? [];
  if (unchecked) throw new Error(`its dependency ${path.basename(unchecked)} has no checksum`);
  await npm(folder, ["rebuild", release.package, "--ignore-scripts=false"], INSTALL_MS);
  if (!existsSync(path.join(folder, "node_modules", ".bin", program)))
    throw new Error(`it has no program called ${program}`);
  if (process.platform === "win32") return;
  mkdirSync(programFolder(program, release.version));
  symlinkSync(`../node_modules/.bin/${program}`, path.join(programFolder(program, release.version), program));
}

/** The program must start on this machine, and be the version that it is taken for. */
export async function probe(program: string, version: string): Promise<void> {
  const folder = programFolder(program, version);
  const said = await run(path.join(folder, program), ["--version"], folder, PROBE_MS);
  if (!said.split(/[^\w.-]+/).some((word) => word.replace(/^v/, "") === version))
    throw new Error(`${program} --version says "${said.trim().slice(0, 200)}"`);
}

function npm(folder: string, args: string[], ms: number): Promise<string> {
  return run("npm", [...args, ...QUIETLY, `--prefix=${folder}`], folder, ms);
}

async function run(file: string, args: string[], cwd: string, ms: number): Promise<string> {
  const { execa } = await import("execa");
  const env = await loginEnvironment();
  const detached = process.platform !== "win32";
  const child = execa(file, args, { cwd, env, detached, extendEnv: false, stdin: "ignore", reject: false });
  const { pid } = child;
  const forget = pid === undefined ? undefined : noteGroup("sessions", pid);
  let isLate = false;
  const giveUp = setTimeout(() => {
    isLate = true;
    if (pid !== undefined) signalGroup(pid, "SIGKILL");
  }, ms);
  const result = await child;
  clearTimeout(giveUp);
  forget?.();
  if (!result.failed) return result.stdout;
  const what = `${path.basename(file)} ${args[0]}`;
  if (isLate) throw new Error(`${what} did not finish within ${ms / 1000} s`);
  if (result.code === "ENOENT") throw new Error(`${file} is not installed, or not on the login PATH`);
  const said = (result.stderr || result.shortMessage || "").replace(/^npm (error|ERR!) ?/gm, "").trim();
  throw new Error(`${what} failed: ${said.slice(0, 1000)}`);
}
