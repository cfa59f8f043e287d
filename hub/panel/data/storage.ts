import { Store } from "./store.ts";

/** The hub's address, with any sub-path. The panel talks to no other. */
export const hubUrl = new URL(".", location.href);

export const browserStorage = storageOrMemory("localStorage");
export const tabStorage = storageOrMemory("sessionStorage");

/** A browser that blocks site data refuses web storage. The panel then remembers only until it is reloaded. */
function storageOrMemory(name: "localStorage" | "sessionStorage"): Pick<Storage, "getItem" | "setItem" | "removeItem"> {
  try {
    return window[name];
  } catch {
    const items = new Map<string, string>();
    return {
      getItem: (key) => items.get(key) ?? null,
      setItem: items.set.bind(items),
      removeItem: items.delete.bind(items),
    };
  }
}

/** Two hubs may share an origin under different paths. */
export function storageKey(name: string): string {
  return `towline/1${hubUrl.pathname}${name}`;
}

/** A choice that this browser remembers. */
export function preference(name: string, standard = ""): Store<string> {
  const store = new Store(browserStorage.getItem(storageKey(name)) ?? standard);
  store.subscribe((value) => browserStorage.setItem(storageKey(name), value));
  return store;
}
