import { expect, test } from "vitest";
import { scratchFolder, toolsFor } from "../../harness/tools.ts";

const root = scratchFolder({
  ".gitignore": "dist/\r\n*.log\r\n",
  "a.ts": "const Needle = f(x);\nneedle\n",
  "dist/out.js": "needle",
  "node_modules/m/index.js": "needle",
  "picture.bin": "needle\0",
  "src/.gitignore": "!kept.log",
  "src/b.tsx": "needle",
  "src/deep/c.js": "needle",
  "src/deep/lost.log": "needle",
  "src/kept.log": "needle",
  "wide.txt": `${"x".repeat(100_000)}pin${"y".repeat(100_000)}`,
  "slow.txt": `${"a".repeat(60)}!`,
});
const call = toolsFor([root]);
const found = async (query: object) => (await call("search_files", query)).text.replaceAll(`${root}/`, "").split("\n");
const inSource = ["src/b.tsx:1:needle", "src/deep/c.js:1:needle", "src/kept.log:1:needle"];

test.each([
  [{ pattern: "needle" }, ["a.ts:2:needle", ...inSource]],
  [{ pattern: "needle", path: "src" }, inSource],
  [{ pattern: "needle", path: "dist" }, ["dist/out.js:1:needle"]],
  [{ pattern: "NEEDLE =", ignoreCase: true }, ["a.ts:1:const Needle = f(x);"]],
  [{ pattern: "(?i)\\p{L}EEDLE =" }, ["a.ts:1:const Needle = f(x);"]],
  [{ pattern: "f(x", literal: true, path: "a.ts" }, ["a.ts:1:const Needle = f(x);"]],
  [{ glob: "*.{ts,tsx}" }, ["a.ts", "src/b.tsx"]],
  [{ glob: "src/**/*.js" }, ["src/deep/c.js"]],
  [{ glob: "*.js", includeIgnored: true }, ["dist/out.js", "node_modules/m/index.js", "src/deep/c.js"]],
  [{ pattern: "needle", glob: "!src" }, ["a.ts:2:needle"]],
  [{ pattern: "pin" }, [`wide.txt:1:…${"x".repeat(100)}pin${"y".repeat(197)}…`]],
])("%j", async (query, hits) => {
  expect(await found(query)).toEqual(hits);
});

test("a cut list says so, and a full one does not", async () => {
  expect((await call("search_files", { pattern: "needle", maxResults: 3 })).note).toContain("more than these 3");
  expect((await call("search_files", { pattern: "needle", maxResults: 4 })).note).toBeUndefined();
});

test("a broken pattern is explained", async () => {
  expect((await call("search_files", { pattern: "f(x" })).text).toMatch(/Unterminated group.*set literal/);
});

test("a pattern that never ends holds up nothing else, and can be cancelled", async () => {
  const cancel = new AbortController();
  const stuck = call("search_files", { pattern: "^(a+)+$", path: "slow.txt" }, cancel.signal);
  expect(await found({ glob: "a.ts" })).toEqual(["a.ts"]);
  cancel.abort();
  expect((await stuck).text).toContain("cancelled");
  expect(await found({ glob: "a.ts" })).toEqual(["a.ts"]);
});
