import { print, table } from "../output.ts";

const GROUPS: Record<string, [string, string][]> = {
  Start: [["up", "a hub, this computer linked to it, and a mirrored folder"]],
  "This computer": [
    ["device", "link to a hub, and set what it may do here"],
    ["sync", "mirror a hub's workspace and ports; undo and settle changes"],
    ["kinds", "the programs that sessions may run here"],
    ["software", "install, pin and update coding agents"],
    ["labels", "what this computer is good for, such as gpu"],
    ["caps", "the memory, CPU and processes that each session may use"],
    ["confine", "keep a kind's sessions, or a hub's commands, within their folders"],
    ["status", "what is connected, syncing and running"],
    ["doctor", "what is wrong, and the command that mends it"],
    ["audit", "what hubs have asked of this computer"],
    ["logs", "the logs of the agent and the hub"],
    ["disable", "end every hub's access at once; enable gives it back"],
  ],
  "The agent": [
    ["run", "start it, or with --stop stop it"],
    ["restart", "restart it, or one worker"],
    ["install", "install this unpacked release for this user"],
    ["upgrade", "move to the latest signed release; rollback goes back"],
    ["uninstall", "stop it, and remove its login entry, links and pairings"],
    ["version", "the version of this command"],
  ],
  "The hub": [
    ["hub", "serve; pair, list and revoke machines; MCP configuration; tokens"],
    ["workspace", "undo what sync did to the workspace; confirm a held deletion"],
    ["session", "start, watch and stop agents on linked machines"],
    ["project", "shared notes and an opening prompt for sessions on any machine"],
    ["note", "read and write a project's notes"],
    ["worktree", "list and remove the git worktrees of sessions"],
    ["approvals", "answer what agents ask; standing rules for this computer"],
    ["notify", "the webhook that says when a session needs you"],
  ],
};

export default function help(): void {
  const rows = Object.entries(GROUPS).flatMap(([title, verbs]) => [
    [""],
    [title],
    ...verbs.map(([name, what]) => [`  ${name}`, what]),
  ]);
  print("Usage: towline COMMAND [--help]", ...table(rows), "", "State lives in TOWLINE_HOME, by default ~/.towline.");
}
