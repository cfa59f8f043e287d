import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 4;

/** Lets long work on the main thread give way to the sockets that it also serves. */
export class Slices {
  private since = performance.now();

  get isOver(): boolean {
    return performance.now() - this.since > SLICE_MS;
  }

  async next(): Promise<void> {
    await nextTurn();
    this.since = performance.now();
  }
}
