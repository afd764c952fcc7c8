// Drafts the changes for all the findings on one direction of a firewall. Each live rule gets one new form, and each
// added rule one name and priority, whichever finding asks for it. So no two findings' changes contradict each other.

import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Policy } from "../model/policy.ts";
import { type Direction, type Rule, remoteField, trafficOf, trafficOfAll } from "../model/rule.ts";
import { ADDRESSES } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { memoise } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import { narrowRule, type UnwantedTraffic } from "./narrow.ts";
import type { Need } from "./needs.ts";
import { assignPriorities, splitForNsg } from "./nsg-priority.ts";
import { declaredPolicy, listWritten } from "./ownership.ts";
import { type Refusal, refuse } from "./refusal.ts";
import type { ChangeRequest } from "./request.ts";
import { applyChanges, prefixListIdOf, type RuleChange, withEntries } from "./rule-change.ts";

/** The changes that mend one finding. */
export interface PlannedChanges {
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

function widened(rule: Rule, { joining = [] }: ChangeRequest): Rule {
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
  readonly #requests: readonly ChangeRequest[];
  readonly #needs: readonly Need[];
  readonly #unwritable = new Set<ChangeRequest>();

  constructor(fw: FirewallContext, direction: Direction, requests: readonly ChangeRequest[], needs: readonly Need[]) {
    this.#fw = fw;
    this.#live = fw.firewall[direction];
    this.#declared = declaredPolicy(fw, direction);
    this.#requests = requests;
    this.#needs = needs;
  }

  draft(): Map<ChangeRequest, PlannedChanges | Refusal> {
    const edits = new Map(this.#requests.map((request) => [request, this.#editsOf(request)]));
    const edited = this.#policyAfter([...edits.values()].flat());
    const { sound, waived } = this.#soundRules();
    const complete = (request: ChangeRequest, own: readonly RuleChange[]): PlannedChanges => {
      // With nothing declared or needed, there is nothing to put back.
      if (this.#declared.rules.length + this.#needs.length === 0) return { changes: unique(own), needs: [], waived };
      const remaining = edited.admitted;
      const closing = own.flatMap(({ before, after }) => (after?.action === "deny" ? after : (before ?? [])));
      const touched = trafficOfAll(closing).intersect(this.#live.admitted);
      const needs = this.#needs.flatMap(({ by, packets, rule }): Need[] => {
        if (rule && packets.subtract(remaining).overlaps(touched) && !remaining.covers(trafficOf(rule)))
          return [{ by, packets, rule }];
        return request.unwanted?.traffic.overlaps(packets) ? [{ by, packets }] : [];
      });
      const arriving = request.wanted.isEmpty() ? remaining : remaining.intersect(this.#policyAfter(own).admitted);
      const wanted =
        sound.length > 0 ? touched.subtract(remaining).union(request.wanted.subtract(arriving)) : PacketSet.NONE;
      const lacking = wanted.intersect(this.#declared.admitted);
      const restored = sound.filter((rule) => trafficOf(rule).overlaps(lacking));
      const additions = [...present(needs.map(({ rule }) => rule)), ...restored].flatMap(this.#addition);
      return { changes: unique([...own, ...additions]), needs, waived: waived.intersect(touched) };
    };
    const first = new Map([...edits].map(([request, own]) => [request, complete(request, own)]));
    const placed = this.#place([...first.values()].flatMap(({ changes }) => changes));
    const finish = (request: ChangeRequest, { changes }: PlannedChanges): PlannedChanges | Refusal => {
      if (this.#unwritable.has(request)) return UNWRITABLE;
      // An added rule can take the place of one that another finding removes, whose traffic must then be seen to.
      const replaced = present(changes.map((change) => placed.get(change)?.before)).filter(this.#isEdited);
      const whole = complete(request, unique([...(edits.get(request) ?? []), ...replaced.flatMap(this.#newForm)]));
      const final = whole.changes.map((change) => placed.get(change));
      return final.includes(undefined) ? NO_ROOM : { ...whole, changes: unique(present(final)) };
    };
    return new Map([...first].map(([request, draft]) => [request, finish(request, draft)]));
  }

  #editsOf(request: ChangeRequest): RuleChange[] {
    const own = request.blamed.filter((rule) => this.#editorOf(request)(rule)[0] !== rule);
    return [...request.denies.flatMap(this.#addition), ...own.flatMap(this.#newForm)];
  }

  readonly #isEdited = (rule: Rule): boolean =>
    this.#requests.some((request) => request.blamed.includes(rule) && this.#editorOf(request)(rule)[0] !== rule);

  /** The policy once the finding's lost Deny rules are back. */
  readonly #withDenies = memoise(({ denies }: ChangeRequest) => this.#policyAfter(denies.flatMap(this.#addition)));

  readonly #unwantedOf = memoise((request: ChangeRequest): UnwantedTraffic | undefined => {
    const { unwanted } = request;
    if (!unwanted) return undefined;
    const spared = PacketSet.union(this.#needs.map(({ packets }) => packets));
    // A broad source that is needed keeps its whole rule, private ranges and all.
    const field = remoteField(request.result.candidate.direction);
    const broad = this.#needs.filter(({ packets }) =>
      this.#fw.threshold.isBroad(packets.values(field).intersect(ADDRESSES)),
    );
    const whole = PacketSet.union(broad.map(({ packets }) => packets.services()));
    return {
      ...unwanted,
      traffic: this.#withDenies(request).admittedOf(unwanted.traffic).subtract(spared).subtract(whole),
    };
  });

  /** The rules that one finding leaves of a rule. */
  readonly #editorOf = memoise((request: ChangeRequest) => memoise((rule: Rule) => this.#edit(request, rule)));

  #edit(request: ChangeRequest, rule: Rule): Rule[] {
    const unwanted = this.#unwantedOf(request);
    if (!unwanted) return request.joining ? [widened(rule, request)] : [];
    const left = narrowRule(rule, unwanted, this.#withDenies(request));
    if (!left) this.#unwritable.add(request);
    return left ?? [rule];
  }

  /** What all the findings together make of a live rule. */
  readonly #newForm = memoise((before: Rule): RuleChange[] => {
    const requests = this.#requests.filter(({ blamed }) => blamed.includes(before));
    const pieces = requests.reduce((left, request) => left.flatMap(this.#editorOf(request)), [before]);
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
    const narrowed = (rule: Rule, request: ChangeRequest): Rule[] => {
      const unwanted = this.#unwantedOf(request);
      return unwanted ? (narrowRule(rule, { ...unwanted, successors: () => [] }, this.#declared) ?? []) : [rule];
    };
    const sound = this.#requests.reduce((left, request) => left.flatMap((rule) => narrowed(rule, request)), written);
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
