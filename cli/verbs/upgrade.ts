import { listeningProcess } from "../../ipc/pidfile.ts";
import { WORKER_NAMES } from "../../ipc/services.ts";
import { parseFeedUrl } from "../../link/feed.ts";
import { buildName, readBuildInfo } from "../../platform/build.ts";
import { messageOf } from "../../platform/errors.ts";
import { installedProgram, isRelease, readInstallation } from "../../platform/installation.ts";
import { loadNetworkSettings } from "../../platform/network-settings.ts";
import { storeCopy } from "../../platform/program-store.ts";
import { type UpgradeCheck, versionSchema } from "../../protocol/upgrade-contract.ts";
import { findOffer, installedVersion, type Wish } from "../../workers/upgrade/offer.ts";
import { JSON_OPTION, parse, verb } from "../command.ts";
import { print, report, warn } from "../output.ts";
import { orderOf, runJob } from "../upgrade-job.ts";

interface UpgradeOptions {
  check?: boolean;
  to?: string;
  feed?: string;
  json?: boolean;
}

export default function upgrade(args: string[]): Promise<void> {
  const command = verb("upgrade", "Move to the latest signed release. Sessions and running commands carry on")
    .option("--check", "say what is available, and change nothing")
    .option("--to <version>", "install this version or nothing")
    .option("--feed <url>", "look here, in place of the built-in feed and the hubs'")
    .option(...JSON_OPTION)
    .action((options: UpgradeOptions) => {
      loadNetworkSettings();
      return (options.check ? check : install)(wishOf(options), options);
    });
  return parse(command, args);
}

function wishOf({ to, feed }: UpgradeOptions): Wish {
  const version = versionSchema.optional().safeParse(to?.trim().replace(/^v/i, ""));
  if (!version.success) throw new Error(`${version.error.issues[0]?.message}.`);
  return { version: version.data, feed: feed === undefined ? undefined : parseFeedUrl(feed) };
}

async function check(wish: Wish, options: UpgradeOptions): Promise<void> {
  const answer: UpgradeCheck = { version: installedVersion() };
  try {
    answer.available = (await findOffer(wish))?.manifest.version;
  } catch (error) {
    if (!options.json) throw error;
    answer.problem = messageOf(error);
  }
  report(options, answer, () => [
    answer.available
      ? `Towline ${answer.available} is available, and ${answer.version} is installed. Run: towline upgrade`
      : `Towline ${answer.version} is up to date.`,
  ]);
}

async function install(wish: Wish, options: UpgradeOptions): Promise<void> {
  const say = options.json ? warn : print;
  let message = await catchUp(say);
  // Catching up is all the upgrade that a checkout or an npm install can have.
  if (!message || isRelease(installedProgram())) {
    if (message) say(message);
    const offer = await findOffer(wish);
    message = offer ? await runJob(orderOf(offer), say) : `Towline ${installedVersion()} is up to date.`;
  }
  const info = readBuildInfo(installedProgram().folder);
  report(options, { version: info.version, build: buildName(info), message }, () => [message]);
}

/** Moves an agent, or a copy, that is behind the installed build to it. One that is not behind is left alone. */
async function catchUp(say: (line: string) => void): Promise<string | undefined> {
  const installed = installedProgram();
  const { current } = readInstallation();
  const names = ["supervisor", ...WORKER_NAMES.filter((name) => name !== "upgrade")];
  const running = await Promise.all(names.map(listeningProcess));
  // In a trial the agent is ahead of what is installed, not behind it.
  const inUse = running[0] && !(await listeningProcess("upgrade")) ? running : [];
  if (![current, ...inUse].some((one) => one && one.build !== installed.build)) return undefined;
  return runJob({ kind: "switch", program: current ? await storeCopy(installed) : installed }, say);
}
