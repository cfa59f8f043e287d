// Web storage is bound to the origin, port included. A cookie would also reach every mirrored port on localhost.
import { browserStorage, storageKey, tabStorage } from "./storage.ts";

const KEY = storageKey("token");

/** The token in a login link, or the text itself when it is a bare token. */
export function tokenIn(pasted: string): string | undefined {
  const text = pasted.trim();
  const token = text.includes("#") ? new URLSearchParams(text.split("#")[1]).get("token") : text;
  return token && /^[\w-]{1,256}$/.test(token) ? token : undefined;
}

/** Moves a token from the address bar to this tab's storage, and says whether there was one. */
export function takeLoginLink(): boolean {
  if (!new URLSearchParams(location.hash.slice(1)).has("token")) return false;
  const token = tokenIn(location.hash);
  history.replaceState(null, "", location.pathname);
  if (token) tryToken(token);
  return true;
}

/** A new token starts in this tab alone, so that a stale or view-only link does not sign the owner out of the others. */
export function tryToken(token: string): void {
  tabStorage.setItem(KEY, token);
}

export function keepToken(token: string): void {
  browserStorage.setItem(KEY, token);
  tabStorage.removeItem(KEY);
}

export function storedToken(): string | undefined {
  return tabStorage.getItem(KEY) ?? browserStorage.getItem(KEY) ?? undefined;
}

export function forgetToken(token: string): void {
  for (const storage of [tabStorage, browserStorage]) if (storage.getItem(KEY) === token) storage.removeItem(KEY);
}

/** Calls back when another tab signs out of the login that this one shares. */
export function onSignOutElsewhere(token: string, signedOut: () => void): void {
  addEventListener("storage", ({ key, oldValue, newValue }) => {
    if (key === KEY && oldValue === token && newValue === null) signedOut();
  });
}
