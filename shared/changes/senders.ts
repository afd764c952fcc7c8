// The senders inside the estate that can get to the hosts behind a firewall, and whether a change cuts them off.
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { CheckResult } from "../checks/run.ts";
import { describeTraffic } from "../checks/wording.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { type Firewall, KIND_TRAITS } from "../model/firewall.ts";
import { differingParts, type Policy } from "../model/policy.ts";
import { cidr, PRIVATE_RANGES } from "../packets/address.ts";
import { VIRTUAL_NETWORK } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { type Endpoint, externalEndpoint, FAMILY_ADDRESSES } from "../paths/endpoint.ts";
import { IngressIndex } from "../paths/ingress-paths.ts";
import { mapOf, type NetworkMap } from "../paths/network-map.ts";
import { viewBetween } from "../paths/policy-view.ts";
import { findRoutedRanges, type RoutedRanges } from "../paths/routed-ranges.ts";
import { findCoverageGap } from "../paths/unread-hosts.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { type Refusal, refuse } from "./refusal.ts";
import type { Revision } from "./revise.ts";

export interface InsideSenders extends RoutedRanges {
  /** One of each class of the hosts behind the firewall. There are none where no host was read. */
  readonly ends: readonly Endpoint[];
}

const interfacesByNetwork = memoiseWeak(({ scope }: NetworkMap) =>
  groupBy(
    scope.topology.interfaces.filter(({ role }) => role !== "nat-gateway"),
    ({ network }) => network,
  ),
);

/** A host that is alone in its network has no sender there. */
function isAlone(map: NetworkMap, network: string): boolean {
  const isShared = map.estate.find("network", network).length > 1;
  const hasUnmodelled = map.scope.topology.unmodelled.some(({ subnet }) => map.subnet(subnet)?.network === network);
  return !isShared && !hasUnmodelled && (interfacesByNetwork(map).get(network)?.length ?? 0) <= 1;
}

const NO_SENDERS: InsideSenders = { ends: [], ranges: Ranges.NONE };
const ANY_PRIVATE = PRIVATE_RANGES.union(cidr("fc00::/7"));

const subnetsByNetwork = memoiseWeak(({ scope }: NetworkMap) =>
  groupBy(scope.topology.subnets.values(), ({ network }) => network),
);

/** Hosts that were not read may be in any subnet of a group's network. An NSG may be in any network. */
function sendersToUnread({ map, settingsOf }: IngressIndex, firewall: Firewall): InsideSenders {
  const isGroup = firewall.kind === "security-group";
  const unread = KIND_TRAITS[firewall.kind].role === "group" && findCoverageGap(map, firewall, PacketSet.NONE);
  if (!unread) return NO_SENDERS;
  const subnets = isGroup ? firewall.networks.flatMap(({ id }) => subnetsByNetwork(map).get(id) ?? []) : [];
  if (subnets.length === 0) return { ...NO_SENDERS, gap: unread };
  return {
    ends: [],
    ...findRoutedRanges(
      map,
      subnets.map(({ id }) => id),
      settingsOf,
    ),
  };
}

const sendersIn = memoiseWeak(({ estate, baseline }: CheckContext) => {
  const indexOf = memoise((map: NetworkMap) => new IngressIndex(map, baseline.networks));
  return memoise(({ firewall, scope }: FirewallContext): InsideSenders => {
    const map = mapOf(scope, estate);
    const ends = indexOf(map).distinctEnds(firewall);
    if (ends.length === 0) return sendersToUnread(indexOf(map), firewall);
    const subnets = ends.map(({ subnet }) => subnet?.id);
    const { ranges, gap } = findRoutedRanges(map, subnets, indexOf(map).settingsOf);
    const networks = unique(present(ends.flatMap((end) => (end.interface ? end.subnet?.network : []))));
    const empty = networks.filter((id) => isAlone(map, id)).map((id) => map.network(id)?.ranges);
    const families = Ranges.union(ends.map(({ family }) => FAMILY_ADDRESSES[family]));
    const hasBalancer = ends.some((end) => !end.interface) || map.balancers().length > 0;
    const inhabited = hasBalancer ? ranges : ranges.subtract(Ranges.union(present(empty)));
    return { ends, gap, ranges: inhabited.intersect(families) };
  });
});

export function findInsideSenders(context: CheckContext, fw: FirewallContext): InsideSenders {
  return sendersIn(context)(fw);
}

/** The packets from inside the estate that one policy lets in to the hosts and another does not. */
export function lostInside({ ends, ranges }: InsideSenders, before: Policy, after: Policy): PacketSet {
  if (ends.length === 0)
    return before.admitted.where({ source: ranges }).subtract(after.admitted).ignoring("destination");
  const lost = ends.map((end) => {
    const sender = externalEndpoint(ranges, "a sender");
    const [was, is] = [viewBetween(before, end, sender).policy, viewBetween(after, end, sender).policy];
    const own = was.admitted.where({ source: ranges, destination: end.addresses });
    return own.subtract(is.admitted).ignoring("destination");
  });
  return PacketSet.union(lost);
}

/** An exposure is about the Internet, though its traffic holds the private ranges of `0.0.0.0/0` too. */
export function excusedBy(results: readonly CheckResult[]): PacketSet {
  const aboutAnyone = results.filter(({ check }) => CHECK_TRAITS[check.id].fault === "admitted");
  return PacketSet.union(aboutAnyone.map(({ candidate, traffic }) => candidate.traffic ?? traffic));
}

/** `excused` is the traffic that the findings are about, whoever sends it. */
export function whyCutsOff(
  context: CheckContext,
  { before, after }: Revision,
  excused: PacketSet,
): Refusal | undefined {
  const { ingress } = before.firewall;
  const senders = findInsideSenders(context, before);
  if (ingress === after.firewall.ingress || senders === NO_SENDERS) return undefined;
  const [was, is] = differingParts(ingress, after.firewall.ingress);
  const byTag = excused.where({ source: VIRTUAL_NETWORK }).ignoring("source", "destination");
  const known = lostInside(senders, was, is).subtract(excused.ignoring("destination")).subtract(byTag);
  if (!known.isEmpty())
    return refuse(
      "cuts-off",
      `it would cut off ${describeTraffic(known, "ingress", ingress.rules)}, inside the estate`,
    );
  if (!senders.gap) return undefined;
  // Azure's tag holds whatever is routed in, listed or not.
  const lost = was.admitted.subtract(is.admitted).subtract(excused);
  const unlisted = lost.subtract(is.admitted.where({ source: VIRTUAL_NETWORK }).ignoring("source"));
  if (!unlisted.values("source").overlaps(ANY_PRIVATE)) return undefined;
  return refuse("unknown-senders", `it could cut off internal clients whose ranges cannot be listed (${senders.gap})`);
}
