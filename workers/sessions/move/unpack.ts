// Puts what has arrived in its place. It can be run again after a crash, and what it replaces goes to a trash.
import { chmodSync, mkdirSync, readdirSync, rmdirSync } from "node:fs";
import path from "node:path";
import { codeOf } from "../../../platform/errors.ts";
import { realPath, statePath } from "../../../platform/paths.ts";
import type { Manifest } from "../../../protocol/move-contract.ts";
import { Parents } from "../../../replica/disk/parents.ts";
import { discard, lstatIfThere, moveOver } from "../../../replica/disk/staging.ts";
import { describePlace } from "../../../replica/folder/root.ts";
import { childPath, onDisk } from "../../../replica/relative-path.ts";
import { Slices } from "../../../replica/slices.ts";
import { Trash } from "../../../replica/trash.ts";
import { MOVES_FOLDER } from "../../../state/moves.ts";
import { attachmentPath } from "../../../state/session-files.ts";
import { ATTACHMENTS, NATIVE, nativeOf } from "./belongings.ts";
import { writeSettings } from "./git-settings.ts";
import { splitAtGit, WORK } from "./inventory.ts";
import { GIT, type Permit, Repository } from "./repository.ts";
import { STAGING, stagedPath } from "./staging.ts";

export class Unpacker {
  private readonly trash = new Trash(statePath(MOVES_FOLDER, "trash"));
  private readonly slices = new Slices();
  /** Those that were here before. A submodule's has its data outside its folder. */
  private readonly repositories = new Map<string, Repository>();

  private constructor(
    private readonly folder: string,
    private readonly manifest: Manifest,
  ) {}

  static async open(folder: string, manifest: Manifest, permit: Permit): Promise<Unpacker> {
    const unpacker = new Unpacker(folder, manifest);
    for (const [relative] of manifest.repositories) {
      const place = onDisk(folder, relative);
      const isHere = lstatIfThere(place)?.isDirectory() && realPath(place) === place;
      const repository = isHere ? await Repository.at(place, permit) : undefined;
      if (repository) unpacker.repositories.set(relative, repository);
    }
    return unpacker;
  }

  /** A folder that still holds something, such as build output, stays. */
  async remove(files: string[]): Promise<void> {
    const parents = new Parents(this.folder);
    for (const file of files) {
      if (this.slices.isOver) await this.slices.next();
      const place = this.locate(file);
      try {
        if (place === onDisk(this.folder, file)) parents.resolve(file);
        const stats = lstatIfThere(place);
        if (stats?.isDirectory()) rmdirSync(place);
        else if (stats) this.trash.take(place, place, "deleted", stats);
      } catch (error) {
        if (!["ENOENT", "ENOTEMPTY", "ENOTDIR"].includes(codeOf(error) ?? "")) throw error;
      }
    }
  }

  async unpack(id: string): Promise<void> {
    const { folder, manifest } = this;
    await this.merge(stagedPath(folder, WORK), "", (file) => this.locate(file));
    const { modeless } = describePlace(folder, path.join(folder, STAGING));
    for (const [relative, settings] of manifest.repositories) {
      const config = childPath(relative, `${GIT}/config`);
      if (!this.repositories.has(relative)) new Parents(folder).resolve(config);
      await writeSettings(this.locate(config), settings, modeless);
    }
    if (manifest.private && !modeless) chmodSync(folder, 0o700);
    const store = (await nativeOf(folder, manifest.passport))?.open();
    if (store) await this.merge(stagedPath(folder, NATIVE), "", (file) => onDisk(store, file));
    mkdirSync(attachmentPath(id), { recursive: true, mode: 0o700 });
    await this.merge(stagedPath(folder, ATTACHMENTS), "", (file) => attachmentPath(id, file));
    discard(path.join(folder, STAGING));
    this.trash.prune();
  }

  private locate(file: string): string {
    const split = splitAtGit(file);
    return (split && this.repositories.get(split.repository)?.locate(split.inner)) ?? onDisk(this.folder, file);
  }

  /** Moves each staged thing over what is there, and goes down only into real folders. */
  private async merge(top: string, folder: string, locate: (file: string) => string): Promise<void> {
    if (!lstatIfThere(onDisk(top, folder))) return;
    for (const child of readdirSync(onDisk(top, folder), { withFileTypes: true })) {
      if (this.slices.isOver) await this.slices.next();
      const file = childPath(folder, child.name);
      const place = locate(file);
      const present = lstatIfThere(place);
      if (child.isDirectory() && present?.isDirectory()) {
        await this.merge(top, file, locate);
        continue;
      }
      if (present?.isDirectory() || (present && child.isDirectory()))
        this.trash.take(place, place, "overwritten", present);
      else if (present) this.trash.keep(place, place, "overwritten", present);
      moveOver(onDisk(top, file), place);
    }
  }
}
