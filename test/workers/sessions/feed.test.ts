import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { FRAME } from "../../../protocol/terminal.ts";
import { Feed } from "../../../workers/sessions/holder/feed.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

/** A feed into a simulated line. `shown` is how much of the output the viewer's screen reflects. */
function simulate(bytesPerMs: number, roundTripMs: number) {
  const seen = { written: 0, shown: 0, repaints: 0, fullRepaints: 0 };
  let freeAt = 0;
  const source = {
    size: { cols: 120, rows: 40 },
    paint: (scrollback: boolean) => new Uint8Array(scrollback ? 86_000 : 3500),
  };
  const feed: Feed = new Feed(source, (type, { length }) => {
    const { written } = seen;
    freeAt = Math.max(freeAt, performance.now()) + length / bytesPerMs;
    if (type === FRAME.control) return;
    setTimeout(
      () => {
        seen.shown = type === FRAME.output ? seen.shown + length : written;
        if (type === FRAME.repaint) seen.repaints++;
        if (type === FRAME.fullRepaint) seen.fullRepaints++;
        setTimeout(() => feed.acknowledge(length), roundTripMs / 2);
      },
      freeAt - performance.now() + roundTripMs / 2,
    );
  });
  feed.start();
  const print = (bytesEachMs: number, forMs: number) => {
    const bytes = new Uint8Array(5 * bytesEachMs);
    for (let ms = 0; ms < forMs; ms += 5) {
      seen.written += bytes.length;
      feed.push(bytes);
      vi.advanceTimersByTime(5);
    }
  };
  return { seen, print };
}

test.each([100, 1000])("a viewer at %i KB/s has the last screen within 300 simulated ms of a flood's end", (rate) => {
  for (let floodMs = 2000; floodMs < 2300; floodMs += 37) {
    const { seen, print } = simulate(rate, 2);
    print(30_000, floodMs);
    vi.advanceTimersByTime(300);
    expect(seen.shown).toBe(seen.written);
  }
});

test("a viewer that keeps up is sent every byte, however far away it is", () => {
  const { seen, print } = simulate(10_000, 200);
  print(300, 5000);
  vi.advanceTimersByTime(1000);
  expect(seen).toEqual({ written: 1_500_000, shown: 1_500_000, repaints: 0, fullRepaints: 1 });
});

test("the scrollback is mended once after a skip, even behind a spinner on a slow line", () => {
  const { seen, print } = simulate(100, 20);
  print(30_000, 2000);
  print(20, 10_000);
  expect(seen.repaints).toBeGreaterThan(0);
  expect(seen.fullRepaints).toBe(2);
});
