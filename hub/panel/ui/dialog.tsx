import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { route } from "../data/route.ts";
import { Store, useStore } from "../data/store.ts";
import { Button } from "./button.tsx";
import { messageOf } from "./format.ts";
import { Notice } from "./parts.tsx";

const shown = new Store<{ dialog?: VNode; serial: number }>({ serial: 0 });

/** Shows a dialog in place of any other. */
export function openDialog(dialog?: VNode): void {
  shown.set({ dialog, serial: shown.value.serial + 1 });
}

export function closeDialog(): void {
  openDialog(undefined);
}

route.subscribe(closeDialog);

export function DialogHost() {
  const { dialog, serial } = useStore(shown);
  return <div key={serial}>{dialog}</div>;
}

interface DialogProps {
  title: string;
  wide?: boolean;
  closeLabel?: string;
  /** The main button. The dialog closes when `run` succeeds, unless `run` has opened another. */
  action?: { label: string; run(fields: FormData): unknown; danger?: boolean; disabled?: boolean };
  children: ComponentChildren;
}

export function Dialog({ title, wide, closeLabel, action, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [{ busy, error }, setProgress] = useState<{ busy?: boolean; error?: string }>({});
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // The safe button has the focus when there is nothing to fill in.
    dialog?.querySelector<HTMLElement>("input:not([type=radio]), input:checked, select, footer button")?.focus();
    // Closing it, rather than only removing it, gives the focus back to where it was.
    return () => dialog?.close();
  }, []);

  const { serial } = shown.value;
  const close = (): void => {
    if (shown.value.serial === serial) closeDialog();
  };
  async function submit(form: HTMLFormElement): Promise<void> {
    if (busy || !action) return;
    setProgress({ busy: true });
    try {
      await action.run(new FormData(form));
      close();
    } catch (failure) {
      setProgress({ error: messageOf(failure) });
    }
  }

  return (
    <dialog ref={element} class={wide ? "dialog wide" : "dialog"} aria-labelledby={titleId} onClose={close}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <h2 id={titleId}>{title}</h2>
        <div class="stack">
          {children}
          {error && <Notice tone="bad">{error}</Notice>}
        </div>
        <footer class="actions">
          <Button onClick={close}>{closeLabel ?? (action ? "Cancel" : "Close")}</Button>
          {action && (
            <Button type="submit" look={action.danger ? "danger" : "primary"} busy={busy} disabled={action.disabled}>
              {action.label}
            </Button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

/** Asks before something that cannot be taken back, and says what it will do. */
export function confirmThen(title: string, consequence: ComponentChildren, label: string, run: () => unknown): void {
  openDialog(
    <Dialog title={title} action={{ label, run, danger: true }}>
      <p>{consequence}</p>
    </Dialog>,
  );
}
