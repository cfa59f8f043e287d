import { afterAll, onTestFinished } from "vitest";
import { World } from "./world.ts";

export { buildFolder, Computer, isRoot, repository, signal } from "./computer.ts";
export { connectMcp, TestHub } from "./hub.ts";
export { findProgram, sleep, until } from "./wait.ts";

/** A world that ends with the running test. */
export function testWorld(): World {
  const world = new World();
  onTestFinished(() => world.dispose(), 60_000);
  return world;
}

/** A world that the tests of a file or a `describe` share. */
export function sharedWorld(): World {
  const world = new World();
  afterAll(() => world.dispose());
  return world;
}
