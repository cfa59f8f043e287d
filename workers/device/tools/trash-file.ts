import { lstatSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { isWithin } from "../../../platform/paths.ts";
import { inTurn } from "../../../platform/replace-file.ts";
import { Refusal } from "../../../state/permissions.ts";
import { notFound, withFile } from "../files/file-errors.ts";
import { moveToTrash } from "../files/trash.ts";
import { defineTool } from "../tool.ts";
import { pathArgument } from "./path-argument.ts";

export const trashFile = defineTool({
  name: "trash_file",
  description:
    "Moves a file, or a folder with all that it holds, to this computer's trash, from which its owner can restore it. Of a link, only the link goes. Use this instead of rm.",
  annotations: { title: "Move to the trash", destructiveHint: true, idempotentHint: false, openWorldHint: false },
  input: z.object({ path: pathArgument }),
  run({ path: asked }, { permissions, recordStart }) {
    const absolute = permissions.absolute(asked);
    const isRoot = new Refusal(`Refused: ${asked} is, or holds, one of the open folders. Trash what is in it instead.`);
    permissions.need("write");
    if (permissions.roots.includes(absolute)) throw isRoot;
    // The folder is resolved and the name is not, so that a link goes and its target stays.
    return withFile(permissions, path.dirname(absolute), "write", (folder) => {
      const file = path.join(folder, path.basename(absolute));
      return inTurn(file, async () => {
        const stats = lstatSync(file, { throwIfNoEntry: false });
        // The real path has the name as the disk spells it, which on some is not as it was asked.
        const real = stats?.isSymbolicLink() && !permissions.hides(file) ? file : permissions.file(file, "write");
        if (permissions.holdsOwnState(real) || permissions.hides(file))
          throw new Refusal(`Refused: ${asked} holds Towline's own state or is git's, which file tools may not move.`);
        if (permissions.roots.some((root) => isWithin(real, root))) throw isRoot;
        if (!stats) throw await notFound(permissions, file);
        recordStart();
        return `Moved ${real} to the trash. It is now in ${await moveToTrash(real)}.`;
      });
    });
  },
});
