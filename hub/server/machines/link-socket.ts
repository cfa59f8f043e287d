// The socket that a machine dials: its hello, the grant, and the polls that follow.
import type { RawData, WebSocket } from "ws";
import { messageOf } from "../../../platform/errors.ts";
import { sleep, tunable, withDeadline } from "../../../platform/time.ts";
import { type Hello, helloSchema } from "../../../protocol/enrolment.ts";
import { hostFactsSchema, vitalsSchema } from "../../../protocol/host-contract.ts";
import { CAPABILITY, CLOSE, ROUTES } from "../../../protocol/wire.ts";
import { closeOnRevoke } from "../http/dispatch.ts";
import type { SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { MachineConnection } from "./connection.ts";
import { pushScopes, scopesToPush } from "./grants.ts";

const HELLO_MS = tunable("TOWLINE_HELLO_MS", 10_000);
const MAX_HELLO_BYTES = 16 * 1024;
const POLL_MS = tunable("TOWLINE_VITALS_MS", 10_000);
const ANSWER_MS = 60_000;

export function linkSocket(hub: Hub): SocketRoute {
  return {
    path: ROUTES.connect,
    access: "public",
    accept(socket, { raw }) {
      // A late hello may be a slow line, and the code for a refusal would end the link for good.
      const late = setTimeout(() => socket.close(CLOSE.tryAgain, "no hello in time"), HELLO_MS);
      // A stranger gets no room for the large frames that a machine may send.
      const limit = raw.socket.bytesRead + MAX_HELLO_BYTES;
      const bound = (): void => {
        if (raw.socket.bytesRead > limit) socket.terminate();
      };
      raw.socket.on("data", bound);
      socket.once("close", () => clearTimeout(late));
      socket.once("message", (data) => {
        clearTimeout(late);
        const hello = parseHello(data);
        const credential = hello && hub.credentials.check(hello.token);
        if (!hello || credential?.kind !== "machine")
          return socket.close(CLOSE.refused, hello ? "unknown token" : "malformed hello");
        raw.socket.off("data", bound);
        closeOnRevoke(hub, socket, credential);
        serveMachine(hub, credential.name, hello, socket).catch((error: unknown) => {
          if (socket.readyState === socket.OPEN) hub.log.warn(`dropping ${credential.name}: ${messageOf(error)}`);
          socket.close(CLOSE.tryAgain);
        });
      });
    },
  };
}

function parseHello(data: RawData): Hello | undefined {
  try {
    return helloSchema.parse(JSON.parse(data.toString()));
  } catch {
    return undefined;
  }
}

async function serveMachine({ machines }: Hub, name: string, hello: Hello, socket: WebSocket): Promise<void> {
  const closed = new AbortController();
  socket.once("close", () => closed.abort());
  const connection = new MachineConnection(socket);
  const ask: MachineConnection["use"] = (calls) => withDeadline(connection.use(calls), ANSWER_MS, "it does not answer");
  const capabilities = hello.capabilities ?? [];
  machines.update(name, { version: hello.version, capabilities });

  // A grant that changes while the first push is under way is pushed again.
  for (let pushed = ""; pushed !== JSON.stringify(scopesToPush(machines.get(name))); ) {
    const scopes = scopesToPush(machines.get(name));
    await ask((host) => pushScopes(host, () => scopes));
    pushed = JSON.stringify(scopes);
  }
  if (socket.readyState !== socket.OPEN) return;
  machines.attach(name, connection);

  const poll = async (): Promise<void> => {
    const answer = await ask(
      (host): Promise<unknown> => (capabilities.includes(CAPABILITY.vitals) ? host.vitals() : host.ping()),
    );
    machines.seen(name, vitalsSchema.safeParse(answer).data);
  };
  const [facts] = await Promise.all([ask((host) => host.describe()), poll()]);
  machines.update(name, { facts: hostFactsSchema.safeParse(facts).data });
  for (;;) {
    await sleep(POLL_MS, closed.signal);
    await poll();
  }
}
