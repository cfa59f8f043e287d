const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB", "PB"];
const TIME_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
] as const;

export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const amount = bytes / 1024 ** power;
  return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${BYTE_UNITS[power]}`;
}

/** Such as `5 min ago` or `in 2 h`. */
export function formatRelative(at: number, now: number): string {
  const distance = Math.abs(at - now);
  // What is nearly an hour reads as 1 h rather than 60 min.
  const unit = TIME_UNITS.find(([, ms]) => distance >= ms * 0.98);
  if (!unit) return "just now";
  const span = `${Math.round(distance / unit[1])} ${unit[0]}`;
  return at > now ? `in ${span}` : `${span} ago`;
}

export function count(amount: number, noun: string, nouns = `${noun}s`): string {
  return `${amount.toLocaleString("en")} ${amount === 1 ? noun : nouns}`;
}

/** A path with its machine's home folder written as `~`. */
export function shortPath(path: string, home?: string): string {
  const rest = home && path.startsWith(home) ? path.slice(home.length) : undefined;
  return rest !== undefined && /^([\\/]|$)/.test(rest) ? `~${rest}` : path;
}

/** A path without the folder that it is in. Any other stays as it was given, one that begins with `~` too. */
export function pathFrom(folder: string | undefined, path: string): string {
  const rest = folder && path.startsWith(folder) ? path.slice(folder.length) : "";
  return /^[\\/][^\\/~]/.test(rest) ? rest.slice(1) : path;
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.name === "AbortError" ? "The connection to the hub broke before it answered." : error.message;
}
