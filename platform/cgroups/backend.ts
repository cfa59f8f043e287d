import type { Amounts, Folders, Resource } from "./files.ts";

/** One session's cgroup. It is plain data, so a later process can take it up. */
export type Group = {
  folders: Folders;
  /** The slice, when systemd has made it. */
  unit?: string;
};

/** A way to make cgroups, beneath one that they share and that has a low weight. */
export interface Backend {
  name: string;
  enforces: Resource[];
  /** Makes the group, or finds it again. */
  create(id: string): Promise<Group>;
  /** The words to put before a command, which then starts inside the group or not at all. */
  enter(group: Group): string[];
}

/** What is done to a group that exists, by whichever backend made it. */
export interface Keeper {
  limit(group: Group, amounts: Amounts): Promise<void>;
  /** False while a process is still in it. */
  remove(group: Group): Promise<boolean>;
}
