import { randomUUID } from "node:crypto";
import { BEAT_MS, HEADER_BYTES, INPUT_WINDOW_BYTES, TERMINAL_ROUTE } from "../../../protocol/terminal.ts";
import type { Credential } from "../credentials.ts";
import { credentialOf, type SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import type { SessionDirectory } from "./directory.ts";
import { dismiss, tell } from "./host.ts";
import type { SessionHosts } from "./hosts.ts";

export function maySee({ kind, subject }: Credential, id: string): boolean {
  return kind === "owner" || subject === undefined || subject === id;
}

/** Refusals are told in a frame, since a browser cannot read why an upgrade failed. */
export function viewerSocket(hub: Hub, directory: SessionDirectory, hosts: SessionHosts): SocketRoute {
  return {
    path: TERMINAL_ROUTE,
    access: ["owner", "viewer"],
    options: { maxPayload: HEADER_BYTES + INPUT_WINDOW_BYTES },
    accept(socket, request) {
      const credential = credentialOf(request);
      const id = request.params.id ?? "";
      const session = maySee(credential, id) ? directory.get(id) : undefined;
      if (!session) return dismiss(socket, id, { op: "closed", reason: "There is no such session.", retry: false });
      const host = hosts.get(session.machine);
      if (!host?.report?.sessions) {
        if (session.ending) return dismiss(socket, id, { op: "ended", ...session.ending });
        const reason = host?.report?.problem ?? hosts.absence(session.machine);
        return dismiss(socket, id, { op: "closed", reason, retry: true });
      }
      const { name } = credential;
      const canType = credential.kind === "owner";
      const key = `${credential.id} ${request.query.get("viewer")?.slice(0, 64) || randomUUID()}`;
      host.attach(socket, id, { op: "attach", name, key, canType });
      hub.events.record(name, "session.attached", id, canType ? undefined : "view-only");
      const beat = setInterval(() => tell(socket, id, { op: "beat" }), BEAT_MS).unref();
      socket.once("close", () => {
        clearInterval(beat);
        hub.events.record(name, "session.detached", id);
      });
    },
  };
}
