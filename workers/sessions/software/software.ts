// Installs the known agents side by side. One write of the state file switches from a version to the next.
import { readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { messageOf, unlessMissing } from "../../../platform/errors.ts";
import { withLock } from "../../../platform/lock.ts";
import { stateFolder, statePath } from "../../../platform/paths.ts";
import type { Software, SoftwareChange } from "../../../protocol/fleet.ts";
import { Refusal } from "../../../state/permissions.ts";
import { sessionsState } from "../../../state/sessions.ts";
import { type Installed, softwareState } from "../../../state/software.ts";
import { findRelease, installRelease, probe } from "./npm.ts";

type Asker = NonNullable<Installed["pinnedBy"]>;

/** By program. A hub can name only these. */
const PACKAGES = new Map([
  ["claude", { title: "Claude Code", package: "@anthropic-ai/claude-code" }],
  ["codex", { title: "Codex", package: "@openai/codex" }],
  ["gemini", { title: "Gemini CLI", package: "@google/gemini-cli" }],
  ["opencode", { title: "OpenCode", package: "opencode-ai" }],
  ["claude-agent-acp", { title: "Claude (chat)", package: "@agentclientprotocol/claude-agent-acp" }],
  ["codex-acp", { title: "Codex (chat)", package: "@agentclientprotocol/codex-acp" }],
]);

const busy = new Set<string>();

export function listSoftware(): Software[] {
  return [...PACKAGES.keys()].map(describe);
}

/** `onBusy` is called when the work begins and when it ends. */
export async function changeSoftware(change: SoftwareChange, asker: Asker, onBusy = (): void => {}): Promise<Software> {
  const { name } = change;
  const known = PACKAGES.get(name);
  if (!known) throw new Error(`Towline cannot install "${name}". It can install: ${[...PACKAGES.keys()].join(", ")}.`);
  if (busy.has(name)) throw new Error(`${name} is being changed. Try again when that is done.`);
  busy.add(name);
  onBusy();
  try {
    await withLock(stateFolder("software", name), async () => {
      try {
        await apply(change, known.package, asker);
      } finally {
        await prune(name);
      }
    });
  } finally {
    busy.delete(name);
    onBusy();
  }
  return describe(name);
}

function describe(name: string): Software {
  const {
    current,
    pinnedBy,
    versions = [],
  } = softwareState.read().state.installed.find((each) => each.name === name) ?? {};
  const kept = versions.map(({ version }) => version);
  return { name, title: PACKAGES.get(name)?.title ?? name, version: current, kept, pinnedBy, busy: busy.has(name) };
}

function installedAs(name: string): Installed {
  return softwareState.require().installed.find((each) => each.name === name) ?? { name, versions: [] };
}

function save(installed: Installed): Promise<void> {
  return softwareState.update((state) => {
    state.installed = [...state.installed.filter(({ name }) => name !== installed.name), installed];
  });
}

async function apply({ name, action, version }: SoftwareChange, npmPackage: string, asker: Asker): Promise<void> {
  const before = installedAs(name);
  const { current, pinnedBy } = before;
  const unpin = `towline software unpin ${name}`;
  if (pinnedBy === "machine" && asker === "hub")
    throw new Refusal(
      `Refused: this machine's owner has pinned ${name} to ${current}, and can undo that there with: ${unpin}`,
    );
  if (pinnedBy && action === "install" && version !== current)
    throw new Refusal(`Refused: ${name} is pinned to ${current}. Pin another version, or run: ${unpin}`);
  const wanted = action === "pin" ? (version ?? current) : version;
  if (!current && action !== "install" && !(action === "pin" && wanted))
    throw new Error(`Towline has not installed ${name} here. Do that with: towline software install ${name}`);
  if (action === "unpin") return save({ ...before, pinnedBy: undefined });
  if (action === "remove") return save({ ...switched(before, undefined), pinnedBy: undefined });
  try {
    const ready = await obtain(before, npmPackage, wanted);
    const others = before.versions.filter((each) => each.version !== ready.version);
    const after = switched({ ...before, versions: [...others, ready] }, ready.version);
    await save({ ...after, pinnedBy: action === "pin" ? asker : pinnedBy });
  } catch (error) {
    const outcome = current ? `Sessions still get ${current}` : "Nothing has changed";
    throw new Error(
      `${name}${wanted ? ` ${wanted}` : ""} was not installed. ${outcome}. The cause: ${messageOf(error)}`,
    );
  }
}

/** A version that is on the disk and still works needs no registry. */
async function obtain(
  { name, versions }: Installed,
  npmPackage: string,
  wanted?: string,
): Promise<Installed["versions"][number]> {
  const latest = wanted === undefined ? await findRelease(npmPackage) : undefined;
  const kept = versions.find(({ version }) => version === (wanted ?? latest?.version));
  const works = (version: string): Promise<boolean> =>
    probe(name, version).then(
      () => true,
      () => false,
    );
  if (kept && (await works(kept.version))) return kept;
  const release = latest ?? (await findRelease(npmPackage, wanted));
  const { version, integrity } = release;
  if (kept && kept.integrity !== integrity)
    throw new Error(`the registry's ${version} is not the one that was installed before`);
  await removeVersion(name, version);
  await installRelease(name, release);
  await probe(name, version);
  return { version, integrity };
}

function switched(installed: Installed, current: string | undefined): Installed {
  const versions = installed.versions.map((each) => ({
    ...each,
    replaced: each.version === current ? undefined : (each.replaced ?? Date.now()),
  }));
  return { ...installed, current, versions };
}

/** Keeps the current version, the one before it, and any that was current since a running session began. */
async function prune(name: string): Promise<void> {
  const installed = installedAs(name);
  const { state, problem } = sessionsState.read();
  const oldest = problem ? 0 : Math.min(...state.sessions.map(({ created, restored }) => restored ?? created));
  const previous = installed.current ? Math.max(...installed.versions.map(({ replaced = 0 }) => replaced)) : oldest;
  const versions = installed.versions.filter(
    ({ replaced }) => replaced === undefined || replaced >= Math.min(oldest, previous),
  );
  if (versions.length < installed.versions.length) await save({ ...installed, versions });
  for (const folder of unlessMissing(() => readdirSync(statePath("software", name))) ?? [])
    if (!versions.some(({ version }) => version === folder)) await removeVersion(name, folder);
}

function removeVersion(name: string, version: string): Promise<void> {
  return rm(statePath("software", name, version), { recursive: true, force: true, maxRetries: 3 });
}
