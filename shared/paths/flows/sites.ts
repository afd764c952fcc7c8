import type { Scope } from "../../model/estate.ts";
import type { Subnet } from "../../model/network.ts";
import { cidrs } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { present } from "../../util/collections.ts";
import { isInterconnect } from "../routed-ranges.ts";

/** A network, or a scope whose networks are not known. */
export interface NetworkSite {
  readonly scope: Scope;
  readonly network: string | undefined;
}

/** Where a host is taken to be, when its network's ranges are not known. */
export const PRIVATE_RANGES: Ranges = cidrs(["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"]);

/** The participants of a shared VPC see one network from several scopes. */
export function siteKey({ scope, network }: NetworkSite): string {
  return network ?? scope.id;
}

export function rangesAt({ scope, network }: NetworkSite): Ranges {
  return (network && scope.topology.networks.get(network)?.ranges) || Ranges.NONE;
}

export function subnetsAt({ scope, network }: NetworkSite): Subnet[] {
  return [...scope.topology.subnets.values()].filter((subnet) => subnet.network === network);
}

/** Whether hosts of the site can come to those of another from their own addresses. Undefined where that is not known. */
export function linksOf(site: NetworkSite): (other: NetworkSite) => boolean | undefined {
  const tables = subnetsAt(site).map(({ routeTable }) => routeTable);
  const routes = [...new Set(present(tables))].flatMap((table) => table.routes);
  const inward = routes.filter(isInterconnect);
  const routed = Ranges.union(present(inward.map(({ ranges }) => ranges)));
  const isUnlisted = site.network && site.scope.topology.networks.get(site.network)?.unlisted;
  const isWhole = tables.length > 0 && tables.every(Boolean) && inward.every(({ ranges }) => ranges) && !isUnlisted;
  return (other) => {
    if (siteKey(other) === siteKey(site)) return true;
    const theirs = rangesAt(other);
    if (theirs.isEmpty()) return undefined;
    if (rangesAt(site).overlaps(theirs)) return false;
    return routed.overlaps(theirs) || (isWhole ? false : undefined);
  };
}
