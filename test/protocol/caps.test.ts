import { expect, test } from "vitest";
import { changeCaps, lowerCaps, parseCap, writeSize } from "../../protocol/caps.ts";
import { parseLabels } from "../../protocol/labels.ts";

test.each(["1.5G", "1.5g", " 1.5 GiB ", "1536MB", "1536m"])("%j is a cap of 1.5G", (typed) => {
  expect(parseCap("memory", typed)).toBe(1.5 * 2 ** 30);
  expect(writeSize(parseCap("memory", typed))).toBe("1.5G");
});

test.each([
  ["memory", "512", "with its unit"],
  ["memory", "1,5G", "with its unit"],
  ["memory", "0G", "at least 16M"],
  ["cpus", "2G", "a number"],
  ["cpus", "-1", "a number"],
  ["processes", "10.5", "whole number"],
] as const)("a cap on %s of %j is refused", (name, typed, words) => {
  expect(() => parseCap(name, typed)).toThrow(words);
});

test("a change keeps, replaces and lifts caps, and the lower of two applies", () => {
  expect(changeCaps({ memory: 9, cpus: 2 }, { cpus: parseCap("cpus", "None"), processes: 8 })).toEqual({
    memory: 9,
    processes: 8,
  });
  expect(lowerCaps({ memory: 9, cpus: 2 }, { cpus: 1, processes: 8 })).toEqual({ memory: 9, cpus: 1, processes: 8 });
});

test("labels are read in any case, spelling and separation", () => {
  expect(parseLabels(["GPU, aarch64", "gpu", "bu\u0308ro", "constructor"])).toEqual([
    "gpu",
    "arm64",
    "büro",
    "constructor",
  ]);
  expect(() => parseLabels(["--rm"])).toThrow("cannot be a label");
});
