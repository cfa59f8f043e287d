import { type Environment, forgetLoginEnvironment, loginEnvironment } from "../../platform/login-environment.ts";
import { shellWord } from "../../platform/text.ts";
import type { Kind } from "../../protocol/api/sessions.ts";
import { sessionsState } from "../../state/sessions.ts";
import { withSoftware } from "../../state/software.ts";
import { type FoundKind, findKinds, versionOf } from "./kinds.ts";

/** The kinds that this machine offers, kept up to date. */
export class KindCatalogue {
  offered: Kind[] = [];

  constructor(private readonly changed: () => void) {}

  /** Looks for each program again. Versions follow when the programs have answered. */
  async refresh(): Promise<{ kinds: FoundKind[]; env: Environment }> {
    const env = withSoftware(await loginEnvironment());
    const kinds = findKinds(sessionsState.read().state.kinds, env);
    const before = this.offered;
    this.offered = kinds.map((kind) => {
      const { name, title, acp, available, resumes, problem } = kind;
      const offer = {
        name,
        title,
        acp,
        available,
        resumes,
        problem,
        version: before.find((old) => old.name === name)?.version,
      };
      void versionOf(kind, env).then((version) => {
        offer.version = version;
        this.changed();
      });
      return offer;
    });
    return { kinds, env };
  }

  /** A kind that can run, or an error that says why not. */
  async require(name: string): Promise<{ kind: FoundKind; env: Environment }> {
    let { kinds, env } = await this.refresh();
    if (kinds.some((kind) => kind.name === name && !kind.available)) {
      // Its installer may have added a folder to the profile's PATH.
      forgetLoginEnvironment();
      ({ kinds, env } = await this.refresh());
    }
    const kind = kinds.find((found) => found.name === name);
    if (kind?.available) return { kind, env };
    const choices = kinds.filter(({ available }) => available).map((found) => found.name);
    throw new Error(
      kind?.problem ??
        `This machine has no kind called "${name}" (it has: ${choices.join(", ") || "none"}). Its owner can add one there with: towline kinds add ${shellWord(name)} -- COMMAND`,
    );
  }
}
