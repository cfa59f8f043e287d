import { createHash, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../../../platform/errors.ts";
import { powershellWord } from "../../../platform/powershell.ts";
import { sha256 } from "../../../platform/secrets.ts";
import { shellWord } from "../../../platform/text.ts";
import type { Hub } from "../hub.ts";
import type { PairingCodes } from "../pairing-codes.ts";

/** The one-liners of Add machine. There are none where curl could not check who answers. */
export function installCommands({ address: { url, pin }, folder }: Hub): PairingCodes["installer"] {
  const key = pin && pinnedKey(folder, pin);
  if (pin && !key) return undefined;
  // With a pinned key, -k skips only the authorities: curl still refuses any other server.
  const options = key ? ["-fsSk", "--pinnedpubkey", `sha256//${key}`] : ["-fsS"];
  if (url.includes("[")) options.push("-g");
  return (words) => {
    const fetchPowershell = ["curl.exe", ...options, powershellWord(`${url}/install.ps1`)].join(" ");
    return {
      sh: `curl ${[...options, `${url}/install.sh`].map(shellWord).join(" ")} | sh -s -- ${words.map(shellWord).join(" ")}`,
      powershell: `& ([scriptblock]::Create((${fetchPowershell} | Out-String))) ${words.map(powershellWord).join(" ")}`,
    };
  };
}

/** curl pins a public key, where a pairing command pins a certificate. Only our own certificate's key is known. */
function pinnedKey(folder: string, pin: string): string | undefined {
  const certificate = unlessMissing(() => new X509Certificate(readFileSync(path.join(folder, "tls.pem"))));
  if (!certificate || sha256(certificate.raw) !== pin) return undefined;
  return createHash("sha256")
    .update(certificate.publicKey.export({ type: "spki", format: "der" }))
    .digest("base64");
}
