import * as z from "zod";
import { machineNameSchema } from "../enrolment.ts";
import { isRelativePath } from "../replica.ts";
import * as work from "../session-work.ts";
import { forOwner, forViewer } from "./access.ts";
import { chosenSession } from "./sessions.ts";

export const MAX_NOTE_BYTES = 1024 * 1024;

const projectNameSchema = z
  .string()
  .trim()
  .normalize()
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]{0,63}$/u,
    "A project's name is up to 64 letters, digits, spaces, dots, hyphens and underscores",
  );
const promptSchema = z
  .string()
  .trim()
  .max(work.MAX_PROMPT_LENGTH, `A seeding prompt has at most ${work.MAX_PROMPT_LENGTH} characters. Put more in a note`)
  .refine((text) => !/[^\P{Cc}\t\r\n]/u.test(text), "A seeding prompt is text, with no control characters")
  .overwrite((text) => text.replace(/\r\n?/g, "\n"));

export const projectSchema = work.projectReferenceSchema.extend({
  /** What opens each new session. */
  prompt: z.string().optional(),
  /** Where the notes are on the hub's computer. */
  folder: z.string(),
  created: z.number(),
  archived: z.number().optional(),
});
export type Project = z.infer<typeof projectSchema>;

const noteSchema = z.object({ path: z.string(), size: z.number(), modified: z.number() });
export type Note = z.infer<typeof noteSchema>;

const projectChoice = z.string().trim().min(1).max(100);
/** A project's name or id. */
const chosen = z.object({ id: projectChoice });
const inProject = z.object({ project: projectChoice });
const chosenNote = inProject.extend({
  path: z.string().refine(isRelativePath, "A note's path starts at the top of the notes, such as plans/next.md"),
});

/** Changes are announced as the families `project`, `note`, `git` and `worktree`. */
export const projectFamilies = {
  project: {
    /** By name. Archived projects are listed when asked for. */
    list: forViewer.input(z.object({ archived: z.boolean().optional() }).optional()).output(z.array(projectSchema)),
    get: forViewer.input(chosen).output(projectSchema),
    create: forOwner
      .input(z.object({ name: projectNameSchema, prompt: promptSchema.optional() }))
      .output(projectSchema),
    /** Sets the seeding prompt. An empty one means none. */
    update: forOwner.input(chosen.extend({ prompt: promptSchema })).output(projectSchema),
    /** An archived project starts no sessions. Its notes, worktrees and running sessions stay. */
    archive: forOwner.input(chosen.extend({ archived: z.boolean().default(true) })).output(projectSchema),
  },
  note: {
    list: forViewer.input(inProject).output(z.array(noteSchema)),
    read: forViewer.input(chosenNote).output(work.contentSchema),
    write: forOwner
      .input(chosenNote.extend({ content: z.string().max(MAX_NOTE_BYTES), version: work.expectedVersion }))
      .output(work.versionedSchema),
    delete: forOwner.input(chosenNote),
  },
  git: {
    status: forViewer.input(chosenSession).output(work.gitStatusSchema),
    /** Shows the content of files, untracked ones too, so it asks what `file.read` asks. */
    diff: forOwner.input(chosenSession.extend(work.diffRequestSchema.shape)).output(work.diffSchema),
    stage: forOwner.input(chosenSession.extend(work.stageRequestSchema.shape)).output(work.gitStatusSchema),
    unstage: forOwner.input(chosenSession.extend(work.stageRequestSchema.shape)).output(work.gitStatusSchema),
    /** Commits what is staged, as the machine's user. Hooks do not run. */
    commit: forOwner.input(chosenSession.extend(work.commitRequestSchema.shape)).output(work.committedSchema),
  },
  /** Paths start at the session's folder, and stay within it. */
  file: {
    list: forOwner.input(chosenSession.extend(work.listRequestSchema.shape)).output(work.listingSchema),
    read: forOwner.input(chosenSession.extend(work.readRequestSchema.shape)).output(work.contentSchema),
    write: forOwner.input(chosenSession.extend(work.writeRequestSchema.shape)).output(work.versionedSchema),
  },
  worktree: {
    /** Those of every machine that serves sessions now, with or without a session. */
    list: forViewer.output(z.array(work.worktreeSchema.extend({ machine: z.string() }))),
    /** Fails while the worktree holds anything that would be lost. A branch with unmerged commits stays. */
    remove: forOwner
      .input(z.object({ machine: machineNameSchema, name: z.string().max(200) }))
      .output(work.removalSchema),
  },
};
