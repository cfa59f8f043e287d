import { switchAccess } from "../access-switch.ts";

export default function disable(args: string[]): Promise<void> {
  return switchAccess(
    "disable",
    "End every hub's access to this computer at once: tools, sessions, files and ports",
    args,
  );
}
