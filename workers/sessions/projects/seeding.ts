// How a project's seeding prompt reaches a new session.
import { mkdirSync } from "node:fs";
import path from "node:path";
import type { Environment } from "../../../platform/login-environment.ts";
import { pollFor } from "../../../platform/time.ts";
import type { ProjectReference } from "../../../protocol/session-work.ts";
import { contextFolder } from "../../../state/session-places.ts";
import type { SessionRecord } from "../../../state/sessions.ts";
import type { HeldSession } from "../held-session.ts";
import type { FoundKind } from "../kinds.ts";
import { deliver, holderOf } from "../session-calls.ts";

const READY_MS = 20_000;
/** A prompt that was typed into one of these would be run as commands. */
const SHELL = /^((ba|da|z|k|mk|c|tc|a|xon)?sh|fish|nu|elvish|pwsh|powershell|cmd|wsl|tmux|screen|zellij|ssh|mosh)$/i;

export function seedOf(link: string, project: ProjectReference & { prompt?: string }): string | undefined {
  if (!project.prompt) return undefined;
  const folder = contextFolder(link, project);
  return `${project.prompt}\n\nThe notes of the project ${project.name} are in ${folder}. Every session of the project shares them.`;
}

/** It also makes the context folder, which a restored or moved session may find missing. */
export function projectEnvironment({ link, project }: SessionRecord, seed?: string): Environment {
  if (!project) return {};
  const folder = contextFolder(link, project);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return { TOWLINE_CONTEXT: folder, ...(seed !== undefined && { TOWLINE_SEED: seed }) };
}

/**
 * Gives a new session its first message. A known agent on a terminal has had the seed as an argument, since typing
 * could answer a question that it asks at its start.
 */
export async function openSession(
  session: HeldSession,
  kind: FoundKind,
  { seed, prompt, by }: { seed?: string; prompt?: string; by: string },
): Promise<void> {
  const text = [seed, prompt].filter((part) => part !== undefined).join("\n\n");
  if (text === "" || kind.agent || (!kind.acp && isShell(kind))) return;
  if (!kind.acp) await pollFor(() => session.record.ending !== undefined || awaitsInput(session), READY_MS, 50);
  // A session that ended at once says why itself.
  if (!session.record.ending) await deliver(session, { text, enter: true, by });
}

function isShell({ command }: FoundKind): boolean {
  const hasShell = (words: string[]): boolean => words.some((word) => SHELL.test(path.parse(word).name));
  const script = command.findIndex((word, index) => /^-\w*c$/.test(word) && /sh$/.test(command[index - 1] ?? ""));
  return (
    hasShell(script < 0 ? command : command.slice(script + 1).flatMap((words) => words.split(/[\s;&|"']+/))) ||
    command.some((word) => /\$\{?SHELL/.test(word))
  );
}

async function awaitsInput(session: HeldSession): Promise<boolean> {
  if (session.view.state === "working") return false;
  return (await holderOf(session).call<string>({ action: "read", lines: 100 })).trim() !== "";
}
