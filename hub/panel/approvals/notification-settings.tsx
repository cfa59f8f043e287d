import { api } from "../data/connection.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { browserNotifications } from "../data/notifications.ts";
import { useStore } from "../data/store.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field, textOf, VERBATIM } from "../ui/fields.tsx";
import { Notice } from "../ui/parts.tsx";
import { toast } from "../ui/toast.tsx";

const webhookQuery = new LiveQuery(["notification"], (client) => client.notification.webhook());

async function switchBrowser(on: boolean): Promise<void> {
  if (on && !("Notification" in window && (await Notification.requestPermission()) === "granted"))
    throw new Error("This browser does not let the panel notify. Allow it in the site's settings, or use the webhook.");
  browserNotifications.set(on ? "on" : "off");
}

async function save(fields: FormData): Promise<void> {
  const url = textOf(fields, "url");
  if (!url) return void (await api().notification.removeWebhook());
  await api().notification.setWebhook({ url, token: textOf(fields, "token"), details: fields.has("details") });
  await api().notification.test();
  toast("The webhook took a test message.");
}

export function NotificationSettings() {
  const { data: webhook } = useLive(webhookQuery);
  const isOn = useStore(browserNotifications) === "on";
  return (
    <Dialog
      title="Notifications"
      closeLabel="Close"
      action={{ label: "Save and test", run: save, disabled: webhook === undefined }}
    >
      <p class="muted">You are told when a session asks, finishes or dies, unless you are looking at it.</p>
      <div class="spread">
        <div class="row-text">
          <strong>In this browser</strong>
          <small>On a desktop, while the panel is open in any tab.</small>
        </div>
        <Button onClick={() => switchBrowser(!isOn)}>{isOn ? "Turn off" : "Turn on"}</Button>
      </div>
      {webhook?.problem && <Notice tone="warn">{webhook.problem}</Notice>}
      {webhook !== undefined && (
        <div class="stack" key={webhook?.url}>
          <Field label="Webhook" hint="For a phone: an ntfy topic with a name that nobody can guess. Empty for none.">
            {(control) => (
              <input
                {...control}
                {...VERBATIM}
                name="url"
                defaultValue={webhook?.url}
                placeholder="https://ntfy.sh/…"
              />
            )}
          </Field>
          <Field label="Access token" hint="If the topic needs one. It is never shown, so give it with every change.">
            {(control) => <input {...control} {...VERBATIM} name="token" type="password" placeholder="Optional" />}
          </Field>
          <label class="check">
            <input type="checkbox" name="details" defaultChecked={webhook?.details} />
            Send commands, file names and errors along
          </label>
        </div>
      )}
    </Dialog>
  );
}
