import { loginLink } from "../../link/hub-url.ts";
import { type Session, sessionIdSchema } from "../../protocol/api/sessions.ts";
import { api } from "./api.ts";
import type { Credential } from "./credentials.ts";
import type { Hub } from "./hub.ts";

export function tokenRouter(hub: Hub, choose: (credential: Credential, wanted: string) => Session) {
  return api.token.router({
    self: api.token.self.handler(({ context }) => context.credential),
    list: api.token.list.handler(() => hub.credentials.list()),
    create: api.token.create.handler(({ input: { name, kind, session, expiresInMs }, context }) => {
      if (session && kind !== "viewer")
        throw new Error("Only a view-only token can be limited to one session. Add --view-only.");
      // A whole id is taken as it is, since a transcript outlives its place in the list.
      const subject = session && (sessionIdSchema.safeParse(session).data ?? choose(context.credential, session).id);
      // A token that will expire must not be a way to one that does not.
      const ends = Math.min(
        Date.now() + (expiresInMs ?? Number.POSITIVE_INFINITY),
        context.credential.expires ?? Number.POSITIVE_INFINITY,
      );
      const expires = Number.isFinite(ends) ? Math.round(ends) : undefined;
      const { token, credential } = hub.credentials.issue({ kind, name, subject, expires });
      hub.events.record(context.credential.name, "token.created", name, kind);
      return { ...credential, token, link: loginLink(hub.address, token) };
    }),
    revoke: api.token.revoke.handler(({ input, context }) => {
      const [revoked] = hub.credentials.revoke(({ id }) => id === input.id);
      if (!revoked) throw new Error(`No token has the id ${input.id}. List them with: towline hub token list`);
      hub.events.record(context.credential.name, "token.revoked", revoked.name, revoked.kind);
    }),
  });
}
