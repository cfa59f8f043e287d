export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

export class DeadlineError extends Error {}

/** Rejects with `message` when the work takes longer than `ms`. The work itself is not stopped. */
export function withDeadline<T>(work: Promise<T>, ms: number, message: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new DeadlineError(message)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Asks until the answer is truthy, and gives `undefined` when the time is up. */
export async function pollFor<T>(ask: () => T | Promise<T>, ms: number, everyMs = 15): Promise<T | undefined> {
  const deadline = performance.now() + ms;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    if (performance.now() >= deadline) return undefined;
    await sleep(everyMs);
  }
}

/** A timing constant that tests and slow networks can change through the environment. */
export function tunable(variable: `TOWLINE_${string}`, standard: number): number {
  const value = Number(process.env[variable]);
  return value > 0 ? value : standard;
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** `90s`, `10m`, `2h` or `7d`, in milliseconds. */
export function parseDuration(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([smhd])$/i.exec(text.trim()) ?? [];
  const scale = UNIT_MS[unit?.toLowerCase() ?? ""];
  if (!scale) throw new Error(`"${text}" is not a length of time. Write a number and s, m, h or d, such as 10m.`);
  return Number(amount) * scale;
}
