import { useEffect, useState } from "preact/hooks";
import type { MovePreview } from "../../../protocol/api/moves.ts";
import type { Session } from "../../../protocol/api/sessions.ts";
import { describeConversation, describeStep, isOver } from "../../../protocol/move-words.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { LiveQuery, type Loaded, useLive } from "../data/live.ts";
import { sessionHosts } from "../data/queries.ts";
import { Transfer } from "../sync/file-sync.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Choices, Field, VERBATIM } from "../ui/fields.tsx";
import { count, formatBytes, messageOf } from "../ui/format.ts";
import { Fact, Notice } from "../ui/parts.tsx";

const TYPING_MS = 400;
/** The end of a move is shown for those that began this recently. */
const RECENT_MS = 24 * 3_600_000;

const moves = new LiveQuery(["move"], (hub) => hub.move.list());

export function ChangeMachineButton({ session }: { session: Session }) {
  const others = useLive(sessionHosts).data?.filter(({ machine }) => machine !== session.machine) ?? [];
  const isMoving = useLive(moves).data?.some((move) => move.session === session.id && !isOver(move.step));
  if (others.length === 0 || isMoving) return null;
  return (
    <Button icon="machine" label="Change machine" onClick={() => openDialog(<ChangeMachine session={session} />)}>
      Change machine
    </Button>
  );
}

function ChangeMachine({ session }: { session: Session }) {
  const hosts = useLive(sessionHosts).data?.filter(({ machine }) => machine !== session.machine) ?? [];
  const [chosen, choose] = useState<string>();
  const [dir, setDir] = useState("");
  const [included, setIncluded] = useState<MovePreview["staying"]>([]);
  const [{ data: preview, error, wish: answered }, setAnswer] = useState<Loaded<MovePreview> & { wish?: string }>({});
  const to = chosen ?? (hosts.find(({ ready }) => ready) ?? hosts[0])?.machine ?? "";
  const wish = {
    session: session.id,
    to,
    dir: dir.trim() || undefined,
    include: included.map(({ pattern }) => pattern),
  };
  const asked = JSON.stringify(wish);

  useEffect(() => {
    let isCurrent = true;
    const ask = async (): Promise<void> => {
      try {
        const data = await api().move.preview(JSON.parse(asked));
        if (isCurrent) setAnswer({ data, wish: asked });
      } catch (failure) {
        if (isCurrent) setAnswer({ error: messageOf(failure), wish: asked });
      }
    };
    const timer = setTimeout(ask, dir ? TYPING_MS : 0);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [asked, dir]);

  const run = () => api().move.start({ ...wish, dir: preview?.dir });
  const staying = [...included, ...(preview?.staying ?? [])];
  return (
    <Dialog title="Change machine" action={{ label: "Move", run, disabled: !preview || answered !== asked }}>
      <Choices
        legend="Machine"
        value={to}
        onChange={choose}
        choices={hosts.map(({ machine, ready }) => ({
          value: machine,
          label: machine,
          detail: ready ? "Ready" : "Not ready",
        }))}
      />
      <Field label="Folder" hint="A new or empty one, or the one that the session left">
        {(control) => (
          <input
            {...control}
            {...VERBATIM}
            placeholder={preview?.dir}
            value={dir}
            onInput={(event) => setDir(event.currentTarget.value)}
          />
        )}
      </Field>
      {error && <Notice tone="bad">{error}</Notice>}
      {!preview && !error && <p class="muted">Checking both machines…</p>}
      {preview && <Luggage preview={preview} />}
      {preview && staying.length > 0 && (
        <fieldset class="field">
          <legend>Stays behind, unless ticked</legend>
          {[...new Map(staying.map((item) => [item.path, item])).values()]
            .sort((one, other) => one.path.localeCompare(other.path))
            .map((item) => (
              <label class="check" key={item.path}>
                <input
                  type="checkbox"
                  disabled={!item.pattern}
                  checked={included.some(({ path }) => path === item.path)}
                  onChange={({ currentTarget }) =>
                    setIncluded(
                      currentTarget.checked ? [...included, item] : included.filter(({ path }) => path !== item.path),
                    )
                  }
                />
                <span>
                  <code>{item.path}</code> <span class="muted">{item.reason}</span>
                </span>
              </label>
            ))}
          {preview.stayingCount > preview.staying.length && (
            <small>And {preview.stayingCount - preview.staying.length} more.</small>
          )}
        </fieldset>
      )}
    </Dialog>
  );
}

function Luggage({ preview }: { preview: MovePreview }) {
  const { files, bytes, dir, returns, notes } = preview;
  return (
    <>
      <dl class="facts">
        <Fact name="Moves">
          {count(files, "file")}, {formatBytes(bytes)}
        </Fact>
        <Fact name="Into">
          <code>{dir}</code>
          {returns && ", the folder that it left. Only what has changed is sent."}
        </Fact>
      </dl>
      {[describeConversation(preview), ...notes].map((note) => (
        <p class="muted" key={note}>
          {note}
        </p>
      ))}
    </>
  );
}

/** A move that is under way, or one that failed. */
export function MoveNotice({ session }: { session: Session }) {
  const isOwner = useIsOwner();
  const move = useLive(moves, isOwner).data?.find((each) => each.session === session.id);
  const [dismissed, dismiss] = useState<string>();
  if (!move || move.id === dismissed) return null;
  if (isOver(move.step)) {
    if (move.step !== "failed" || Date.now() - move.started > RECENT_MS) return null;
    return (
      <Notice tone="bad" actions={<Button onClick={() => dismiss(move.id)}>Dismiss</Button>}>
        {describeStep(move)}
      </Notice>
    );
  }
  const cancel = <Button onClick={() => api().move.cancel({ session: session.id })}>Cancel move</Button>;
  return (
    <Notice tone={move.problem ? "warn" : "busy"} actions={move.step !== "switching" && cancel}>
      <p>{describeStep(move)}</p>
      {move.step === "copying" && move.progress && <Transfer progress={move.progress} />}
    </Notice>
  );
}
