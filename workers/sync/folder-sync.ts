import { mkdirSync } from "node:fs";
import { coalesce } from "../../platform/coalesce.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import { engineStatePath, type Pairing } from "../../state/sync.ts";
import type { SyncEngine } from "./engine.ts";
import { ENGINES } from "./engines.ts";

const RETRY_MS = 5000;

/** The engines that are still stopping, by state folder. Two must never work in one. */
const stopping = new Map<string, Promise<void>>();

export async function enginesStopped(): Promise<void> {
  await Promise.all(stopping.values());
}

/** Keeps one pairing's engine running as its settings say. */
export class FolderSync {
  /** Why there is no engine, when there should be one. */
  fault?: string;
  private running?: { engine: SyncEngine; key: string; stateFolder: string; paused: boolean };
  private pairing?: Pairing;
  private retry?: NodeJS.Timeout;
  private readonly apply = coalesce(() => this.converge());

  constructor(
    private readonly log: Log,
    private readonly onChange: () => void,
  ) {}

  get engine(): SyncEngine | undefined {
    return this.running?.engine;
  }

  /** Returns once the settings apply. Without a pairing, the engine stops. */
  configure(pairing: Pairing | undefined): Promise<void> {
    this.pairing = pairing;
    if (!pairing) this.retire();
    return this.apply();
  }

  private async converge(): Promise<void> {
    clearTimeout(this.retry);
    try {
      if (this.running?.key !== keyOf(this.pairing)) this.retire();
      if (this.pairing?.folder) await stopping.get(engineStatePath(this.pairing.folder));
      if (this.pairing) await (this.running ? this.adjust(this.running, this.pairing) : this.start(this.pairing));
      this.fault = undefined;
    } catch (error) {
      if (this.fault !== messageOf(error)) this.log.error({ err: error }, "file sync cannot run");
      this.fault = messageOf(error);
      this.retry = setTimeout(this.apply, RETRY_MS).unref();
    }
    this.onChange();
  }

  private start(pairing: Pairing): void {
    const { folder, switches } = pairing;
    if (!folder) return;
    const stateFolder = engineStatePath(folder);
    const paused = Boolean(switches.paused);
    mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
    const engine = ENGINES[folder.engine]({
      hub: pairing,
      folder: folder.path,
      stateFolder,
      include: folder.include,
      paused,
      autoheal: !switches.autohealOff,
      log: this.log,
      onChange: this.onChange,
    });
    this.running = { engine, key: keyOf(pairing), stateFolder, paused };
  }

  private async adjust(running: { engine: SyncEngine; paused: boolean }, { switches }: Pairing): Promise<void> {
    const paused = Boolean(switches.paused);
    running.engine.setAutoheal(!switches.autohealOff);
    if (running.paused !== paused) await (paused ? running.engine.pause() : running.engine.resume());
    running.paused = paused;
  }

  private retire(): void {
    if (!this.running) return;
    const { engine, stateFolder } = this.running;
    this.running = undefined;
    const failed = (error: unknown): void => this.log.warn({ err: error }, "file sync did not stop cleanly");
    stopping.set(stateFolder, engine.stop().catch(failed));
  }
}

/** What an engine cannot take live. */
function keyOf(pairing: Pairing | undefined): string {
  return JSON.stringify(pairing?.folder ?? null);
}
