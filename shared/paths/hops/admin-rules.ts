// Virtual Network Manager's admin rules, which decide ahead of the NSGs.

import type { AdminRule, AdminRules } from "../../model/admin-rules.ts";
import { describeRule } from "../../model/describe/phrases.ts";
import { prefixPeer } from "../../model/nsg-rules.ts";
import { byPriority, Policy } from "../../model/policy.ts";
import type { Hop } from "../../model/report.ts";
import type { Direction, Rule } from "../../model/rule.ts";
import { type Packet, PacketSet } from "../../packets/packet-set.ts";
import { EVERY_SERVICE } from "../../packets/service.ts";
import { memoise, memoiseWeak } from "../../util/cache.ts";
import { present, unique } from "../../util/collections.ts";
import type { Endpoint } from "../endpoint.ts";
import { type Bounds, type HopFilter, outcomeAt, toPacketSet } from "../hop-filter.ts";
import { viewBetween } from "../policy-view.ts";

const NONE_ASSUMED = "Virtual Network Manager's admin rules were not collected, so this assumes that there are none.";

interface AdminPolicies {
  /** Admits what no rule denies. */
  readonly passing: Policy;
  /** Admits what an AlwaysAllow decides. */
  readonly skipping: Policy;
}

function toPolicies(ordered: readonly AdminRule[], direction: Direction): AdminPolicies {
  const rest: Rule = { direction, action: "allow", services: [EVERY_SERVICE], remote: [prefixPeer("*")] };
  const skipping = ordered.map((rule): Rule => ({ ...rule, action: rule.skipsNsgs ? "allow" : "deny" }));
  return {
    passing: new Policy([...ordered, rest]),
    skipping: new Policy(skipping),
  };
}

/** The replies do not say which manager has the higher scope, so there is one order for each that may. */
const possibleOrders = memoiseWeak(({ rules }: AdminRules) =>
  memoise((direction: Direction) => {
    const own = rules.filter((rule) => rule.direction === direction);
    const sorted = own.sort(byPriority);
    return unique(sorted.map(({ manager }) => manager)).map((first) =>
      toPolicies(unique([...sorted.filter(({ manager }) => manager === first), ...sorted]), direction),
    );
  }),
);

export interface AdminDecision {
  readonly filter: HopFilter;
  /** The packets that no NSG sees. */
  readonly skipsNsgs: Bounds<PacketSet>;
  /** The AlwaysAllow rules that decide some of the packets. */
  alwaysAllowing(packets: PacketSet): AdminRule[];
}

function boundsOf(policies: readonly Policy[]): Bounds<PacketSet> {
  const [first = Policy.CLOSED, ...others] = policies;
  return {
    certain: others.reduce((packets, { admitted }) => packets.intersect(admitted), first.admitted),
    possible: others.reduce((packets, { possible }) => packets.union(possible), first.possible),
  };
}

function isAdminRule(rule: Rule): rule is AdminRule {
  return "manager" in rule;
}

function describeAdminRule(rule: AdminRule): string {
  const title = present([rule.priority, rule.name]).join(" ");
  return `admin rule ${title}: ${rule.skipsNsgs ? "always " : ""}${describeRule(rule)}`;
}

function isExempt({ subnet, interface: holder }: Endpoint): boolean {
  return holder?.privateEndpoint === true || subnet?.skipsAdminRules === "always";
}

/** What a hop at the endpoint takes for granted, if anything. */
export function adminAssumption(end: Endpoint): Pick<Hop, "assumption"> {
  return end.map?.traits?.hasAdminRules && !isExempt(end) && !adminRulesAt(end) ? { assumption: NONE_ASSUMED } : {};
}

export function adminRulesAt(end: Endpoint): AdminRules | undefined {
  return isExempt(end) ? undefined : end.map?.network(end.subnet?.network)?.adminRules;
}

/** Undefined where no admin rule applies at `near`. */
export function findAdminDecision(direction: Direction, near: Endpoint, far: Endpoint): AdminDecision | undefined {
  const all = adminRulesAt(near);
  const orders = all ? possibleOrders(all)(direction) : [];
  if (!all || (orders.length === 0 && all.complete)) return undefined;
  const viewsOf = (key: "passing" | "skipping"): Policy[] =>
    orders.map((order) => viewBetween(order[key], near, far).policy);
  const [passing, skipping] = [boundsOf(viewsOf("passing")), boundsOf(viewsOf("skipping"))];
  const mayBeExempt = near.subnet?.skipsAdminRules === "by-default";
  const bounds = {
    certain: all.complete ? passing.certain : PacketSet.NONE,
    possible: all.complete && !mayBeExempt ? passing.possible : PacketSet.ALL,
  };
  const deciding = (packets: PacketSet): AdminRule[] =>
    unique(orders.flatMap((order) => viewBetween(order.passing, near, far).deciding(packets))).filter(isAdminRule);
  const detailOf = (packet: Packet): string => {
    const [rule] = deciding(toPacketSet(packet));
    if (outcomeAt(bounds, packet) !== "unknown") return rule ? describeAdminRule(rule) : "no admin rule matches";
    if (!all.complete) return "a page of its admin rules was not read";
    const cause = mayBeExempt ? "a service here is exempt by default" : "whether that decides is not known";
    return `${rule ? describeAdminRule(rule) : "an admin rule may deny it"}, but ${cause}`;
  };
  const name = `of ${near.map?.network(near.subnet?.network)?.name}`;
  return {
    filter: {
      ...bounds,
      admitted: bounds.possible,
      describe: (packet) => ({
        kind: "admin-rules",
        name,
        outcome: outcomeAt(bounds, packet),
        detail: detailOf(packet),
      }),
    },
    skipsNsgs: {
      certain: all.complete && !mayBeExempt ? skipping.certain : PacketSet.NONE,
      possible: all.complete ? skipping.possible : PacketSet.ALL,
    },
    alwaysAllowing: (packets) => deciding(packets).filter(({ skipsNsgs }) => skipsNsgs),
  };
}

/** Lets the packets that an AlwaysAllow decides past an NSG. */
export function behindAdminRules(nsg: HopFilter, decision: AdminDecision | undefined): HopFilter {
  if (!decision || decision.skipsNsgs.possible.isEmpty()) return nsg;
  const { certain, possible } = decision.skipsNsgs;
  const bounds = { certain: nsg.certain.union(certain), possible: nsg.possible.union(possible) };
  return {
    ...nsg,
    ...bounds,
    rules: (packets) => nsg.rules?.(packets.subtract(certain)) ?? [],
    describe(packet) {
      const [hop, outcome] = [nsg.describe(packet), outcomeAt(bounds, packet)];
      if (certain.has(packet)) return { ...hop, outcome, detail: "an AlwaysAllow admin rule skips it" };
      return outcome === hop.outcome
        ? hop
        : { ...hop, outcome, detail: `${hop.detail}, unless an admin rule skips it` };
    },
  };
}
