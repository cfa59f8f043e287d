/** One string of a PowerShell command, which takes curly quotes for straight ones. */
export function powershellWord(word: string): string {
  return `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}
