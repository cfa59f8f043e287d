import "./styles/index.css";
import { render } from "preact";
import { connect, connection } from "./data/connection.ts";
import { takeLoginLink } from "./data/login.ts";
import { followNotifications } from "./data/notifications.ts";
import { useStore } from "./data/store.ts";
import { Shell } from "./shell/shell.tsx";
import { Connecting, SignIn } from "./shell/sign-in.tsx";
import { followViewport } from "./shell/viewport.ts";

function App() {
  const { phase, self, problem } = useStore(connection);
  if (phase === "signedOut") return <SignIn problem={problem} />;
  return self ? <Shell self={self} /> : <Connecting offline={phase === "offline"} problem={problem} />;
}

takeLoginLink();
// A login link pasted into a tab that shows the panel changes only the fragment.
addEventListener("hashchange", () => takeLoginLink() && location.reload());
followViewport();
followNotifications();
void connect();
render(<App />, document.getElementById("app") ?? document.body);
