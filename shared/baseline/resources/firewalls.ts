// The firewalls that the resources of one deployment declare.

import type { DesiredFirewall } from "../model/baseline.ts";
import { networkAcls } from "./acls.ts";
import { awsFirewalls } from "./aws.ts";
import { azureFirewalls } from "./azure.ts";
import type { Deployment } from "./deployment.ts";
import type { MappingContext } from "./entries.ts";
import { InstanceFinder } from "./finder.ts";
import { serviceFirewalls } from "./lists/services.ts";
import { PeerReader } from "./peers.ts";
import { PublicAddresses } from "./public-addresses.ts";

export function mappingOf(deployment: Deployment, source: string): MappingContext {
  const finder = new InstanceFinder(deployment);
  const publicAddresses = new PublicAddresses(finder);
  return { finder, publicAddresses, peers: new PeerReader(finder, publicAddresses, source), source };
}

export function buildFirewalls(deployment: Deployment, source: string): DesiredFirewall[] {
  const mapping = mappingOf(deployment, source);
  return [...awsFirewalls(mapping), ...networkAcls(mapping), ...azureFirewalls(mapping), ...serviceFirewalls(mapping)];
}
