// The small pieces that pages are made of.
import type { ComponentChildren } from "preact";
import { Store, useStore } from "../data/store.ts";
import { formatRelative } from "./format.ts";
import { Icon, type IconName } from "./icon.tsx";

/** What a colour means. Words always say the same, so that colour is never the only sign. */
export type Tone = "good" | "busy" | "warn" | "bad" | "idle";

interface Parent {
  children?: ComponentChildren;
}

export function Status({ tone, children }: Parent & { tone: Tone }) {
  return (
    <span class="status" data-tone={tone}>
      <span class="dot" />
      {children}
    </span>
  );
}

export function Tag({ tone = "idle", title, children }: Parent & { tone?: Tone; title?: string }) {
  return (
    <span class="tag" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

export function Notice({ tone, actions, children }: Parent & { tone: Tone; actions?: ComponentChildren }) {
  return (
    <div class="notice" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      {tone !== "idle" && <Icon name={tone === "good" ? "check" : tone === "busy" ? "download" : "alert"} />}
      <div class="notice-text">{children}</div>
      {actions && <div class="actions">{actions}</div>}
    </div>
  );
}

export function Empty({
  icon,
  title,
  actions,
  children,
}: Parent & { icon: IconName; title: string; actions?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
      {actions}
    </div>
  );
}

/** A figure with a bar under it. `share` is how much of the whole is taken, from 0 to 1. */
export function Gauge({ label, share, tone, children }: Parent & { label: string; share: number; tone?: Tone }) {
  return (
    <div class="gauge" data-tone={tone ?? (share > 0.9 ? "warn" : "busy")}>
      <span class="gauge-label">{label}</span>
      <span>{children}</span>
      <span class="gauge-bar" style={{ "--share": Math.min(1, share || 0) }} />
    </div>
  );
}

/** One row of a `<dl class="facts">`. */
export function Fact({ name, children }: Parent & { name: string }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** Redraws what depends on the time of day. */
export const clock = new Store(0);
setInterval(() => clock.set(clock.value + 1), 15_000);

export function Time({ at }: { at: number }) {
  useStore(clock);
  const date = new Date(at);
  return (
    <time dateTime={date.toJSON()} title={date.toLocaleString()}>
      {formatRelative(at, Date.now())}
    </time>
  );
}
