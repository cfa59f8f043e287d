import type { Progress } from "../../protocol/sync-files.ts";

const BAR_CELLS = 20;

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const amount = bytes / 1000 ** power;
  return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function formatSeconds(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** One line that fits the width. The bar gives way first. */
export function progressLine(progress: Progress, columns: number): string {
  const { files, totalFiles, bytes, totalBytes, bytesPerSecond, secondsLeft } = progress;
  const done = Math.min(1, totalBytes > 0 ? bytes / totalBytes : files / Math.max(1, totalFiles));
  const facts = [
    `${Math.floor(done * 100)}%`,
    `${files}/${totalFiles} files`,
    `${formatBytes(bytes)}/${formatBytes(totalBytes)}`,
    `${formatBytes(bytesPerSecond)}/s`,
    ...(secondsLeft === undefined ? [] : [`${formatSeconds(secondsLeft)} left`]),
  ].join("  ");
  const cells = Math.min(BAR_CELLS, columns - facts.length - 4);
  const bar = cells >= 5 ? `[${"#".repeat(Math.floor(done * cells)).padEnd(cells, "-")}] ` : "";
  return (bar + facts).slice(0, columns - 1);
}
