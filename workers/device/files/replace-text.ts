// An edit is made on the file's own code units, so that no byte outside the match is ever decoded and written again.
import { isUtf8 } from "node:buffer";
import { type Encoding, encodingOf, isBinary } from "../../../platform/encoding.ts";
import { binaryError } from "./read.ts";

export interface Edit {
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

export interface Edited {
  bytes: Buffer;
  count: number;
  /** The line of the first match. */
  line: number;
}

export const MAX_EDIT_BYTES = 64 * 1024 * 1024;
const MAX_REPLACEMENTS = 100_000;

export function replaceText(file: string, bytes: Buffer, { oldText, newText, replaceAll }: Edit): Edited {
  const encoding = encodingOf(bytes);
  const units = toUnits(bytes, encoding);
  if (isBinary(units) || (encoding !== "utf-8" && bytes.length % 2 > 0)) throw binaryError(file);
  if (encoding === "utf-8" && /[^\0-\x7f]/.test(oldText + newText) && !isUtf8(bytes)) {
    throw new Error(
      `${file} is not UTF-8, and nothing says which encoding it has, so only ASCII text can be matched or put in. Nothing was changed. Edit around the other characters, or convert the file first.`,
    );
  }
  const unitsOf = (text: string): string => (encoding === "utf-8" ? Buffer.from(text).toString("latin1") : text);
  const plain = withPlainBreaks(units);
  const wanted = withPlainBreaks(unitsOf(oldText));
  const first = plain.indexOf(wanted);
  if (first < 0) throw new Error(`oldText is not in ${file}. ${missHint(plain, wanted)} Nothing was changed.`);
  const second = replaceAll ? -1 : plain.indexOf(wanted, first + 1);
  if (second >= 0) {
    throw new Error(
      `oldText is in ${file} more than once (first at lines ${lineAt(plain, first)} and ${lineAt(plain, second)}). Add the lines around it to make it unique, or set replaceAll. Nothing was changed.`,
    );
  }

  const replacement = unitsOf(newText);
  const offsetOf = originalOffsets(units);
  const breakAt = lineBreaks(units);
  let edited = "";
  let done = 0;
  let count = 0;
  for (let at = first; at >= 0; at = plain.indexOf(wanted, at + wanted.length)) {
    const [start, end] = [offsetOf(at), offsetOf(at + wanted.length)];
    edited += units.slice(done, start) + withBreaksOf(units.slice(start, end), breakAt(start), replacement);
    done = end;
    if (++count > MAX_REPLACEMENTS || edited.length > MAX_EDIT_BYTES)
      throw new Error(`That edit would replace too much of ${file}. Nothing was changed. Make it with run_command.`);
  }
  return { bytes: fromUnits(edited + units.slice(done), encoding), count, line: lineAt(plain, first) };
}

function toUnits(bytes: Buffer, encoding: Encoding): string {
  if (encoding === "utf-8") return bytes.toString("latin1");
  const whole = bytes.subarray(0, bytes.length - (bytes.length % 2));
  return (encoding === "utf-16be" ? Buffer.from(whole).swap16() : whole).toString("utf16le");
}

function fromUnits(units: string, encoding: Encoding): Buffer {
  const bytes = Buffer.from(units, encoding === "utf-8" ? "latin1" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

function withPlainBreaks(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** Maps rising offsets in the text with plain breaks to offsets in `units`. */
function originalOffsets(units: string): (offset: number) => number {
  let dropped = 0;
  let next = units.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next - dropped < offset; dropped++) next = units.indexOf("\r\n", next + 2);
    return offset + dropped;
  };
}

/** For rising offsets, the break that ends that line. A last line without one takes that of the line before. */
function lineBreaks(units: string): (offset: number) => string {
  const last = units.lastIndexOf("\n");
  let end = -1;
  return (offset) => {
    if (end < offset) end = offset > last ? last : units.indexOf("\n", offset);
    return units[end - 1] === "\r" ? "\r\n" : "\n";
  };
}

/** Each bare line feed takes the break that the replaced text had in its place. */
function withBreaksOf(replaced: string, otherwise: string, replacement: string): string {
  const breaks = replaced.match(/\r?\n/g) ?? [];
  let index = 0;
  return replacement.replace(/\r?\n/g, (given) => {
    const kept = breaks[index++] ?? breaks.at(-1) ?? otherwise;
    return given === "\n" ? kept : given;
  });
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

function missHint(text: string, wanted: string): string {
  const squeezed = (spaced: string): string => spaced.replace(/[ \t\r]+/g, "");
  const [within, bare] = [squeezed(text), squeezed(wanted).trim()];
  const at = bare === "" ? -1 : within.indexOf(bare);
  return at < 0
    ? "Read the file again and copy the text exactly."
    : `Line ${lineAt(within, at)} has it with other spaces or tabs; copy it exactly from there.`;
}
