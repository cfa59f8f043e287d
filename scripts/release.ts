import "./build-folder.ts";
import type { KeyObject } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";
import { Command } from "commander";
import * as z from "zod";
import { repeated, wholeNumber } from "../cli/command.ts";
import { archiveName, type Manifest, PLATFORM, parseFeedUrl, releaseSchema, verifyManifest } from "../link/feed.ts";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { build } from "../platform/build.ts";
import { messageOf } from "../platform/errors.ts";
import { absolutePath } from "../platform/paths.ts";
import { parseDuration } from "../platform/time.ts";
import { versionSchema } from "../protocol/upgrade-contract.ts";
import { buildArchive } from "./release-archive.ts";
import { generateKey, publicKeyOf, readKey, signManifest } from "./release-keys.ts";

interface SigningOptions {
  key: string[];
  out: string;
  valid: string;
}

interface BuildOptions extends SigningOptions {
  trust?: string[];
  feed?: string;
  version: string;
  node: string;
  level: number;
}

const program = new Command("npm run release --");
const signing = (command: Command): Command =>
  command
    .requiredOption("--key <file>", "a private key to sign with; may be repeated (make one with keygen)", repeated)
    .option("--out <dir>", "the feed's folder", "release")
    .option("--valid <time>", "how long until the manifest expires", "90d");

signing(program.command("build", { isDefault: true }).description("make and sign this platform's release"))
  .option(
    "--trust <public key>",
    "a key that may sign the next release; may be repeated; by default the signers",
    repeated,
  )
  .option("--feed <url>", "where the release looks for its successors, beside its hubs")
  .option("--version <x.y.z>", "the version", build.version)
  .option("--node <file>", "the Node to include", process.execPath)
  .option("--level <n>", "the gzip level", wholeNumber(0, 9), 9)
  .action(buildRelease);
signing(program.command("renew").description("sign this platform's manifest again, with a later expiry")).action(renew);
program
  .command("keygen <file>")
  .description("write a new private key, and print its public key")
  .action((file: string) => console.log(publicKeyOf(generateKey(absolutePath(file)))));

async function buildRelease(options: BuildOptions): Promise<void> {
  const { keys, publish } = publisher(options);
  const { feed, node, level } = options;
  if (feed !== undefined) parseFeedUrl(feed);
  const release = releaseSchema.parse({ format: 1, keys: options.trust ?? keys.map(publicKeyOf), feed });
  const version = versionSchema.parse(options.version);
  publish(await buildArchive({ out: absolutePath(options.out), version, release, node: absolutePath(node), level }));
}

function renew(options: SigningOptions): void {
  const { keys, file, publish } = publisher(options);
  try {
    // The feed's server is trusted for nothing, so only what one of these keys has signed is signed again.
    publish(verifyManifest(readFileSync(file), keys.map(publicKeyOf), 0));
  } catch (error) {
    throw new Error(`${file} was not renewed: ${messageOf(error)}.`);
  }
}

function publisher(options: SigningOptions): {
  keys: KeyObject[];
  file: string;
  publish(manifest: Omit<Manifest, "expires">): void;
} {
  const keys = options.key.map((file) => readKey(absolutePath(file)));
  const expires = new Date(Date.now() + parseDuration(options.valid)).toISOString();
  const file = path.join(absolutePath(options.out), `${PLATFORM}.json`);
  const publish = (manifest: Omit<Manifest, "expires">): void => {
    writeFileAtomic(file, signManifest({ ...manifest, expires }, keys), 0o644);
    console.log(`${file} offers ${archiveName(manifest)} (${manifest.size} bytes) until ${expires}.`);
  };
  return { keys, file, publish };
}

await program.parseAsync().catch((error: unknown) => {
  console.error(error instanceof z.core.$ZodError ? z.prettifyError(error) : messageOf(error));
  process.exitCode = 1;
});
