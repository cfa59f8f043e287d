import { chmodSync, readFileSync } from "node:fs";
import path from "node:path";
import type { Computer } from "./computer.ts";

/** Runs the unit's own command with a bare environment, and again when it fails, as a user manager would. */
const SYSTEMCTL = `#!/bin/bash
echo "systemctl $*" >>"$HOME/manager/calls"
units="$HOME/.config/systemd/user"
alive() { [ -s "$HOME/manager/main" ] && grep -qs '^State:.[^Z]' "/proc/$(cat "$HOME/manager/main")/status"; }
case "$2" in
  enable) mkdir -p "$units/default.target.wants"; ln -sf "$units/$3" "$units/default.target.wants/$3" ;;
  disable) rm -f "$units/default.target.wants/$3" ;;
  start)
    alive && exit
    echo $$ >"$HOME/manager/starter"
    eval "words=($(sed -n 's/^Environment=//p; s/^ExecStart=//p' "$units/$3"))"
    while :; do
      setsid env -i HOME="$HOME" PATH="$HOME/manager:/usr/bin:/bin" TOWLINE_TEST_COMPUTER="$TOWLINE_TEST_COMPUTER" "\${words[@]}" &
      echo $! >"$HOME/manager/main"
      wait $! && break
      sleep 0.2
      grep -qsx $$ "$HOME/manager/starter" || break
    done </dev/null >/dev/null 2>&1 &
    ;;
  stop)
    rm -f "$HOME/manager/starter"
    alive && kill "$(cat "$HOME/manager/main")"
    while alive; do sleep 0.05; done ;;
esac
exit 0
`;

const LOGINCTL = `#!/bin/sh
echo "loginctl $*" >>"$HOME/manager/calls"
echo Linger=no
`;

/** Puts stand-ins for `systemctl` and `loginctl` first on a computer's PATH. `absent` ones fail, as without systemd. */
export function standInSystemd(computer: Computer, { absent = false } = {}) {
  const failing = "#!/bin/sh\nexit 1\n";
  const programs = { systemctl: absent ? failing : SYSTEMCTL, loginctl: absent ? failing : LOGINCTL };
  const folder = computer.folder("manager", { ...programs, calls: "" });
  for (const name of Object.keys(programs)) chmodSync(path.join(folder, name), 0o755);
  computer.env.PATH = `${folder}:${computer.env.PATH}`;
  return {
    unit: computer.path(".config/systemd/user/towline.service"),
    calls: () => readFileSync(path.join(folder, "calls"), "utf8").trim().split("\n"),
    mainPid: () => Number(readFileSync(path.join(folder, "main"), "utf8")),
  };
}
