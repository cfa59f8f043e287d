import { LiveQuery } from "../data/live.ts";

export const projects = new LiveQuery(["project"], (api) => api.project.list({ archived: true }));
export const worktrees = new LiveQuery(["worktree"], (api) => api.worktree.list());
