// The API as a flat list of methods, for the adapters that offer it in other protocols and for its reference.
import { type AnyContractProcedure, getEventIteratorSchemaDetails, isContractProcedure } from "@orpc/contract";
import * as z from "zod";
import { AGENT_TOOLS, type ProcedureAccess, type TokenKind } from "./access.ts";
import { hubContract } from "./contract.ts";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

export interface Method {
  name: string;
  access: readonly TokenKind[];
  params?: JsonSchema;
  /** For a stream, each item. */
  result?: JsonSchema;
  stream: boolean;
}

/** Other names for methods, as scripts written for other agent hosts know them. */
export const ALIASES: Record<string, string> = {
  "agent.list": "session.list",
  "agent.get": "session.get",
  "agent.create": "session.start",
  "agent.sendMessage": "session.send",
  "agent.queueMessage": "session.send",
  "agent.stop": "session.stop",
  "workspace.list": "project.list",
  "workspace.get": "project.get",
  "workspace.create": "project.create",
  "workspace.archive": "project.archive",
};

export function accessOf(name: string, procedure: { "~orpc": { meta: object } }): readonly TokenKind[] {
  const { access = [] } = procedure["~orpc"].meta as Partial<ProcedureAccess>;
  return Object.hasOwn(AGENT_TOOLS, name) ? [...access, "agent"] : access;
}

export function procedures(router: object = hubContract, prefix = ""): [string, AnyContractProcedure][] {
  return Object.entries(router).flatMap(([key, child]): [string, AnyContractProcedure][] =>
    isContractProcedure(child) ? [[prefix + key, child]] : procedures(child, `${prefix}${key}.`),
  );
}

export function describeMethods(): Method[] {
  return procedures().map(([name, procedure]) => {
    const { inputSchema, outputSchema } = procedure["~orpc"];
    const stream = getEventIteratorSchemaDetails(outputSchema);
    return {
      name,
      access: accessOf(name, procedure),
      params: jsonSchema(inputSchema, "input"),
      result: jsonSchema(stream?.yields ?? outputSchema, "output"),
      stream: stream !== undefined,
    };
  });
}

function jsonSchema(schema: unknown, io: "input" | "output"): JsonSchema | undefined {
  if (!(schema instanceof z.ZodType)) return undefined;
  const { $schema: _, ...converted } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return converted;
}
