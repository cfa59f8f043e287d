import { parseHubUrl } from "../../link/hub-url.ts";
import { absolutePath, realPath } from "../../platform/paths.ts";
import { type Grant, parseScopes, SCOPES } from "../../protocol/scopes.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { chooseEntries } from "../../state/hub-entries.ts";
import { ceilingOf } from "../../state/permissions.ts";
import { applyState, startAgent } from "../agent.ts";
import { JSON_OPTION, parse, repeated, SANDBOX_OPTION, verb } from "../command.ts";
import { chooseCeiling, describeCeiling, parseRoots } from "../device/ceiling.ts";
import { dropLinks } from "../device/drop-links.ts";
import { addLink, awaitConnection, LINK_WORKERS } from "../device/setup.ts";
import { print, report } from "../output.ts";
import { canAsk } from "../prompt.ts";
import { beforeSetup } from "../setup-steps.ts";

interface SetupOptions {
  url: string;
  pair: string;
  allow?: string[];
  root?: string[];
  autostart: boolean;
  json?: boolean;
}

interface LimitOptions {
  root?: string[];
  sandbox?: string;
  json?: boolean;
}

export default function device(args: string[]): Promise<void> {
  const command = verb("device", "Let a hub use this computer, within limits that you set here");
  command
    .command("setup")
    .description("link this computer to a hub")
    .requiredOption("--url <url>", "the hub's URL, from the pairing command")
    .requiredOption("--pair <code>", "the single-use code, from the pairing command")
    .option("--allow <scopes>", `what the hub may do: ${SCOPES.join(", ")}`, repeated)
    .option("--root <dir>", "a folder that the hub may use; may be repeated", repeated)
    .option("--no-autostart", "do not start the agent at login")
    .option(...JSON_OPTION)
    .action(setup);
  for (const [name, description, action] of [
    ["allow", "widen what a hub may do here", allow],
    ["deny", "narrow what a hub may do here", deny],
  ] as const) {
    command
      .command(`${name} [scopes...]`)
      .description(description)
      .option("--root <dir>", "a folder; may be repeated", repeated)
      .option(...SANDBOX_OPTION)
      .option(...JSON_OPTION)
      .action(action);
  }
  command
    .command("uninstall")
    .description("drop the link to one hub, or to all")
    .option(...SANDBOX_OPTION)
    .action(uninstall);
  command
    .command("updates")
    .description("show or set whether each local sandbox's next update is downloaded ahead of time")
    .option("--on")
    .option("--off")
    .option(...JSON_OPTION)
    .action(updates);
  return parse(command, args);
}

async function setup(options: SetupOptions): Promise<void> {
  const hub = parseHubUrl(options.url);
  await beforeSetup(hub);
  const ceiling = options.allow || options.root || canAsk() ? await chooseCeiling(options) : undefined;
  const link = await addLink(hub, options.pair, ceiling);
  await startAgent({ autostart: options.autostart });
  await applyState(...LINK_WORKERS);
  const connection = await awaitConnection(link.sandboxId);
  if (connection?.state !== "open") {
    throw new Error(
      `Linked to ${link.url} as ${link.id}, but not connected: ${connection?.problem ?? "no answer yet"}. The agent keeps trying; see: towline doctor`,
    );
  }
  const result = { sandboxId: link.sandboxId, url: link.url, id: link.id, ...ceilingOf(link) };
  report(options, result, () => [`Connected to ${link.url} as ${link.id}.`, ...describeCeiling(result)]);
}

function allow(words: string[], options: LimitOptions): Promise<void> {
  const [scopes, roots] = [parseScopes(words), parseRoots(options.root ?? [])];
  const { links } = deviceState.require();
  // Narrowing every link by mistake is harmless. Widening every link is not.
  if (options.sandbox === undefined && links.length > 1 && scopes.length + roots.length > 0) {
    throw new Error(
      `This computer has several links. Say which with --sandbox: ${links.map((link) => link.sandboxId).join(", ")}.`,
    );
  }
  return changeCeilings(options, ({ ceiling }) => {
    ceiling.scopes = [...new Set([...ceiling.scopes, ...scopes])];
    ceiling.roots = [...new Set([...ceiling.roots, ...roots])];
  });
}

function deny(words: string[], options: LimitOptions): Promise<void> {
  const scopes: string[] = parseScopes(words);
  const roots = (options.root ?? []).map((root) => realPath(absolutePath(root)));
  const open = chooseEntries(deviceState.require().links, options.sandbox, "link").flatMap(
    ({ ceiling }) => ceiling.roots,
  );
  const stranger = roots.find((root) => !open.some((known) => realPath(known) === root));
  if (stranger)
    throw new Error(
      `${stranger} is not one of the roots (${open.join(", ") || "none"}). Only a whole root can be denied: deny it, then allow narrower ones.`,
    );
  return changeCeilings(options, ({ ceiling }) => {
    ceiling.scopes = ceiling.scopes.filter((scope) => !scopes.includes(scope));
    ceiling.roots = ceiling.roots.filter((root) => !roots.includes(realPath(root)));
  });
}

async function changeCeilings(options: LimitOptions, change: (link: Link) => void): Promise<void> {
  const changed = await deviceState.update(({ links }): (Grant & { sandboxId: string })[] => {
    if (links.length === 0)
      throw new Error("This computer is linked to no hub. Link it with: towline device setup --url URL --pair CODE");
    return chooseEntries(links, options.sandbox, "link").map((link) => {
      change(link);
      return { sandboxId: link.sandboxId, ...ceilingOf(link) };
    });
  });
  await applyState(...LINK_WORKERS);
  report(options, changed, () =>
    changed.flatMap((link) => [link.sandboxId, ...describeCeiling(link).map((line) => `  ${line}`)]),
  );
}

async function uninstall(options: { sandbox?: string }): Promise<void> {
  const lines = await dropLinks(options.sandbox);
  print(...(lines.length > 0 ? lines : ["This computer is linked to no hub."]));
}

async function updates(options: { on?: boolean; off?: boolean; json?: boolean }): Promise<void> {
  if (options.on && options.off) throw new Error("Give --on or --off, not both.");
  if (options.on || options.off) {
    await deviceState.update((state) => Object.assign(state, { prepareUpdates: Boolean(options.on) }));
    await applyState("device");
  }
  const { prepareUpdates } = deviceState.require();
  report(options, { prepareUpdates }, () => [
    `Downloading sandbox updates ahead of time is ${prepareUpdates ? "on" : "off"}.`,
  ]);
}
