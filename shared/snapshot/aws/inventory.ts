import type { Inventory, ListingKind } from "../../model/estate.ts";
import { memoise } from "../../util/cache.ts";
import { readAcls } from "./acls.ts";
import { readElasticIps, readNatGateways } from "./addresses.ts";
import { readClusters } from "./clusters.ts";
import { withEndpointServices } from "./gateway-endpoints.ts";
import { listsNatInstances } from "./nat-instances.ts";
import { readPrefixLists } from "./prefix-lists.ts";
import type { AwsKind, AwsListings, NetworkOf } from "./replies.ts";
import { readSecurityGroups } from "./security-groups.ts";
import { readServiceLists } from "./service-lists.ts";
import { readTopology } from "./topology.ts";

const LISTING_SOURCES: [ListingKind, AwsKind][] = [
  ["firewalls", "securityGroups"],
  ["networkAcls", "acls"],
  ["natGateways", "natGateways"],
  ["publicAddresses", "addresses"],
  ["clusters", "clusters"],
  ["networks", "vpcs"],
  ["interfaces", "interfaces"],
  ["balancers", "balancers"],
  ["classicBalancers", "classicBalancers"],
];

export function readAwsInventory(listings: AwsListings, scope: string): Inventory {
  const prefixLists = readPrefixLists(listings, scope);
  const topology = readTopology(listings, scope, prefixLists);
  const networkOf: NetworkOf = memoise((id) => (id ? [{ id, name: topology.networks.get(id)?.name ?? id }] : []));
  const services = readServiceLists(listings, scope);
  const listed = LISTING_SOURCES.filter(([, kind]) => listings.isComplete(kind)).map(([listing]) => listing);
  return {
    listed: new Set([
      ...(listsNatInstances(listings) ? (["natInstances"] as const) : []),
      ...listed,
      ...services.listed,
    ]),
    firewalls: [
      ...readSecurityGroups(listings, { scope, prefixLists, networkOf }),
      ...readAcls(listings, scope, networkOf),
      ...readClusters(listings, scope, networkOf, topology),
      ...services.firewalls,
    ],
    unreadLists: services.unreadLists,
    applicationGroups: [],
    prefixLists,
    mayLackPrefixLists: !listings.isComplete("prefixLists"),
    natGateways: withEndpointServices(readNatGateways(listings, scope, topology, networkOf), topology, prefixLists),
    publicAddresses: readElasticIps(listings, scope),
    topology,
  };
}
