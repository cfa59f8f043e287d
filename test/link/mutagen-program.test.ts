import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { findMutagen, mutagenAgent, mutagenPlatform } from "../../link/mutagen-program.ts";
import { sha256 } from "../../platform/secrets.ts";
import { archiveOf } from "../harness/archive.ts";
import { findProgram, testWorld } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";

const installed = findProgram("mutagen");
const platform = mutagenPlatform();
let home: string;

/** A release that starts the installed Mutagen, so that it is small. */
function release(): Buffer {
  const agents = archiveOf([
    { path: platform, content: "agent" },
    { path: "plan9_386", content: "other" },
  ]);
  const cli = { path: "mutagen", mode: 0o755, content: `#!/bin/sh\nexec ${installed} "$@"\n` };
  return archiveOf([cli, { path: "mutagen-agents.tar.gz", content: agents }]);
}

async function serve(archive: Buffer): Promise<string[]> {
  const asked: string[] = [];
  const { url } = await mockServer(testWorld(), (request, response) => {
    asked.push(request.url ?? "");
    response.end(archive);
  });
  vi.stubEnv("TOWLINE_MUTAGEN_RELEASES", url);
  return asked;
}

describe.skipIf(!installed)("finding Mutagen (needs mutagen)", () => {
  beforeEach(() => {
    home = mkdtempSync(path.join(tmpdir(), "towline-mutagen-"));
    vi.stubEnv("TOWLINE_HOME", home);
    vi.stubEnv("PATH", home);
  });
  afterEach(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });

  test("downloads the release once, with progress, and takes one platform's agent out of it", async () => {
    const archive = release();
    const asked = await serve(archive);
    const options = { hashes: { [platform]: sha256(archive) }, onProgress: vi.fn() };
    const [program, again] = await Promise.all([findMutagen(options), findMutagen(options)]);
    expect([again, asked]).toEqual([program, [`/mutagen_${platform}_v0.18.1.tar.gz`]]);
    expect(options.onProgress).toHaveBeenLastCalledWith(archive.length);
    expect(readFileSync(await mutagenAgent(program), "utf8")).toBe("agent");
    await expect(mutagenAgent(program, mutagenPlatform("Linux", "aarch64x"))).rejects.toThrow("lacks linux_aarch64x");
    await expect(mutagenAgent(program, "../x_y")).rejects.toThrow("no agent");
  });

  test("keeps nothing of a download that has not the pinned hash", async () => {
    await serve(release());
    await expect(findMutagen()).rejects.toThrow(/expected SHA-256.*TOWLINE_MUTAGEN/);
    expect(readdirSync(path.join(home, "mutagen"))).toEqual([]);
  });

  test("remembers the one on PATH, and never passes over a setting that is wrong", async () => {
    const asked = await serve(release());
    vi.stubEnv("PATH", path.dirname(installed ?? ""));
    await findMutagen();
    vi.stubEnv("PATH", home);
    expect((await findMutagen()).cli).toBe(realpathSync(installed ?? ""));
    vi.stubEnv("TOWLINE_MUTAGEN", process.execPath);
    await expect(findMutagen()).rejects.toThrow("is not usable");
    expect([asked, existsSync(path.join(home, "mutagen", "0.18.1"))]).toEqual([[], false]);
  });
});
