/** The session that a user means by its id, its name or a start of its id. A running one wins a shared name. */
export function chooseSession<Known extends { id: string; name?: string; ending?: object }>(
  sessions: Known[],
  wanted: string,
): Known {
  const rules = [
    ({ id }: Known) => id === wanted,
    ({ name, ending }: Known) => name === wanted && !ending,
    ({ name }: Known) => name === wanted,
    ({ id }: Known) => wanted !== "" && id.startsWith(wanted.toLowerCase()),
  ];
  const [first, ...others] = rules.map((rule) => sessions.filter(rule)).find((found) => found.length > 0) ?? [];
  if (!first) throw new Error(`No session matches "${wanted}". List them with: towline session list`);
  if (others.length === 0) return first;
  const ids = [first, ...others].map(({ id }) => id).join(", ");
  throw new Error(`More than one session matches "${wanted}". Choose from: ${ids}.`);
}

export function sessionName({ name, kind, dir }: { name?: string; kind: string; dir: string }): string {
  return name ?? `${kind} in ${dir.split(/[\\/]/).findLast(Boolean) ?? dir}`;
}
