import { randomBytes } from "node:crypto";
import { fileURLToPath } from "node:url";
import { crc32, deflateSync } from "node:zlib";
import type { TranscriptEvent } from "../../protocol/transcript.ts";
import type { Computer } from "./computer.ts";
import type { TestHub } from "./hub.ts";
import { until } from "./wait.ts";

const FIXTURE_AGENT = fileURLToPath(new URL("../fixtures/acp-agent.mjs", import.meta.url));

/** Adds a kind that runs the fixture agent, whose head says what it can do. */
export async function addFixtureKind(computer: Computer, name = "fixture", ...options: string[]): Promise<void> {
  await computer.run("kinds", "add", name, "--acp", "--", process.execPath, FIXTURE_AGENT, ...options);
}

export function textIn(events: TranscriptEvent[]): string {
  return events.map((event) => (event.type === "message" ? event.text : "")).join("");
}

/** An ACP session, through its hub's API. It works across restarts of the hub. */
export class TestAgent {
  constructor(
    readonly hub: TestHub,
    readonly id: string,
  ) {}

  static async start(hub: TestHub, wanted: Partial<Parameters<TestHub["api"]["session"]["start"]>[0]> = {}) {
    return new TestAgent(hub, (await hub.api.session.start({ machine: "laptop", kind: "fixture", ...wanted })).id);
  }

  get() {
    return this.hub.api.session.get({ id: this.id });
  }

  /** Gives the message's id. */
  async send(text: string, more: object = {}): Promise<string> {
    return (await this.hub.api.session.send({ id: this.id, text, ...more })).message ?? "";
  }

  async events(): Promise<TranscriptEvent[]> {
    const events: TranscriptEvent[] = [];
    for (;;) {
      const page = await this.hub.api.agent.transcript({ id: this.id, after: events.length, limit: 5000 });
      events.push(...page.events);
      if (page.cursor >= page.newest) return events;
    }
  }

  /** Waits for the end of a message's turn, and gives the turn's events. */
  turn(message: string, timeoutMs?: number): Promise<TranscriptEvent[]> {
    const finished = async () => {
      const events = await this.events();
      const end = events.findIndex((event) => event.type === "turn" && event.prompt === message);
      return end >= 0
        ? events.slice(
            events.findIndex((event) => event.type === "prompt" && event.id === message),
            end + 1,
          )
        : undefined;
    };
    return until(finished, "the end of the turn", timeoutMs);
  }

  /** Has one turn, and gives what the agent said. */
  async ask(text: string, more?: object): Promise<string> {
    return textIn(await this.turn(await this.send(text, more)));
  }

  approval(timeoutMs?: number) {
    return until(
      async () => (await this.hub.api.approval.list()).find(({ session }) => session === this.id),
      "an approval",
      timeoutMs,
    );
  }

  phase(wanted: string, timeoutMs?: number) {
    const reached = async () => {
      const session = await this.get();
      return session.agent?.phase === wanted ? session : undefined;
    };
    return until(reached, `the agent to be ${wanted}`, timeoutMs);
  }

  /** Waits until the session has ended and the hub has all of its transcript. */
  async ended(): Promise<TranscriptEvent[]> {
    await until(
      async () => (await this.hub.api.agent.transcript({ id: this.id, limit: 1 })).ended,
      "the session to end",
    );
    return this.events();
  }
}

/** A valid PNG of 64 × 64 pixels, filled up to a size with bytes that decoders pass over. */
export function imageOf(bytes: number): Buffer {
  const chunk = (type: string, data: Buffer): Buffer => {
    const framed = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    framed.writeUInt32BE(data.length);
    framed.writeUInt32BE(crc32(framed.subarray(4, -4)), framed.length - 4);
    return framed;
  };
  const rows = Array.from({ length: 64 }, (_, y) => Buffer.from([0, ...Array(64).fill(y * 4)]));
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.from("00000040000000400800000000", "hex")),
    chunk("IDAT", deflateSync(Buffer.concat(rows))),
    chunk("fiLl", randomBytes(bytes)),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}
