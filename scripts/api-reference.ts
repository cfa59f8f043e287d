// `npm run reference` writes docs/api-reference.md from the API's schemas.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { ALIASES, describeMethods, type JsonSchema, type Method } from "../protocol/api/methods.ts";

const INTRODUCTION = `# API reference

Generated from the schemas by \`npm run reference\`. [The API page](api.md) says how to connect. \`rpc.discover\` gives the
same as JSON Schema, with the limits of each field. A field with \`?\` is optional. Times are milliseconds since 1970.`;

export function apiReference(): string {
  const methods = describeMethods().sort((a, b) => a.name.localeCompare(b.name, "en"));
  const firstUse = new Map<string, string>();
  const sections = methods.map((method) => section(method, firstUse));
  return `${[INTRODUCTION, ...sections].join("\n\n")}\n`;
}

function section({ name, access, params, result, stream }: Method, firstUse: Map<string, string>): string {
  const aliases = Object.keys(ALIASES).filter((alias) => ALIASES[alias] === name);
  const returned = result ? typeOf(result) : "null";
  const earlier = returned.length > 120 ? firstUse.get(returned) : undefined;
  if (!earlier) firstUse.set(returned, name);
  return [
    `## ${name}\n`,
    `- Tokens: ${access.join(", ")}`,
    ...(aliases.length > 0 ? [`- Also called: ${aliases.map((alias) => `\`${alias}\``).join(", ")}`] : []),
    ...(params ? [`- Params: \`${typeOf(params)}\``] : []),
    `- ${stream ? "Streams" : "Result"}: ${earlier ? `as \`${earlier}\`` : `\`${returned}\``}`,
  ].join("\n");
}

function typeOf(schema: JsonSchema | boolean | undefined): string {
  if (typeof schema !== "object") return "any";
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map(typeOf).join(" | ");
  if (schema.enum || schema.const !== undefined)
    return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(" | ");
  if (schema.type === "array")
    return `[${Array.isArray(schema.items) ? schema.items.map(typeOf).join(", ") : typeOf(schema.items)}]`;
  if (schema.type !== "object") return String(schema.type ?? "any");
  if (!schema.properties) return `{[key]: ${typeOf(schema.additionalProperties)}}`;
  const fields = Object.entries(schema.properties).map(
    ([key, field]) => `${key}${schema.required?.includes(key) ? "" : "?"}: ${typeOf(field)}`,
  );
  return `{${fields.join(", ")}}`;
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  writeFileSync(new URL("../docs/api-reference.md", import.meta.url), apiReference());
