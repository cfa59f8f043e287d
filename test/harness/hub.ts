import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { WebSocket } from "ws";
import type { HubClient } from "../../protocol/api/contract.ts";
import { rpcClient } from "../../protocol/rpc-client.ts";
import type { Computer } from "./computer.ts";
import { until } from "./wait.ts";

/** A real `towline hub serve` on a free loopback port. */
export class TestHub {
  /** The address in pairing commands. */
  url = "";
  localUrl = "";
  /** The owner's token. */
  token = "";
  /** The owner's API. A restart replaces it. */
  api!: HubClient;
  process!: ReturnType<Computer["start"]>;
  readonly workspace: string;
  private readonly clients: Client[] = [];

  constructor(
    readonly computer: Computer,
    private readonly args: string[] = [],
  ) {
    this.workspace = computer.folder("workspace");
  }

  /** Starts the hub; a second time, on the port that it had. */
  async start(): Promise<this> {
    const port = this.url ? [] : ["--port", "0"];
    const hub = this.computer.start("hub", "serve", "--json", "--workspace", this.workspace, ...port, ...this.args);
    this.process = hub;
    await until(() => hub.output.stdout.includes("\n") || hub.exitCode !== null, "the hub to start");
    if (hub.exitCode !== null) throw new Error(`The hub did not start: ${(await hub.ended).stderr}`);
    ({ url: this.url, localUrl: this.localUrl } = JSON.parse(hub.output.stdout));
    this.token = JSON.parse(readFileSync(this.computer.state("hub", "login.json"), "utf8")).hub.token;
    this.api = this.apiAs(this.token);
    return this;
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    this.process.kill(signal);
    await this.process.ended;
  }

  apiAs(token: string): HubClient {
    return rpcClient(this.socket("/rpc", token));
  }

  socket(path: string, token?: string): WebSocket {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    return new WebSocket(this.localUrl.replace("http", "ws") + path, { headers }).on("error", () => {});
  }

  /** Links a computer with `device setup`, and returns once it is connected. `url` sends it another way, such as through a relay. */
  async link(
    computer: Computer,
    { name = "laptop", allow = "read,write,shell", roots = [] as string[], url = this.url } = {},
  ): Promise<void> {
    const { code } = await this.api.machine.pair({ name });
    await computer.run(
      "device",
      "setup",
      "--url",
      url,
      "--pair",
      code,
      "--no-autostart",
      "--allow",
      allow,
      ...roots.flatMap((root) => ["--root", root]),
    );
  }

  /** The MCP SDK's own client, connected to a machine's endpoint. */
  async mcp(name = "laptop") {
    const { url, headers } = await this.api.machine.mcp({ name });
    const client = await connectMcp(url, headers);
    this.clients.push(client);
    return client;
  }

  async isOnline(name = "laptop"): Promise<boolean> {
    return (await this.api.machine.list()).some((machine) => machine.name === name && machine.online);
  }

  async dispose(): Promise<void> {
    await Promise.all(this.clients.map((client) => client.close()));
  }
}

export async function connectMcp(url: string, headers: Record<string, string>) {
  const client = new Client({ name: "towline-tests", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  /** Calls a tool, and gives its text beside the whole result. */
  const call = async (
    name: string,
    args: Record<string, unknown> = {},
    options?: Parameters<Client["callTool"]>[2],
  ) => {
    const result = await client.callTool({ name, arguments: args }, undefined, options);
    const content = result.content as { type: string; text?: string; data?: string; mimeType?: string }[];
    return { text: content.flatMap((part) => part.text ?? []).join("\n"), isError: Boolean(result.isError), content };
  };
  return Object.assign(client, { call });
}
