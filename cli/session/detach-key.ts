import { PASTE } from "../../protocol/paste.ts";

export const DEFAULT_DETACH_KEY = "ctrl-]";

export interface DetachKey {
  name: string;
  /** What a terminal sends for it: by default, under the kitty keyboard protocol, and with xterm's modifyOtherKeys. */
  spellings: string[];
}

export function parseDetachKey(text: string): DetachKey {
  const key = /^(?:ctrl[-+]|c-|\^)([a-z\\\]^_@])$/i.exec(text.trim())?.[1]?.toLowerCase();
  if (!key)
    throw new Error(
      `"${text}" cannot be the detach key. Write ctrl- and a letter or one of \\ ] ^ _ @, such as ctrl-q.`,
    );
  const code = key.charCodeAt(0);
  return {
    name: `Ctrl-${key.toUpperCase()}`,
    spellings: [String.fromCharCode(code & 0x1f), `\x1b[${code};5u`, `\x1b[27;5;${code}~`],
  };
}

/** Makes a function that gives where the key was pressed in each piece of input, or -1. A paste presses no keys. */
export function detachFinder({ spellings }: DetachKey): (input: Buffer) => number {
  const marks = [...spellings, PASTE.start, PASTE.end].map((mark) => mark.replace(/[[\]\\^]/g, "\\$&"));
  const pattern = new RegExp(marks.join("|"), "g");
  let pasting = false;
  let carried = "";
  return (input) => {
    const text = carried + input.toString("latin1");
    for (const { 0: mark, index } of text.matchAll(pattern)) {
      if (index + mark.length <= carried.length) continue;
      if (mark === PASTE.start || mark === PASTE.end) pasting = mark === PASTE.start;
      else if (!pasting) return Math.max(0, index - carried.length);
    }
    carried = text.slice(1 - PASTE.end.length);
    return -1;
  };
}
