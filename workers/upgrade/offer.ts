// What this computer could upgrade to.
import { readFileSync } from "node:fs";
import path from "node:path";
import { BadAnswer } from "../../link/download.ts";
import {
  compareVersions,
  feedFile,
  fetchManifest,
  PLATFORM,
  parseFeedUrl,
  type Release,
  releaseSchema,
  type VerifiedManifest,
} from "../../link/feed.ts";
import type { Route } from "../../link/hub-url.ts";
import { resolveRoute } from "../../link/resolver.ts";
import { readBuildInfo } from "../../platform/build.ts";
import { messageOf } from "../../platform/errors.ts";
import { installedProgram, isRelease, RELEASE_FILE } from "../../platform/installation.ts";
import { deviceState } from "../../state/device.ts";
import { syncState } from "../../state/sync.ts";

export interface Offer {
  feed: Route;
  manifest: VerifiedManifest;
}

export interface Wish {
  /** This feed, and no other. */
  feed?: Route;
  /** A hub to ask beside those that are linked or paired. */
  hub?: Route;
  /** This version, and no other. */
  version?: string;
}

const NOT_A_RELEASE =
  'This copy of Towline has no release key, so it does not update itself. If npm installed it, run "npm install -g" again with the same source; in a checkout, "git pull && npm ci". Then run: towline upgrade';

export function installedVersion(): string {
  return readBuildInfo(installedProgram().folder).version;
}

/** The latest signed release that is later than the installed one, or `undefined` when that is the latest. */
export async function findOffer(wish: Wish): Promise<Offer | undefined> {
  const release = installedRelease();
  const installed = installedVersion();
  if (wish.version === installed) return undefined;
  const complaints: string[] = [];
  const ask = async (feed: Route): Promise<Offer[]> => {
    try {
      return [{ feed, manifest: await fetchManifest(feed, release.keys) }];
    } catch (error) {
      const absent = error instanceof BadAnswer && error.status === 404;
      complaints.push(`${feed.url}: ${absent ? `it has no release for ${PLATFORM}` : messageOf(error)}.`);
      return [];
    }
  };
  const offers = (await Promise.all((wish.feed ? [wish.feed] : await feedsOf(release, wish.hub)).map(ask))).flat();
  offers.sort((a, b) => compareVersions(b.manifest.version, a.manifest.version));
  const offer = offers.find(({ manifest }) => (wish.version ?? manifest.version) === manifest.version);
  if (!offer) {
    const others = offers.map(({ feed, manifest }) => `${feed.url}: it has ${manifest.version}.`);
    const reasons = [...others, ...complaints].join(" ") || "No feed is known.";
    const wanted = wish.version ? `Version ${wish.version} is not` : "No release is";
    throw new Error(`${wanted} on offer. ${reasons} To name another feed: towline upgrade --feed URL`);
  }
  const order = compareVersions(offer.manifest.version, installed);
  if (order >= 0) return order > 0 ? offer : undefined;
  throw new Error(
    `${offer.feed.url} offers ${offer.manifest.version}, which is older than the installed ${installed}. Only "towline rollback" goes back.`,
  );
}

function installedRelease(): Release {
  const program = installedProgram();
  if (!isRelease(program)) throw new Error(NOT_A_RELEASE);
  const release = releaseSchema.parse(JSON.parse(readFileSync(path.join(program.folder, RELEASE_FILE), "utf8")));
  if (release.keys.length > 0) return release;
  throw new Error("This build has no release key, so it does not update itself. Install a later one by hand.");
}

async function feedsOf({ feed }: Release, extra: Route | undefined): Promise<Route[]> {
  const hubs = [...deviceState.read().state.links, ...syncState.read().state.pairings].filter(
    ({ towline, disabled }) => towline && !disabled,
  );
  const routes = await Promise.all(hubs.map((hub) => resolveRoute(hub).catch(() => hub)));
  const feeds = [...(extra ? [extra] : []), ...routes].map((route) => feedFile(route, "feed"));
  if (feed) feeds.push(parseFeedUrl(feed));
  return [...new Map(feeds.map((route) => [route.url, route])).values()];
}
