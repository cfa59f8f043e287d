export const PASTE = { start: "\x1b[200~", end: "\x1b[201~" };

/** Text as one paste. It must not be able to end its own brackets, after which the rest would count as typed. */
export function bracketed(text: string): string {
  return PASTE.start + text.replaceAll("\x1b", "␛") + PASTE.end;
}
