import { Store, useStore } from "../data/store.ts";
import { Icon } from "./icon.tsx";

interface Toast {
  text: string;
  failed: boolean;
}

const SHOWN_MS = 4000;
const current = new Store<Toast | undefined>(undefined);

/** Says how something that the user asked for went. A failure stays until it is dismissed or replaced. */
export function toast(text: string, failed = false): void {
  const shown = { text, failed };
  current.set(shown);
  if (!failed) setTimeout(() => current.value === shown && current.set(undefined), SHOWN_MS);
}

export function Toasts() {
  const shown = useStore(current);
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class="toast" data-tone={shown.failed ? "bad" : "good"}>
          <Icon name={shown.failed ? "alert" : "check"} />
          <p>{shown.text}</p>
          <button type="button" class="button quiet bare" aria-label="Dismiss" onClick={() => current.set(undefined)}>
            <Icon name="close" />
          </button>
        </div>
      )}
    </div>
  );
}
