import type { DeviceStatus, LinkStatus } from "../../ipc/device.ts";
import { plural, printable, shellWord } from "../../platform/text.ts";
import type { Problem } from "../../protocol/connection.ts";
import { SCOPES } from "../../protocol/scopes.ts";
import { describeConnection, type Section } from "./section.ts";

const isOpen = (link: LinkStatus): boolean => link.connection?.state === "open";

export const deviceSection: Section<DeviceStatus> = {
  empty: { links: [], problems: [] },
  json: ({ links }) => ({ links: links.map(linkJson) }),
  lines: ({ links }) => links.flatMap(linkLines),
  summary: ({ links }) =>
    links.length > 0 ? `${links.filter(isOpen).length} of ${plural(links.length, "link")} connected` : undefined,
  problems: ({ links }) => links.flatMap(linkProblems),
};

function linkJson(link: LinkStatus): object {
  const { connection, effective } = link;
  const switches = Object.fromEntries(SCOPES.map((scope) => [scope, effective.scopes.includes(scope) ? "on" : "off"]));
  const state = link.disabled || connection?.state === "refused" ? "closed" : connection?.state;
  return { ...link, scopes: { ...switches, roots: effective.roots.join("\n") }, state };
}

function linkLines(link: LinkStatus): string[] {
  const { scopes, roots } = isOpen(link) ? link.effective : link.ceiling;
  const withheld = link.ceiling.scopes.filter((scope) => !scopes.includes(scope));
  return [
    `Link ${link.sandboxId} as ${link.id}: ${describeConnection(link.connection, link.disabled)}`,
    `  ${isOpen(link) ? "allowed" : "ceiling"}: ${scopes.join(", ") || "nothing"}${withheld.length > 0 ? ` (the hub withholds ${withheld.join(", ")})` : ""}`,
    `  folders: ${roots.join(", ") || "none"}`,
  ].map(printable);
}

function linkProblems({ connection, sandboxId, sandboxUrl }: LinkStatus): Problem[] {
  if (!connection || connection.state === "open") return [];
  const drop = `towline device uninstall --sandbox ${shellWord(sandboxId)}`;
  const message = `The link to ${sandboxUrl} is not connected: ${connection.problem ?? "it is still dialling"}.`;
  if (connection.state === "refused")
    return [{ message, remedy: `Pair again with "towline device setup", or drop it: ${drop}` }];
  return [
    { message, remedy: `Start the hub, or check the network; the agent keeps trying. If the hub is gone: ${drop}` },
  ];
}
