// What one session may use. A cap that is absent is no cap.
import * as z from "zod";

export const CAP_NAMES = ["memory", "cpus", "processes"] as const;
export type CapName = (typeof CAP_NAMES)[number];

const SIZE_UNITS = "KMGT";
const memory = z
  .number()
  .int()
  .min(2 ** 24, "A memory cap is at least 16M")
  .max(2 ** 50, "A memory cap is at most 1024T")
  .describe("In bytes");
const cpus = z
  .number()
  .min(0.01, "A CPU cap is at least 0.01 cores")
  .max(10_000, "A CPU cap is at most 10000 cores")
  .describe("In cores");
const processes = z
  .number()
  .int("A process cap is a whole number")
  .min(8, "A process cap is at least 8")
  .max(4_000_000, "A process cap is at most 4000000")
  .describe("Threads count too");

export const capsSchema = z.object({ memory, cpus, processes }).partial();
export type Caps = z.infer<typeof capsSchema>;

/** A cap that is left out stays as it is, and `null` lifts it. */
export const capsChangeSchema = z.object({
  memory: memory.nullish(),
  cpus: cpus.nullish(),
  processes: processes.nullish(),
});
export type CapsChange = z.infer<typeof capsChangeSchema>;

function capsBy(capOf: (name: CapName) => number | null | undefined): Caps {
  return Object.fromEntries(CAP_NAMES.map((name) => [name, capOf(name)]).filter(([, value]) => value));
}

export function changeCaps(caps: Caps, change: CapsChange): Caps {
  return capsBy((name) => (change[name] === undefined ? caps[name] : change[name]));
}

export function lowerCaps(one: Caps, other: Caps): Caps {
  return capsBy((name) => Math.min(one[name] ?? other[name] ?? 0, other[name] ?? one[name] ?? 0));
}

export function namesOf(caps: Caps): CapName[] {
  return CAP_NAMES.filter((name) => caps[name] !== undefined);
}

/** Reads a cap as users type it, such as `4G`, `512 MiB` or `1.5`. `none` gives `null`. */
export function parseCap(name: CapName, typed: string): number | null {
  const text = typed.trim();
  if (/^none$/i.test(text)) return null;
  const [, amount, unit] = /^(\d+(?:\.\d+)?|\.\d+)\s*(?:([KMGT])(?:i?B)?)?$/i.exec(text) ?? [];
  if (!amount || (name === "memory") !== (unit !== undefined)) {
    const form = name === "memory" ? "a size with its unit, such as 512M or 4G" : "a number";
    throw new Error(`"${typed}" is not a cap on ${name}. Write ${form}, or none.`);
  }
  const value = unit
    ? Math.round(Number(amount) * 1024 ** (SIZE_UNITS.indexOf(unit.toUpperCase()) + 1))
    : Number(amount);
  const issue = capsSchema.safeParse({ [name]: value }).error?.issues[0];
  if (issue) throw new Error(`${issue.message}.`);
  return value;
}

/** A size in the form that `parseCap` reads. */
export function writeSize(bytes: number): string {
  const power = Math.max(1, Math.min(SIZE_UNITS.length, Math.floor(Math.log2(Math.max(bytes, 1)) / 10)));
  return `${Number((bytes / 1024 ** power).toFixed(2))}${SIZE_UNITS[power - 1]}`;
}

export function describeCaps({ memory, cpus, processes }: Caps): string {
  const parts = [
    memory && `${writeSize(memory)} of memory`,
    cpus && `${cpus} ${cpus === 1 ? "core" : "cores"}`,
    processes && `${processes} processes`,
  ];
  return parts.filter(Boolean).join(", ") || "no caps";
}
