import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";

const RECORD = `printf '%s\\n' "\${0##*/} $*" >> "$HOME/fleet/calls"`;

/** Prints its command line and any file that it is given, then does what `~/fleet/ic-then` says. */
const IC = `#!/bin/sh
${RECORD}
echo "ic $*"
for word; do case $word in /*) cat "$word"; echo;; esac; done
[ ! -f "$HOME/fleet/ic-then" ] || . "$HOME/fleet/ic-then"
`;

const DOCKER = `#!/bin/sh
[ ! -f "$HOME/fleet/docker-first" ] || . "$HOME/fleet/docker-first"
case $1 in
  ps) cat "$HOME/fleet/containers";;
  info) echo 8589934592 4;;
  logs) echo first; echo last;;
  container) ;;
  *) ${RECORD};;
esac
`;

/** Stand-ins for `ic` and `docker` in a scratch home, which record what they are asked to change. */
export class FleetStandIns {
  constructor(private readonly home: string) {
    this.install(".intentic/ic/bin/ic", IC);
  }

  /** Puts a docker that has these containers on the login PATH. */
  withDocker(states: Record<string, "running" | "exited">): this {
    const rows = Object.entries(states).map(([slug, State]) => ({
      Names: `intentic-sandbox-${slug}`,
      State,
      Image: "i",
    }));
    this.install("fleet/bin/docker", DOCKER);
    this.install(".bash_profile", 'export PATH="$HOME/fleet/bin:$PATH"');
    this.set("containers", rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    return this;
  }

  set(file: "containers" | "ic-then" | "docker-first" | "go", content: string): void {
    this.install(`fleet/${file}`, content);
  }

  /** The calls since this was last asked. */
  calls(): string[] {
    const file = path.join(this.home, "fleet/calls");
    const calls = existsSync(file) ? readFileSync(file, "utf8").trimEnd().split("\n") : [];
    rmSync(file, { force: true });
    return calls;
  }

  private install(name: string, content: string): void {
    const file = path.join(this.home, name);
    for (const folder of [path.dirname(file), path.join(this.home, "fleet")]) mkdirSync(folder, { recursive: true });
    writeFileSync(file, content);
    chmodSync(file, 0o755);
  }
}

export async function collect<Item>(stream: Promise<AsyncIterable<Item>>): Promise<Item[]> {
  const items = [];
  for await (const item of await stream) items.push(item);
  return items;
}
