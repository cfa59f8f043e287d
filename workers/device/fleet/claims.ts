interface Claim {
  op: string;
  /** Set on work in the background, which gives way to a person's. */
  stop?(): void;
  done: Promise<unknown>;
}

const claims = new Map<string, Claim>();

export function isClaimed(slug: string): boolean {
  return claims.has(slug);
}

/** Lets one operation at a time change a sandbox, whichever link asks. */
export async function withClaim<Result>(
  slug: string,
  claim: Omit<Claim, "done">,
  work: () => Promise<Result>,
): Promise<Result> {
  for (let held = claims.get(slug); held; held = claims.get(slug)) {
    if (!held.stop) throw new Error(`Sandbox "${slug}" is busy with "${held.op}". Wait for that to end.`);
    held.stop();
    await held.done.catch(() => {});
  }
  const done = work().finally(() => claims.delete(slug));
  claims.set(slug, { ...claim, done });
  return done;
}
