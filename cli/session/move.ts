import type { Command } from "commander";
import { messageOf } from "../../platform/errors.ts";
import { plural, shellWord } from "../../platform/text.ts";
import { sleep } from "../../platform/time.ts";
import type { HubClient } from "../../protocol/api/contract.ts";
import type { Move, MovePreview } from "../../protocol/api/moves.ts";
import { describeConversation, describeStep, isOver } from "../../protocol/move-words.ts";
import { JSON_OPTION, repeated } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { print, report, table, warn, writeRaw } from "../output.ts";
import { canAsk, confirm } from "../prompt.ts";
import { formatBytes, progressLine } from "../sync/progress.ts";

const STAYING_SHOWN = 20;
const REDIAL_MS = 300;
const HUB_PATIENCE_MS = 60_000;
const CLEAR_LINE = "\r\x1b[K";

interface Options {
  to?: string;
  dir?: string;
  include?: string[];
  yes?: boolean;
  preview?: boolean;
  cancel?: boolean;
  json?: boolean;
}

export function addMoveCommand(command: Command): void {
  command
    .command("move <id>")
    .description("take a session to another machine, with its files, its git state and its conversation")
    .option("--to <machine>", "the machine to move it to")
    .option("--dir <dir>", "a new or empty folder there (default: the folder it left, or one of the same name)")
    .option("--include <pattern>", "take along what would stay behind, in gitignore syntax; may be repeated", repeated)
    .option("--preview", "show what would move, and change nothing")
    .option("-y, --yes", "do not ask first")
    .option("--cancel", "call off the move that is under way")
    .option(...JSON_OPTION)
    .action(move);
}

async function move(session: string, options: Options): Promise<void> {
  if (options.cancel) {
    const cancelled = await withHub(({ api }) => api.move.cancel({ session }));
    return report(options, cancelled, () => [describeStep(cancelled)]);
  }
  const started = await withHub(({ api }) => begin(api, session, options));
  if (!started) return;
  const ended = await follow(started, options);
  if (ended.step !== "done") throw new Error(describeStep(ended));
  report(options, ended, () => [describeStep(ended), `Sent ${formatBytes(ended.sent)}.`]);
}

async function begin(api: HubClient, session: string, options: Options): Promise<Move | undefined> {
  const { to, dir, include, json } = options;
  if (to === undefined)
    throw new Error("Say where to with --to NAME. The machines are listed by: towline hub machines");
  const { id } = await api.session.get({ id: session });
  const underWay = (await api.move.list()).find((each) => each.session === id && !isOver(each.step));
  if (underWay?.to === to && !options.preview) return underWay;
  const wish = { session: id, to, dir, include };
  if (options.yes && json && !options.preview) return api.move.start(wish);
  const preview = await api.move.preview(wish);
  if (options.preview) return void report(options, preview, () => previewLines(preview));
  (json ? warn : print)(...previewLines(preview));
  if (!options.yes && !canAsk()) throw new Error("Nothing was moved. To move without being asked, add --yes.");
  if (!options.yes && !(await confirm("Move it?"))) throw new Error("Nothing was moved.");
  return api.move.start({ ...wish, dir: preview.dir });
}

function previewLines(preview: MovePreview): string[] {
  const { from, to, folder, dir, returns, files, bytes, staying, stayingCount, notes } = preview;
  const shown = staying.slice(0, STAYING_SHOWN);
  const example = shown.find(({ pattern }) => pattern)?.pattern;
  return [
    `From ${folder} on ${from}`,
    `to ${dir} on ${to}${returns ? ", the folder that it left. Only what has changed is sent" : ""}.`,
    `${plural(files, "file")}, ${formatBytes(bytes)}. ${describeConversation(preview)}`,
    ...notes,
    ...(shown.length > 0 ? ["Staying behind:"] : []),
    ...table(shown.map(({ path, reason }) => ["", path, reason])),
    ...(stayingCount > shown.length ? [`  and ${stayingCount - shown.length} more`] : []),
    ...(example ? [`To take one along, add such as: --include ${shellWord(example)}`] : []),
  ];
}

/** The hub carries the move through by itself, so this outlasts a restart of it. */
async function follow(started: Move, { json }: Options): Promise<Move> {
  let [latest, said] = [started, ""];
  let lostAt: number | undefined;
  const isTerminal = Boolean(process.stderr.isTTY) && !json;
  const show = (): void => {
    const [words, { step, progress }] = [describeStep(latest), latest];
    if (isTerminal) writeRaw(2, CLEAR_LINE);
    if (words !== said && !json && !isOver(step)) print(words);
    said = words;
    if (isTerminal && progress && step === "copying") writeRaw(2, progressLine(progress, process.stderr.columns));
  };
  const leave = (): void => {
    warn(`\nThe move goes on. Call it off with: towline session move ${started.session} --cancel`);
    process.exit(130);
  };
  process.once("SIGINT", leave);
  while (!isOver(latest.step)) {
    await withHub(async ({ api }) => {
      for await (const families of await api.event.changes()) {
        if (families.length > 0 && !families.includes("move")) continue;
        const found = (await api.move.list()).find(({ id }) => id === started.id);
        latest = found ?? { ...latest, step: "failed", problem: "The hub no longer lists this move." };
        lostAt = undefined;
        show();
        if (isOver(latest.step)) return;
      }
    }).catch(async (error: unknown) => {
      lostAt ??= Date.now();
      if (Date.now() - lostAt > HUB_PATIENCE_MS)
        throw new Error(`${messageOf(error)} The move goes on when it is back.`);
      await sleep(REDIAL_MS);
    });
  }
  return latest;
}
