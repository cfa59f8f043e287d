import { runWorker } from "../../ipc/worker.ts";
import type { SyncCommand, SyncOutcome } from "../../protocol/sync-commands.ts";
import type { Setter } from "../../protocol/sync-report.ts";
import { storedPairingStatus } from "../../state/pairing-status.ts";
import { ServedHubs } from "../../state/served-hubs.ts";
import { type Pairing, syncState } from "../../state/sync.ts";
import { runCommand, SETTLE_MS } from "./commands.ts";
import { enginesStopped } from "./folder-sync.ts";
import { keepFormerTrashPruned } from "./former-trash.ts";
import { hubPorts } from "./ports/hub-ports.ts";
import { Mirrors } from "./ports/mirrors.ts";
import { ServedPairing } from "./served-pairing.ts";

runWorker("sync", async (log) => {
  let stopping = false;
  const stored = (): Pairing[] => (stopping ? [] : syncState.read().state.pairings);
  const mirrors: Mirrors = new Mirrors({
    sources: () => pairings.all().map((served) => served.portSource()),
    hubPorts,
    onChange: () => pairings.all().forEach((served) => void served.reporter.changed()),
  });
  const pairings: ServedHubs<Pairing, ServedPairing> = new ServedHubs(
    (pairing) =>
      new ServedPairing(pairing, { log, mirrors, onCommand: (served, command) => run(served, command, "hub") }),
  );

  async function reload(): Promise<void> {
    pairings.reconcile(stored());
    const configured = stored().map((pairing) => pairings.get(pairing)?.configure(pairing));
    await Promise.all([...configured, mirrors.reconcile(), enginesStopped()]);
  }

  async function run(served: ServedPairing, command: SyncCommand, by: Setter): Promise<SyncOutcome> {
    const message = await runCommand(served, command, by, reload);
    if (by === "hub") log.info({ pairing: served.pairing.sandboxId }, `the hub ran ${command.verb}: ${message}`);
    // The hub's list shows the result by the time that its caller has the answer.
    if (by === "hub" && command.verb !== "unpair") await served.reporter.send();
    return { message };
  }

  function named(sandboxId: string): ServedPairing {
    const served = pairings.all().find(({ pairing }) => pairing.sandboxId === sandboxId);
    if (!served) throw new Error("This pairing is disabled. Undo that with: towline enable");
    return served;
  }

  syncState.watch(() => setTimeout(reload, SETTLE_MS));
  keepFormerTrashPruned(log);
  await reload();

  return {
    api: {
      reload,
      status() {
        const { state, problem } = syncState.read();
        return {
          pairings: state.pairings.map((pairing) => pairings.get(pairing)?.status() ?? storedPairingStatus(pairing)),
          problems: problem ? [problem] : [],
        };
      },
      run: (sandboxId, command) => run(named(sandboxId), command, "machine"),
      versions: (sandboxId, path) => named(sandboxId).engine().versions(path),
      history: (sandboxId, { path }) => named(sandboxId).engine().history(path),
      restore: (sandboxId, request) => named(sandboxId).engine().restore(request),
    },
    stop() {
      stopping = true;
      return reload();
    },
  };
});
