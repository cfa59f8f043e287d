import { useEffect } from "preact/hooks";
import { shortcuts } from "../data/preferences.ts";

/** Makes every `aria-keyshortcuts` on the page work, so that a key exists exactly while its control does. */
export function useShortcuts(): void {
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
      if (document.querySelector("dialog[open]") || document.activeElement?.matches("input, textarea, select")) return;
      const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
      if (!control || shortcuts.value === "off") return;
      event.preventDefault();
      control.click();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
