import { type FirstMatch, PacketSet } from "../packets/packet-set.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import type { Service } from "../packets/service.ts";
import { memoiseWeak } from "../util/cache.ts";
import { append } from "../util/collections.ts";
import { isCertain, possibleTrafficOf, type Rule, type RulePeer, trafficOf } from "./rule.ts";
import { type RuleSummary, summarise } from "./rule-summary.ts";

/** Kept, as each trial of a change makes a policy of nearly the same rules. */
const certainTrafficOf = memoiseWeak((rule: Rule): PacketSet => (rule.optional ? PacketSet.NONE : trafficOf(rule)));

/** Rules by the lowest address or name of each far end. A rule that limits its near end or source ports is left out. */
type RulesByPeer = ReadonlyMap<Point | undefined, readonly Rule[]>;

function indexByPeer(rules: readonly Rule[]): RulesByPeer {
  const index = new Map<Point | undefined, Rule[]>();
  for (const rule of rules) {
    if (!rule.local && !rule.sourcePorts)
      for (const { endpoints } of rule.remote) append(index, endpoints.edges[0], rule);
  }
  return index;
}

/** Whether rules that name the same peer already match all of a service to or from it. */
function isRepeated(index: RulesByPeer, { endpoints }: RulePeer, { protocol, ports }: Service): boolean {
  let matched = Ranges.NONE;
  for (const { remote, services } of index.get(endpoints.edges[0]) ?? []) {
    if (!remote.some((peer) => peer.endpoints.equals(endpoints))) continue;
    for (const service of services) {
      if (service.protocol !== protocol) continue;
      if (service.ports.covers(ports)) return true;
      matched = matched.union(service.ports);
    }
  }
  return matched.covers(ports);
}

function areRepeated(rules: readonly Rule[], index: RulesByPeer): boolean {
  for (const { remote, services } of rules)
    for (const peer of remote) for (const service of services) if (!isRepeated(index, peer, service)) return false;
  return true;
}

/**
 * One direction of a firewall: the first rule that matches a packet decides it, and what none matches is dropped.
 * With only allow rules, as in a security group, that is their union. Sets are computed on first use.
 */
export class Policy {
  static readonly CLOSED: Policy = new Policy([]);

  /** Whether there is a deny rule. Without one, rule order does not matter. */
  readonly isOrdered: boolean;
  #rules: readonly Rule[] | (() => readonly Rule[]);
  #summary: RuleSummary | undefined;
  #admitted: PacketSet | undefined;
  #possible: PacketSet | undefined;
  #firstMatch: FirstMatch | undefined;

  constructor(rules: readonly Rule[]) {
    this.#rules = rules;
    this.isOrdered = rules.some((rule) => rule.action === "deny");
  }

  /**
   * For Allow rules that name only groups and this many IPv4 addresses. They are built when they are first read, as a
   * scan with no baseline reads few.
   */
  static deferred(addresses: number, build: () => readonly Rule[]): Policy {
    const policy = new Policy([]);
    policy.#summary = { addresses, hasUnknowns: false, namesGateway: false };
    policy.#rules = build;
    return policy;
  }

