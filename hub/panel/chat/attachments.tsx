import { useEffect, useRef, useState } from "preact/hooks";
import type { Upload } from "../../../protocol/agent-status.ts";
import type { Attached } from "../../../protocol/transcript.ts";
import { api } from "../data/connection.ts";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { formatBytes } from "../ui/format.ts";

export function readUpload(file: File): Promise<Upload> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ name: file.name.slice(-255) || "image", data: String(reader.result).replace(/^[^,]*,?/, "") });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(new Blob([file]));
  });
}

/** It is drawn on a canvas, so the page's policy need allow no image but the panel's own. */
export function Picture({ image, name, width }: { image: Blob; name: string; width: number }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [isBroken, setBroken] = useState(false);
  useEffect(() => {
    createImageBitmap(image).then(
      (bitmap) => {
        const target = canvas.current;
        if (!target) return;
        target.width = Math.min(width, bitmap.width);
        target.height = Math.ceil((bitmap.height * target.width) / bitmap.width);
        target.getContext("2d")?.drawImage(bitmap, 0, 0, target.width, target.height);
        bitmap.close();
      },
      () => setBroken(true),
    );
  }, [image, width]);
  return isBroken ? null : <canvas class="picture" ref={canvas} role="img" aria-label={name} />;
}

/** An attachment stays on its machine, and is fetched only when it is asked for. */
export function AttachedFile({ session, attached }: { session: string; attached: Attached }) {
  const { name, file, bytes, mimeType } = attached;
  const isImage = mimeType.startsWith("image/");
  async function show(): Promise<void> {
    const data = await api().agent.attachment({ id: session, file });
    const image = new Blob([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))]);
    openDialog(
      <Dialog title={name} wide>
        <Picture image={image} name={name} width={1600} />
      </Dialog>,
    );
  }
  return (
    <Button icon="attach" disabled={!isImage} onClick={show}>
      {name} · {formatBytes(bytes)}
    </Button>
  );
}
