import type { EngineName } from "../../state/sync.ts";
import type { CreateEngine } from "./engine.ts";
import { MutagenEngine } from "./mutagen/engine.ts";
import { createNativeEngine } from "./native/native-engine.ts";

export const ENGINES: Record<EngineName, CreateEngine> = {
  native: createNativeEngine,
  mutagen: (options) => new MutagenEngine(options),
};
