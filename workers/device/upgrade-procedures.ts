// A hub's upgrade is the local command, run apart from this worker, which the upgrade replaces.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { messageOf } from "../../platform/errors.ts";
import { installedProgram, isRelease } from "../../platform/installation.ts";
import { bundleCommand, spawnDetached } from "../../platform/spawn-bundle.ts";
import type { AgentFlowEvent, UpgradeCheck } from "../../protocol/upgrade-contract.ts";
import { auditedCall } from "./audited.ts";
import { host } from "./procedure.ts";

/** Lets the answer to a restart leave before the restart ends the socket. */
const ANSWER_FIRST_MS = 200;

let checking: Promise<UpgradeCheck> | undefined;

export const upgradeProcedures = {
  checkUpgrade: host.checkUpgrade.handler(async ({ context }) => {
    checking ??= check().finally(() => {
      checking = undefined;
    });
    const answer = await checking;
    try {
      // Why a release finds nothing is told feed by feed, and so names this computer's other hubs.
      if (answer.available || (answer.problem && isRelease(installedProgram()))) context.permissions().need("shell");
      return answer;
    } catch (refusal) {
      const problem = answer.available
        ? `${messageOf(refusal)} Or run there: towline upgrade`
        : "No release is on offer. To see why, run there: towline upgrade --check";
      return { ...answer, problem };
    }
  }),

  runAgentFlow: host.runAgentFlow.handler(async function* ({ input, context }): AsyncGenerator<AgentFlowEvent> {
    const permissions = context.permissions();
    const call = auditedCall(permissions.link.sandboxId, "runAgentFlow", input, context.log);
    try {
      permissions.need("shell");
      call.start();
      const message = input.op === "restart" ? restart() : yield* upgrade(input.version);
      call.end();
      yield { kind: "result", message };
    } catch (error) {
      call.end(error);
      yield { kind: "error", message: messageOf(error) };
    }
  }),
};

async function check(): Promise<UpgradeCheck> {
  const { stdout, succeeded } = startUpgradeCommand("--check", "--json");
  const answer = await text(stdout);
  await succeeded();
  return JSON.parse(answer);
}

function restart(): string {
  const options = { args: ["restart"], program: installedProgram() };
  setTimeout(() => spawnDetached("cli/main", "supervisor", options).on("error", () => {}), ANSWER_FIRST_MS);
  return "The agent is restarting. Sessions keep running.";
}

async function* upgrade(version: string | undefined): AsyncGenerator<AgentFlowEvent, string> {
  const { stdout, succeeded } = startUpgradeCommand(...(version ? ["--to", version] : []));
  let last = "";
  for await (last of createInterface(stdout)) yield { kind: "line", text: last };
  await succeeded();
  return last;
}

function startUpgradeCommand(...args: string[]): { stdout: NodeJS.ReadableStream; succeeded(): Promise<void> } {
  const command = bundleCommand("cli/main", { args: ["upgrade", ...args], program: installedProgram() });
  const child = spawn(...command, { detached: true, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
  const complaint = text(child.stderr).catch(messageOf);
  const ended = new Promise((resolve) => child.once("close", resolve).once("error", resolve));
  const succeeded = async (): Promise<void> => {
    const ending = await ended;
    if (ending !== 0) throw new Error((await complaint).replace(/^towline: /, "").trim() || messageOf(ending));
  };
  return { stdout: child.stdout, succeeded };
}
