import { expect, test } from "vitest";
import { pathFrom } from "../../../hub/panel/ui/format.ts";
import { requestLines } from "../../../protocol/conversation-text.ts";
import { ToolCalls } from "../../../workers/sessions/agent/tool-calls.ts";

function after(...updates: object[]) {
  const calls = new ToolCalls(() => {});
  return updates.map((update) => calls.update({ toolCallId: "call", ...update })).at(-1);
}

const shown = (...updates: object[]) => requestLines(after(...updates)).map((line) => line.trim());

test.each([
  [{ file_path: "a", newPath: "b", filepath: "c" }, ["a", "b", "c"]],
  [{ changes: [{ update: { move_path: "/etc/b" } }], paths: ["a"] }, ["/etc/b", "a"]],
  [{ pattern: "/home/me/.ssh/*", to: "../out", uri: "file:///etc" }, ["/home/me/.ssh/*", "../out", "file:///etc"]],
  [{ path: "a", old_string: "// one", new_string: "/*two*/" }, ["a"]],
  [{ command: ["/bin/ls"], words: ["/bin/ls"], cwd: "/srv" }, ["/srv"]],
])("the arguments %j name %j", (rawInput, paths) => {
  expect(after({ rawInput }).paths).toEqual(paths);
});

test("a request shows each file once, and the switches that its diff leaves out", () => {
  expect(shown({ title: "Tidy up", kind: "delete", locations: [{ path: "/etc/hosts" }] })).toEqual(["/etc/hosts"]);
  expect(shown({ rawInput: { path: "/a" }, locations: [{ path: "/a" }] })).toEqual(["{", '"path": "/a"', "}"]);
  const content = [{ type: "diff", path: "/a", oldText: "x\n", newText: "y\n" }];
  const rawInput = { path: "/a", old: "x", replace_all: true, move_path: "/b" };
  expect(shown({ content, rawInput }).join(" ")).toBe('/a @@ -1,1 +1,1 @@ -x +y { "replace_all": true } /b');
});

test("a command that is only in the title is the latest title, and a title never replaces a given command", () => {
  expect(shown({ kind: "execute", title: "Shell" }, { status: "pending" }, { title: "rm -r x" })).toEqual([
    "$ rm -r x",
  ]);
  const given = { kind: "execute", title: "rm -r x", rawInput: { command: "rm -r x" } };
  expect(shown(given, { status: "pending" }, { title: "Tidy up" })).toEqual(["$ rm -r x"]);
});

test("characters that cannot be seen, or that pass for a space, are spelled out", () => {
  expect(shown({ rawInput: { command: "echo é\u00a0# ; r\u200bm\u3164\u{e0041}\u2028" } })).toEqual([
    "$ echo é\\u{a0}# ; r\\u{200b}m\\u{3164}\\u{e0041}\\u{2028}",
  ]);
});

test.each([
  ["/app/src/a.ts", "src/a.ts"],
  ["/app-2/a.ts", "/app-2/a.ts"],
  ["~/.bashrc", "~/.bashrc"],
  ["/app/~/.bashrc", "/app/~/.bashrc"],
])("a diff of %s in /app is headed %s", (path, heading) => {
  expect(pathFrom("/app", path)).toBe(heading);
});
