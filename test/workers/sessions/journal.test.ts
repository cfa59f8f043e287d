import { appendFileSync, readdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { sessionPath } from "../../../state/session-files.ts";
import { JournalWriter, readJournal } from "../../../workers/sessions/journal.ts";
import { sharedWorld } from "../../harness/index.ts";

vi.stubEnv("TOWLINE_HOME", sharedWorld().computer().state());

test("a reader gets each event once and in order, through lost answers, long lines and holders that were cut off", () => {
  const text = fc.oneof(
    { weight: 8, arbitrary: fc.string({ unit: "binary" }) },
    { weight: 1, arbitrary: fc.constant("é".repeat(200_000)) },
  );
  const step = fc.oneof(
    text.map((said) => ({ said })),
    fc.constantFrom("read", "lose", "tear"),
  );
  let serial = 0;
  const property = fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
    const id = String(++serial);
    const [written, taken]: string[][] = [[], []];
    let writer = new JournalWriter(id, () => {});
    let place = { segment: 0, offset: 0 };
    const read = (): boolean => {
      const { lines, next } = readJournal(id, place);
      taken.push(
        ...lines
          .split("\n")
          .filter(Boolean)
          .map((line) => JSON.parse(line).text),
      );
      place = next;
      return lines !== "";
    };
    for (const each of [{ said: "first" }, ...steps]) {
      if (each === "read") read();
      else if (each === "lose") readJournal(id, place);
      else if (each === "tear") {
        appendFileSync(
          sessionPath(id, "journal-1", readdirSync(sessionPath(id, "journal-1")).sort().at(-1)),
          '{"at":1,"ty',
        );
        writer = new JournalWriter(id, () => {});
      } else {
        written.push(each.said);
        writer.add({ type: "message", text: each.said });
        writer.flush();
      }
    }
    while (read());
    expect(taken).toEqual(written);
  });
  fc.assert(property, { seed: 7, numRuns: 40 });
});
