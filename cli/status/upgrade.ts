import { readFileSync } from "node:fs";
import type { UpgradeStatus } from "../../ipc/upgrade.ts";
import { statePath } from "../../platform/paths.ts";
import { printable } from "../../platform/text.ts";
import type { Outcome } from "../../state/upgrade.ts";
import type { Section } from "./section.ts";

const NEWS_MS = 7 * 86_400_000;

export const upgradeSection: Section<UpgradeStatus> = {
  empty: { problems: [] },
  json: ({ progress }) => ({ progress, last: lastOutcome() }),
  lines({ progress }) {
    const percent = progress?.percent === undefined ? "" : ` ${progress.percent}%`;
    if (progress) return [printable(`Upgrade: ${progress.steps.at(-1) ?? "Starting."}${percent}`)];
    const last = lastOutcome();
    return last?.ending === "failed" ? [printable(`The last upgrade changed nothing. ${last.message}`)] : [];
  },
  summary: ({ progress }) => progress && "upgrading",
  problems({ progress }) {
    const last = lastOutcome();
    if (progress || last?.ending !== "rolled-back") return [];
    return [{ message: last.message, remedy: 'See more with "towline logs". To try again: towline upgrade' }];
  },
};

/** The worker is gone by the time that its outcome matters, so that is read from its file, with no schema. */
function lastOutcome(): Pick<Outcome, "ending" | "message" | "at"> | undefined {
  try {
    const [{ ending, message, at }] = JSON.parse(readFileSync(statePath("upgrade.json"), "utf8")).outcomes;
    return Date.now() - at < NEWS_MS ? { ending, message: String(message), at } : undefined;
  } catch {
    return undefined;
  }
}
