import type { TokenKind } from "../../../protocol/api/access.ts";
import type { Token } from "../../../protocol/api/tokens.ts";
import { api, connection } from "../data/connection.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { sessions } from "../data/queries.ts";
import { useStore } from "../data/store.ts";
import { sessionName } from "../sessions/session-state.ts";
import { Button } from "../ui/button.tsx";
import { confirmThen, openDialog } from "../ui/dialog.tsx";
import { Answer, Page, Section } from "../ui/page.tsx";
import { clock, Tag, Time } from "../ui/parts.tsx";
import { NewToken } from "./new-token.tsx";

const tokens = new LiveQuery(["token", "machine"], (hub) => hub.token.list());

/** The tokens of machines and pairings are revoked with them, on their own pages. */
const GROUPS: [string, TokenKind][] = [
  ["Full access", "owner"],
  ["View only", "viewer"],
  ["Agents that use this hub", "agent"],
  ["MCP clients of a machine", "mcp"],
];

export function AccessPage() {
  useStore(clock);
  const create = (
    <Button look="primary" icon="plus" shortcut="n" onClick={() => openDialog(<NewToken />)}>
      New token
    </Button>
  );
  return (
    <Page
      title="Access"
      summary="Give each person and device a token of its own, so that you can take one away."
      actions={create}
    >
      <Answer to={useLive(tokens)}>
        {(all) =>
          GROUPS.map(([title, wanted]) => {
            const group = all.filter(({ kind, expires }) => kind === wanted && !(expires && expires < Date.now()));
            return (
              group.length > 0 && (
                <Section key={title} title={title}>
                  <ul class="card rows">
                    {group.map((token) => (
                      <TokenRow key={token.id} token={token} />
                    ))}
                  </ul>
                </Section>
              )
            );
          })
        }
      </Answer>
    </Page>
  );
}

function TokenRow({ token: { id, kind, name, subject, created, expires } }: { token: Token }) {
  const own = useStore(connection).self?.id === id;
  const session = useLive(sessions).data?.find((each) => each.id === subject);
  const revoke = (): void =>
    confirmThen(
      `Revoke ${name}?`,
      own ? "This browser uses it, and will be signed out." : "Whatever uses it is disconnected at once.",
      "Revoke token",
      () => api().token.revoke({ id }),
    );
  return (
    <li class="row">
      <div class="row-text">
        <strong class="clip">{name}</strong>
        <small>
          Made <Time at={created} /> ·{" "}
          {expires ? (
            <>
              expires <Time at={expires} />
            </>
          ) : (
            "never expires"
          )}
          {kind === "viewer" && subject && ` · only ${session ? sessionName(session) : "one session"}`}
        </small>
      </div>
      {own && <Tag tone="busy">This browser</Tag>}
      <Button label={`Revoke ${name}`} onClick={revoke}>
        Revoke
      </Button>
    </li>
  );
}
