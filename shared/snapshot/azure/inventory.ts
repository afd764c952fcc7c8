import * as z from "zod";
import type { Inventory, ListingKind } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import { byId, uniqueBy } from "../../util/collections.ts";
import { kubernetesApi } from "../kubernetes-api.ts";
import { readNatGateways, readPublicAddresses } from "./addresses.ts";
import { arm, baseFields, list, parentOf, toResource } from "./arm.ts";
import type { AzureKind, AzureListings } from "./replies.ts";
import { readSecurityGroups } from "./security-groups.ts";
import { readTopology } from "./topology.ts";

const LISTING_SOURCES: [ListingKind, AzureKind][] = [
  ["firewalls", "securityGroups"],
  ["natGateways", "natGateways"],
  ["outboundRules", "balancers"],
  ["publicAddresses", "publicIps"],
  ["publicPrefixes", "publicPrefixes"],
  ["clusters", "clusters"],
  ["networks", "networks"],
  ["interfaces", "interfaces"],
  ["balancers", "balancers"],
];

const clusterSchema = arm({
  ...baseFields,
  apiServerAccessProfile: arm({
    authorizedIPRanges: list(z.string()),
    enablePrivateCluster: z.boolean().optional(),
  }).optional(),
});

function readClusters(listings: AzureListings, scope: string): Firewall[] {
  return listings.build("clusters", clusterSchema, ({ apiServerAccessProfile: access, ...cluster }) =>
    kubernetesApi(toResource(cluster, scope), !access?.enablePrivateCluster, access?.authorizedIPRanges ?? []),
  );
}

export function readAzureInventory(listings: AzureListings, scope: string): Inventory {
  const topology = readTopology(listings, scope);
  const publicAddresses = readPublicAddresses(listings, scope);
  const interfaces = byId(topology.interfaces);
  const networksOfInterface = (id: string): string[] => [interfaces.get(id)?.subnet ?? []].flat().map(parentOf);
  const applicationGroups = listings.build("applicationGroups", arm(baseFields), (item) => ({
    ...toResource(item, scope),
    kind: "application-security-group",
  }));
  return {
    listed: new Set(LISTING_SOURCES.filter(([, kind]) => listings.isComplete(kind)).map(([listing]) => listing)),
    firewalls: [...readSecurityGroups(listings, scope, networksOfInterface), ...readClusters(listings, scope)],
    applicationGroups: uniqueBy(applicationGroups, ({ id }) => id),
    prefixLists: [],
    natGateways: readNatGateways(listings, scope, topology, publicAddresses),
    publicAddresses,
    topology,
  };
}
