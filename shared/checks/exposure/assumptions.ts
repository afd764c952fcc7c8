// What `latent` takes for granted about the links that could not be followed.
import type { Firewall } from "../../model/firewall.ts";
import type { Subnet } from "../../model/network.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import type { Endpoint } from "../../paths/endpoint.ts";
import type { IngressIndex } from "../../paths/ingress-paths.ts";
import type { NetworkMap } from "../../paths/network-map.ts";
import { describeRoute } from "../../paths/routes.ts";
import { findAssumedRoute, findPrivateLinkFront } from "../../paths/unread-hubs.ts";
import { present, unique } from "../../util/collections.ts";
import { capitalise, listOf } from "../../util/words.ts";

function describeLink(map: NetworkMap, subnet: Subnet): string | undefined {
  const route = findAssumedRoute(map, subnet);
  if (route) return describeRoute(route);
  return subnet.routeTable ? map.network(subnet.network)?.unlisted : `the routes of ${subnet.name} were not read`;
}

export function assumptionNote(
  firewall: Firewall,
  latent: PacketSet,
  ends: readonly Endpoint[],
  { settingsOf, map }: IngressIndex,
): string | undefined {
  const subnets = unique(present(ends.map(({ subnet }) => subnet)));
  const undeclared = subnets.filter(({ network }) => !settingsOf(network).some(({ ingress }) => ingress));
  const [link] = present(undeclared.map((subnet) => describeLink(map, subnet)));
  const front = undeclared.length > 0 ? findPrivateLinkFront(map, firewall.id, latent) : undefined;
  const ways = present([link, front && `its balancer ${front.name} can be offered to other networks by PrivateLink`]);
  if (ways.length === 0) return undefined;
  return `${capitalise(listOf(ways))}. This assumes that no Internet traffic comes in that way; if some does, set \`ingress\` for the network under \`networks\` in the baseline.`;
}
