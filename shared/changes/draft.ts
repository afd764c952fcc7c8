// Drafts the changes for all the findings on one direction of a firewall. Each live rule gets one new form, and each
// added rule one name and priority, whichever finding asks for it. So no two findings' changes contradict each other.
import type { FirewallContext } from "../analysis/match-estate.ts";
import { Policy } from "../model/policy.ts";
import { type Direction, type Rule, remoteField, trafficOf, trafficOfAll } from "../model/rule.ts";
import { ADDRESSES } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { memoise } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import type { Job } from "./job.ts";
import { narrowRule, type UnwantedTraffic } from "./narrow.ts";
import type { Need } from "./needs.ts";
import { assignPriorities, splitForNsg } from "./nsg-priority.ts";
import { listWritten } from "./ownership.ts";
import { type Refusal, refuse } from "./refusal.ts";
import { applyChanges, prefixListIdOf, type RuleChange, withEntries } from "./rule-change.ts";

export interface Draft {
  readonly changes: readonly RuleChange[];
  /** The needs that it lets in first, or leaves rules in place for. */
  readonly needs: readonly Need[];
  /** The declared traffic that it closes on purpose. */
  readonly waived: PacketSet;
}

const UNWRITABLE = refuse(
  "not-expressible",
  "the rest of the rule's traffic must stay, and cannot be written as separate rules",
);
const NO_ROOM = refuse("not-expressible", "no priority is free where a new rule has to go");

function widened(rule: Rule, { joining = [] }: Job): Rule {
  const [list] = rule.remote;
  const isList = list?.entries && prefixListIdOf(list);
  return {
    ...rule,
    remote: isList ? [withEntries(list, [...list.entries, ...joining])] : [...rule.remote, ...joining],
  };
}

export class Drafter {
  readonly #fw: FirewallContext;
  readonly #live: Policy;
  readonly #declared: Policy;
  readonly #jobs: readonly Job[];
  readonly #needs: readonly Need[];
  readonly #unwritable = new Set<Job>();

  constructor(fw: FirewallContext, direction: Direction, jobs: readonly Job[], needs: readonly Need[]) {
    this.#fw = fw;
    this.#live = fw.firewall[direction];
    this.#declared = fw.declared?.[direction] ?? Policy.CLOSED;
    this.#jobs = jobs;
    this.#needs = needs;
  }

