import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { archiveName, type Manifest, PLATFORM } from "../../link/feed.ts";
import { copyProgram } from "../../platform/program-copy.ts";
import { shellWord } from "../../platform/text.ts";
import { buildArchive } from "../../scripts/release-archive.ts";
import { generateKey, publicKeyOf, signManifest } from "../../scripts/release-keys.ts";
import { buildFolder, type Computer } from "./computer.ts";
import type { TestHub } from "./hub.ts";
import type { World } from "./world.ts";

export type TestRelease = Omit<Manifest, "expires"> & { file: string };

export interface ReleaseOptions {
  /** Include Node itself. By default a script stands in for it, which saves packing 100 MB. */
  whole?: boolean;
  /** Code that runs first in these bundles, such as `supervisor-main`. */
  faults?: Record<string, string>;
  keys?: string[];
}

/** Builds and signs releases of this checkout, and puts them in a feed's folder. */
export class Publisher {
  readonly key;
  readonly feed: string;
  private readonly computer: Computer;
  private builds = 0;

  constructor(private readonly world: World) {
    this.computer = world.computer();
    this.key = generateKey(this.computer.path("key.pem"));
    this.feed = this.computer.folder("feed");
  }

  hub(...args: string[]): Promise<TestHub> {
    return this.world.hub({ args: ["--feed", this.feed, ...args] });
  }

  async build(version: string, { whole, faults, keys }: ReleaseOptions = {}): Promise<TestRelease> {
    const script = `#!/bin/sh\nexec ${shellWord(process.execPath)} "$@"\n`;
    const out = this.computer.folder(`build-${this.builds++}`, { node: script });
    const bundles = faults ? path.join(out, "bundles") : buildFolder;
    if (faults) copyProgram(buildFolder, bundles);
    for (const [name, code] of Object.entries(faults ?? {}))
      writeFileSync(`${bundles}/${name}.cjs`, `${code};\n${readFileSync(`${bundles}/${name}.cjs`, "utf8")}`);
    const node = whole ? process.execPath : path.join(out, "node");
    const release = { format: 1 as const, keys: keys ?? [publicKeyOf(this.key)] };
    const manifest = await buildArchive({ out, version, release, node, level: 0, bundles });
    return { ...manifest, file: path.join(out, archiveName(manifest)) };
  }

  /** Offers a release, with any fields of its manifest changed. */
  publish({ file, ...fields }: TestRelease, changes: Partial<Manifest> = {}, keys = [this.key]): void {
    const manifest = { ...fields, expires: new Date(Date.now() + 86_400_000).toISOString(), ...changes };
    copyFileSync(file, path.join(this.feed, archiveName(manifest)));
    writeFileSync(path.join(this.feed, `${PLATFORM}.json`), signManifest(manifest, keys));
  }
}

export const QUICK_TRIALS = { TOWLINE_STEADY_MS: "300" };

/** Runs a hub's one-liner on a computer, whose commands from then on go through the installed launcher. */
export async function installFrom(hub: TestHub, computer: Computer, name: string, ...options: string[]) {
  const { install } = await hub.api.machine.pair({ name });
  computer.start = (...args) => computer.spawn(computer.state("bin", "towline"), args);
  return computer.spawn("/bin/sh", ["-c", [install.sh, ...options.map(shellWord)].join(" ")]).ended;
}

export function storedBuilds(computer: Computer): string[] {
  return readdirSync(computer.state("program", "builds")).sort();
}

/** The build that the launcher starts. */
export function committedBuild(computer: Computer): string {
  return readFileSync(computer.state("program", "current"), "utf8").trim().split(" ")[1];
}
