import { theme } from "../data/preferences.ts";

/** Keeps the page in the chosen theme, and inside what a phone's keyboard leaves of the screen. */
export function followViewport(): void {
  const root = document.documentElement;
  const applyTheme = (): void => root.setAttribute("data-theme", theme.value);
  theme.subscribe(applyTheme);
  applyTheme();

  // Safari lays its keyboard over the page instead of resizing it.
  visualViewport?.addEventListener("resize", () => {
    if (visualViewport?.scale !== 1) return;
    root.style.setProperty("--visible-height", `${visualViewport.height}px`);
    scrollTo(0, 0);
  });
}
