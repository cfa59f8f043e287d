import { expect, test } from "vitest";
import { lineCalls, type Manifest } from "../../../../protocol/move-contract.ts";
import { fileEntry } from "../../../../replica/entry.ts";
import { Admission } from "../../../../workers/sessions/move/admission.ts";
import { NativeConversation } from "../../../../workers/sessions/move/native.ts";
import { Parcel } from "../../../../workers/sessions/move/parcel.ts";

const ID = "3f1d6c1e-8f0b-4c53-9d0e-6a1b2c3d4e5f";
const FILE = fileEntry("a".repeat(43), 1, false);
const FOLDERS = ["folder", "folder/.git", "folder/.git/objects", "folder/sub", "agent", "attachments"];

function admissionWith({ within = "", conversation = ID, repositories = [""] } = {}): Admission {
  const passport = { kind: "claude", created: 1, startedBy: "", conversation, within, agent: "claude" };
  const manifest: Manifest = {
    ...{ passport, private: false, entries: 0, digest: "" },
    repositories: repositories.map((folder) => [folder, []]),
  };
  const admission = new Admission(
    manifest,
    NativeConversation.named(passport, "/work", { home: "/home", env: {}, isCell: false }),
  );
  for (const folder of FOLDERS) admission.add(folder, "d");
  admission.add("folder/link", "l/tmp");
  return admission;
}

test.each(["folder/a", "folder/.git/HEAD", "folder/.git/index", `agent/${ID}.jsonl`, "attachments/a.png"])(
  "the destination takes %s",
  (file) => {
    const admission = admissionWith();
    admission.add(file, FILE);
    expect(admission.finish().get(file)).toBe(FILE);
  },
);

test.each([
  ["folder/.git/hooks", "d"],
  ["folder/.git/config", FILE],
  ["folder/.git/CONFIG", FILE],
  ["folder/.git/config.worktree", FILE],
  ["folder/.git/commondir", FILE],
  ["folder/.git/modules", "d"],
  ["folder/.git/objects/info", "d"],
  ["folder/.git/refs", "l/tmp"],
  ["folder/.GIT", "d"],
  ["folder/sub/.git", FILE],
  ["folder/sub/.git", "d"],
  ["folder/link/through", FILE],
  ["folder/link", "d"],
  ["folder/.towline-tmp-move", "d"],
  ["agent/settings.json", FILE],
  [`agent/${ID}`, "l/tmp"],
  ["attachments/link", "l/etc/hostname"],
  ["elsewhere", "d"],
  [`other-${ID}.jsonl`, FILE],
])("the destination refuses %s as %s", (file, entry) => {
  expect(() => admissionWith().add(file, entry)).toThrow("Refused");
});

test("neither the session's folder nor a repository may be a link", () => {
  expect(() => admissionWith({ within: "link" }).finish()).toThrow("Refused");
  expect(() => admissionWith({ repositories: ["", "link"] }).finish()).toThrow("Refused");
});

test("a conversation's id names no other file", () => {
  expect(() => admissionWith({ conversation: "memory" }).add("agent/memory", "d")).toThrow("Refused");
});

test.each(["../up", "/etc/hostname", "folder/../../up", ""])("a line carries no path such as %j", (file) => {
  expect(lineCalls.listing.output.safeParse({ files: [[file, FILE]] }).success).toBe(false);
});

test("the source reads only what it has listed", async () => {
  const parcel = new Parcel();
  await parcel.scan({
    walk: async (taker) => taker.stays(".env", "secret", false),
    locate: () => import.meta.filename,
  });
  await expect(parcel.read([[".env", FILE]])).rejects.toThrow();
  await expect(parcel.readBlock("other", FILE, 0)).rejects.toThrow();
});
