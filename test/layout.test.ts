import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { buildFolder, repository } from "./harness/index.ts";

const FLOORS = [
  ["protocol", "platform"],
  ["ipc", "state", "link", "replica"],
  ["supervisor", "workers/device", "workers/sync", "workers/sessions", "workers/upgrade", "hub/server", "hub/panel"],
  ["cli"],
];
const FOLDERS = FLOORS.flat();

const folderOf = (file: string) => FOLDERS.find((folder) => file.startsWith(`${folder}/`));
const floorOf = (folder?: string) => FLOORS.findIndex((floor) => floor.includes(folder));

const imports = [...new Set(FOLDERS.map((folder) => folder.split("/")[0]))]
  .flatMap((top) => readdirSync(path.join(repository, top), { recursive: true }).map((file) => `${top}/${file}`))
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(path.join(repository, file), "utf8").matchAll(/(?:\bfrom |\bimport[ (])"([^"]+)"/g)].map(
      ([, name]) => {
        const target = name.startsWith(".") ? path.join(path.dirname(file), name) : name;
        return {
          file,
          target,
          from: folderOf(file),
          to: name.startsWith(".") ? folderOf(target) : undefined,
          local: name.startsWith("."),
        };
      },
    ),
  );

const offenders = (breaks: (entry: (typeof imports)[number]) => boolean) =>
  imports.filter(breaks).map(({ file, target }) => `${file} imports ${target}`);

test("a folder imports only from lower floors", () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(offenders(({ from, to, local }) => local && from !== to && !(to && floorOf(to) < floorOf(from)))).toEqual([]);
});

test("the supervisor parses no network data, so it loads neither link nor replica", () => {
  expect(offenders(({ from, to }) => from === "supervisor" && ["link", "replica"].includes(to))).toEqual([]);
  expect(readFileSync(path.join(buildFolder, "supervisor-main.cjs"), "utf8")).not.toMatch(/Sec-WebSocket|ZodError/);
});

test("the panel imports only protocol, which runs in a browser", () => {
  expect(
    offenders(({ from, to, local }) => from === "hub/panel" && local && !["hub/panel", "protocol"].includes(to)),
  ).toEqual([]);
  expect(
    offenders(({ from, target }) => ["protocol", "hub/panel"].includes(from) && /^(node:|ws$)/.test(target)),
  ).toEqual([]);
});

test("status loads no library that would cost it more than starting Node does", () => {
  expect(readFileSync(path.join(buildFolder, "cli-verbs-status.cjs"), "utf8")).not.toMatch(
    /ZodError|CommanderError|require\("node:(crypto|http|child_process)"\)/,
  );
});

test("no script has a name that breaks an install from git", () => {
  const { scripts } = JSON.parse(readFileSync(path.join(repository, "package.json"), "utf8"));
  expect(Object.keys(scripts).filter((name) => /^(build|prepare|prepack|.*install)$/.test(name))).toEqual([]);
});
