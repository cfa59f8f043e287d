/** What the socket to a hub is doing. `refused` is final: the hub has revoked the token. */
export type Connection =
  | { state: "open"; since: number; via: string }
  | { state: "connecting"; since: number; problem?: string }
  | { state: "refused"; since: number; problem: string };

/** Something that is wrong, with the command or step that mends it. */
export interface Problem {
  message: string;
  remedy: string;
}
