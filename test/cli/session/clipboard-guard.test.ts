import { expect, test } from "vitest";
import { clipboardGuard } from "../../../cli/session/clipboard-guard.ts";

test.each([
  ["a\x1b]52;c;c2VjcmV0\x07b", "a\x1b]52;\x07b"],
  ["\x1b]52;c;c2VjcmV0\x1b\\\x1b]52;p;c2VjcmV0\x1b\\ls", "\x1b]52;\x1b\\\x1b]52;\x1b\\ls"],
  ["\x1b]5522;type=read:status=DATA;c2VjcmV0\x1b\\", "\x1b]5522;\x1b\\"],
  ["\x1b]52;typed by hand\rgoes on", "\x1b]52;\rgoes on"],
  ["é ❝52; \x1b[A\x1b]11;rgb:0/0/0\x07", "é ❝52; \x1b[A\x1b]11;rgb:0/0/0\x07"],
])("%j is typed as %j, in pieces of any size", (input, typed) => {
  const bytes = Buffer.from(input);
  for (let size = 1; size <= bytes.length; size++) {
    const guard = clipboardGuard();
    const pieces: Buffer[] = [];
    for (let start = 0; start < bytes.length; start += size) pieces.push(guard(bytes.subarray(start, start + size)));
    expect(Buffer.concat(pieces).toString()).toBe(typed);
  }
});
