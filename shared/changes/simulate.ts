// The simulator: applies changes of rules to the estate, and runs every check again on all that they can bear on.
import type { CheckContext } from "../analysis/context.ts";
import { type CheckResult, runChecks } from "../checks/run.ts";
import { lazy } from "../util/cache.ts";
import { AffectedIndex } from "./affected.ts";
import { type Findings, findWorsened, indexFindings, type Worsening } from "./compare.ts";
import { excerptContext } from "./excerpt.ts";
import { type FirewallChange, type Revision, reviseFirewalls } from "./revise.ts";

export interface Outcome {
  /** The firewalls that change. */
  readonly revisions: readonly Revision[];
  /** The part of the changed estate that was checked. */
  readonly context: CheckContext;
  /** Complete for the changed firewalls. For other resources, only what concerns the hosts behind those. */
  readonly findings: Findings;
  /** All that is new or worse, anywhere. */
  readonly worsened: readonly Worsening[];
}

/** For security groups, NSGs and prefix lists. A network ACL or a new baseline needs the whole estate checked again. */
export class Simulator {
  readonly context: CheckContext;
  readonly affected: AffectedIndex;
  readonly #today: () => Findings;

  /** `results` are the findings of `context`. */
  constructor(context: CheckContext, results: readonly CheckResult[]) {
    this.context = context;
    this.affected = new AffectedIndex(context);
    this.#today = lazy(() => indexFindings(results));
  }

  simulate(changes: readonly FirewallChange[]): Outcome {
    const revisions = reviseFirewalls(this.context, changes);
    const affected = this.affected.find(revisions);
    const excerpt = (side: keyof Revision): CheckContext =>
      excerptContext(
        this.context,
        affected,
        revisions.map((each) => each[side]),
      );
    const context = excerpt("after");
    const { results } = runChecks(context);
    const suspects = findWorsened(this.#today(), results).map(({ result }) => result);
    // A worker has no findings about its neighbours, so a suspect is also compared with the unchanged excerpt.
    const unchanged = suspects.length > 0 ? runChecks(excerpt("before")).results : [];
    const confirmed = findWorsened(indexFindings(unchanged), suspects).map(({ result }) => result);
    return { revisions, context, findings: indexFindings(results), worsened: findWorsened(this.#today(), confirmed) };
  }
}
