import type { Invitation } from "../../protocol/api/machines.ts";
import { report } from "../output.ts";

export function reportInvitation(options: { json?: boolean }, invitation: Invitation): void {
  const minutes = Math.round(invitation.expiresIn / 60);
  report(options, invitation, () => [
    `On the other computer, run this within ${minutes} minutes. It works once.`,
    "",
    `  ${invitation.command}`,
  ]);
}
