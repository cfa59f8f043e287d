import type { Token } from "../../../protocol/api/tokens.ts";
import { connection } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { sessions } from "../data/queries.ts";
import { href, route } from "../data/route.ts";
import { useStore } from "../data/store.ts";
import { isRunning, SESSION_LOOKS, sessionName } from "../sessions/session-state.ts";
import { Button } from "../ui/button.tsx";
import { openDialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { Status } from "../ui/parts.tsx";
import { GoTo } from "./go-to.tsx";
import type { PageEntry } from "./pages.ts";
import { Settings } from "./settings.tsx";
import { Logo } from "./sign-in.tsx";

const LISTED_SESSIONS = 20;

export function Sidebar({ self, pages, current }: { self: Token; pages: PageEntry[]; current: PageEntry }) {
  const online = useStore(connection).phase === "online";
  return (
    <header class="sidebar">
      <div class="brand">
        <Logo />
        Towline
        <Button
          look="quiet"
          icon="search"
          label="Go to"
          shortcut="/"
          onClick={() => openDialog(<GoTo pages={pages} />)}
        />
      </div>
      <nav class="tabs" aria-label="Pages">
        {pages.map((page, index) => (
          <Tab key={page.path} page={page} current={page === current} shortcut={String(index + 1)} />
        ))}
      </nav>
      <RunningSessions />
      <button type="button" class="account" aria-keyshortcuts="?" onClick={() => openDialog(<Settings self={self} />)}>
        <Icon name="settings" />
        <span class="account-text">
          <span class="clip">{self.name}</span>
          <Status tone={online ? "good" : "warn"}>{online ? "Connected" : "Reconnecting"}</Status>
        </span>
        <span class="unseen">Settings</span>
      </button>
    </header>
  );
}

function Tab({ page, current, shortcut }: { page: PageEntry; current: boolean; shortcut: string }) {
  const { useWaiting = () => 0 } = page;
  const waiting = useWaiting();
  return (
    <a href={href(page.path)} aria-current={current ? "page" : undefined} aria-keyshortcuts={shortcut}>
      <Icon name={page.icon} />
      {page.label}
      {waiting ? (
        <span class="count">
          {waiting}
          <span class="unseen"> waiting</span>
        </span>
      ) : null}
    </a>
  );
}

function RunningSessions() {
  const [, open] = useStore(route);
  const running = useLive(sessions).data?.filter(isRunning).slice(0, LISTED_SESSIONS) ?? [];
  return (
    <nav class="running" aria-label="Running sessions">
      {running.length > 0 && <p class="eyebrow">Running</p>}
      {running.map((session) => (
        <a key={session.id} href={href("sessions", session.id)} aria-current={session.id === open ? "page" : undefined}>
          <Status tone={SESSION_LOOKS[session.state].tone}>
            <span class="unseen">{SESSION_LOOKS[session.state].label}</span>
          </Status>
          <span class="clip">{sessionName(session)}</span>
        </a>
      ))}
    </nav>
  );
}
