import { readFileSync } from "node:fs";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { unlessMissing } from "../platform/errors.ts";
import { stateFolder, statePath } from "../platform/paths.ts";
import { shellWord } from "../platform/text.ts";

/** This computer's OpenSSH private key. A hub knows the computer again by its public half. */
export const sshKeyPath = (): string => statePath("id_ed25519");

/** The public key as `ssh-ed25519 BASE64`. The pair is made at the first call, so callers hold a lock. */
export async function sshPublicKey(): Promise<string> {
  return (await sshKeyIn(sshKeyPath())).publicKey;
}

/** The private key in a file, which is made if there is none. */
export async function sshKeyIn(file: string): Promise<{ text: string; publicKey: string }> {
  const { utils } = (await import("ssh2")).default;
  const saved = unlessMissing(() => readFileSync(file, "utf8"));
  const text = saved ?? utils.generateKeyPairSync("ed25519").private;
  const key = utils.parseKey(text);
  if (key instanceof Error || key.getPublicSSH().length !== 51) {
    // The generator drops a leading zero byte, which spoils one key in 256.
    if (saved === undefined) return sshKeyIn(file);
    throw new Error(`This computer's key is damaged. Remove it and try again: rm ${shellWord(file)}`);
  }
  stateFolder();
  if (saved === undefined) writeFileAtomic(file, text);
  return { text, publicKey: `${key.type} ${key.getPublicSSH().toString("base64")}` };
}
