// An Azure Firewall that a route names as its next hop. The packet goes on from the firewall's subnet.
import type { Held } from "../../analysis/estate-index.ts";
import type { AzureFirewall } from "../../model/azure-firewall.ts";
import { tryCidr } from "../../packets/address.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { effectiveRulesOf } from "../azure-firewall/effective-rules.ts";
import { networkRulesFilter } from "../azure-firewall/network-rules.ts";
import { type Endpoint, subnetEndpoint } from "../endpoint.ts";
import { mapOf } from "../network-map.ts";
import { after, droppedAt, type Leg, type Position, type Step, unknownAt } from "./next-hop.ts";
import { crossPeering } from "./vnet-peering.ts";

/** Its instances send from any address of its subnet. */
function firewallEnd({ kind, id, name }: AzureFirewall, { map, subnet }: Position): Endpoint {
  return { ...subnetEndpoint(map, subnet), kind, id, name, key: id };
}

function throughFirewall(leg: Leg, { item: firewall, scope }: Held<AzureFirewall>): Step[] {
  const { at, to, reply, addresses } = leg;
  const map = mapOf(scope, at.map.estate);
  const subnet = map.subnet(firewall.subnet);
  if (!subnet || subnet.ranges.isEmpty()) return [unknownAt(leg, firewall, "its subnet was not read")];
  if (to.id === firewall.id) return [{ filters: [], onward: { kind: "network", network: subnet.network } }];
  const onward = { kind: "subnet", map, subnet } as const;
  if (reply) return [{ filters: [], onward, stateful: firewall }];
  const step = { filters: [networkRulesFilter(firewall, map.estate)], onward, stateful: firewall };
  const { certain, possible } = effectiveRulesOf(firewall, map.estate).keepsSource;
  return [
    { ...step, addresses: addresses.intersect(possible) },
    { ...step, addresses: addresses.subtract(certain), source: firewallEnd(firewall, onward) },
  ];
}

/** Whether the next hop's address lies in no network that the subnet's own is known to be connected to. */
function isOutOfReach({ at: { map, subnet } }: Leg, address: Ranges): boolean {
  const network = map.network(subnet.network);
  if (!network || network.unlisted || network.ranges.covers(address)) return false;
  return [...(network.peerings?.values() ?? [])].every(({ ranges }) => ranges && !ranges.covers(address));
}

export function azureFirewallHop(leg: Leg): Step[] | undefined {
  const { map, subnet } = leg.at;
  const address = tryCidr(leg.route.target);
  if (!address) return undefined;
  // Networks reuse addresses, so only a firewall in this network or in a peer is the next hop.
  const holders = map.estate.find("azureFirewall", leg.route.target);
  for (const held of holders) {
    const home = held.item.networks[0]?.id ?? "";
    if (home === subnet.network) return throughFirewall(leg, held);
    const peering = map.network(subnet.network)?.peerings?.get(home);
    if (!peering) continue;
    const crossing = crossPeering(leg, peering);
    if (crossing.onward.kind !== "network") return [crossing];
    return throughFirewall(leg, held).map((step) => after(crossing.filters, step));
  }
  const [apart] = holders;
  return apart && isOutOfReach(leg, address)
    ? [droppedAt(leg, apart.item, "no peering leads to its network")]
    : undefined;
}
