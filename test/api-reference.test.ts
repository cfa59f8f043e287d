import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { apiReference } from "../scripts/api-reference.ts";
import { repository } from "./harness/index.ts";

test("the API's reference is what the schemas say; if not, run `npm run reference`", () => {
  expect(readFileSync(path.join(repository, "docs/api-reference.md"), "utf8")).toBe(apiReference());
});
