import type { Tool } from "../tool.ts";
import { describe } from "./describe.ts";
import { editFile } from "./edit-file.ts";
import { listDir } from "./list-dir.ts";
import { readFile } from "./read-file.ts";
import { runCommand } from "./run-command.ts";
import { SANDBOX_TOOLS } from "./sandboxes.ts";
import { screenshot } from "./screenshot.ts";
import { searchFiles } from "./search-files.ts";
import { trashFile } from "./trash-file.ts";
import { writeFile } from "./write-file.ts";

export const TOOLS: Tool[] = [
  describe,
  runCommand,
  readFile,
  writeFile,
  editFile,
  listDir,
  searchFiles,
  trashFile,
  screenshot,
  ...SANDBOX_TOOLS,
];
