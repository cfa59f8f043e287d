import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type Envelope, MANIFEST_FORMAT, type Manifest, signedBytes } from "../link/feed.ts";
import { codeOf, messageOf } from "../platform/errors.ts";

/** Writes a new private key. One that exists is never overwritten: the releases that trust it would be stranded. */
export function generateKey(file: string): KeyObject {
  const { privateKey } = generateKeyPairSync("ed25519");
  mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(file, privateKey.export({ type: "pkcs8", format: "pem" }), { flag: "wx", mode: 0o600 });
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? new Error(`${file} exists already. Give the new key another name.`) : error;
  }
  return privateKey;
}

export function readKey(file: string): KeyObject {
  try {
    const key = createPrivateKey(new TextDecoder().decode(readFileSync(file)));
    if (key.asymmetricKeyType !== "ed25519") throw new Error(`it is ${key.asymmetricKeyType}`);
    return key;
  } catch (error) {
    const remedy = "Make one with: npm run release -- keygen FILE";
    throw new Error(`${file} is not an Ed25519 private key (${messageOf(error)}). ${remedy}`);
  }
}

export function publicKeyOf(key: KeyObject): string {
  return Buffer.from(createPublicKey(key).export({ format: "jwk" }).x ?? "", "base64url").toString("hex");
}

export function signManifest(fields: Manifest, keys: KeyObject[]): string {
  const manifest = JSON.stringify(fields);
  const signatures = keys.map((key) => sign(null, signedBytes(manifest), key).toString("hex"));
  const envelope: Envelope = { format: MANIFEST_FORMAT, manifest, signatures };
  return `${JSON.stringify(envelope, null, 2)}\n`;
}
