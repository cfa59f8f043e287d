import { MAX_NOTE_BYTES } from "../../protocol/api/projects.ts";
import { JSON_OPTION, parse, verb } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { print, printDocument, printJson, report, table } from "../output.ts";
import { formatBytes } from "../sync/progress.ts";
import { readText } from "../text-input.ts";

interface Options {
  json?: boolean;
  file?: string;
}

export default function note(args: string[]): Promise<void> {
  const command = verb("note", "Read and write the notes that a project's sessions share");
  command
    .command("list <project>")
    .description("list the notes")
    .option(...JSON_OPTION)
    .action(async (project: string, options: Options) => {
      const notes = await withHub(({ api }) => api.note.list({ project }));
      const rows = notes.map(({ path, size, modified }) => [
        path,
        formatBytes(size),
        new Date(modified).toLocaleString("sv"),
      ]);
      report(options, notes, () =>
        rows.length > 0
          ? table([["NOTE", "SIZE", "CHANGED"], ...rows])
          : ["No notes. Write one with: towline note write PROJECT PATH TEXT"],
      );
    });
  command
    .command("read <project> <path>")
    .description("print a note")
    .option(...JSON_OPTION)
    .action(async (project: string, path: string, options: Options) => {
      const read = await withHub(({ api }) => api.note.read({ project, path }));
      if (options.json) printJson(read);
      else printDocument(read.content);
    });
  command
    .command("write <project> <path> [text...]")
    .description("make or replace a note; - reads the text from stdin")
    .option("--file <file>", "take the text from a file")
    .option(...JSON_OPTION)
    .action(async (project: string, path: string, words: string[], options: Options) => {
      if (words.length > 0 === (options.file !== undefined)) throw new Error("Give either the text, or --file FILE.");
      const text = words.join(" ");
      const content = text === "-" || options.file ? await readText(options.file ?? "-", MAX_NOTE_BYTES) : `${text}\n`;
      report(options, await withHub(({ api }) => api.note.write({ project, path, content })), () => [`Wrote ${path}.`]);
    });
  command
    .command("delete <project> <path>")
    .description("delete a note, here and on each machine")
    .action(async (project: string, path: string) => {
      await withHub(({ api }) => api.note.delete({ project, path }));
      print(`Deleted ${path}.`);
    });
  return parse(command, args);
}
