import { existsSync } from "node:fs";
import type { Labels } from "../protocol/fleet.ts";
import { fleetState } from "./fleet.ts";

/** The drivers that can compute: NVIDIA's, NVIDIA's on Jetson, AMD's ROCm, and WSL's. */
const GPU_SIGNS = ["/dev/nvidia0", "/dev/nvhost-gpu", "/dev/kfd", "/usr/lib/wsl/lib/nvidia-smi"];
const SYSTEM_NAMES: Partial<Record<NodeJS.Platform, string>> = { darwin: "macos", win32: "windows" };

export function machineLabels(): Labels {
  const found = [SYSTEM_NAMES[process.platform] ?? process.platform, process.arch, ...(hasGpu() ? ["gpu"] : [])];
  return { set: fleetState.read().state.labels, found };
}

function hasGpu(): boolean {
  if (process.platform === "darwin") return process.arch === "arm64";
  if (process.platform === "win32") return existsSync(`${process.env.SystemRoot}\\System32\\nvidia-smi.exe`);
  return GPU_SIGNS.some((sign) => existsSync(sign));
}
