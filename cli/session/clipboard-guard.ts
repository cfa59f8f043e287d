// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of control characters

/** How a terminal begins to hand over its clipboard, in xterm's protocol and in kitty's, and all that it hands over. */
const ANSWER = /(\x1b\](?:52|5522);)[ -~]*/g;
const LONGEST_START = "\x1b]5522;".length;

/**
 * Makes a function that empties the clipboard answers in each piece of a terminal's input. The machine removes the
 * usual question, but a program can spell or time it in more ways than a filter knows, and an answer has one form.
 */
export function clipboardGuard(): (input: Buffer) => Buffer {
  let passed = "";
  return (input) => {
    const text = (passed + input.toString("latin1")).replace(ANSWER, "$1");
    const fresh = text.slice(passed.length);
    passed = text.slice(-LONGEST_START);
    return Buffer.from(fresh, "latin1");
  };
}
