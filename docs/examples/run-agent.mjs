// Lists the hub's workspaces, starts an agent, follows its events and puts its approvals to you.
//
//   npm install json-rpc-2.0 ws
//   export TOWLINE_URL=https://hub.example.com:7431 TOWLINE_TOKEN=… TOWLINE_SHA256=…
//   node run-agent.mjs laptop claude-acp "Run the tests"
import { once } from "node:events";
import { createInterface } from "node:readline";
import tls from "node:tls";
import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import { WebSocket } from "ws";

const [machine, kind, prompt] = process.argv.slice(2);
const { TOWLINE_URL, TOWLINE_TOKEN, TOWLINE_SHA256 = "" } = process.env;
const url = new URL(`${TOWLINE_URL}/ws`);

// The certificate is self-signed, so it is known by its fingerprint. That is checked before the token is sent.
async function connectPinned() {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const stream = tls.connect({ host, port: Number(url.port || 443), rejectUnauthorized: false });
  await once(stream, "secureConnect");
  const digits = (fingerprint) => fingerprint.replaceAll(":", "").toLowerCase();
  if (digits(stream.getPeerCertificate().fingerprint256) !== digits(TOWLINE_SHA256))
    throw new Error("The hub's certificate is not the pinned one.");
  return stream;
}

const stream = await connectPinned();
const socket = new WebSocket(url, {
  createConnection: () => stream,
  headers: { authorization: `Bearer ${TOWLINE_TOKEN}` },
});
const hub = new JSONRPCServerAndClient(
  new JSONRPCServer(),
  new JSONRPCClient((request) => socket.send(JSON.stringify(request))),
);
socket.on("message", (data) => hub.receiveAndSend(JSON.parse(data)));
socket.on("close", () => {
  console.error("The hub closed the connection.");
  process.exit(1);
});
await once(socket, "open");

const workspaces = await hub.request("workspace.list", {});
console.log("Workspaces:", JSON.stringify(workspaces.map(({ name }) => name)));

const { id } = await hub.request("agent.create", { machine, kind, prompt });
const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

async function handle(event) {
  if (event.type === "message") console.log(JSON.stringify(event.text));
  else console.log(`${event.seq} ${event.type}`);
  if (event.type === "approval" && !event.answer) {
    console.log(`Allow ${JSON.stringify(event.command ?? event.diffs ?? event.title)}? [y/N]`);
    const method = (await answers.next()).value === "y" ? "approval.allow" : "approval.deny";
    await hub.request(method, { id: event.id }).then(undefined, (error) => console.log(error.message));
  }
  if (event.type === "turn") await hub.request("agent.stop", { id });
  if (event.type === "ended") process.exit(0);
}

let handled = Promise.resolve();
hub.addMethod("subscription", ({ result }) => {
  if (result) handled = handled.then(() => handle(result));
});
await hub.request("agent.subscribe", { id, after: 0 });
