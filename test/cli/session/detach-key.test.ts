import { expect, test } from "vitest";
import { detachFinder, parseDetachKey } from "../../../cli/session/detach-key.ts";

const finds = (key: string, ...inputs: string[]) =>
  inputs.map((input) => Buffer.from(input)).map(detachFinder(parseDetachKey(key)));

test("the key is found in each of a terminal's spellings, and however it was named", () => {
  expect(finds("ctrl-]", "ls", "ab\x1d", "\x1b[93;5u", "x\x1b[27;5;93~")).toEqual([-1, 2, 0, 1]);
  for (const name of ["Ctrl+Q", "C-q", "^Q"]) expect(finds(name, "\x1d", "\x11")).toEqual([-1, 0]);
  expect(() => parseDetachKey("f4")).toThrow("such as ctrl-q");
});

test("pasted text never detaches, even when a bracket is cut in two", () => {
  expect(finds("ctrl-]", "\x1b[20", "0~a\x1db", "\x1d\x1b[201", "~\x1d")).toEqual([-1, -1, -1, 1]);
});
