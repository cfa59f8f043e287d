// What a daemon and a synchronizer say to each other. Each request is answered before the next is sent.
import type { Edit } from "./message-stream.ts";
import {
  type Change,
  type Item,
  REQUEST,
  readChange,
  readItems,
  sameSnapshot,
  transitionResponse,
} from "./messages.ts";
import { field, Message } from "./protobuf.ts";

const FAILED_FILE = Buffer.concat([field(3, 1), field(4, "unreadable")]);

export interface Verdict {
  /** The changes that are not to be made, each with the problem to show for it, if any. */
  withheld: Map<Change, string | undefined>;
  /** Called with what now stands at the paths of the other changes. */
  after?(items: Item[]): Promise<void>;
}

export interface Gate {
  /** Gives the first message as the agent is to have it. Throwing, here and below, ends the connection. */
  open(opening: Message): Buffer;
  judge(changes: Change[]): Promise<Verdict>;
  /** Called with the files whose contents or signatures are asked for. */
  reading?(paths: string[]): void;
  /** Asked before each scan: whether the folder is sure not to have changed since this was last asked. */
  isUnchanged?(): boolean;
  /** Called with `true` when a cycle is over, and with `false` during one. */
  resting?(isResting: boolean): void;
}

export class Conversation {
  private stage: "opening" | "open" | "staging" | "answered" = "opening";
  /** Whether the agent's last scan succeeded, and nothing has been staged or changed since. */
  private isScanned = false;
  private expected?: (response: Message) => ReturnType<Edit>;

  constructor(
    private readonly gate: Gate,
    private readonly answer: (response: Buffer) => void,
  ) {}

  readonly request: Edit = (bytes) => {
    const { gate, stage } = this;
    const request = new Message(bytes);
    if (stage === "opening" || stage === "answered") {
      this.stage = "open";
      // A scan is followed by word that its answer came, which an agent that never heard of the scan must not get.
      return stage === "opening" ? this.open(request) : "drop";
    }
    if (isFailedFile(request)) return FAILED_FILE;
    for (const kind of [REQUEST.stage, REQUEST.supply])
      gate.reading?.(request.message(kind)?.list(1).map(String) ?? []);
    const changes = request.message(REQUEST.transition);
    if (changes) return this.transition(changes);
    if (request.one(REQUEST.stage)) this.stage = "staging";
    if (request.one(REQUEST.poll)) gate.resting?.(true);
    const scan = stage === "open" ? request.message(REQUEST.scan) : undefined;
    return scan && this.scan(scan);
  };

  readonly response: Edit = (bytes) => {
    const { expected } = this;
    this.expected = undefined;
    return expected?.(new Message(bytes));
  };

  private open(opening: Message): Buffer {
    this.expected = (response) => {
      if (response.text(1)) throw new Error(response.text(1));
      return undefined;
    };
    return this.gate.open(opening);
  }

  /** Mutagen would scan both sides in full for an edit on one. It checks each file again before it replaces it. */
  private scan(request: Message): ReturnType<Edit> {
    this.gate.resting?.(false);
    if (this.gate.isUnchanged?.() && this.isScanned) {
      this.stage = "answered";
      this.answer(sameSnapshot(request));
      return "drop";
    }
    this.expected = (response) => {
      this.isScanned = response.text(2) === "";
      return undefined;
    };
    return undefined;
  }

  private async transition(request: Message): Promise<Buffer> {
    [this.stage, this.isScanned] = ["open", false];
    const changes = request.messages(1).map(readChange);
    const { withheld, after } = await this.gate.judge(changes);
    const passed = changes.filter((change) => !withheld.has(change));
    this.expected = async (applied) => {
      const results = applied.messages(1);
      await after?.(passed.flatMap(({ path }, index) => readItems(path, results[index]?.message(1))));
      return transitionResponse(changes, withheld, applied);
    };
    return field(
      REQUEST.transition,
      passed.map(({ message }) => field(1, message.bytes)),
    );
  }
}

/** Contents travel between the requests. The word that a file could not be read has a request's field number, so it is respelled. */
function isFailedFile(message: Message): boolean {
  return message.count(3) !== 0 && message.one(REQUEST.supply) !== undefined;
}
