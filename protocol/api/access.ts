import { oc } from "@orpc/contract";

/**
 * Who holds a token: a person with every right, one who may only watch, an agent that may run other agents, a
 * machine's MCP client, a linked machine or a pairing.
 */
export const TOKEN_KINDS = ["owner", "viewer", "agent", "mcp", "machine", "sync"] as const;
export type TokenKind = (typeof TOKEN_KINDS)[number];

export interface ProcedureAccess {
  /** The kinds of token that may call the procedure. */
  access: readonly TokenKind[];
}

/** A procedure for the hub's owner alone. */
export const forOwner = oc.$meta<ProcedureAccess>({ access: ["owner"] });

/** A procedure that changes nothing, open to view-only tokens too. */
export const forViewer = oc.$meta<ProcedureAccess>({ access: ["owner", "viewer"] });

/** All that an agent's token may call, with what the model is told of each. No agent answers an approval. */
export const AGENT_TOOLS: Record<string, string> = {
  "session.hosts":
    "Lists the machines, with the kinds of agent that each can run and the folders that are open to them.",
  "project.list": "Lists the projects. A session that is started with one shares its notes and opens with its prompt.",
  "session.list": "Lists the agent sessions on all machines, with the state of each.",
  "session.get": "Gives one session's state.",
  "session.start":
    'Starts a coding agent in a folder on a machine, and gives its session. The machine "auto" is the one with the most room.',
  "session.send": "Sends a message to a session. An ACP agent that is busy takes it after its turn.",
  "agent.getConversation":
    "Reads what an ACP session has said and done. To wait for more, pass the last `cursor` as `after`, with `wait` in seconds. An entry of the type `turn` ends an answer.",
  "agent.cancel": "Ends an ACP session's turn, and leaves the session running.",
  "session.stop": "Stops a session and all that it started.",
  "fleet.machines": "Lists the machines with their labels, free memory and load, and says which take commands.",
  "fleet.run":
    "Runs a heavy command, such as a build or a training run, on the machine with the most room that has the labels asked for, and gives its exit code and output. Your files are not sent: the command must find or fetch what it needs there. For a job over ten minutes, end the line with `> log 2>&1 &` and read the log later on the same machine.",
};

/** All that a link to one session may call. Each of these must itself show that session alone. */
export const SHARED_SESSION_METHODS: readonly string[] = [
  "token.self",
  "event.changes",
  "session.list",
  "session.get",
  "agent.transcript",
  "agent.getConversation",
  "agent.subscribe",
  "agent.attachment",
  "approval.list",
  "approval.get",
  "terminal.list",
  "terminal.readOutput",
];

/** The lists whose changes a link to one session is told of. */
export const SHARED_SESSION_FAMILIES: readonly string[] = ["session", "approval"];
