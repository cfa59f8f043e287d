// Each script is served with the archives' hashes in it, so whoever can trust the script can trust the download.
import { archiveName, type Manifest } from "../../../link/feed.ts";
import type { Route } from "../../../link/hub-url.ts";
import { powershellWord } from "../../../platform/powershell.ts";
import { shellWord } from "../../../platform/text.ts";
import powershell from "./install.ps1";
import shell from "./install.sh";

export function shellInstaller(hub: Route, manifests: Manifest[]): string {
  return fill(shell, shellWord, hub, manifests);
}

export function powershellInstaller(hub: Route, manifests: Manifest[]): string {
  return fill(powershell, powershellWord, hub, manifests);
}

function fill(script: string, quote: (word: string) => string, { url, pin }: Route, manifests: Manifest[]): string {
  const values: Record<string, string> = {
    FEED: `${url}/feed`,
    SELF_SIGNED: pin ? "yes" : "no",
    RELEASES: manifests.map((one) => `${one.platform} ${archiveName(one)} ${one.size} ${one.sha256}`).join("\n"),
  };
  // A checkout on Windows may have turned the line ends into CRLF, which sh cannot read.
  return script.replaceAll("\r\n", "\n").replace(/'@(\w+)@'/g, (_, name: string) => quote(values[name] ?? ""));
}
