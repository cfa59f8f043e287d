import path from "node:path";

/**
 * Where to start a program that is named without its folder. Windows, and a PATH with a relative entry, look in the
 * current folder first, and that may be one which a hub writes.
 */
export const START_FOLDER = path.parse(process.execPath).root;
