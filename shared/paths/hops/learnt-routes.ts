// Routes that a gateway or a Virtual WAN hub brings in by BGP. They are not read, and may beat a default route.
import { IPV4, PUBLIC } from "../../packets/address.ts";
import { type Leg, type Step, unknownAt } from "./next-hop.ts";

/**
 * A learnt route beats Azure's own default route, and a user-defined one by being narrower, which is taken to happen
 * only for private addresses. Azure Firewall needs its own way to the Internet, so it follows no learnt default route.
 */
export function learntRoutesHop(leg: Leg): Step[] | undefined {
  const { at, route, from, addresses } = leg;
  const { map, subnet } = at;
  const unlisted = map.network(subnet.network)?.unlisted;
  if (!unlisted || subnet.routeTable?.ignoresBgp || !route.ranges?.covers(IPV4)) return undefined;
  const mayBeBeaten =
    (route.implied && from.kind !== "azure-firewall") || (!PUBLIC.overlaps(addresses) && IPV4.overlaps(addresses));
  return mayBeBeaten ? [unknownAt(leg, { kind: "subnet", id: subnet.id, name: subnet.name }, unlisted)] : undefined;
}
