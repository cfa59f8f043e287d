import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Loaded } from "../data/live.ts";
import { Store } from "../data/store.ts";
import { Icon } from "./icon.tsx";
import { Notice } from "./parts.tsx";

export const pageTitle = new Store("");

export function useTitle(title: string): void {
  useEffect(() => pageTitle.set(title), [title]);
}

interface PageProps {
  title: string;
  summary?: ComponentChildren;
  back?: { href: string; label: string };
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, summary, back, actions, children }: PageProps) {
  useTitle(title);
  return (
    <div class="page">
      <header class="page-head">
        {back && (
          <a class="back" href={back.href}>
            <Icon name="back" />
            {back.label}
          </a>
        )}
        <h1>{title}</h1>
        <div class="actions">{actions}</div>
        <p class="muted">{summary}</p>
      </header>
      {children}
    </div>
  );
}

export function Section({ title, actions, children }: Pick<PageProps, "title" | "actions" | "children">) {
  return (
    <section class="section" aria-label={title}>
      <header class="spread">
        <h2>{title}</h2>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

/** Shows a query's answer once there is one, and its failure if it has one. */
export function Answer<Data>({ to, children }: { to: Loaded<Data>; children(data: Data): ComponentChildren }) {
  return (
    <>
      {to.error && <Notice tone="bad">{to.error}</Notice>}
      {to.data !== undefined ? children(to.data) : !to.error && <p class="loading">Loading…</p>}
    </>
  );
}
