// What one session may use. A cap that is absent is no cap. The panel loads this, so it has no schema.
import type { Fence } from "./fleet.ts";

export const CAP_NAMES = ["memory", "cpus", "processes"] as const;
export type CapName = (typeof CAP_NAMES)[number];

const SIZE_UNITS = "KMGT";

/** In bytes, cores, and processes with their threads. */
export type Caps = Partial<Record<CapName, number>>;
/** A cap that is left out stays as it is, and `null` lifts it. */
export type CapsChange = Partial<Record<CapName, number | null>>;

export const CAP_RANGES: Record<CapName, [least: number, most: number]> = {
  memory: [2 ** 24, 2 ** 50],
  cpus: [0.01, 10_000],
  processes: [8, 4_000_000],
};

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
  const [least, most] = CAP_RANGES[name];
  const write = name === "memory" ? writeSize : String;
  if (value < least || value > most)
    throw new Error(`A cap on ${name} is at least ${write(least)}, and at most ${write(most)}.`);
  if (name === "processes" && !Number.isInteger(value)) throw new Error("A cap on processes is a whole number.");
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

/** Empty when there is nothing to say. */
export function describeFence(fence?: Fence): string {
  if (!fence) return "";
  const { confined, caps, memoryKills } = fence;
  const kills = `${memoryKills} ${memoryKills === 1 ? "process" : "processes"} killed for lack of memory`;
  const parts = [
    confined && "confined",
    namesOf(caps).length > 0 && `at most ${describeCaps(caps)}`,
    memoryKills > 0 && kills,
  ];
  return parts.filter(Boolean).join("; ");
}
