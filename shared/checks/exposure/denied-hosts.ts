// The services that an NSG opens to the Internet, and that a Deny keeps from every host that they are opened to.
import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { Policy } from "../../model/policy.ts";
import { isCustomAllow, isCustomDeny, type Rule, trafficOfAll } from "../../model/rule.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import type { Endpoint } from "../../paths/endpoint.ts";
import { internetEndpoint } from "../../paths/internet.ts";
import type { NetworkMap } from "../../paths/network-map.ts";
import { viewBetween } from "../../paths/policy-view.ts";
import { present } from "../../util/collections.ts";

interface AtHost {
  /** What an Allow matches and a Deny stops. */
  readonly denied: PacketSet;
  readonly passing: PacketSet;
}

export interface DeniedServices {
  /** No broad range gets past the Deny rules. */
  readonly toInternet: PacketSet;
  /** No source at all does. */
  readonly toAll: PacketSet;
}

/** Both NSGs of a host count, but not their default rules. */
function judgeHost(end: Endpoint, own: Policy, others: readonly Policy[], map: NetworkMap): AtHost {
  const internet = internetEndpoint(map, end.subnet?.network, end.family);
  const view = (policy: Policy): Policy => viewBetween(policy, end, internet).policy;
  const stopped = PacketSet.union(
    [own, ...others]
      .map(view)
      .map(({ rules, possible }) => trafficOfAll(rules.filter(isCustomDeny)).subtract(possible)),
  );
  const toHost = (packets: PacketSet): PacketSet =>
    packets.where({ destination: end.addresses }).ignoring("destination");
  return {
    denied: toHost(trafficOfAll(view(own).rules.filter(isCustomAllow)).intersect(stopped)),
    passing: toHost(view(own).possible.subtract(stopped)),
  };
}

/** `grants` are left out of every NSG's rules. */
export function findDeniedServices(
  { firewall, threshold }: FirewallContext,
  ends: readonly Endpoint[],
  grants: readonly Rule[],
  map: NetworkMap,
): DeniedServices {
  const othersOf = ({ firewalls, subnet }: Endpoint): Policy[] =>
    present(
      map
        .guardsOf({ firewalls, subnet })
        .map((id) => (id === firewall.id ? undefined : map.firewall(id)?.ingress.without(grants))),
    );
  const own = firewall.ingress.without(grants);
  const hasDeny = (end: Endpoint): boolean => [own, ...othersOf(end)].some(({ rules }) => rules.some(isCustomDeny));
  if (map.traits?.groupsAddUp || !ends.some(hasDeny)) return { toInternet: PacketSet.NONE, toAll: PacketSet.NONE };
  const hosts = ends.map((end) => judgeHost(end, own, othersOf(end), map));
  const broad = (part: keyof AtHost): PacketSet =>
    PacketSet.union(hosts.map((each) => threshold.broadPart(each[part]))).services();
  const toInternet = broad("denied").subtract(broad("passing"));
  return { toInternet, toAll: toInternet.subtract(PacketSet.union(hosts.map(({ passing }) => passing)).services()) };
}
