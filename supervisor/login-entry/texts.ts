// The text of each kind of login entry. Every format has its own quoting, and each path must stay one argument.

export interface EntrySpec {
  /** The state folder. */
  home: string;
  launcher: string;
  allowRoot: boolean;
}

export const LAUNCHD_LABEL = "dev.towline.agent";

/** Tells `run` to keep the saved proxy settings, since the entry starts it with none. */
const START = ["run", "--login"];
const MANAGED = [...START, "--foreground"];
const MARK = "towline-home:";

/** The state folder that an entry serves, or `undefined` for one that we did not write. */
export function homeOfEntry(text: string): string | undefined {
  const hex = new RegExp(`${MARK}([0-9a-f]+)`).exec(text)?.[1];
  return hex && Buffer.from(hex, "hex").toString();
}

/** Hex is the one spelling that a comment of any of these formats leaves alone. */
function mark({ home }: EntrySpec): string {
  return MARK + Buffer.from(home).toString("hex");
}

function environment({ home, allowRoot }: EntrySpec): [string, string][] {
  return Object.entries({ TOWLINE_HOME: home, ...(allowRoot && { TOWLINE_ALLOW_ROOT: "1" }) });
}

export function systemdUnit(spec: EntrySpec): string {
  const quote = (word: string): string =>
    `"${word
      .replace(/["\\]/g, "\\$&")
      .replaceAll("%", "%%")
      .replace(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
  const variables = environment(spec).map(([name, value]) => quote(`${name}=${value}`));
  // systemd refuses many characters in a program's path that it takes in an argument.
  return `# ${mark(spec)}
[Unit]
Description=Towline agent
StartLimitIntervalSec=0

[Service]
Environment=${variables.join(" ")}
ExecStart=/bin/sh ${quote(spec.launcher.replaceAll("$", "$$$$"))} ${MANAGED.join(" ")}
Restart=on-failure
RestartSec=1
# Workers and sessions outlive the supervisor, and a command that runs out of memory takes nothing with it.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
}

export function desktopEntry(spec: EntrySpec): string {
  const quote = (word: string): string => `"${word.replace(/["`$\\]/g, "\\$&").replaceAll("%", "%%")}"`;
  const words = [...environment(spec).map(([name, value]) => `${name}=${value}`), "/bin/sh", spec.launcher];
  // The value of a key has escapes of its own, which are undone before the command's.
  const command = words.map(quote).join(" ").replaceAll("\\", "\\\\").replaceAll("\n", "\\n").replaceAll("\r", "\\r");
  return `# ${mark(spec)}
[Desktop Entry]
Type=Application
Name=Towline agent
Exec=/usr/bin/env ${command} ${START.join(" ")}
Terminal=false
NoDisplay=true
`;
}

export function launchdAgent(spec: EntrySpec): string {
  const text = (value: string): string => `<string>${xml(value)}</string>`;
  const variables = environment(spec).map(([name, value]) => `<key>${name}</key>${text(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${mark(spec)} -->
<plist version="1.0">
<dict>
  <key>Label</key>${text(LAUNCHD_LABEL)}
  <key>ProgramArguments</key><array>${["/bin/sh", spec.launcher, ...MANAGED].map(text).join("")}</array>
  <key>EnvironmentVariables</key><dict>${variables.join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>2</integer>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`;
}

/**
 * A headless console host shows no window. A task has no environment, and the launcher takes its own folder for the
 * home. It is named from the working folder, so that no path passes through cmd's quoting.
 */
export function windowsTask(spec: EntrySpec, user: string): string {
  return `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Towline agent (${mark(spec)})</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>${xml(user)}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="user">
      <UserId>${xml(user)}</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="user">
    <Exec>
      <Command>%SystemRoot%\\System32\\conhost.exe</Command>
      <Arguments>--headless cmd.exe /d /c bin\\towline.cmd ${START.join(" ")}</Arguments>
      <WorkingDirectory>${xml(spec.home)}</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
`;
}

function xml(text: string): string {
  return text.replace(/[&<>"\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}
