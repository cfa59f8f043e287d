import type { Token } from "../../../protocol/api/tokens.ts";
import { signOut } from "../data/connection.ts";
import { screenReader, shortcuts, theme } from "../data/preferences.ts";
import { type Store, useStore } from "../data/store.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Choices } from "../ui/fields.tsx";

const THEMES = [
  { value: "system", label: "System" },
  { value: "light", label: "Light" },
  { value: "dark", label: "Dark" },
];

const KEYS = [
  ["1 – 9", "Open a page"],
  ["/", "Go to a session or machine"],
  ["n", "New session, machine, pairing or token"],
  ["?", "These settings"],
  ["Ctrl .", "Leave the terminal, which takes every other key"],
  ["Ctrl Shift C", "Copy from the terminal"],
];

export function Settings({ self }: { self: Token }) {
  return (
    <Dialog title="Settings">
      <Choices legend="Theme" choices={THEMES} value={useStore(theme)} onChange={(value) => theme.set(value)} />
      <Switch setting={screenReader} label="Let a screen reader read terminals" />
      <Switch setting={shortcuts} label="Single-key shortcuts" />
      <dl class="facts shortcuts">
        {KEYS.map(([keys, meaning]) => (
          <div key={keys}>
            <dt>
              <kbd>{keys}</kbd>
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <div class="spread">
        <p class="muted">
          Signed in as <strong>{self.name}</strong>
          {self.kind === "viewer" && ", view only"}
        </p>
        <Button onClick={signOut}>Sign out</Button>
      </div>
    </Dialog>
  );
}

function Switch({ setting, label }: { setting: Store<string>; label: string }) {
  const on = useStore(setting) === "on";
  return (
    <label class="check">
      <input type="checkbox" checked={on} onChange={() => setting.set(on ? "off" : "on")} />
      {label}
    </label>
  );
}