  get rules(): readonly Rule[] {
    if (typeof this.#rules === "function") this.#rules = this.#rules();
    return this.#rules;
  }

  get summary(): RuleSummary {
    this.#summary ??= summarise(this.rules);
    return this.#summary;
  }

  /** A hash of what was read must change with the rules. */
  toJSON(): object {
    return { rules: this.rules, isOrdered: this.isOrdered };
  }

  /** The packets that certainly get through. */
  get admitted(): PacketSet {
    this.#admitted ??= this.isOrdered
      ? this.#allowedIn(this.#decisions())
      : PacketSet.union(this.rules.map(certainTrafficOf));
    return this.#admitted;
  }

  /** The packets that might get through: more than `admitted` only where something is unresolved or optional. */
  get possible(): PacketSet {
    this.#possible ??= this.rules.every(isCertain) ? this.admitted : this.#allowedIn(this.#order("allow"));
    return this.#possible;
  }

  /** The packets that certainly get through here, and certainly not through the other. */
  admittedBeyond(other: Policy): PacketSet {
    // Most firewalls have just the rules of their baseline, which shows without building a packet set.
    if (!other.isOrdered && areRepeated(this.rules, indexByPeer(other.rules))) return PacketSet.NONE;
    return this.admitted.subtract(other.possible);
  }

  /** The part of some packets that certainly gets through. */
  admittedOf(packets: PacketSet): PacketSet {
    return packets.intersect(this.#admitted ?? this.onPorts(packets.ports()).admitted);
  }

  /** A policy that treats these ports as this one does. Most rules are for other ports, and it builds no set for them. */
  onPorts(ports: Ranges): Policy {
    if (this.isOrdered) return this;
    return new Policy(this.rules.filter(({ services }) => services.some((service) => ports.overlaps(service.ports))));
  }

  /** The rules that let in, or keep out, some of the packets. */
  deciding(packets: PacketSet): Rule[] {
    if (!this.isOrdered) return this.onPorts(packets.ports()).rules.filter((rule) => trafficOf(rule).overlaps(packets));
    return this.#decisions()
      .deciders(packets)
      .map((index) => this.rules[index] as Rule);
  }

  /** The same policy, if it has none of the rules. */
  without(rules: readonly Rule[]): Policy {
    if (rules.length === 0) return this;
    const gone = new Set(rules);
    const kept = this.rules.filter((rule) => !gone.has(rule));
    return kept.length === this.rules.length ? this : new Policy(kept);
  }

  /** Whether a rule here does the same to the same packets, whatever its name and place. */
  hasEqual(rule: Rule): boolean {
    return this.rules.some((each) => each.action === rule.action && trafficOf(each).equals(trafficOf(rule)));
  }

  /** The rules that decide no packet at all, because earlier ones match everything that they do. */
  shadowed(): Rule[] {
    if (!this.isOrdered) return [];
    const sets = this.rules.map(certainTrafficOf);
    const isShadowed = (set: PacketSet, index: number): boolean =>
      !set.isEmpty() && set.isCoveredBy(sets.slice(0, index));
    return this.rules.filter((rule, index) => isCertain(rule) && isShadowed(sets[index] as PacketSet, index));
  }

  #decisions(): FirstMatch {
    this.#firstMatch ??= this.#order("deny");
    return this.#firstMatch;
  }

  /** First match, with everything unresolved or optional decided in favour of one action. */
  #order(favoured: Rule["action"]): FirstMatch {
    return PacketSet.firstMatch(
      this.rules.map((rule) =>
        rule.action === favoured && !isCertain(rule) ? possibleTrafficOf(rule) : certainTrafficOf(rule),
      ),
    );
  }

  #allowedIn(decisions: FirstMatch): PacketSet {
    return decisions.decidedBy((index) => this.rules[index]?.action === "allow");
  }
}

/** The rules that only one of the policies has. */
export function changedRules(before: Policy, after: Policy): Rule[] {
  return [...before.without(after.rules).rules, ...after.without(before.rules).rules];
}

/** The two policies without the rules on ports that no changed rule has. They differ in the same packets as before. */
export function differingParts(before: Policy, after: Policy): [Policy, Policy] {
  if (before.isOrdered || after.isOrdered) return [before, after];
  const changed = changedRules(before, after);
  const ports = Ranges.union(changed.map(({ services }) => Ranges.union(services.map((service) => service.ports))));
  return [before.onPorts(ports), after.onPorts(ports)];
}

/** Rules that have no priority keep their order, ahead of the rest. */
export function byPriority(a: Rule, b: Rule): number {
  return (a.priority ?? 0) - (b.priority ?? 0);
}
