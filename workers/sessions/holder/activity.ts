import { tunable } from "../../../platform/time.ts";

const IDLE_AFTER_MS = tunable("TOWLINE_SESSION_IDLE_MS", 3000);
/** Output or a bell this soon after a key other than Enter, or after a resize, is only the answer to it. */
const ECHO_MS = 200;

/** Whether a program is working, idle or asking for attention, as far as its terminal can tell. */
export class Activity {
  state: "working" | "idle" | "attention" = "working";
  notice?: string;
  private echoUntil = 0;
  private readonly quiet = setTimeout(() => this.state === "working" && this.become("idle"), IDLE_AFTER_MS);

  constructor(private readonly onChange: () => void) {}

  printed(): void {
    if (performance.now() < this.echoUntil) return;
    this.quiet.refresh();
    if (this.state === "idle") this.become("working");
  }

  typed(isEnter: boolean): void {
    this.echoUntil = isEnter ? 0 : performance.now() + ECHO_MS;
    if (this.state === "attention") this.become("idle");
  }

  resized(): void {
    this.echoUntil = performance.now() + ECHO_MS;
  }

  /** Attention lasts until someone types. */
  alerted(notice: string | undefined): void {
    if (notice === undefined && (performance.now() < this.echoUntil || this.state === "attention")) return;
    this.become("attention", notice || undefined);
  }

  private become(state: Activity["state"], notice?: string): void {
    this.state = state;
    this.notice = notice;
    this.onChange();
  }
}
