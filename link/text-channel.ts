import type { WebSocket } from "ws";

/** A WebSocket as oRPC should see it, when its binary messages carry something else. */
export function textChannel(
  socket: WebSocket,
): Pick<WebSocket, "readyState" | "send" | "addEventListener" | "removeEventListener"> {
  const events = new EventTarget();
  socket.on("message", (data, isBinary) => {
    if (!isBinary) events.dispatchEvent(new MessageEvent("message", { data: data.toString() }));
  });
  socket.once("close", () => events.dispatchEvent(new Event("close")));
  return {
    get readyState() {
      return socket.readyState;
    },
    send: socket.send.bind(socket),
    addEventListener: events.addEventListener.bind(events) as WebSocket["addEventListener"],
    removeEventListener: events.removeEventListener.bind(events) as WebSocket["removeEventListener"],
  };
}
