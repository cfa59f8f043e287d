import { Computer, type ComputerOptions } from "./computer.ts";
import { TestHub } from "./hub.ts";
import { Relay } from "./relay.ts";

/** Owns all that a test or a benchmark starts. */
export class World {
  private readonly cleanups: (() => unknown)[] = [];

  computer(options?: ComputerOptions): Computer {
    const computer = new Computer(options);
    this.defer(() => computer.dispose());
    return computer;
  }

  /** A running hub, on a computer of its own unless one is given. */
  hub({ computer = this.computer(), args = [] as string[] } = {}): Promise<TestHub> {
    const hub = new TestHub(computer, args);
    this.defer(() => hub.dispose());
    return hub.start();
  }

  /** A relay to a hub's URL. A computer that pairs through `relay.url` keeps to it. */
  relay(url: string): Promise<Relay> {
    const relay = new Relay(Number(new URL(url).port));
    this.defer(() => relay.close());
    return relay.open();
  }

  defer(cleanup: () => unknown): void {
    this.cleanups.push(cleanup);
  }

  async dispose(): Promise<void> {
    for (const cleanup of this.cleanups.splice(0).reverse()) await cleanup();
  }
}
