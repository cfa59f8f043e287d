import { hash } from "node:crypto";
import type { Changes } from "../../protocol/replica.ts";
import type { Entry } from "../entry.ts";

/** Names a folder together with its children, so that a listing which the other end already has need not be sent. */
export function fingerprint(folder: string, children: ReadonlyMap<string, Entry>): string {
  const lines = Array.from(children, ([name, entry]) => `${name}\0${entry}`).sort();
  return hash("sha256", `${folder}\0${lines.join("\0")}`, "base64url").slice(0, 20);
}

const CHANGES_PER_MESSAGE = 4096;

/** Cuts a list into messages of bounded size. There is always at least one. */
export function* inMessages(changes: Changes): Generator<Changes> {
  let [message, count]: [Changes, number] = [[], 0];
  for (const [folder, children] of changes) {
    let first = 0;
    do {
      if (count >= CHANGES_PER_MESSAGE) {
        yield message;
        [message, count] = [[], 0];
      }
      const part = children.slice(first, first + CHANGES_PER_MESSAGE);
      message.push([folder, part]);
      count += part.length + 1;
      first += CHANGES_PER_MESSAGE;
    } while (first < children.length);
  }
  yield message;
}
