import { useEffect, useRef, useState } from "preact/hooks";
import type { ViewerState } from "../../../protocol/terminal-viewer.ts";
import { useIsOwner } from "../data/connection.ts";
import { useStore } from "../data/store.ts";
import { Button } from "../ui/button.tsx";
import { Icon } from "../ui/icon.tsx";
import { Notice, Status } from "../ui/parts.tsx";
import type { LiveTerminal } from "./live-terminal.ts";
import { TouchKeys } from "./touch-keys.tsx";

/** `takeSize` gives the session this window's size without waiting to be asked, on a phone too. */
export function TerminalPane({ id, takeSize }: { id: string; takeSize: boolean }) {
  const room = useRef<HTMLDivElement>(null);
  const [terminal, setTerminal] = useState<LiveTerminal>();
  const [failed, setFailed] = useState(false);
  const isOwner = useIsOwner();

  useEffect(() => {
    let left = false;
    let opened: LiveTerminal | undefined;
    import("./live-terminal.ts").then(
      ({ LiveTerminal }) => {
        if (left || !room.current) return;
        opened = new LiveTerminal(room.current, id, { touch: matchMedia("(pointer: coarse)").matches, takeSize });
        setTerminal(opened);
      },
      () => setFailed(true),
    );
    return () => {
      left = true;
      opened?.close();
    };
  }, [id, takeSize]);

  return (
    <section class="terminal-pane" aria-label="Terminal">
      {failed && (
        <Notice tone="bad" actions={<Button onClick={() => location.reload()}>Reload</Button>}>
          The terminal could not be loaded. The hub may have been updated since this page was opened.
        </Notice>
      )}
      <div class="terminal-room" ref={room} />
      <div class="terminal-bar">{terminal && <TerminalBar terminal={terminal} />}</div>
      {isOwner && <TouchKeys terminal={terminal} />}
    </section>
  );
}

function TerminalBar({ terminal }: { terminal: LiveTerminal }) {
  const { link, size, others, inControl } = useStore(terminal);
  if (link.state !== "open") return <LinkTrouble link={link} />;
  const sizer = others.find((other) => other.inControl);
  return (
    <>
      <span class="inline presence" role="status">
        {others.length > 0 && <Icon name="eye" />}
        <span class="clip">
          {others.length > 0
            ? `Shared with ${others.map(({ name, canType }) => (canType ? name : `${name} (view only)`)).join(", ")}`
            : "Only you are here"}
        </span>
      </span>
      <span class="terminal-size" title={sizer && `Sized for ${sizer.name}`}>
        {size && `${size.cols} × ${size.rows}`}
      </span>
      {!link.canType && <strong>View only</strong>}
      {link.canType && !inControl && <Button onClick={() => terminal.takeControl()}>Take control</Button>}
    </>
  );
}

function LinkTrouble({ link }: { link: Exclude<ViewerState, { state: "open" }> }) {
  return (
    <span class="presence" role="status" data-link={link.state}>
      {link.state === "connecting" ? (
        <Status tone="warn">{link.reason ? `Reconnecting. ${link.reason}` : "Connecting…"}</Status>
      ) : (
        <Status tone="idle">{link.state === "ended" ? `Ended: ${link.reason}` : link.reason}</Status>
      )}
    </span>
  );
}
