import { mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isWithin, loginEntryPaths, realPath, statePath } from "../../platform/paths.ts";
import { SCOPES } from "../../protocol/scopes.ts";
import { Permissions, Refusal } from "../../state/permissions.ts";
import { ALL_ON, linkWith, scratchFolder } from "../harness/tools.ts";

const base = scratchFolder({ "work/sub/a": "", "work/.git/config": "", "work-old/a": "", "other/a": "" });
const at = (name: string) => path.join(base, name);
const LINKS = { out: "../other", in: "sub", loose: "../other/new", loop: "loop", git: ".git", own: statePath() };
for (const [name, target] of Object.entries(LINKS)) symlinkSync(target, at(`work/${name}`));
mkdirSync(statePath());
const inWork = new Permissions(linkWith(["read", "write"], [at("work")]), ALL_ON);

test("a scope applies only when both the ceiling and the hub have it", () => {
  fc.assert(
    fc.property(fc.subarray([...SCOPES, "later"]), fc.subarray([...SCOPES]), fc.boolean(), (ceiling, on, ours) => {
      const pushed = Object.fromEntries(SCOPES.map((scope) => [scope, on.includes(scope) ? "on" : "off"]));
      const link = linkWith(ceiling, [base], ours);
      expect(new Permissions(link, pushed).scopes).toEqual(on.filter((scope) => ceiling.includes(scope)));
      expect(new Permissions(link, undefined)).toMatchObject({ scopes: [], roots: [] });
    }),
    { seed: 1 },
  );
});

test("where an intentic sandbox has no switch, the ceiling decides", () => {
  expect(new Permissions(linkWith(SCOPES, [], false), {}).scopes).toEqual(["read", "destructive"]);
  expect(new Permissions(linkWith(["write"], [], false), {}).scopes).toEqual([]);
  expect(new Permissions(linkWith(SCOPES, []), {}).scopes).toEqual([]);
});

test.each([
  [[at("work")], "/", [at("work")]],
  [[at("work")], `${at("work/sub")}\r\n\r\n`, [at("work/sub")]],
  [[at("work")], at("work-old"), []],
  [[at("work")], at("work/out"), []],
  [[at("work")], "relative", []],
  [[], "/", []],
  [["/"], "", [realPath(homedir())]],
])("ceiling roots and pushed roots give what they share (%#)", (ceiling, roots, shared) => {
  expect(new Permissions(linkWith(SCOPES, ceiling, false), { roots }).roots).toEqual(shared);
});

test.each([
  ["sub/a", "work/sub/a"],
  ["..x", "work/..x"],
  ["in/new/deep", "work/sub/new/deep"],
  [".gitignore", "work/.gitignore"],
  ["../work/sub", "work/sub"],
])("%s is allowed", (asked, real) => expect(inWork.file(asked, "write")).toBe(at(real)));

test.each(["..", "../work-old/a", "out/a", "out/a/b", "loose", "own/x", "git/hooks/x", "sub/.GiT/x", ".git. ", "a\0"])(
  "%j is refused",
  (asked) => expect(() => inWork.file(asked, "write")).toThrow(Refusal),
);

test("whatever path is allowed really lies in a root, and is not hidden", () => {
  const segment = fc.constantFrom("..", ".", "sub", "a", "new", "work", "other", ".git", "~", ...Object.keys(LINKS));
  let allowed = 0;
  fc.assert(
    fc.property(fc.array(segment, { minLength: 1, maxLength: 5 }), (segments) => {
      let real: string;
      try {
        real = inWork.file(segments.join("/"), "write");
      } catch {
        return;
      }
      allowed++;
      expect([realPath(real), isWithin(at("work"), real), real.includes("/.git")]).toEqual([real, true, false]);
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(allowed).toBeGreaterThan(100);
});

test("with everything allowed, the state folder and the login entry still are not", () => {
  const all = new Permissions(linkWith(SCOPES, ["/"]), ALL_ON);
  const entries = loginEntryPaths();
  for (const own of [statePath("device.json"), ...Object.values(entries), `${entries.systemd}.d/more.conf`])
    expect(() => all.file(own, "read")).toThrow("own state");
  expect(all.file(at("work/.git/config"), "write")).toBe(at("work/.git/config"));
  expect([all.holdsOwnState(realPath(homedir())), all.holdsOwnState(base)]).toEqual([true, false]);
});

test("a refusal names the side that can lift it", () => {
  expect(() => inWork.need("shell")).toThrow("towline device allow shell --sandbox hub");
  expect(() => inWork.resolve(at("other/a"))).toThrow(`towline device allow --root ${at("other")}`);
  expect(() => new Permissions(linkWith(SCOPES, []), {}).need("shell")).toThrow("towline hub grant laptop");
  expect(() => new Permissions(linkWith(SCOPES, [], false), {}).need("shell")).toThrow("card");
});

test("a link on the way to the login entry may not be moved", () => {
  const config = path.join(realPath(homedir()), ".config");
  symlinkSync(scratchFolder(), config);
  const all = new Permissions(linkWith(SCOPES, ["/"]), ALL_ON);
  expect([config, at("work/own")].map((link) => all.holdsOwnState(link))).toEqual([true, false]);
});
