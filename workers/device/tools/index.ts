import type { Tool } from "../tool.ts";
import { describe } from "./describe.ts";

export const TOOLS: Tool[] = [describe];
