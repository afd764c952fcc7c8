// Traffic that an NSG's rules keep out as they are written, and that gets in all the same where the NSG stands.
import type { FirewallContext } from "../../analysis/match-estate.ts";
import { virtualNetworkRanges } from "../../model/network-tags.ts";
import { isVirtualNetwork } from "../../model/nsg-rules.ts";
import { isCustomAllow, isCustomDeny, type Rule } from "../../model/rule.ts";
import { PUBLIC } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Endpoint, FAMILY_ADDRESSES } from "../../paths/endpoint.ts";
import { adminRulesAt, findAdminDecision } from "../../paths/hops/admin-rules.ts";
import type { IngressIndex, IngressPath } from "../../paths/ingress-paths.ts";
import { internetEndpoint } from "../../paths/internet.ts";
import type { NetworkMap } from "../../paths/network-map.ts";
import { viewBetween } from "../../paths/policy-view.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { present, unique } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import { type FindingDetails, unionTraffic } from "../check.ts";

export interface ExposureBeyondRules {
  readonly traffic: PacketSet;
  /** The NSG's own rules that admit it. */
  readonly rules: readonly Rule[];
  readonly note: string;
  /** Set where no change to those rules ends it. */
  readonly remedy?: string;
}

type Cause = Omit<ExposureBeyondRules, "traffic" | "rules">;

/** The subnets in which a route has put foreign public addresses into `VirtualNetwork`. */
const widenedSubnets = memoiseWeak((map: NetworkMap) => {
  const subnets = [...map.scope.topology.subnets.values()].filter((subnet) => {
    const own = map.network(subnet.network)?.ranges ?? subnet.ranges;
    return virtualNetworkRanges(subnet).subtract(own).overlaps(PUBLIC);
  });
  return new Set(subnets);
});

const anyAlwaysAllow = memoiseWeak(({ scope }: NetworkMap) =>
  [...scope.topology.networks.values()].some(({ adminRules }) => adminRules?.rules.some((rule) => rule.skipsNsgs)),
);

export function hasAlwaysAllow(end: Endpoint): boolean {
  return adminRulesAt(end)?.rules.some(({ skipsNsgs, direction }) => skipsNsgs && direction === "ingress") ?? false;
}

function isWidened({ map, subnet }: Endpoint): boolean {
  return map !== undefined && subnet !== undefined && widenedSubnets(map).has(subnet);
}

/** The AlwaysAllow rules that let some of the traffic from the Internet reach an endpoint, as a finding's words. */
export function findAdminCause(map: NetworkMap, end: Endpoint, traffic: PacketSet): Cause | undefined {
  const decision = findAdminDecision("ingress", end, internetEndpoint(map, end.subnet?.network, end.family));
  const rules = decision?.alwaysAllowing(traffic.where({ destination: end.addresses })) ?? [];
  const names = listOf(rules.map(({ name, priority }) => name ?? String(priority)));
  if (rules.length === 0) return undefined;
  return {
    note: `Virtual Network Manager's admin rule ${names} is an AlwaysAllow, so no NSG sees this traffic.`,
    remedy: `Narrow the sources of admin rule ${names} in its network manager, or make it an Allow, which leaves the decision to the NSGs.`,
  };
}

const WIDENED: Cause = {
  note: "A user-defined route puts its addresses into VirtualNetwork, so a rule that admits that tag admits the Internet.",
  remedy: "Deny the Internet ahead of the rule that admits VirtualNetwork, or name the network's ranges in its place.",
};

const FLOATING: Cause = {
  note: "With a floating IP the NSG sees the public front end as the destination, so a Deny to VirtualNetwork does not stop it.",
};

function exposuresOn(path: IngressPath, fw: FirewallContext, map: NetworkMap): ExposureBeyondRules[] {
  const { end, via, unmodelled, possible } = path;
  const { ingress } = fw.firewall;
  // A front end that hides its clients is another cause, and one that is not known shows no way in.
  if (via?.hidesClient || unmodelled?.outcome === "unknown" || possible.isEmpty()) return [];
  const internet = internetEndpoint(map, end.subnet?.network, end.family);
  const addressed = (packets: PacketSet): PacketSet => packets.where({ destination: end.addresses });
  const exposure = (packets: PacketSet, cause: Cause | undefined, rules: Rule[]): ExposureBeyondRules[] => {
    const arriving = fw.threshold.broadPart(packets);
    // Sources that are not on the Internet stay with it, so that `0.0.0.0/0` is reported whole.
    const limited = PacketSet.of({ source: internet.addresses }).subtract(arriving).ignoring("source");
    const whole = PacketSet.of({ source: FAMILY_ADDRESSES[end.family] }).subtract(limited);
    const traffic = whole.union(arriving.subtract(whole.ignoring("source")));
    return cause && !traffic.isEmpty() ? [{ ...cause, traffic, rules }] : [];
  };
  const skipping = findAdminDecision("ingress", end, internet)?.skipsNsgs.possible ?? PacketSet.NONE;
  const skipped = possible.intersect(addressed(skipping).ignoring("destination"));
  const byTag = possible.subtract(skipped).subtract(ingress.admitted);
  const floating = via?.listener.floating ? FLOATING : undefined;
  const rules = viewBetween(ingress, end, internet).deciding(addressed(byTag)).filter(isCustomAllow);
  return [
    ...exposure(skipped, findAdminCause(map, end, skipped), []),
    ...exposure(byTag, isWidened(end) ? WIDENED : floating, rules),
  ];
}

/** Only what can arrive counts, so none of this is ever latent. */
export function findExposureBeyondRules(fw: FirewallContext, index: IngressIndex): ExposureBeyondRules[] {
  const { map } = index;
  const { firewall } = fw;
  if (!map.traits?.hasServiceTags) return [];
  const deniesToTag = firewall.ingress.rules.some((rule) => isCustomDeny(rule) && rule.local?.some(isVirtualNetwork));
  if (!deniesToTag && !anyAlwaysAllow(map) && widenedSubnets(map).size === 0) return [];
  const ends = index.distinctEnds(firewall).filter((end) => deniesToTag || hasAlwaysAllow(end) || isWidened(end));
  if (ends.length === 0) return [];
  return index.findAll(firewall, ends).flatMap((path) => exposuresOn(path, fw, map));
}

/** Adds the causes to a finding. Their remedies replace its own where no rule of the NSG is at fault. */
export function withCauses(
  details: FindingDetails,
  causes: readonly ExposureBeyondRules[],
  traffic: PacketSet,
): FindingDetails {
  if (causes.length === 0) return details;
  const elsewhere = causes.filter(({ remedy }) => remedy);
  const past = unionTraffic(elsewhere);
  const own = past.covers(traffic) && details.rules.length === 0 ? undefined : details.remedy;
  return {
    ...details,
    forwarded: past.services().union(details.forwarded ?? PacketSet.NONE),
    notes: [...unique(causes.map(({ note }) => note)), ...(details.notes ?? [])],
    remedy: unique(present([...elsewhere.map(({ remedy }) => remedy), own])).join(" "),
  };
}
