// Import this first in a script that loads the program's modules from their sources: they expect the constant that
// the bundler gives them.
import { currentBuild } from "./current-build.cjs";

Object.assign(globalThis, { BUILD_FOLDER: currentBuild() });
