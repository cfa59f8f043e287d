import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { Trash } from "../../replica/trash.ts";
import { syncedPair } from "../harness/folder-pair.ts";
import { manyFiles } from "../harness/folders.ts";

const QUEUE = "/proc/sys/fs/inotify/max_queued_events";
const hasOtherDisk = existsSync("/dev/shm") && statSync("/dev/shm").dev !== statSync(tmpdir()).dev;

test.skipIf(!hasOtherDisk)(
  "with the state on another disk (/dev/shm), files are still swapped whole and trashed",
  async () => {
    const stateFolder = mkdtempSync("/dev/shm/towline-");
    onTestFinished(() => rmSync(stateFolder, { recursive: true }));
    const pair = await syncedPair({ ...manyFiles(5), edited: "old", "pkg/deleted": "gone" }, { stateFolder });
    pair.write("local", { "pkg/dist/out": "built" });
    pair.write("remote", { edited: "new" });
    pair.remove("remote", "pkg");
    await pair.sync.flush();
    await expect.poll(() => pair.read("local")).toEqual({ ...manyFiles(5), edited: "new" });
    const trash = new Trash(`${stateFolder}/trash`);
    const kept = trash
      .list()
      .map(({ id, kind }) => readFileSync(trash.fileOf(id) + (kind === "folder" ? "/out" : ""), "utf8"));
    expect(kept.sort()).toEqual(["built", "gone", "old"]);
  },
);

test.skipIf(process.platform !== "linux")("a name that is not UTF-8 is a problem, and stops nothing else", async () => {
  const pair = await syncedPair();
  writeFileSync(Buffer.concat([Buffer.from(pair.remote("caf")), Buffer.from([0xe9])]), "latin");
  pair.write("remote", { fine: "1" });
  await expect(pair.sync.flush()).rejects.toThrow("not valid UTF-8");
  expect(pair.read("local")).toEqual({ fine: "1" });
});

const queueLength = existsSync(QUEUE) ? Number(readFileSync(QUEUE, "utf8")) : Number.POSITIVE_INFINITY;

test.skipIf(queueLength > 100_000)(
  "an edit whose event is lost in an overflow of inotify's queue still arrives",
  async () => {
    const pair = await syncedPair({ a: "", b: "", "deep/file": "1" });
    for (let event = 0; event <= queueLength; event++) utimesSync(pair.remote(event % 2 ? "a" : "b"), 1, 1);
    pair.write("remote", { "deep/file": "2" });
    await expect.poll(() => pair.read("local")["deep/file"]).toBe("2");
  },
);
