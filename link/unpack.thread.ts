import { type UnpackLimits, unpack } from "../platform/unpack.ts";

export interface UnpackJob {
  archive: string;
  folder: string;
  limits: UnpackLimits;
}

export function run({ archive, folder, limits }: UnpackJob): void {
  unpack(archive, folder, limits);
}
