import * as z from "zod";

export const pathArgument = z
  .string()
  .min(1)
  .describe("Absolute, or starting with ~, or relative to the first open folder.");
