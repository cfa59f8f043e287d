import { loginLink, parseHubUrl } from "../../link/hub-url.ts";
import { chosenHubLogin } from "../../state/hub-login.ts";
import { hubLogin, withHub } from "../hub-client.ts";
import { report } from "../output.ts";
import { canAsk, question } from "../prompt.ts";

/** With a link, makes that hub the one that `hub` and `session` use. Without, shows the link of the one in use. */
export async function login(
  link: string | undefined,
  options: { url?: string; token?: string; local?: boolean; json?: boolean },
): Promise<void> {
  const target = link ?? options.url;
  if (options.local) await chosenHubLogin.update((state) => Object.assign(state, { hub: undefined }));
  if (target === undefined) {
    const current = hubLogin();
    const result = { url: current.url, token: current.token, link: loginLink(current, current.token) };
    return report(options, result, () => [`Using the hub at ${current.url}. Its panel: ${result.link}`]);
  }
  const route = parseHubUrl(target);
  const linked = new URLSearchParams(target.trim().split("#")[1]).get("token");
  const token = options.token ?? linked ?? (canAsk() ? await question("Token", "none") : undefined);
  if (!token)
    throw new Error("That link holds no token. On the hub's computer, make one with: towline hub token create NAME");
  const hub = { ...route, token };
  const { name, kind } = await withHub(({ api }) => api.token.self(), hub);
  await chosenHubLogin.update((state) => Object.assign(state, { hub }));
  report(options, { url: route.url, name, kind }, () => [
    `Logged in to ${route.url} as ${name}. Go back to this home's hub with: towline hub login --local`,
  ]);
}
