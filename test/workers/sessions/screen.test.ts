import fc from "fast-check";
import { expect, test } from "vitest";
import { type Batch, OutputBatcher } from "../../../workers/sessions/holder/output-batcher.ts";
import { Screen } from "../../../workers/sessions/holder/screen.ts";
import { newTerminal, snapshotOf } from "../../harness/sessions.ts";

const SIZE = { cols: 12, rows: 5 };
const csi = (text: string) => `\x1b[${text}`;
const small = fc.integer({ min: 1, max: 13 });
const style = fc
  .constantFrom(
    "",
    "0",
    "1",
    "2",
    "22",
    "3",
    "5",
    "7",
    "9",
    "31",
    "92",
    "44",
    "103",
    "38;5;3",
    "48;5;200",
    "38;2;1;2;3",
  )
  .map((code) => csi(`${code}m`));
const text = fc.constantFrom(
  "a",
  "word ",
  "a longer line of text",
  "é",
  "e\u0301",
  "漢字",
  "🙂",
  "\r\n",
  "\r\n",
  "\n",
  "\r",
  "\t",
  "\b",
);
const mode = fc
  .tuple(
    fc.constantFrom("?1", "?25", "?1000", "?1002", "?1006", "?1004", "?2004", "?1049", "?66"),
    fc.constantFrom("h", "l"),
  )
  .map(([name, set]) => csi(name + set));
const step = fc.oneof(
  { weight: 6, arbitrary: text },
  { weight: 2, arbitrary: style },
  mode,
  fc.tuple(small, small).map(([y, x]) => csi(`${y};${x}H`)),
  fc.constantFrom("K", "1K", "2K", "J", "2J", "3X", "L", "M", "2;4r", "r", "5 q").map(csi),
  fc.constantFrom("\x1b7", "\x1b8", "\x1bM"),
);
const program = fc.array(step, { maxLength: 60, size: "max" }).map((steps) => steps.join(""));

function newScreen(size = SIZE) {
  const heard = { replies: [] as string[], alerts: [] as (string | undefined)[] };
  const screen = new Screen(size, {
    reply: (reply) => heard.replies.push(reply),
    alert: (notice) => heard.alerts.push(notice),
    retitled() {},
  });
  return { screen, ...heard };
}

function shownBy(...writes: (string | Uint8Array)[]) {
  const terminal = newTerminal(SIZE);
  for (const bytes of writes) terminal._core._inputHandler.parse(bytes);
  return snapshotOf(terminal);
}

function repaintOf(output: string, scrollback = true): Buffer {
  const { screen } = newScreen();
  screen.write(Buffer.from(output));
  return screen.paint(scrollback);
}

test("a repaint gives the cells, scrollback, cursor and modes of the output, and what follows lands the same", () => {
  fc.assert(
    fc.property(program, fc.constantFrom("", "next\r\nlines\n\n\n\n\nx", "\x1b8y", "\x1b[?1049lz"), (output, next) => {
      const leavesRegionBehind = next.includes("1049") && output.includes("2;4r");
      const after = leavesRegionBehind ? "" : next;
      expect(shownBy(repaintOf(output), after)).toEqual(shownBy(output, after));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a repaint without scrollback mends whatever the viewer showed", () => {
  const visible = ({ normal, alternate, ...rest }: ReturnType<typeof shownBy>) => ({
    ...rest,
    lines: (alternate ?? normal).slice(-SIZE.rows).map((line) => line.replace("↩", "")),
  });
  fc.assert(
    fc.property(program, program, (stale, output) => {
      expect(visible(shownBy(stale, repaintOf(output, false)))).toEqual(visible(shownBy(output)));
    }),
    { seed: 2, numRuns: 200 },
  );
});

test.each([
  ["line drawing", "\x1b(0lq", "qk"],
  ["origin mode in a region", "\x1b[2;4r\x1b[?6h\x1b[2;3H", "x\x1b[Hy"],
  ["insert mode without wrapping", "abc\r\x1b[4h\x1b[?7l", "0123456789abcdef"],
  ["a cursor that waits to wrap", "0123456789ab", "c"],
  ["dim text that turns bold", "\x1b[2ma\x1b[22;1mb", "c"],
])("%s survives a repaint", (_name, output, next) => {
  expect(shownBy(repaintOf(output), next)).toEqual(shownBy(output, next));
});

test("skipping the plain lines of a flood changes nothing that can be seen", () => {
  const line = fc.array(fc.oneof(text, style, fc.constant(csi("K"))), { maxLength: 4 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(program, line, line, fc.constantFrom("", "\x1b]2;open", "\x1b[3"), (before, early, repeated, open) => {
      const flood = Array.from({ length: 1200 }, (_, index) => `${index === 9 ? early : ""}${index}${repeated}\r\n`);
      const output = before + open + flood.join("");
      const { screen } = newScreen();
      for (const piece of [before + open, ...flood]) {
        screen.write(Buffer.from(piece));
        screen.catchUp();
      }
      expect(repaintOf(output).toString()).toBe(screen.paint(true).toString());
    }),
    { seed: 3, numRuns: 25 },
  );
});

test("a bell, a question or a notification in the middle of a flood is not skipped", () => {
  const { screen, replies, alerts } = newScreen();
  const lines = "line\r\n".repeat(3000);
  const notices = "\x1b]9;4;1;50\x07\x1b]9;Done\x07\x1b]777;notify;Claude;Needs you\x1b\\";
  screen.write(Buffer.from(`${lines}\x07${lines}\x1b[6n${lines}${notices}${lines}`));
  screen.catchUp();
  expect(replies).toEqual(["\x1b[5;1R"]);
  expect(alerts).toEqual([undefined, "Done", "Claude: Needs you"]);
});

test("however output is cut up, viewers get all of it but its questions, in batches that end between sequences", () => {
  const kept = fc.constantFrom(
    "text",
    "漢🙂",
    csi("31m"),
    csi("?1049h"),
    csi("22;0t"),
    csi(">1u"),
    "\x1b]2;what?\x07",
    "\x1b]8;;x\x1b\\",
    "\x1b7",
  );
  const question = fc.constantFrom(
    csi("6n"),
    csi("c"),
    csi(">c"),
    csi("?2026$p"),
    csi("?u"),
    csi(">q"),
    csi("18t"),
    "\x1b]11;?\x07",
    "\x1b]4;1;?\x1b\\",
    "\x1b]52;c;?\x07",
    "\x1bP$qm\x1b\\",
  );
  const part = fc.oneof(
    kept.map((sent) => ({ sent, shown: sent })),
    question.map((sent) => ({ sent, shown: "" })),
  );
  fc.assert(
    fc.property(fc.array(part), fc.integer({ min: 1, max: 7 }), (parts, stride) => {
      const batches: Batch[] = [];
      const batcher = new OutputBatcher((batch) => batches.push(batch));
      const bytes = Buffer.from(parts.map(({ sent }) => sent).join(""));
      for (let start = 0; start < bytes.length; start += stride) {
        batcher.push(bytes.subarray(start, start + stride));
        batcher.flush();
      }
      expect(batches.map((batch) => batch.bytes.toString()).join("")).toBe(bytes.toString());
      expect(batches.map(({ shown }) => shown.toString()).join("")).toBe(parts.map(({ shown }) => shown).join(""));
    }),
    { seed: 4 },
  );
});
