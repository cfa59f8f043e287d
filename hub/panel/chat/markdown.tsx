// The Markdown that agents write, drawn as elements. Nothing in it is ever taken for HTML, and it loads nothing.
import type { ComponentChildren } from "preact";

/** Longer than any answer that was meant to be read. It is shown as it is, which costs far less. */
const MAX_FORMATTED = 100_000;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
const ITEM = /^( {0,12})([-*+]|\d{1,9}[.)]) +(.*)/;
const HEADING = /^#{1,6} +(.*)/;
const TABLE_RULE = /^\|[-:| ]+$/;
const INLINE =
  /`([^`\n]{1,500})`|\*\*([^*\n]{1,500})\*\*|(?<![\w*])\*([^\s*][^*\n]{0,200})\*(?!\w)|\[([^[\]\n]{1,200})\]\(([^\s()]{1,2000})\)|(https?:\/\/[^\s<>()`]{0,2000}[^\s<>()`.,;:!?'"*])/g;

export function Markdown({ text }: { text: string }) {
  return <div class="prose">{text.length > MAX_FORMATTED ? <p>{text}</p> : blocks(text.split(/\r?\n/))}</div>;
}

function blocks(lines: string[]): ComponentChildren[] {
  const drawn: ComponentChildren[] = [];
  let next = 0;
  const takeWhile = (belongs: (line: string) => boolean): string[] => {
    const start = next;
    while (next < lines.length && belongs(lines[next] ?? "")) next++;
    return lines.slice(start, next);
  };
  while (next < lines.length) {
    const line = lines[next++] ?? "";
    const [, fence] = FENCE.exec(line) ?? [];
    const [, heading] = HEADING.exec(line) ?? [];
    const [, indent = "", marker, item = ""] = ITEM.exec(line) ?? [];
    if (fence) {
      drawn.push(<pre>{takeWhile((each) => !each.trimStart().startsWith(fence)).join("\n")}</pre>);
      next++;
    } else if (heading) drawn.push(<h2>{inline(heading)}</h2>);
    else if (marker) {
      drawn.push(
        <p class="item" style={{ "--depth": Math.floor(indent.length / 2) }}>
          <span>{/\d/.test(marker) ? marker : "•"}</span>
          <span>{inline(item)}</span>
        </p>,
      );
    } else if (line.startsWith("|") && TABLE_RULE.test(lines[next] ?? "")) {
      drawn.push(table(line, takeWhile((each) => each.startsWith("|")).slice(1)));
    } else if (line.trim()) {
      const rest = takeWhile(
        (each) => each.trim() !== "" && ![FENCE, ITEM, HEADING, /^\|/].some((start) => start.test(each)),
      );
      drawn.push(<p>{inline([line, ...rest].join("\n"))}</p>);
    }
  }
  return drawn;
}

function table(head: string, rows: string[]): ComponentChildren {
  const cells = (row: string, Cell: "th" | "td") =>
    row
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/)
      .map((cell, index) => <Cell key={index}>{inline(cell.trim().replaceAll("\\|", "|"))}</Cell>);
  return (
    <table>
      <thead>
        <tr>{cells(head, "th")}</tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>{cells(row, "td")}</tr>
        ))}
      </tbody>
    </table>
  );
}

function inline(text: string): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  let drawn = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, code, strong, emphasis, label, target, bare] = match;
    const address = target ?? bare ?? "";
    parts.push(text.slice(drawn, match.index));
    drawn = match.index + whole.length;
    if (code) parts.push(<code>{code}</code>);
    else if (strong) parts.push(<strong>{inline(strong)}</strong>);
    else if (emphasis) parts.push(<em>{emphasis}</em>);
    else if (!/^https?:\/\//.test(address)) parts.push(<code title={address}>{label}</code>);
    else {
      parts.push(
        <a href={address} title={address} target="_blank" rel="noreferrer">
          {label ?? address}
        </a>,
      );
    }
  }
  return [...parts, text.slice(drawn)];
}
