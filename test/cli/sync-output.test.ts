import { expect, test } from "vitest";
import { progressLine } from "../../cli/sync/progress.ts";
import { describeDifference } from "../../cli/sync/resolve.ts";

const progress = {
  files: 120,
  totalFiles: 480,
  bytes: 215e6,
  totalBytes: 860e6,
  bytesPerSecond: 4.3e6,
  secondsLeft: 150,
};

test("the progress bar has the rate and the time left, and fits any terminal", () => {
  expect(progressLine(progress, 100)).toBe(
    "[#####---------------] 25%  120/480 files  215 MB/860 MB  4.3 MB/s  3 min left",
  );
  for (let columns = 10; columns < 100; columns++) expect(progressLine(progress, columns).length).toBeLessThan(columns);
  expect(progressLine({ ...progress, bytes: 0, totalBytes: 0 }, 100)).toContain("25%");
});

test("a conflict's diff ignores line endings, and leaves a binary file's bytes out", () => {
  const diff = (local?: string, remote?: string) =>
    describeDifference("a", { local: { kind: "file", text: local }, remote: { kind: "file", text: remote } }).slice(2);
  expect(diff("a\r\nb\r\n", "a\nc\n").slice(3)).toEqual([" a", "-b", "+c"]);
  expect(diff("a\r\n", "a\n")).toEqual([expect.stringContaining("line endings")]);
  expect(diff(undefined, "text")).toEqual([]);
});
