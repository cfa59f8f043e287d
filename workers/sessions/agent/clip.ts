/** Keeps the start and the end of a text that is too long, and says how much lay between them. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor(length / 2);
  return `${text.slice(0, half)} [… ${text.length - 2 * half} characters left out …] ${text.slice(text.length - half)}`;
}
