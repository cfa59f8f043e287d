import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { edited } from "../../replica/mutagen/message-stream.ts";
import { readChange, transitionResponse } from "../../replica/mutagen/messages.ts";
import { field, Message, varint } from "../../replica/mutagen/protobuf.ts";

const framed = (messages: Buffer[]) => Buffer.concat(messages.flatMap((message) => [varint(message.length), message]));
const bytes = fc.uint8Array({ maxLength: 300, size: "max" }).map((array) => Buffer.from(array));

test("messages are edited whole, however the stream is cut", async () => {
  const doubleOdd = (message: Buffer) => (message.length % 2 ? Buffer.concat([message, message]) : undefined);
  const property = fc.asyncProperty(fc.array(bytes), fc.integer({ min: 1, max: 400 }), async (messages, size) => {
    const whole = framed(messages);
    const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, at) =>
      whole.subarray(at * size, (at + 1) * size),
    );
    const output = Buffer.concat(await Readable.from(edited(Readable.from(chunks), doubleOdd)).toArray());
    expect(output.equals(framed(messages.map((message) => doubleOdd(message) ?? message)))).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a message past Mutagen's limit is refused by its length", async () => {
  const stream = Readable.from(edited(Readable.from([varint(2 ** 31)]), () => undefined));
  await expect(stream.toArray()).rejects.toThrow("is over");
});

test("fields read back as written, and a cut or doubled one is refused", () => {
  const property = fc.property(fc.maxSafeNat(), bytes, (count, content) => {
    const whole = Buffer.concat([field(63, count), field(2, content)]);
    expect([new Message(whole).count(63), new Message(whole).one(2)]).toEqual([count, content]);
    expect(() => new Message(whole.subarray(0, -1))).toThrow("malformed");
    expect(() => new Message(Buffer.concat([whole, whole])).one(2)).toThrow("malformed");
  });
  fc.assert(property, { seed: 1 });
});

test("a withheld change is answered with what was there, in its place among the others", () => {
  const file = (digest: string) => Buffer.concat([field(1, 1), field(8, digest)]);
  const changes = ["a", "b", "c"].map((name) =>
    readChange(new Message(Buffer.concat([field(1, name), field(2, file(name))]))),
  );
  const applied = new Message(Buffer.concat([field(1, []), field(1, field(1, file("left")))]));
  const response = new Message(transitionResponse(changes, new Map([[changes[1], "why"]]), applied));
  expect(response.messages(1).map((result) => result.message(1)?.text(8))).toEqual([undefined, "b", "left"]);
  expect(response.messages(2).map((problem) => [problem.text(1), problem.text(2)])).toEqual([["b", "why"]]);
});
