import type { Command } from "commander";

export function addSyncCommands(_hub: Command, _pair: Command): void {}
