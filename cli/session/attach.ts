import { constants } from "node:os";
import { resolveRoute } from "../../link/resolver.ts";
import { openSocket, UpgradeRefused } from "../../link/websocket.ts";
import { printable } from "../../platform/text.ts";
import { pollFor } from "../../platform/time.ts";
import { chooseSession } from "../../protocol/choose-session.ts";
import { clampSize, INPUT_WINDOW_BYTES, RESET_MODES, type Size } from "../../protocol/terminal.ts";
import { TerminalViewer, type ViewerState } from "../../protocol/terminal-viewer.ts";
import { hubLogin, withHub } from "../hub-client.ts";
import { warn } from "../output.ts";
import { clipboardGuard } from "./clipboard-guard.ts";
import { type DetachKey, detachFinder } from "./detach-key.ts";
import { openHolder, sessionsHere } from "./local.ts";

/** How long keys that were typed before the detach key get to arrive. */
const LAST_KEYS_MS = 1000;
const TITLE = { keep: "\x1b[22;0t", restore: "\x1b[23;0t" };
/** Saving the cursor first makes leaving the alternate screen harmless on a terminal that is not in it. */
const LEAVE_SCREEN = `\x1b7\x1b[?1049l${RESET_MODES}${TITLE.restore}\r\n`;

export function terminalSize(): Size | undefined {
  return clampSize({ cols: process.stdout.columns, rows: process.stdout.rows });
}

/** Joins this terminal to a session until it ends or the user detaches. With a pipe for stdin, every byte is typed. */
export async function attach(
  wanted: string,
  { detachKey, viewOnly, local }: { detachKey: DetachKey; viewOnly?: boolean; local?: boolean },
): Promise<void> {
  const login = local ? undefined : hubLogin();
  const { id, kind, machine, acp } = login
    ? await withHub(({ api }) => api.session.get({ id: wanted }), login)
    : chooseSession(await sessionsHere(), wanted);
  if (local && acp)
    throw new Error(`The session ${id} has no terminal. Its conversation is at the hub: towline session log ${id}`);
  const { stdin, stdout } = process;
  const note = (text: string): void =>
    void (stdout.isTTY ? stdout.write(`\r\n[${printable(text)}]\r\n`) : warn(`[${text}]`));

  let left = false;
  const leave = (message: string, code: number): void => {
    if (left) return;
    left = true;
    viewer.close();
    if (stdin.isTTY) stdin.setRawMode(false);
    stdout.write(stdout.isTTY ? LEAVE_SCREEN : "", () => {
      warn(message);
      process.exit(code);
    });
  };

  const onState = (now: ViewerState): void => {
    if (now.state === "connecting") note(`${now.reason} Trying again; ${detachKey.name} detaches.`);
    else if (now.state === "ended") leave(`Session ${id} has ended: ${now.reason}.`, now.code ?? 0);
    else if (now.state === "closed") leave(`towline: ${now.reason}`, 1);
  };

  warn(`Attached to ${kind} on ${machine}. ${detachKey.name} detaches.`);
  // What is on the screen now moves into the scrollback, since the first repaint clears it.
  if (stdout.isTTY) stdout.write(TITLE.keep + "\n".repeat(stdout.rows));
  const viewer = new TerminalViewer({
    id,
    async connect(path) {
      if (!login) return openHolder(id, path, !viewOnly);
      try {
        return await openSocket(await resolveRoute(login), path, {
          headers: { authorization: `Bearer ${login.token}` },
        });
      } catch (error) {
        if (error instanceof UpgradeRefused && error.status === 401)
          leave("towline: This token has expired or was revoked.", 1);
        throw new Error("The hub cannot be reached.");
      }
    },
    write: (bytes, done) => left || stdout.write(bytes, done),
    onState,
    fitWhenFree: true,
    keepScrollback: true,
  });

  const fit = (): void => {
    const room = terminalSize();
    if (room && !viewOnly) viewer.resize(room);
  };
  fit();
  stdout.on("resize", fit).on("error", () => process.exit(0));
  for (const signal of ["SIGTERM", "SIGINT"] as const)
    process.on(signal, () => leave("Detached.", 128 + constants.signals[signal]));

  const findDetach = stdin.isTTY ? detachFinder(detachKey) : () => -1;
  const guard = stdin.isTTY ? clipboardGuard() : (input: Buffer) => input;
  if (stdin.isTTY) stdin.setRawMode(true);
  for await (const input of stdin.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    const detachAt = findDetach(input);
    if (!viewOnly) viewer.type(guard(detachAt < 0 ? input : input.subarray(0, detachAt)));
    if (detachAt >= 0) {
      await pollFor(() => viewer.pendingInput === 0, LAST_KEYS_MS);
      return leave(
        `Detached. The session runs on; return with: towline session attach ${id}${local ? " --local" : ""}`,
        0,
      );
    }
    // A keyboard is never paused, so that the detach key works while the program is not reading.
    if (!stdin.isTTY) await pollFor(() => viewer.pendingInput < 2 * INPUT_WINDOW_BYTES, Number.POSITIVE_INFINITY, 2);
  }
}
