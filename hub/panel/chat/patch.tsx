import { useState } from "preact/hooks";
import { revealed } from "../../../protocol/tool-request.ts";
import { Button } from "../ui/button.tsx";
import { count } from "../ui/format.ts";

const FIRST_LINES = 300;
const CHANGES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** The hunks of a unified diff. */
export function Patch({ patch }: { patch: string }) {
  const [isWhole, setWhole] = useState(false);
  const lines = patch.split("\n");
  const shown = isWhole ? lines : lines.slice(0, FIRST_LINES);
  return (
    <div class="patch">
      {shown.map((line, index) => (
        <div key={index} data-change={CHANGES[line.charAt(0)]}>
          {revealed(line) || " "}
        </div>
      ))}
      {shown.length < lines.length && (
        <Button look="quiet" onClick={() => setWhole(true)}>
          Show {count(lines.length - shown.length, "more line")}
        </Button>
      )}
    </div>
  );
}
