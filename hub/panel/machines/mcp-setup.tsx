import { useState } from "preact/hooks";
import { claudeMcpCommand, type McpEndpoint, mcpServers } from "../../../protocol/mcp-config.ts";
import { api } from "../data/connection.ts";
import { Copyable } from "../ui/copyable.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Choices } from "../ui/fields.tsx";

export function McpSetup({ name }: { name: string }) {
  const run = async (): Promise<void> =>
    openDialog(<McpConfig name={name} endpoint={await api().machine.mcp({ name })} />);
  return (
    <Dialog title={`Connect an agent to ${name}`} action={{ label: "Create token", run }}>
      <p>
        An agent that runs elsewhere, such as in a sandbox, gets this machine's files and shell as MCP tools, within
        what the machine allows. Each agent gets a token of its own, which you can revoke under Access.
      </p>
    </Dialog>
  );
}

function McpConfig({ name, endpoint }: { name: string; endpoint: McpEndpoint }) {
  const [client, setClient] = useState<"claude" | "other">("claude");
  return (
    <Dialog wide title={`Connect an agent to ${name}`}>
      <Choices
        legend="Agent"
        value={client}
        onChange={setClient}
        choices={[
          { value: "claude", label: "Claude Code" },
          { value: "other", label: "Any MCP client" },
        ]}
      />
      <Copyable
        name="Configuration"
        text={
          client === "claude" ? claudeMcpCommand(name, endpoint) : JSON.stringify(mcpServers(name, endpoint), null, 2)
        }
      />
      <p class="muted">Copy it now: the hub keeps only the token's hash.</p>
    </Dialog>
  );
}
