import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { connect } from "../data/connection.ts";
import { tokenIn, tryToken } from "../data/login.ts";
import { Button } from "../ui/button.tsx";
import { Copyable } from "../ui/copyable.tsx";
import { Field, VERBATIM } from "../ui/fields.tsx";
import { Notice } from "../ui/parts.tsx";

export function Logo() {
  return <img class="logo" src="panel/icon.svg" alt="" />;
}

function Doorstep({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="doorstep">
      <div class="stack">
        <Logo />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function SignIn({ problem }: { problem?: string }) {
  const [pasted, setPasted] = useState("");
  const [refusal, setRefusal] = useState(problem);
  function signIn(event: Event): void {
    event.preventDefault();
    const token = tokenIn(pasted);
    if (!token) {
      setRefusal("That is neither a login link nor a token. Paste the whole link, with the part after #.");
      return;
    }
    tryToken(token);
    void connect();
  }
  return (
    <Doorstep title="Sign in to Towline">
      {refusal && <Notice tone="bad">{refusal}</Notice>}
      <p class="muted">On the hub's computer, this prints your login link:</p>
      <Copyable name="Command" text="towline hub login" />
      <form class="stack" onSubmit={signIn}>
        <Field label="Login link or token">
          {(control) => (
            <input
              {...control}
              {...VERBATIM}
              type="password"
              required
              onInput={(event) => setPasted(event.currentTarget.value)}
            />
          )}
        </Field>
        <Button type="submit" look="primary">
          Sign in
        </Button>
      </form>
    </Doorstep>
  );
}

export function Connecting({ offline, problem }: { offline: boolean; problem?: string }) {
  if (!offline) return <p class="doorstep loading">Connecting…</p>;
  return (
    <Doorstep title="Cannot reach the hub">
      <p class="muted">
        {problem ?? "The panel keeps trying. If a proxy stands in front of the hub, it must pass WebSockets on."}
      </p>
    </Doorstep>
  );
}
