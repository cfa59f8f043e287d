import { JSON_OPTION, parse, verb } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { print, report } from "../output.ts";

export default function notify(args: string[]): Promise<void> {
  const command = verb("notify", "Where the hub says that a session asks, has finished or has ended");
  command
    .command("show", { isDefault: true })
    .description("show the webhook, and whether its last delivery failed")
    .option(...JSON_OPTION)
    .action(async (options: { json?: boolean }) => {
      const webhook = await withHub(({ api }) => api.notification.webhook());
      report(options, webhook, () =>
        webhook
          ? [
              `Notifications go to ${webhook.url}, ${webhook.details ? "with" : "without"} details.`,
              ...(webhook.problem ? [webhook.problem] : []),
            ]
          : ["No webhook is set. Set one with: towline notify set URL"],
      );
    });
  command
    .command("set <url>")
    .description("post them to an ntfy topic, or to any address that takes a POST")
    .option("--token <token>", "a bearer token for it")
    .option("--details", "send commands, file names and errors along")
    .action(async (url: string, options: { token?: string; details?: boolean }) => {
      await withHub(({ api }) => api.notification.setWebhook({ url: url.trim(), ...options }));
      print("The webhook is set. Try it with: towline notify test");
    });
  command
    .command("test")
    .description("send a message to the webhook")
    .action(async () => {
      await withHub(({ api }) => api.notification.test());
      print("The webhook took the message.");
    });
  command
    .command("off")
    .description("remove the webhook")
    .action(async () => {
      await withHub(({ api }) => api.notification.removeWebhook());
      print("The webhook is removed.");
    });
  return parse(command, args);
}
