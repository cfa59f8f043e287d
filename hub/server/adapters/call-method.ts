import { type AnyProcedure, type AnyRouter, call, getRouter } from "@orpc/server";
import { procedures } from "../../../protocol/api/methods.ts";
import type { Caller } from "../api.ts";

export type CallMethod = (name: string, params: unknown, caller: Caller, signal: AbortSignal) => Promise<unknown>;

/** Calls the router's procedures by their dotted names, with the same checks as the panel's and the CLI's calls. */
export function methodCaller(router: AnyRouter): CallMethod {
  const known = new Map(procedures().map(([name]) => [name, getRouter(router, name.split(".")) as AnyProcedure]));
  return (name, params, context, signal) => {
    const procedure = known.get(name);
    if (!procedure) throw new Error(`There is no method ${name}.`);
    return call(procedure, params ?? {}, { context, signal, path: name.split(".") });
  };
}
