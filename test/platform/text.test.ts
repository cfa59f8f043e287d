import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { printable, printableLines, shellWord } from "../../platform/text.ts";
import { parseDuration } from "../../platform/time.ts";

test("printed text cannot steer a terminal", () => {
  expect(printable("a\x1b]0;x\x07\n\u009b\u202eb é")).toBe("a\\x1b]0;x\\x07\\x0a\\x9b\\u202eb é");
  expect(printableLines("a\r\n\tb")).toBe("a\\x0d\n\tb");
});

test("a quoted word reaches a real shell as it was", () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(..."a '\"\\$`!*~#;\n&é(") }), { seed: 3, numRuns: 300 });
  const printed = execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(shellWord).join(" ")}`]).toString();
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

test("a length of time needs its unit", () => {
  expect(["90s", "10m", " 1.5 H", "7d"].map(parseDuration)).toEqual([90_000, 600_000, 5_400_000, 604_800_000]);
  expect(() => parseDuration("10")).toThrow("such as 10m");
});