  draft(): Map<Job, Draft | Refusal> {
    const edits = new Map(this.#jobs.map((job) => [job, this.#editsOf(job)]));
    const edited = this.#policyAfter([...edits.values()].flat());
    const { sound, waived } = this.#soundRules();
    const complete = (job: Job, own: readonly RuleChange[]): Draft => {
      // With nothing declared or needed, there is nothing to put back.
      if (this.#declared.rules.length + this.#needs.length === 0) return { changes: unique(own), needs: [], waived };
      const remaining = edited.admitted;
      const closing = own.flatMap(({ before, after }) => (after?.action === "deny" ? after : (before ?? [])));
      const touched = trafficOfAll(closing).intersect(this.#live.admitted);
      const needs = this.#needs.flatMap(({ by, packets, rule }): Need[] => {
        if (rule && packets.subtract(remaining).overlaps(touched) && !remaining.covers(trafficOf(rule)))
          return [{ by, packets, rule }];
        return job.unwanted?.traffic.overlaps(packets) ? [{ by, packets }] : [];
      });
      const arriving = job.wanted.isEmpty() ? remaining : remaining.intersect(this.#policyAfter(own).admitted);
      const wanted =
        sound.length > 0 ? touched.subtract(remaining).union(job.wanted.subtract(arriving)) : PacketSet.NONE;
      const lacking = wanted.intersect(this.#declared.admitted);
      const restored = sound.filter((rule) => trafficOf(rule).overlaps(lacking));
      const additions = [...present(needs.map(({ rule }) => rule)), ...restored].flatMap(this.#addition);
      return { changes: unique([...own, ...additions]), needs, waived: waived.intersect(touched) };
    };
    const first = new Map([...edits].map(([job, own]) => [job, complete(job, own)]));
    const placed = this.#place([...first.values()].flatMap(({ changes }) => changes));
    const finish = (job: Job, { changes }: Draft): Draft | Refusal => {
      if (this.#unwritable.has(job)) return UNWRITABLE;
      // An added rule can take the place of one that another finding removes, whose traffic must then be seen to.
      const replaced = present(changes.map((change) => placed.get(change)?.before)).filter(this.#isEdited);
      const whole = complete(job, unique([...(edits.get(job) ?? []), ...replaced.flatMap(this.#newForm)]));
      const final = whole.changes.map((change) => placed.get(change));
      return final.includes(undefined) ? NO_ROOM : { ...whole, changes: unique(present(final)) };
    };
    return new Map([...first].map(([job, draft]) => [job, finish(job, draft)]));
  }

  #editsOf(job: Job): RuleChange[] {
    const own = job.blamed.filter((rule) => this.#editorOf(job)(rule)[0] !== rule);
    return [...job.denies.flatMap(this.#addition), ...own.flatMap(this.#newForm)];
  }

  readonly #isEdited = (rule: Rule): boolean =>
    this.#jobs.some((job) => job.blamed.includes(rule) && this.#editorOf(job)(rule)[0] !== rule);

  /** The policy once the finding's lost Deny rules are back. */
  readonly #withDenies = memoise(({ denies }: Job) => this.#policyAfter(denies.flatMap(this.#addition)));

  readonly #unwantedOf = memoise((job: Job): UnwantedTraffic | undefined => {
    const { unwanted } = job;
    if (!unwanted) return undefined;
    const spared = PacketSet.union(this.#needs.map(({ packets }) => packets));
    // A broad source that is needed keeps its whole rule, private ranges and all.
    const field = remoteField(job.result.candidate.direction);
    const broad = this.#needs.filter(({ packets }) =>
      this.#fw.threshold.isBroad(packets.values(field).intersect(ADDRESSES)),
    );
    const whole = PacketSet.union(broad.map(({ packets }) => packets.services()));
    return {
      ...unwanted,
      traffic: this.#withDenies(job).admittedOf(unwanted.traffic).subtract(spared).subtract(whole),
    };
  });

  /** The rules that one finding leaves of a rule. */
  readonly #editorOf = memoise((job: Job) => memoise((rule: Rule) => this.#edit(job, rule)));

  #edit(job: Job, rule: Rule): Rule[] {
    const unwanted = this.#unwantedOf(job);
    if (!unwanted) return job.joining ? [widened(rule, job)] : [];
    const left = narrowRule(rule, unwanted, this.#withDenies(job));
    if (!left) this.#unwritable.add(job);
    return left ?? [rule];
  }

  /** What all the findings together make of a live rule. */
  readonly #newForm = memoise((before: Rule): RuleChange[] => {
    const jobs = this.#jobs.filter(({ blamed }) => blamed.includes(before));
    const pieces = jobs.reduce((left, job) => left.flatMap(this.#editorOf(job)), [before]);
    const [first, ...rest] = pieces.flatMap((rule) => this.#written(rule));
    const after = first && { ...first, name: before.name };
    return [{ before, after }, ...rest.map((rule) => ({ after: { ...rule, name: undefined } }))];
  });

  readonly #addition = memoise((rule: Rule): RuleChange[] => this.#written(rule).map((after) => ({ after })));

  #written(rule: Rule): Rule[] {
    return this.#fw.firewall.kind === "network-security-group" ? splitForNsg(rule) : [rule];
  }

  /** The declared allow rules, less what a finding is about, which only a YAML baseline can still declare here. */
  #soundRules(): { sound: Rule[]; waived: PacketSet } {
    const written = listWritten(this.#declared, "allow");
    const narrowed = (rule: Rule, job: Job): Rule[] => {
      const unwanted = this.#unwantedOf(job);
      return unwanted ? (narrowRule(rule, { ...unwanted, successors: () => [] }, this.#declared) ?? []) : [rule];
    };
    const sound = this.#jobs.reduce((left, job) => left.flatMap((rule) => narrowed(rule, job)), written);
    const culprits = written.filter((rule) => !sound.includes(rule));
    return {
      sound,
      waived: culprits.length > 0 ? trafficOfAll(culprits).subtract(trafficOfAll(sound)) : PacketSet.NONE,
    };
  }

  #place(changes: readonly RuleChange[]): Map<RuleChange, RuleChange> {
    if (this.#fw.firewall.kind === "network-security-group") return assignPriorities(unique(changes), this.#live);
    return new Map(changes.map((change) => [change, change]));
  }

  #policyAfter(changes: readonly RuleChange[]): Policy {
    return changes.length === 0 ? this.#live : applyChanges(this.#live, unique(this.#place(changes).values()));
  }
}
