import { readFileSync } from "node:fs";
import path from "node:path";
import { writeFileAtomic } from "./atomic-file.ts";
import { stateFolder, statePath } from "./paths.ts";

const FILE = "network.json";
const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
const VARIABLES = [...PROXY_VARIABLES, ...PROXY_VARIABLES.map((name) => name.toUpperCase()), "NODE_EXTRA_CA_CERTS"];

/** Keeps this terminal's proxy and certificate settings for the agent, whose login entry starts without them. */
export function saveNetworkSettings(): void {
  const variables = Object.fromEntries(VARIABLES.map((name) => [name, process.env[name] || undefined]));
  if (variables.NODE_EXTRA_CA_CERTS) variables.NODE_EXTRA_CA_CERTS = path.resolve(variables.NODE_EXTRA_CA_CERTS);
  writeFileAtomic(path.join(stateFolder(), FILE), JSON.stringify({ format: 1, variables }));
}

/** Puts the saved settings into this process's environment. With none saved, the environment stands. */
export function loadNetworkSettings(): void {
  let saved: Record<string, unknown>;
  try {
    saved = { ...JSON.parse(readFileSync(statePath(FILE), "utf8")).variables };
  } catch {
    return;
  }
  for (const name of VARIABLES) {
    const value = saved[name];
    if (typeof value === "string") process.env[name] = value;
    else delete process.env[name];
  }
}
