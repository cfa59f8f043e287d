import { preference } from "./storage.ts";

export const theme = preference("theme", "system");
export const shortcuts = preference("shortcuts", "on");
export const screenReader = preference("screen-reader", "off");
export const lastMachine = preference("last-machine");
export const lastKind = preference("last-kind");
