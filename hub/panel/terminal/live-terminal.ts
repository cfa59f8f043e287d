import type { Presence, Size } from "../../../protocol/terminal.ts";
import { MAX_UNSENT_INPUT_BYTES, TerminalViewer, type ViewerState } from "../../../protocol/terminal-viewer.ts";
import { openSocket } from "../data/connection.ts";
import { screenReader } from "../data/preferences.ts";
import { Store } from "../data/store.ts";
import { formatBytes } from "../ui/format.ts";
import { toast } from "../ui/toast.tsx";
import { isIncidental, sealPaste } from "./keys.ts";
import { Screen } from "./screen.ts";

export interface TerminalView {
  link: ViewerState;
  size?: Size;
  others: Presence[];
  inControl: boolean;
}

/** Agents take an Enter that arrives with the text for a part of a paste, and would not submit. */
const ENTER_GAP_MS = 150;

/** A session's terminal, drawn in an element and wired to the hub. */
export class LiveTerminal extends Store<TerminalView> {
  private readonly screen: Screen;
  private readonly viewer: TerminalViewer;
  private readonly stops: (() => void)[] = [];
  /** Keys wait here behind an Enter that is not due yet. */
  private typing: Promise<unknown> = Promise.resolve();

  constructor(room: HTMLElement, id: string, { touch, takeSize }: { touch: boolean; takeSize: boolean }) {
    super({ link: { state: "connecting" }, others: [], inControl: false });
    this.screen = new Screen(room);
    const { terminal } = this.screen;
    this.viewer = new TerminalViewer({
      id,
      connect: openSocket,
      fitWhenFree: takeSize || !touch,
      write: (bytes, done) => terminal.write(bytes, done),
      onSize: (size) => {
        terminal.resize(size.cols, size.rows);
        this.show({ size });
      },
      onPresence: (others, inControl) => this.show({ others, inControl }),
      onState: (link) => {
        terminal.options.disableStdin = link.state === "open" ? !link.canType : link.state !== "connecting";
        this.show({ link });
      },
    });

    terminal.onData((data) => (this.value.inControl || !isIncidental(data)) && this.type(sealPaste(data)));
    terminal.onBinary((data) => this.type(Uint8Array.from(data, (byte) => byte.charCodeAt(0))));
    terminal.attachCustomKeyEventHandler((event) => this.passesOn(event));
    // A phone's keyboard rewrites words as it goes, which a terminal cannot take back: it types in the compose box.
    if (touch) terminal.textarea?.setAttribute("inputmode", "none");
    else if (!document.querySelector("dialog[open]")) terminal.focus();

    const resized = new ResizeObserver(() => {
      this.viewer.resize(this.screen.roomSize());
      this.screen.fit(!this.value.inControl);
    });
    resized.observe(room, { box: "border-box" });
    const followReader = (): void => {
      terminal.options.screenReaderMode = screenReader.value === "on";
    };
    followReader();
    this.stops.push(() => resized.disconnect(), screenReader.subscribe(followReader));
  }

  get applicationCursor(): boolean {
    return this.screen.terminal.modes.applicationCursorKeysMode;
  }

  press(bytes: string): void {
    this.typing = this.typing.then(() => this.screen.terminal.input(bytes));
  }

  /** Types a composed text. Several lines go as one paste, so that the first is not run by itself. */
  compose(text: string, enter: boolean): void {
    this.typing = this.typing.then(async () => {
      if (text.includes("\n")) this.screen.terminal.paste(text);
      else if (text) this.screen.terminal.input(text);
      if (!enter) return;
      if (text) await new Promise((resolve) => setTimeout(resolve, ENTER_GAP_MS));
      this.screen.terminal.input("\r");
    });
  }

  takeControl(): void {
    this.viewer.takeControl();
  }

  close(): void {
    for (const stop of this.stops) stop();
    void this.typing.then(() => {
      this.viewer.close();
      this.screen.terminal.dispose();
    });
  }

  private show(change: Partial<TerminalView>): void {
    this.update(change);
    this.screen.fit(!this.value.inControl);
  }

  private type(data: string | Uint8Array): void {
    if (this.viewer.type(data)) return;
    const limit = formatBytes(MAX_UNSENT_INPUT_BYTES);
    toast(`That was not sent: at most ${limit} can wait for the program. Paste less, or put it in a file.`, true);
  }

  /** Whether a key goes to the program. Those that do not have no bytes of their own in a terminal. */
  private passesOn(event: KeyboardEvent): boolean {
    const { terminal } = this.screen;
    if (terminal.options.disableStdin && event.key === "Tab") return false;
    if (event.type !== "keydown" || !event.ctrlKey || event.altKey) return true;
    if (event.key === ".") terminal.element?.closest("main")?.focus();
    else if (event.shiftKey && event.code === "KeyC") document.execCommand("copy");
    else return true;
    event.preventDefault();
    return false;
  }
}
