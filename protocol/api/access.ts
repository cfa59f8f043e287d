import { oc } from "@orpc/contract";

/** Who holds a token: a person with every right, one who may only watch, an MCP client, a linked machine or a pairing. */
export const TOKEN_KINDS = ["owner", "viewer", "mcp", "machine", "sync"] as const;
export type TokenKind = (typeof TOKEN_KINDS)[number];

export interface ProcedureAccess {
  /** The kinds of token that may call the procedure. */
  access: readonly TokenKind[];
}

/** A procedure for the hub's owner alone. */
export const forOwner = oc.$meta<ProcedureAccess>({ access: ["owner"] });

/** A procedure that changes nothing, open to view-only tokens too. */
export const forViewer = oc.$meta<ProcedureAccess>({ access: ["owner", "viewer"] });
