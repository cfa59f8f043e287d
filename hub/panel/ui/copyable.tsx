import { useRef, useState } from "preact/hooks";
import { Button } from "./button.tsx";

const COPIED_MS = 2000;

/** A command, link or configuration to take elsewhere. `name` says which, as in "Copy the command". */
export function Copyable({ name, text }: { name: string; text: string }) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    // Where the browser withholds the clipboard, the text is left selected for the user's own copy key.
    if (code.current) getSelection()?.selectAllChildren(code.current);
    await navigator.clipboard.writeText(text);
    getSelection()?.removeAllRanges();
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return (
    <figure class="copyable" aria-label={name}>
      <code ref={code}>{text}</code>
      <Button look="quiet" icon={copied ? "check" : "copy"} label={copied ? "Copied" : "Copy"} onClick={copy} />
    </figure>
  );
}
