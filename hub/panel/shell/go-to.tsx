import { useState } from "preact/hooks";
import { useLive } from "../data/live.ts";
import { machines, sessions } from "../data/queries.ts";
import { href } from "../data/route.ts";
import { sessionName } from "../sessions/session-state.ts";
import { closeDialog, Dialog } from "../ui/dialog.tsx";
import { VERBATIM } from "../ui/fields.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";
import type { PageEntry } from "./pages.ts";

interface Place {
  to: string;
  icon: IconName;
  name: string;
  detail?: string;
}

const SHOWN_PLACES = 8;

export function GoTo({ pages }: { pages: PageEntry[] }) {
  const [search, setSearch] = useState("");
  const places: Place[] = [
    ...(useLive(sessions).data ?? []).map(
      (session): Place => ({
        to: href("sessions", session.id),
        icon: "terminal",
        name: sessionName(session),
        detail: `${session.kind} on ${session.machine}`,
      }),
    ),
    ...(useLive(machines).data ?? []).map(({ name }): Place => ({ to: href("machines", name), icon: "machine", name })),
    ...pages.map(({ path, icon, label }) => ({ to: href(path), icon, name: label })),
  ];
  const words = search.toLowerCase().split(/\s+/);
  const found = places
    .filter(({ name, detail = "" }) => words.every((word) => `${name} ${detail}`.toLowerCase().includes(word)))
    .sort((a, b) => Number(b.name.toLowerCase() === words[0]) - Number(a.name.toLowerCase() === words[0]))
    .slice(0, SHOWN_PLACES);

  function onKeyDown(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
    const stops = [...(event.currentTarget.closest("form")?.querySelectorAll<HTMLElement>("input, a") ?? [])];
    const at = stops.indexOf(event.currentTarget);
    if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key === "ArrowDown") stops[at + 1]?.focus();
    else if (event.key === "ArrowUp") stops[at - 1]?.focus();
    else return;
    event.preventDefault();
  }

  return (
    <Dialog title="Go to">
      <input
        {...VERBATIM}
        aria-label="Session, machine or page"
        placeholder="Session, machine or page"
        onInput={(event) => setSearch(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="places">
        {found.map(({ to, icon, name, detail }) => (
          <a key={to} href={to} onClick={closeDialog} onKeyDown={onKeyDown}>
            <Icon name={icon} />
            <span class="clip">{name}</span>
            <small class="clip">{detail}</small>
          </a>
        ))}
        {found.length === 0 && <p class="muted">Nothing has that name.</p>}
      </div>
    </Dialog>
  );
}
