import type { Invitation } from "../../protocol/api/machines.ts";
import { report } from "../output.ts";

export function reportInvitation(options: { json?: boolean }, invitation: Invitation): void {
  const { command, install, expiresIn } = invitation;
  const lines = [
    `On the other computer, run this within ${Math.round(expiresIn / 60)} minutes. It works once.`,
    "",
    `  ${command}`,
  ];
  if (install)
    lines.push(
      "",
      "If Towline is not installed there, run this instead:",
      "",
      `  ${install.sh}`,
      "",
      "or in PowerShell:",
      "",
      `  ${install.powershell}`,
    );
  report(options, invitation, () => lines);
}
