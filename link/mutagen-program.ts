// Mutagen itself: the one that is set or installed, or else the official release.
import { execFile } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdtempSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { bundlePath } from "../platform/build.ts";
import { messageOf, unlessMissing } from "../platform/errors.ts";
import { withLock } from "../platform/lock.ts";
import { stateFolder } from "../platform/paths.ts";
import { sha256 } from "../platform/secrets.ts";
import { MUTAGEN_VERSION } from "../protocol/ssh.ts";
import { download } from "./download.ts";
import type { UnpackJob } from "./unpack.thread.ts";

const RELEASES = `https://github.com/mutagen-io/mutagen/releases/download/v${MUTAGEN_VERSION}`;
const RELEASE_HASHES: Record<string, string> = {
  linux_amd64: "7735286c778cc438418209f24d03a64f3a0151c8065ef0fe079cfaf093af6f8f",
  linux_arm64: "bcba735aebf8cbc11da9b3742118a665599ac697fa06bc5751cac8dcd540db8a",
  darwin_amd64: "7d06f7d8fcfe90bc7e55cc834a2f2f20c2e0af9ea9bc35911fc4341ad56a9bbf",
  darwin_arm64: "6f810416d9e5fc4fd5e18431146f8b3c5a2056ba5a24f76c1e66da86eb3257e2",
};
const AGENTS = "mutagen-agents.tar.gz";
const MAX_RELEASE_BYTES = 256 * 1024 ** 2;
const MAX_UNPACKED_BYTES = 1024 ** 3;
const REMEDY = `Install Mutagen ${MUTAGEN_VERSION} with its ${AGENTS}, and put it on PATH or name it in TOWLINE_MUTAGEN.`;
const ARCHITECTURES: Record<string, string> = { x64: "amd64", x86_64: "amd64", aarch64: "arm64" };

export interface MutagenProgram {
  cli: string;
  /** The archive of its agents for each platform. */
  agents: string;
}

export interface FindOptions {
  onProgress?(receivedBytes: number): void;
  /** The SHA-256 of each platform's release. */
  hashes?: Record<string, string>;
}

/** Mutagen's name for a platform, from Node's words for it or `uname`'s. */
export function mutagenPlatform(system: string = process.platform, machine: string = process.arch): string {
  return `${system.toLowerCase()}_${ARCHITECTURES[machine] ?? machine}`;
}

/** A Mutagen of the one version that is spoken here. Nothing that was downloaded is unpacked before its hash is right. */
export async function findMutagen({ onProgress, hashes = RELEASE_HASHES }: FindOptions = {}): Promise<MutagenProgram> {
  if (process.platform === "win32") throw new Error("The Mutagen engine does not run on Windows. Run Towline in WSL.");
  const chosen = process.env.TOWLINE_MUTAGEN;
  if (chosen)
    return remember((await usable(chosen)) ?? refuse(`TOWLINE_MUTAGEN names ${chosen}, which is not usable.`));
  const own = path.join(stateFolder("mutagen"), MUTAGEN_VERSION);
  const folders = [
    own,
    stateFolder("mutagen"),
    ...(process.env.PATH ?? "").split(path.delimiter).filter(path.isAbsolute),
  ];
  for (const folder of folders) {
    const program = await usable(path.join(folder, "mutagen"));
    if (program) return remember(program);
  }
  const platform = mutagenPlatform();
  const hash = hashes[platform] ?? refuse(`No release of Mutagen is known for ${platform}.`);
  const url = `${process.env.TOWLINE_MUTAGEN_RELEASES || RELEASES}/mutagen_${platform}_v${MUTAGEN_VERSION}.tar.gz`;
  await makeOnce(own, async (folder) => {
    const file = `${own}.tar.gz`;
    await download({ from: { url }, file, sha256: hash, maxBytes: MAX_RELEASE_BYTES, onProgress });
    await unpackAside(file, folder, ["mutagen", AGENTS]).finally(() => rmSync(file));
  }).catch((error: unknown) => refuse(messageOf(error)));
  return (await usable(path.join(own, "mutagen"))) ?? refuse(`The Mutagen in ${own} does not run. Remove that folder.`);
}

/** The executable of Mutagen's agent for a platform. */
export async function mutagenAgent({ agents }: MutagenProgram, platform = mutagenPlatform()): Promise<string> {
  if (!/^[a-z0-9]+_[a-z0-9]+$/.test(platform)) throw new Error("Mutagen has no agent for the workspace's system.");
  const { size, mtimeMs } = statSync(agents);
  const folder = path.join(
    stateFolder("mutagen"),
    `${platform}-${sha256([agents, size, mtimeMs].join()).slice(0, 12)}`,
  );
  await makeOnce(folder, (staged) => unpackAside(agents, staged, [platform]));
  const agent = path.join(folder, platform);
  chmodSync(agent, 0o755);
  return agent;
}

async function usable(file: string): Promise<MutagenProgram | undefined> {
  if (!existsSync(file)) return undefined;
  const cli = realpathSync(file);
  const agents = [AGENTS, `../libexec/${AGENTS}`].map((name) => path.join(path.dirname(cli), name)).find(existsSync);
  const answer = await promisify(execFile)(cli, ["version"], { timeout: 30_000 }).catch(() => undefined);
  return agents && answer?.stdout.trim() === MUTAGEN_VERSION ? { cli, agents } : undefined;
}

/** A login entry starts the agent without the terminal's PATH and settings. */
function remember(program: MutagenProgram): MutagenProgram {
  const link = path.join(stateFolder("mutagen"), "mutagen");
  if (unlessMissing(() => readlinkSync(link)) === program.cli) return program;
  symlinkSync(program.cli, `${link}.${process.pid}`);
  renameSync(`${link}.${process.pid}`, link);
  return program;
}

function refuse(why: string): never {
  throw new Error(`${why} ${REMEDY}`);
}

/** A folder has its name only once it is whole. */
async function makeOnce(folder: string, make: (staged: string) => Promise<void>): Promise<void> {
  if (existsSync(folder)) return;
  await withLock(folder, async () => {
    if (existsSync(folder)) return;
    const scratch = mkdtempSync(`${folder}.new-`);
    try {
      await make(path.join(scratch, "whole"));
      renameSync(path.join(scratch, "whole"), folder);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  });
}

/** Unpacking a release takes seconds, in which this process must go on answering. */
async function unpackAside(archive: string, folder: string, only: string[]): Promise<void> {
  const { Piscina } = await import("piscina");
  const pool = new Piscina({ filename: bundlePath("link/unpack.thread"), name: "run", minThreads: 0, maxThreads: 1 });
  const job: UnpackJob = { archive, folder, limits: { only, maxBytes: MAX_UNPACKED_BYTES } };
  await pool.run(job).finally(() => pool.destroy());
}
