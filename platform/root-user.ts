export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

/** Whoever drives the agent gets its powers, so it declines to have more than a user's. */
export function refuseRoot(): void {
  if (isRoot() && process.env.TOWLINE_ALLOW_ROOT !== "1") {
    throw new Error("The agent does not run as root. Run this as your own user; in a container, add --allow-root.");
  }
}
