// A feed is a folder of static files on any server, and is trusted for nothing: `PLATFORM.json` holds a manifest and
// its Ed25519 signatures, and the manifest fixes the archive beside it by size and hash.
import { createPublicKey, verify } from "node:crypto";
import * as z from "zod";
import { BUILD_NAME } from "../platform/installation.ts";
import { versionSchema } from "../protocol/upgrade-contract.ts";
import { fetchSmall } from "./download.ts";
import type { Route } from "./hub-url.ts";

export const PLATFORM = `${process.platform}-${process.arch}`;
export const MANIFEST_FORMAT = 1;
/** The one folder in an archive. */
export const ARCHIVE_ROOT = "towline";
const MAX_MANIFEST_BYTES = 64 * 1024;
const MAX_ARCHIVE_BYTES = 1024 ** 3;

const manifestSchema = z.object({
  version: versionSchema,
  build: z.string().max(100).regex(BUILD_NAME),
  platform: z.string().regex(/^[a-z0-9]+-[a-z0-9]+$/),
  size: z.number().int().positive().max(MAX_ARCHIVE_BYTES),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  expires: z.iso.datetime(),
});
export type Manifest = z.infer<typeof manifestSchema>;

/** The manifest stays text, so that the bytes which were signed are the bytes which are checked. */
const envelopeSchema = z.object({
  format: z.literal(MANIFEST_FORMAT),
  manifest: z.string(),
  signatures: z.array(z.string()).max(16),
});
export type Envelope = z.infer<typeof envelopeSchema>;

/** A public key as it is written down: its 32 bytes in hex. */
export const publicKeySchema = z.string().regex(/^[0-9a-f]{64}$/, "A public key is 64 hex digits");

/** What a release knows of its successors. */
export const releaseSchema = z.object({
  format: z.literal(1),
  keys: z.array(publicKeySchema),
  feed: z.string().optional(),
});
export type Release = z.infer<typeof releaseSchema>;

declare const verified: unique symbol;
export type VerifiedManifest = Manifest & { [verified]: true };

export function archiveName({ version, platform }: Pick<Manifest, "version" | "platform">): string {
  return `towline-${version}-${platform}.tar.gz`;
}

/** A signature for a manifest can stand for nothing else that the key signs. */
export function signedBytes(manifest: string): Buffer {
  return Buffer.from(`towline release manifest ${MANIFEST_FORMAT}\n${manifest}`);
}

export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

/** Reads a feed's URL as a user typed it. Plain http will do, since all that comes from it is signed. */
export function parseFeedUrl(typed: string): Route {
  const url = URL.parse(typed.trim());
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password || url.search)
    throw new Error(
      `"${typed}" is not a feed's URL. Give a folder's, with no login in it: https://example.com/towline`,
    );
  const pin = new URLSearchParams(url.hash.slice(1)).get("sha256")?.toLowerCase();
  return { url: url.origin + url.pathname.replace(/\/+$/, ""), pin };
}

export function feedFile({ url, pin }: Route, name: string): Route {
  return { url: `${url}/${name}`, pin };
}

export async function fetchManifest(feed: Route, keys: string[]): Promise<VerifiedManifest> {
  return verifyManifest(await fetchSmall(feedFile(feed, `${PLATFORM}.json`), MAX_MANIFEST_BYTES), keys);
}

export function verifyManifest(bytes: Uint8Array, keys: string[], now = Date.now()): VerifiedManifest {
  const envelope = parse(envelopeSchema, new TextDecoder().decode(bytes));
  if (!keys.some((key) => isSignedBy(envelope, key)))
    throw new Error("its manifest is not signed by a key that this build trusts");
  const manifest = parse(manifestSchema, envelope.manifest);
  if (manifest.platform !== PLATFORM) throw new Error(`its manifest is for ${manifest.platform}, not ${PLATFORM}`);
  if (Date.parse(manifest.expires) <= now)
    throw new Error(`its manifest expired on ${manifest.expires}; its publisher must renew it, or this clock is wrong`);
  return manifest as VerifiedManifest;
}

/** For whoever publishes the file, and has no key to check it with. */
export function unverifiedManifest(bytes: Uint8Array): Manifest {
  return parse(manifestSchema, parse(envelopeSchema, new TextDecoder().decode(bytes)).manifest);
}

function isSignedBy({ manifest, signatures }: Envelope, key: string): boolean {
  const x = Buffer.from(key, "hex").toString("base64url");
  const publicKey = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  return signatures.some((signature) => verify(null, signedBytes(manifest), publicKey, Buffer.from(signature, "hex")));
}

function parse<Value>(schema: z.ZodType<Value>, text: string): Value {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const where = error instanceof z.core.$ZodError ? `see "${error.issues[0]?.path.join(".")}"` : "it is not JSON";
    throw new Error(`its manifest cannot be read (${where})`);
  }
}
