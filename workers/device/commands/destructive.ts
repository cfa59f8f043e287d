// A seat belt against a careless command, and no boundary: a script, an alias or another spelling goes past it.

/** Words that run the words after them. */
const WRAPPERS =
  /^(sudo|doas|env|command|builtin|exec|nohup|nice|ionice|time|timeout|xargs|busybox|setsid|if|then|else|elif|while|until|do|!|\{)$/;
const SHELLS = /^((ba|z|da|k|fi)?sh|eval|cmd|powershell|pwsh|wsl)$/;
const QUOTED = /'([^']*)'?|"((?:\\.|[^"\\])*)"?/gs;
const MAX_NESTING = 4;

const has = (args: string[], pattern: RegExp): boolean => args.some((arg) => pattern.test(arg));
const options = (args: string[]): string[] => (args.includes("--") ? args.slice(0, args.indexOf("--")) : args);
const RECURSIVE = /^(-(?=[a-z]{1,4}$).*r|--?rec)/i;
const DISK = /^\/dev\/(r?disk|[shv]d[a-z]|xvd|nvme|mmcblk|md\d|dm-|mapper\/|loop)/;

const RULES: [what: string, program: RegExp, applies: (args: string[]) => boolean][] = [
  ["a recursive delete", /^(rm|ri|remove-item)$/, (args) => has(options(args), RECURSIVE)],
  ["a recursive delete", /^(rd|rmdir|del|erase)$/, (args) => has(args, /^(\/s|-rec\w*|-r)$/i)],
  ["a recursive delete", /^rimraf$/, () => true],
  ["a recursive delete", /^find$/, (args) => has(args, /^-delete$/) || (has(args, /^-exec/) && has(args, /^rm$/))],
  ["a disk wipe", /^(mkfs(\..+)?|mke2fs|wipefs|blkdiscard|format-volume|clear-disk)$/, () => true],
  ["a disk wipe", /^dd$/, (args) => args.some((arg) => arg.startsWith("of=") && DISK.test(arg.slice(3)))],
  ["a disk wipe", /^shred$/, (args) => has(args, DISK)],
  ["a disk wipe", /^diskutil$/, (args) => has(args, /^(erase|zero|secureErase|partitionDisk)/i)],
  ["a disk wipe", /^format$/, (args) => has(args, /^[a-z]:$/i)],
  ["the removal of a volume", /^(docker|podman|docker-compose)$/, removesVolumes],
];

function removesVolumes(args: string[]): boolean {
  const verb = args.findIndex((arg) => /^(volume|down|system|rm|run|exec)$/.test(arg));
  const rest = args.slice(verb + 1);
  if (args[verb] === "volume") return /^(rm|remove|prune)$/.test(rest[0] ?? "");
  return /^(down|system|rm)$/.test(args[verb] ?? "") && has(rest, /^(-f?vf?|--volumes)$/);
}

/** What a command line looks like, when that is something which cannot be undone. */
export function destructiveAct(script: string, depth = 0): string | undefined {
  for (const words of simpleCommands(script)) {
    const act = actOf(words, depth);
    if (act) return act;
  }
  return undefined;
}

function actOf(words: string[], depth: number): string | undefined {
  const names = words.map((word) => (word.split(/[\\/]/).at(-1) ?? "").replace(/\.exe$/i, "").toLowerCase());
  const isKnown = (name = ""): boolean => SHELLS.test(name) || RULES.some(([, program]) => program.test(name));
  /** A setting, a wrapper, or one of its options with its value. */
  const leads = (word: string, index: number): boolean =>
    /^(\w+=|-|\d)/.test(word) || WRAPPERS.test(names[index] ?? "") || /^-\w$/.test(words[index - 1] ?? "");
  const at = words.findIndex((word, index) => isKnown(names[index]) || !leads(word, index));
  const [name = "", args] = [names[at], words.slice(at + 1)];
  if (!SHELLS.test(name)) return RULES.find(([, program, applies]) => program.test(name) && applies(args))?.[0];
  const script = args.findIndex((arg) => !/^(-|\/[ck]$)/i.test(arg));
  return script >= 0 && depth < MAX_NESTING ? destructiveAct(args.slice(script).join(" "), depth + 1) : undefined;
}

/** The words of each command, without quotes. Comments and here-documents are text, not commands. */
function simpleCommands(script: string): string[][] {
  const commands: string[][] = [[]];
  const tokens = /#|<<<|<<-?[ \t]*['"\\]?(\w+)['"]?|[;&|\n()`]|(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.|[^\s;&|()`'"<])+/gs;
  let delimiter: string | undefined;
  const source = script.replaceAll("\\\n", " ");
  const skipLine = (from: number): string => {
    const end = source.indexOf("\n", from);
    tokens.lastIndex = end < 0 ? source.length : end;
    return source.slice(from, tokens.lastIndex);
  };
  for (let token = tokens.exec(source); token; token = tokens.exec(source)) {
    const [text, opened] = token;
    if (opened) delimiter = opened;
    else if (text === "#") skipLine(token.index);
    else if (/^[;&|\n()`]$/.test(text)) commands.push([]);
    else commands.at(-1)?.push(text.replace(QUOTED, "$1$2"));
    for (const [, , quoted = ""] of text.matchAll(QUOTED))
      for (const [, inner = ""] of quoted.matchAll(/\$\(([^()]*)\)/g))
        commands.splice(-1, 0, inner.trim().split(/\s+/));
    if (text !== "\n" || delimiter === undefined) continue;
    for (let from = tokens.lastIndex; from < source.length && skipLine(from).trim() !== delimiter; )
      from = tokens.lastIndex + 1;
    delimiter = undefined;
  }
  return commands;
}
