import { useEffect, useRef, useState } from "preact/hooks";
import { MAX_ATTACHED_BYTES, MAX_ATTACHMENTS } from "../../../protocol/agent-limits.ts";
import type { Setting } from "../../../protocol/agent-status.ts";
import type { Session } from "../../../protocol/api/sessions.ts";
import { api } from "../data/connection.ts";
import { storageKey, tabStorage } from "../data/storage.ts";
import { Button } from "../ui/button.tsx";
import { messageOf } from "../ui/format.ts";
import { toast } from "../ui/toast.tsx";
import { Picture, readUpload } from "./attachments.tsx";

const hasKeyboard = (): boolean => matchMedia("(pointer: fine)").matches;

/** A message stays in the box until the machine has it. Sent again unchanged, it has the same id and is taken once. */
export function Composer({ session: { id, agent }, onSent }: { session: Session; onSent(): void }) {
  const draftKey = storageKey(`draft/${id}`);
  const [text, setText] = useState(() => tabStorage.getItem(draftKey) ?? "");
  const [files, setFiles] = useState<File[]>([]);
  const [isSending, setSending] = useState(false);
  const attempt = useRef<{ text: string; files: File[]; message: string }>(undefined);
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const isBusy = agent !== undefined && agent.phase !== "ready" && agent.phase !== "starting";
  const isEmpty = text.trim() === "" && files.length === 0;

  useEffect(() => {
    if (hasKeyboard()) setTimeout(() => box.current?.focus());
  }, []);
  useEffect(
    () => (text ? tabStorage.setItem(draftKey, text.slice(0, 100_000)) : tabStorage.removeItem(draftKey)),
    [draftKey, text],
  );

  function attach(added: FileList | null | undefined): boolean {
    const all = [...files, ...(added ?? [])];
    if (all.length > MAX_ATTACHMENTS || all.reduce((sum, { size }) => sum + size, 0) > MAX_ATTACHED_BYTES)
      toast(`A message takes up to ${MAX_ATTACHMENTS} files, of 20 MB together.`, true);
    else setFiles(all);
    return all.length > files.length;
  }

  async function send(): Promise<void> {
    if (isEmpty || isSending) return;
    const isRepeat = attempt.current?.text === text && attempt.current.files === files;
    const message =
      isRepeat && attempt.current ? attempt.current.message : crypto.getRandomValues(new Uint32Array(2)).join("-");
    attempt.current = { text, files, message };
    setSending(true);
    try {
      await api().session.send({ id, text, message, attachments: await Promise.all(files.map(readUpload)) });
      attempt.current = undefined;
      setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
      setFiles((now) => now.filter((file) => !files.includes(file)));
      onSent();
    } catch (error) {
      toast(messageOf(error), true);
    }
    setSending(false);
  }

  return (
    <form
      class="composer"
      onSubmit={(event) => {
        event.preventDefault();
        void send();
      }}
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer?.files) && event.preventDefault()}
    >
      <div class="actions">
        {files.map((file, index) => (
          <span class="chosen-file" key={index}>
            {file.type.startsWith("image/") && <Picture image={file} name="Preview" width={96} />}
            <span class="clip">{file.name}</span>
            <Button
              look="quiet"
              icon="close"
              label={`Remove ${file.name}`}
              onClick={() => setFiles(files.filter((other) => other !== file))}
            />
          </span>
        ))}
      </div>
      <textarea
        ref={box}
        rows={1}
        aria-label="Message"
        placeholder={isBusy ? "Queue a message for after this turn" : "Message the agent"}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onPaste={(event) =>
          !event.clipboardData?.getData("text/plain") && attach(event.clipboardData?.files) && event.preventDefault()
        }
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard()) return;
          event.preventDefault();
          void send();
        }}
      />
      <div class="composer-bar">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            attach(currentTarget.files);
            currentTarget.value = "";
          }}
        />
        <Button look="quiet" icon="attach" label="Attach a file" onClick={() => picker.current?.click()} />
        <Chooser label="Mode" setting={agent?.mode} choose={(mode) => api().agent.setMode({ id, mode })} />
        <Chooser label="Model" setting={agent?.model} choose={(model) => api().agent.setModel({ id, model })} />
        <small class="context-use">
          {agent?.context &&
            agent.context.size > 0 &&
            `${Math.round((100 * agent.context.used) / agent.context.size)}% of context`}
        </small>
        {isBusy && (
          <Button label="Cancel the turn" onClick={() => api().agent.cancel({ id })}>
            Cancel
          </Button>
        )}
        <Button type="submit" look="primary" icon="send" label="Send" busy={isSending} disabled={isEmpty} />
      </div>
    </form>
  );
}

/** It shows what the agent has, and so goes back when a choice did not take. */
function Chooser({
  label,
  setting,
  choose,
}: {
  label: string;
  setting?: Setting;
  choose(id: string): Promise<unknown>;
}) {
  if (!setting) return null;
  const { current, choices } = setting;
  return (
    <select
      aria-label={label}
      title={label}
      value={current}
      onChange={({ currentTarget: select }) =>
        choose(select.value).catch((error) => {
          select.value = current;
          toast(messageOf(error), true);
        })
      }
    >
      {(choices.some(({ id }) => id === current) ? choices : [{ id: current, name: current }, ...choices]).map(
        ({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ),
      )}
    </select>
  );
}
