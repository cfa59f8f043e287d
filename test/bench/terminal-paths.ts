// The ways to a remote shell that the terminal benchmark compares, each driven by the same client code.
import { once } from "node:events";
import { WebSocket } from "ws";
import { TerminalViewer } from "../../protocol/terminal-viewer.ts";
import { linkForSessions, SHELL, startSession } from "../harness/sessions.ts";
import { startSshd } from "../harness/sshd.ts";
import { findProgram, until } from "../harness/wait.ts";
import type { World } from "../harness/world.ts";

export const SIZE = { cols: 120, rows: 40 };

/** `deliver` gets the output, and calls `done` when the viewer has taken it in. */
type Deliver = (bytes: Buffer, done?: () => void) => void;
export interface Connection {
  send(text: string): void;
  pause(): void;
  resume(): void;
  close(): unknown;
}
export type Path = (deliver: Deliver) => Promise<Connection>;

export async function towlinePath(world: World) {
  const hub = await world.hub();
  const machine = world.computer();
  await linkForSessions(hub, machine);
  const ids: string[] = [];
  const open: Path = async (deliver) => {
    const id = await startSession(hub, "shell", "laptop", SIZE);
    ids.push(id);
    let socket: WebSocket;
    const viewer = new TerminalViewer({
      id,
      connect: (path) => (socket = hub.socket(path, hub.token)),
      write: (bytes, done) => deliver(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), done),
    });
    return {
      send: (text) => viewer.type(text),
      pause: () => socket.pause(),
      resume: () => socket.resume(),
      close() {
        viewer.close();
        return hub.api.session.stop({ id });
      },
    };
  };
  return { hub, machine, ids, open };
}

/** Each peer by name, or `undefined` for one that is not installed. */
export async function peerPaths(world: World): Promise<Record<string, Path | undefined>> {
  const computer = world.computer();
  const [ttyd, tmux] = ["ttyd", "tmux"].map(findProgram);
  const sshd = await startSshd(computer);
  let servers = 0;
  const inTmux = () => [
    tmux,
    "-S",
    computer.path(`tmux-${servers++}`),
    "-f",
    "/dev/null",
    "new-session",
    ...SHELL,
    ";",
    "set",
    "destroy-unattached",
  ];

  const viaTtyd =
    (command: () => string[]): Path =>
    async (deliver) => {
      const server = computer.spawn(ttyd, ["--writable", "--interface", "127.0.0.1", "--port", "0", ...command()]);
      const [, port] = await until(() => /Listening on port: (\d+)/.exec(server.output.stderr));
      const socket = new WebSocket(`ws://127.0.0.1:${port}/ws`, "tty", { perMessageDeflate: false }).on(
        "error",
        () => {},
      );
      socket.on("message", (data: Buffer) => data[0] === 0x30 && deliver(data.subarray(1)));
      await once(socket, "open");
      socket.send(JSON.stringify({ columns: SIZE.cols, rows: SIZE.rows }));
      return {
        send: (text) => socket.send(`0${text}`),
        pause: () => socket.pause(),
        resume: () => socket.resume(),
        close() {
          socket.terminate();
          server.kill();
        },
      };
    };

  const viaSsh =
    (command: () => string[]): Path =>
    async (deliver) => {
      const line = `stty cols ${SIZE.cols} rows ${SIZE.rows}; exec ${command()
        .map((word) => `'${word}'`)
        .join(" ")}`;
      const client = computer.spawn("ssh", ["-tt", "-F", sshd.config, sshd.host, line], {
        env: { TERM: "xterm-256color" },
      });
      client.stdout.removeAllListeners("data").setEncoding("latin1");
      client.stdout.on("data", (text: string) => deliver(Buffer.from(text, "latin1")));
      return {
        send: (text) => client.stdin.write(text),
        pause: () => client.stdout.pause(),
        resume: () => client.stdout.resume(),
        close: () => client.kill("SIGKILL"),
      };
    };

  return {
    ttyd: ttyd && viaTtyd(() => SHELL),
    "ttyd + tmux": ttyd && tmux && viaTtyd(inTmux),
    ssh: sshd && viaSsh(() => SHELL),
    "ssh + tmux": sshd && tmux && viaSsh(inTmux),
  };
}
