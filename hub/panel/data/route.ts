// Routes live in the fragment, so that a deep link works under any proxy and reaches no log.
import { Store } from "./store.ts";

function readRoute(): string[] {
  try {
    return location.hash.startsWith("#/") ? location.hash.slice(2).split("/").map(decodeURIComponent) : [];
  } catch {
    return [];
  }
}

/** The segments of the current route, such as `["sessions", id]`. */
export const route = new Store(readRoute());
addEventListener("hashchange", () => route.set(readRoute()));

export function href(...segments: string[]): string {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

export function go(...segments: string[]): void {
  location.hash = href(...segments);
}
