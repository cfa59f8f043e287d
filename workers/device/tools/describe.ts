import * as z from "zod";
import { hostFacts } from "../facts.ts";
import { defineTool } from "../tool.ts";

export const describe = defineTool({
  name: "describe",
  description: "Says what this computer is, and what you may do on it. Call it first.",
  annotations: { title: "Describe this computer", readOnlyHint: true, openWorldHint: false },
  input: z.object({}),
  async run(_input, { permissions }) {
    const facts = await hostFacts(permissions);
    return [
      `${facts.hostname}: ${facts.os} on ${facts.arch}. Shell: ${facts.shell}. Home: ${facts.home}.`,
      `Allowed: ${permissions.scopes.join(", ") || "nothing"}.`,
      `Folders: ${facts.roots.join(", ") || "none"}.`,
    ].join("\n");
  },
});
