// A user for the model-based test: random changes to a real folder, with an exact account of what they destroyed.
import * as fs from "node:fs";
import path from "node:path";
import fc from "fast-check";

const MIB = 1024 * 1024;
const anywhere = fc
  .array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 3 })
  .map((names) => names.join("/"));
/** Half of the steps meet on a few names, so that overwrites and conflicts are common. */
const file = fc.oneof(anywhere, fc.constantFrom("x", "y", "a/x"));
const size = fc.oneof(
  { weight: 6, arbitrary: fc.integer({ min: 64, max: 5000 }) },
  fc.integer({ min: MIB / 2, max: 4 * MIB }),
);
const step = <Kind extends string>(...kinds: Kind[]) =>
  fc.record({ kind: fc.constantFrom(...kinds), file, to: file, size });

export const edits = step(
  "save",
  "save",
  "save",
  "edit",
  "edit",
  "delete",
  "rename",
  "rename",
  "folder",
  "link",
  "chmod",
  "burst",
);
export type Edit = typeof edits extends fc.Arbitrary<infer Value> ? Value : never;

/** Content that names itself and its length all through, so that any torn or mixed copy shows. */
const contentOf = (token: string, length: number) => Buffer.alloc(length, `${token} ${length}\n`);

/** The token of a file's content. It throws on content that no user wrote. */
export function tokenOf(content: Buffer, where: string): string {
  const [token, length] = content.toString("latin1", 0, 64).split(/[ \n]/);
  if (Number(length) !== content.length || content.length === 0 || !content.equals(contentOf(token, content.length))) {
    throw new Error(`${where} is half-written: ${content.length} bytes that start with "${token} ${length}"`);
  }
  return token;
}

const RACES = ["ENOENT", "ENOTDIR", "EISDIR", "EEXIST", "ENOTEMPTY", "ELOOP", "EINVAL"];

/** Sync works in the folder too, so a step may find that what it was after has gone. */
function racing(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!RACES.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}

/** Every path under a root: `folder`, `-> target`, or a file's token with ` x` if it is executable. */
export function survey(root: string, folder = "", found: Record<string, string> = {}): Record<string, string> {
  racing(() => {
    for (const name of fs.readdirSync(path.join(root, folder))) {
      const [relative, absolute] = [path.posix.join(folder, name), path.join(root, folder, name)];
      racing(() => {
        const stats = fs.lstatSync(absolute);
        if (stats.isSymbolicLink()) found[relative] = `-> ${fs.readlinkSync(absolute)}`;
        else if (stats.isFile())
          found[relative] = tokenOf(fs.readFileSync(absolute), absolute) + (stats.mode & 0o100 ? " x" : "");
        else {
          found[relative] = "folder";
          survey(root, relative, found);
        }
      });
    }
  });
  return found;
}

export const tokensIn = (found: Record<string, string>): string[] =>
  Object.values(found).flatMap((value) => /^t[\d.]+/.exec(value) ?? []);

export class User {
  /** What this user saved as a new file, wrote into an existing one, and overwrote or deleted. */
  readonly saved = new Set<string>();
  readonly edited = new Set<string>();
  readonly destroyed = new Set<string>();
  private readonly aside: string;

  constructor(readonly root: string) {
    this.aside = `${root}-aside`;
    fs.mkdirSync(this.aside, { recursive: true });
  }

  apply({ kind, file, to, size }: Edit, token: string): void {
    const target = path.join(this.root, file);
    racing(() => {
      if (kind === "save") this.save(file, token, size);
      else if (kind === "edit") this.edit(target, token);
      else if (kind === "delete") this.delete(target);
      else if (kind === "rename") this.rename(target, to);
      else if (kind === "folder") fs.mkdirSync(this.vacate(file));
      else if (kind === "link") fs.symlinkSync(`nowhere-${token}`, this.vacate(file));
      else if (kind === "burst")
        for (let index = 0; index < 30; index++) this.save(`${file}/${index}`, `${token}.${index}`, 500);
      else if (fs.lstatSync(target).isFile()) fs.chmodSync(target, fs.lstatSync(target).mode ^ 0o111);
    });
    for (const gone of tokensIn(survey(this.aside))) this.destroyed.add(gone);
    for (const name of fs.readdirSync(this.aside)) fs.rmSync(path.join(this.aside, name), { recursive: true });
  }

  private save(file: string, token: string, size: number): void {
    const staged = this.nameAside();
    fs.writeFileSync(staged, contentOf(token, size));
    fs.linkSync(staged, this.vacate(file));
    fs.unlinkSync(staged);
    this.saved.add(token);
  }

  private edit(target: string, token: string): void {
    const fd = fs.openSync(target, "r+");
    try {
      const old = fs.readFileSync(fd);
      this.destroyed.add(tokenOf(old, target));
      fs.writeSync(fd, contentOf(token, old.length), 0, old.length, 0);
      this.edited.add(token);
    } finally {
      fs.closeSync(fd);
    }
  }

  /** What is moved aside is exactly what was there, whatever sync did a moment before. */
  private delete(target: string): void {
    racing(() => fs.renameSync(target, this.nameAside()));
  }

  private rename(source: string, to: string): void {
    const moved = this.nameAside();
    fs.renameSync(source, moved);
    if (fs.lstatSync(moved).isDirectory()) fs.renameSync(moved, this.vacate(to));
    else {
      fs.linkSync(moved, this.vacate(to));
      fs.unlinkSync(moved);
    }
  }

  /** Frees a name, and turns whatever is on the way to it into folders. */
  private vacate(file: string): string {
    let folder = this.root;
    for (const name of file.split("/").slice(0, -1)) {
      folder = path.join(folder, name);
      if (fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) continue;
      this.delete(folder);
      fs.mkdirSync(folder);
    }
    this.delete(path.join(this.root, file));
    return path.join(this.root, file);
  }

  private nameAside(): string {
    return path.join(this.aside, String(fs.readdirSync(this.aside).length) + Math.random());
  }
}
