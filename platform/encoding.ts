/** How a text file is stored. Only a byte order mark is believed; a file without one is UTF-8. */
export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

export function encodingOf(head: Uint8Array): Encoding {
  if (head[0] === 0xff && head[1] === 0xfe) return "utf-16le";
  return head[0] === 0xfe && head[1] === 0xff ? "utf-16be" : "utf-8";
}

/** A whole file's text, without its byte order mark. */
export function decode(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

export function isBinary(text: string): boolean {
  return text.includes("\0");
}
