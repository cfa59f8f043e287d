import { createHash, createHmac, randomBytes } from "node:crypto";

export function newSecret(prefix: string): string {
  return prefix + randomBytes(32).toString("base64url");
}

export function sha256(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}

/** The public name of a token, by which a machine asks a hub for proof. It reveals neither the token nor its hash. */
export function keyId(tokenHash: string): string {
  return sha256(`towline key id ${tokenHash}`).slice(0, 32);
}

/** What only a holder of the token's hash can compute. `channel` ties the proof to one TCP connection. */
export function hubProof(tokenHash: string, nonce: string, channel: string): string {
  return createHmac("sha256", tokenHash).update(`towline hub proof\n${nonce}\n${channel}`).digest("hex");
}
