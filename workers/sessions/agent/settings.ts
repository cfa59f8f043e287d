import { setImmediate as nextRound } from "node:timers/promises";
import type { ClientContext, LoadSessionResponse, SessionConfigOption } from "@agentclientprotocol/sdk";
import { withDeadline } from "../../../platform/time.ts";
import type { Setting } from "../../../protocol/agent-status.ts";

export const SETTING_NAMES = ["mode", "model"] as const;
export type SettingName = (typeof SETTING_NAMES)[number];

const SET_MS = 30_000;
const MAX_CHOICES = 500;

/** How an agent from before config options offers its models. */
interface OlderModels {
  models?: { currentModelId: string; availableModels: { modelId: string; name: string }[] } | null;
}

/** An agent's mode and model. ACP offers them as config options, and also by a method for each. */
export class Settings {
  readonly values: Partial<Record<SettingName, Setting>> = {};
  private readonly optionIds: Partial<Record<SettingName, string>> = {};

  opened({ modes, models, configOptions }: LoadSessionResponse & OlderModels): void {
    const choices = modes?.availableModes.slice(0, MAX_CHOICES).map(({ id, name }) => ({ id, name }));
    if (modes && choices) this.values.mode = { current: modes.currentModeId, choices };
    const offered = models?.availableModels.slice(0, MAX_CHOICES).map(({ modelId, name }) => ({ id: modelId, name }));
    if (models && offered) this.values.model = { current: models.currentModelId, choices: offered };
    this.takeOptions(configOptions ?? []);
  }

  takeOptions(options: SessionConfigOption[]): void {
    for (const setting of SETTING_NAMES) {
      const option = options.find(({ category }) => category === setting);
      if (option?.type !== "select") continue;
      const choices = option.options
        .flatMap((entry) => ("group" in entry ? entry.options : entry))
        .slice(0, MAX_CHOICES);
      this.optionIds[setting] = option.id;
      this.values[setting] = {
        current: option.currentValue,
        choices: choices.map(({ value, name }) => ({ id: value, name })),
      };
    }
  }

  take(setting: SettingName, current: string): void {
    const before = this.values[setting];
    if (before) this.values[setting] = { ...before, current };
  }

  /** Throws unless the agent has it afterwards. A config option is preferred, since its answer says what took. */
  async set(agent: ClientContext, sessionId: string, setting: SettingName, wanted: string): Promise<void> {
    const { current, choices = [] } = this.values[setting] ?? {};
    if (wanted === current) return;
    const to = (
      choices.find(({ id }) => id === wanted) ?? choices.find(({ name }) => name.toLowerCase() === wanted.toLowerCase())
    )?.id;
    if (to === undefined)
      throw new Error(
        `The agent has no ${setting} "${wanted}". It offers: ${choices.map(({ id }) => id).join(", ") || "no choice"}.`,
      );
    await withDeadline(
      this.request(agent, sessionId, setting, to),
      SET_MS,
      `The agent does not answer a change of ${setting}.`,
    );
    const taken = this.values[setting]?.current;
    if (taken !== to)
      throw new Error(`The agent accepted the ${setting} "${to}", but it did not take: it has "${taken}".`);
  }

  private async request(agent: ClientContext, sessionId: string, setting: SettingName, value: string): Promise<void> {
    const configId = this.optionIds[setting];
    if (configId !== undefined)
      return this.takeOptions(
        (await agent.request("session/set_config_option", { sessionId, configId, value })).configOptions,
      );
    const before = this.values[setting];
    await agent.request(`session/set_${setting}`, { sessionId, [`${setting}Id`]: value });
    await nextRound();
    if (this.values[setting] === before) this.take(setting, value);
  }
}
