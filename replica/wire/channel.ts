// Typed calls both ways over one WebSocket. A message is a JSON text frame; its bytes, if any, follow in a binary one.
import type { WebSocket } from "ws";
import * as z from "zod";
import { messageOf } from "../../platform/errors.ts";
import { releaseData, sweepAfterReceiving } from "../buffers.ts";

type Calls = Record<string, { input: z.ZodType; output: z.ZodType }>;
type Input<Table extends Calls, Name extends keyof Table> = z.infer<Table[Name]["input"]>;
type Output<Table extends Calls, Name extends keyof Table> = z.infer<Table[Name]["output"]>;

export type Handlers<Table extends Calls> = {
  [Name in keyof Table]: (input: Input<Table, Name>) => Output<Table, Name> | Promise<Output<Table, Name>>;
};

/** With `call` it is a request, answered if it has an `id`. Without, it is the answer to that `id`. */
const frameSchema = z.object({
  call: z.string().optional(),
  id: z.int().optional(),
  error: z.string().optional(),
  body: z.record(z.string(), z.unknown()).default({}),
  bytes: z.boolean().optional(),
});
type Frame = z.infer<typeof frameSchema>;

const MAX_UNANSWERED = 256;
const PROTOCOL_ERROR = 1002;

export class ChannelClosed extends Error {}

export class Channel<Ours extends Calls, Theirs extends Calls> {
  compress = false;
  /** Resolves with why the channel ended. */
  readonly closed: Promise<ChannelClosed>;
  private end?: ChannelClosed;
  private announceEnd: (end: ChannelClosed) => void = () => {};
  private readonly waiting = new Map<number, { answer(frame: Frame): void; reject(error: Error): void }>();
  private lastId = 0;
  private unanswered = 0;
  private header?: Frame;

  constructor(
    private readonly socket: WebSocket,
    private readonly theirs: Theirs,
    private readonly ours: Ours,
    private readonly handlers: Handlers<Ours>,
  ) {
    this.closed = new Promise((resolve) => {
      this.announceEnd = resolve;
    });
    socket.on("close", () => this.finish("the connection closed"));
    socket.on("message", (data: Buffer, isBinary) => {
      sweepAfterReceiving(data.length);
      try {
        if (!this.end) this.receive(data, isBinary);
      } catch (error) {
        const cause = error instanceof z.ZodError ? error.issues[0]?.message : messageOf(error);
        socket.close(PROTOCOL_ERROR, "malformed sync message");
        this.finish(`the other end sent a malformed sync message (${cause})`);
      }
    });
  }

  call<Name extends keyof Theirs & string>(name: Name, input: Input<Theirs, Name>): Promise<Output<Theirs, Name>> {
    return new Promise((resolve, reject) => {
      if (this.end) return reject(this.end);
      const id = ++this.lastId;
      const answer = ({ error, body }: Frame): void => {
        if (error === undefined) resolve(this.theirs[name]?.output.parse(body) as Output<Theirs, Name>);
        else reject(new Error(error.slice(0, 8192)));
      };
      this.waiting.set(id, { answer, reject });
      void this.send({ call: name, id }, input);
    });
  }

  /** Resolves once the message has left, which lets a long series keep pace with the line. */
  notify<Name extends keyof Theirs & string>(name: Name, input: Input<Theirs, Name>): Promise<void> {
    return this.send({ call: name }, input);
  }

  close(reason: string): void {
    this.socket.terminate();
    this.finish(reason);
  }

  /** The value's `data` is used up. */
  private send(head: Partial<Frame>, value: unknown = {}): Promise<void> {
    const { data, ...body } = value as { data?: Uint8Array };
    const options = { compress: this.compress };
    return new Promise((resolve) => {
      const sent = (): void => {
        releaseData(value);
        resolve();
      };
      const text = JSON.stringify({ ...head, body, bytes: data && true });
      this.socket.send(text, options, data ? undefined : sent);
      if (data) this.socket.send(data, options, sent);
    });
  }

  private receive(data: Buffer, isBinary: boolean): void {
    if (isBinary !== (this.header !== undefined)) throw new Error("a frame came out of turn");
    const frame = this.header ?? frameSchema.parse(JSON.parse(data.toString()));
    this.header = frame.bytes && !isBinary ? frame : undefined;
    if (this.header) return;
    if (isBinary) frame.body.data = data;
    if (frame.call !== undefined) this.serve(frame.call, frame);
    else if (frame.id !== undefined) {
      this.waiting.get(frame.id)?.answer(frame);
      this.waiting.delete(frame.id);
    }
  }

  private serve(name: string, { id, body }: Frame): void {
    if (!Object.hasOwn(this.ours, name)) {
      if (id !== undefined) void this.send({ id, error: `The other end does not know "${name}". Upgrade it.` });
      return;
    }
    const input = this.ours[name]?.input.parse(body) as Input<Ours, string>;
    if (id !== undefined && this.unanswered >= MAX_UNANSWERED) throw new Error("too many calls at once");
    const handle = this.handlers[name];
    if (id === undefined) {
      Promise.resolve(handle?.(input)).catch(() => {});
      return;
    }
    this.unanswered++;
    void (async () => handle?.(input))()
      .then(
        (output) => this.send({ id }, output),
        (error: unknown) => this.send({ id, error: messageOf(error) }),
      )
      .finally(() => this.unanswered--);
  }

  private finish(reason: string): void {
    this.end ??= new ChannelClosed(reason);
    for (const { reject } of this.waiting.values()) reject(this.end);
    this.waiting.clear();
    this.announceEnd(this.end);
  }
}
