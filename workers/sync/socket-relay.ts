// Git and Mutagen talk to a command, on every system. This one joins its input and output to a private socket of ours.
import { shellWord } from "../../platform/text.ts";

/** The variable that holds the socket's path. */
export const RELAY_SOCKET = "TOWLINE_RELAY_SOCKET";

const RELAY = `const socket = require("net").connect({ path: process.env.${RELAY_SOCKET}, allowHalfOpen: true });
process.stdin.pipe(socket).on("error", () => process.exit(1)).on("end", () => process.stdin.destroy()).pipe(process.stdout);`;

export const RELAY_COMMAND = [process.execPath, "-e", RELAY].map(shellWord).join(" ");
