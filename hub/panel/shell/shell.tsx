import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import type { Token } from "../../../protocol/api/tokens.ts";
import { connection } from "../data/connection.ts";
import { route } from "../data/route.ts";
import { useStore } from "../data/store.ts";
import { SessionPage } from "../sessions/session-page.tsx";
import { Button } from "../ui/button.tsx";
import { DialogHost } from "../ui/dialog.tsx";
import { messageOf } from "../ui/format.ts";
import { Page, pageTitle } from "../ui/page.tsx";
import { Empty } from "../ui/parts.tsx";
import { Toasts } from "../ui/toast.tsx";
import { PAGES, useWaitingSessions } from "./pages.ts";
import { useShortcuts } from "./shortcuts.ts";
import { Sidebar } from "./sidebar.tsx";

export function Shell({ self }: { self: Token }) {
  const segments = useStore(route);
  const pages = PAGES.filter(({ ownerOnly }) => !ownerOnly || self.kind === "owner");
  const page = pages.find(({ path }) => path === segments[0]) ?? PAGES[0];
  const id = page.path === segments[0] ? segments[1] : undefined;
  const main = useRef<HTMLElement>(null);
  useShortcuts();
  useEffect(() => {
    main.current?.scrollTo(0, 0);
    main.current?.focus();
  }, [segments]);

  // A link to one session shows that session and nothing else.
  const Item = self.subject ? SessionPage : page.Item;
  const item = self.subject ?? id;
  return (
    <div class="shell">
      {!self.subject && <Sidebar self={self} pages={pages} current={page} />}
      <main ref={main} tabIndex={-1}>
        <OfflineBanner />
        <Contained key={`${page.path}/${item}`}>{Item && item ? <Item id={item} /> : <page.List />}</Contained>
        <DialogHost />
        <Toasts />
        <DocumentTitle />
      </main>
    </div>
  );
}

function OfflineBanner() {
  const { phase, problem } = useStore(connection);
  return (
    <div class="offline" role="status" data-tone="warn">
      {phase === "offline" && <p>{problem ?? "The hub is out of reach, so this may be out of date. Reconnecting…"}</p>}
    </div>
  );
}

/** A tab in the background shows how many sessions wait. */
function DocumentTitle() {
  const title = useStore(pageTitle);
  const waiting = useWaitingSessions();
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · Towline`;
  }, [title, waiting]);
  return null;
}

/** Keeps the navigation working when a page fails to draw. */
function Contained({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary();
  if (!error) return <>{children}</>;
  return (
    <Page title="Something went wrong">
      <Empty
        icon="alert"
        title="This page could not be drawn"
        actions={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        {messageOf(error)}
      </Empty>
    </Page>
  );
}
