import { messageOf } from "../../../platform/errors.ts";
import { withDeadline } from "../../../platform/time.ts";
import type { UpgradeOffer } from "../../../protocol/api/upgrade.ts";
import { upgradeCheckSchema } from "../../../protocol/upgrade-contract.ts";
import type { Hub } from "../hub.ts";

type Approval = NonNullable<UpgradeOffer["approval"]>;

const FRESH_MS = 3_600_000;
const ANSWER_MS = 60_000;
const MAX_MESSAGE_LENGTH = 2000;

/** What each machine could upgrade to. Only the machine checks signatures, so it is the one that is asked. */
export class Approvals {
  private readonly offers = new Map<string, UpgradeOffer>();
  private readonly approvals = new Map<string, Approval>();
  private readonly asked = new Map<string, { at: number; running?: string }>();

  constructor(private readonly hub: Pick<Hub, "machines" | "events" | "log">) {
    hub.machines.on("revoked", (name) => {
      for (const known of [this.offers, this.approvals, this.asked]) known.delete(name);
    });
  }

  list(): UpgradeOffer[] {
    for (const { name, online, version } of this.hub.machines.list()) {
      const asked = this.asked.get(name);
      if (online && (!asked || asked.running !== version || Date.now() - asked.at > FRESH_MS)) this.checkLater(name);
    }
    return Array.from(this.offers.values(), (offer) => ({ ...offer, approval: this.approvals.get(offer.machine) }));
  }

  async check(machine: string): Promise<UpgradeOffer> {
    const { version: running } = this.hub.machines.get(machine);
    this.asked.set(machine, { at: Date.now(), running });
    const connection = await this.hub.machines.connection(machine);
    const asking = connection.use((host) => host.checkUpgrade());
    const answer = await withDeadline(asking, ANSWER_MS, "it does not answer")
      .then(upgradeCheckSchema.parse)
      .catch((error: unknown) => ({
        version: running ?? "unknown",
        problem: `The machine did not say what it could upgrade to (${clip(messageOf(error))}). Upgrade it there.`,
      }));
    const offer = { ...answer, machine, checkedAt: Date.now() };
    if (this.hub.machines.has(machine)) this.offers.set(machine, offer);
    this.hub.events.changed("upgrade");
    return { ...offer, approval: this.approvals.get(machine) };
  }

  async approve(actor: string, machine: string, version: string): Promise<UpgradeOffer> {
    const offer = await this.check(machine);
    if (offer.approval?.state === "running") throw new Error(`${machine} is already upgrading. Wait for that to end.`);
    if (offer.available !== version) {
      const other = offer.available ? `Approve ${offer.available} instead.` : `It has ${offer.version}.`;
      throw new Error(`${version} is not on offer for ${machine}. ${offer.problem ?? other}`);
    }
    const approval: Approval = { version, state: "running", message: "Approved." };
    this.approvals.set(machine, approval);
    this.hub.events.record(actor, "upgrade.approved", machine, version);
    void this.follow(machine, approval);
    return { ...offer, approval };
  }

  private async follow(machine: string, approval: Approval): Promise<void> {
    const { version } = approval;
    try {
      const connection = await this.hub.machines.connection(machine);
      for await (const event of connection.stream((host) => host.runAgentFlow({ op: "upgrade", version }))) {
        approval.message = clip(event.kind === "line" ? event.text : event.message);
        if (event.kind !== "line") approval.state = event.kind === "result" ? "done" : "failed";
        this.hub.events.changed("upgrade");
      }
    } catch (error) {
      this.hub.log.warn(`lost sight of the upgrade of ${machine}: ${messageOf(error)}`);
    }
    if (approval.state === "running") {
      approval.state = "failed";
      approval.message = "The connection was lost before the outcome came. On that computer, run: towline status";
    }
    this.hub.events.record(machine, `upgrade.${approval.state}`, machine, approval.message);
    this.checkLater(machine);
  }

  private checkLater(machine: string): void {
    this.check(machine).catch(() => this.asked.delete(machine));
  }
}

/** A machine's words are of any type and length. */
function clip(text: unknown): string {
  return String(text).slice(0, MAX_MESSAGE_LENGTH);
}
