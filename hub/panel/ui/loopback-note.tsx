import { Notice } from "./parts.tsx";

/** Says so when an address that is meant for another computer works only on the hub's own. */
export function LoopbackNote({ url }: { url: string }) {
  if (!/^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname)) return null;
  return (
    <Notice tone="idle">
      This address works only on the hub's own computer. To reach others, start <code>towline hub serve</code> with{" "}
      <code>--listen</code> or <code>--public-url</code>.
    </Notice>
  );
}
