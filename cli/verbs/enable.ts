import { switchAccess } from "../access-switch.ts";

export default function enable(args: string[]): Promise<void> {
  return switchAccess("enable", "Give back the access that disable ended", args);
}
