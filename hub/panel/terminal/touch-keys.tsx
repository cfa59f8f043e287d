import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Icon } from "../ui/icon.tsx";
import { BAR_KEYS, type BarKey, bytesOf, withControl } from "./keys.ts";
import type { LiveTerminal } from "./live-terminal.ts";

/** The keys that a phone's keyboard lacks, and a plain text box in which its suggestions and dictation work. */
export function TouchKeys({ terminal }: { terminal?: LiveTerminal }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const [control, setControl] = useState(false);

  function send(enter: boolean): void {
    if (!terminal || !box.current) return;
    terminal.compose(box.current.value, enter);
    box.current.value = "";
  }

  function press(key: BarKey): void {
    if (!terminal) return;
    // Tab completes what has been written. Every other key leaves a draft alone.
    if (key.name === "Tab") send(false);
    terminal.press(bytesOf(key, { control, applicationCursor: terminal.applicationCursor }));
    setControl(false);
  }

  /** A phone reports no keys, only the text that they leave, so Ctrl takes the newest character back out. */
  function applyControl(field: HTMLTextAreaElement, inputType: string): void {
    if (!control || !inputType.startsWith("insert")) return;
    const at = field.selectionStart;
    const byte = withControl(field.value.charAt(at - 1));
    setControl(false);
    if (!byte) return;
    field.setRangeText("", at - 1, at, "end");
    terminal?.press(byte);
  }

  function toggleControl(): void {
    setControl(!control);
    box.current?.focus();
  }

  const keys = BAR_KEYS.map((key) => (
    <Key key={key.name} name={key.name} onPress={() => press(key)}>
      {key.face}
    </Key>
  ));
  return (
    <div class="touch-keys">
      <fieldset class="key-bar" aria-label="Keys">
        {keys[0]}
        <Key name="Ctrl" pressed={control} onPress={toggleControl}>
          Ctrl
        </Key>
        {keys.slice(1)}
      </fieldset>
      <div class="compose">
        <textarea
          ref={box}
          rows={1}
          aria-label="Compose"
          placeholder={control ? "Ctrl and…" : "Message or command"}
          autocapitalize="off"
          onInput={(event) => applyControl(event.currentTarget, event.inputType)}
        />
        <Key name="Type without Enter" onPress={() => send(false)}>
          <Icon name="keyboard" />
        </Key>
        <Key name="Send" onPress={() => send(true)}>
          <Icon name="send" />
        </Key>
      </div>
    </div>
  );
}

/** A button that never takes the focus, since that would close the keyboard. */
function Key(props: { name: string; pressed?: boolean; onPress(): void; children: ComponentChildren }) {
  return (
    <button
      type="button"
      class="key"
      aria-label={props.name}
      aria-pressed={props.pressed}
      onMouseDown={(event) => event.preventDefault()}
      onClick={props.onPress}
    >
      {props.children}
    </button>
  );
}
