import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import * as z from "zod";
import { messageOf } from "../../../platform/errors.ts";
import { type Environment, loginEnvironment } from "../../../platform/login-environment.ts";
import { MissingProgram, runProgram } from "../commands/program.ts";
import { POWERSHELL_FLAGS } from "../commands/shell-launch.ts";
import { defineTool } from "../tool.ts";

const WINDOWS_SCRIPT = `$ErrorActionPreference = 'Stop'
Add-Type -AssemblyName System.Windows.Forms, System.Drawing
Add-Type -Name Dpi -Namespace Towline -MemberDefinition ('[DllImport({0}user32.dll{0})] public static extern bool SetProcessDPIAware();' -f [char]34)
[void][Towline.Dpi]::SetProcessDPIAware()
$screen = [Windows.Forms.SystemInformation]::VirtualScreen
$image = New-Object Drawing.Bitmap $screen.Width, $screen.Height
[Drawing.Graphics]::FromImage($image).CopyFromScreen($screen.Location, [Drawing.Point]::Empty, $screen.Size)
$image.Save($env:TOWLINE_FILE, [Drawing.Imaging.ImageFormat]::Png)`;
const CAPTURE_MS = 15_000;
const [PNG_WIDTH_AT, PNG_HEIGHT_AT] = [16, 20];

export const screenshot = defineTool({
  name: "screenshot",
  description: "Shows what is on this computer's screens right now, as one PNG image.",
  annotations: { title: "Take a screenshot", readOnlyHint: true, openWorldHint: false },
  input: z.object({}),
  async run(_input, { permissions, recordStart }) {
    permissions.need("screen");
    recordStart();
    const folder = await mkdtemp(path.join(tmpdir(), "towline-screen-"));
    try {
      const png = await capture(path.join(folder, "screen.png"));
      return [
        { type: "text", text: `The screen is ${png.readUInt32BE(PNG_WIDTH_AT)}x${png.readUInt32BE(PNG_HEIGHT_AT)}.` },
        { type: "image", mimeType: "image/png", data: png.toString("base64") },
      ];
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  },
});

async function capture(file: string): Promise<Buffer> {
  const desktop = await desktopEnvironment();
  const programs = Object.entries(capturePrograms(file, desktop));
  const failures: string[] = [];
  for (const [program, args] of programs) {
    try {
      await runProgram(program, args, { timeoutMs: CAPTURE_MS, env: { ...desktop, TOWLINE_FILE: file } });
      return await readFile(file);
    } catch (error) {
      if (!(error instanceof MissingProgram)) failures.push(messageOf(error));
    }
  }
  if (failures.length === 0) {
    const names = programs.map(([program]) => (program === "import" ? "import (ImageMagick)" : program));
    throw new Error(`No program here can take a screenshot. Install one of: ${names.join(", ")}.`);
  }
  const remedy =
    process.platform === "darwin"
      ? "Allow Screen Recording for node in System Settings, under Privacy & Security."
      : "The screen may be locked, or belong to another login.";
  throw new Error(`The screenshot failed: ${failures.join(" ")} ${remedy}`);
}

/** systemd starts the agent before the desktop, which tells only systemd where its screen is. */
async function desktopEnvironment(): Promise<Environment> {
  const login = await loginEnvironment();
  if (login.DISPLAY || login.WAYLAND_DISPLAY || !login.XDG_RUNTIME_DIR) return login;
  const listing = await runProgram("systemctl", ["--user", "show-environment"]).catch(() => "");
  const settings = listing.matchAll(/^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY)=(.+)$/gm);
  return Object.fromEntries(Array.from(settings, ([, name, value]) => [name, value]));
}

/** In the order in which they are tried. Under Wayland, a program for X11 would see a black screen. */
function capturePrograms(file: string, { WAYLAND_DISPLAY, DISPLAY }: Environment): Record<string, string[]> {
  if (process.platform === "darwin") return { screencapture: ["-x", "-t", "png", file] };
  if (process.platform === "win32") return { "powershell.exe": [...POWERSHELL_FLAGS, WINDOWS_SCRIPT] };
  const desktops = { "gnome-screenshot": ["-f", file], spectacle: ["-b", "-n", "-f", "-o", file] };
  if (WAYLAND_DISPLAY) return { grim: [file], ...desktops };
  if (DISPLAY) return { maim: [file], scrot: ["-z", file], import: ["-silent", "-window", "root", file], ...desktops };
  throw new Error(
    'There is no screen: the agent has neither DISPLAY nor WAYLAND_DISPLAY. If this computer has a desktop, run "towline run --stop" and then "towline run" in a terminal there.',
  );
}
