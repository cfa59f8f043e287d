import type { Problem } from "../../protocol/connection.ts";

export async function installationProblems(): Promise<Problem[]> {
  return [];
}
