// The script that the login entry and the PATH point at. It knows only the committed build, so a trial that a power
// cut interrupted is undone by starting it. `rollback` runs from the build before, in case the current one is broken.
import { shellWord } from "./text.ts";

export function posixLauncher(home: string): string {
  return `#!/bin/sh
# Starts the installed Towline. Upgrades do not replace this file.
home=${shellWord(home)}
builds=$home/program/builds
export TOWLINE_HOME="\${TOWLINE_HOME:-$home}"
read -r _ first second <"$home/program/current"
if [ "$1" = rollback ]; then order="$second $first"; else order="$first $second"; fi
for build in $order; do
  if [ -x "$builds/$build/node" ]; then exec "$builds/$build/node" "$builds/$build/cli-main.cjs" "$@"; fi
done
printf 'towline: no program is left in %s. Install Towline again.\\n' "$builds" >&2
exit 127
`;
}

/** cmd reads a script in the console's code page, so this one finds its home by its own place and names no path. */
export function windowsLauncher(): string {
  return String.raw`@echo off
rem Starts the installed Towline. Upgrades do not replace this file.
setlocal
for %%h in ("%~dp0..") do set "towline_root=%%~fh"
if not defined TOWLINE_HOME set "TOWLINE_HOME=%towline_root%"
for /f "usebackq tokens=2,3" %%a in ("%towline_root%\program\current") do set "towline_first=%%a" & set "towline_second=%%b"
set "towline_build=%towline_root%\program\builds\%towline_first%"
set "towline_before=%towline_root%\program\builds\%towline_second%"
if "%~1"=="rollback" if exist "%towline_before%\node.exe" set "towline_build=%towline_before%"
if not exist "%towline_build%\node.exe" set "towline_build=%towline_before%"
"%towline_build%\node.exe" "%towline_build%\cli-main.cjs" %*
`.replaceAll("\n", "\r\n");
}
