// The instances, interfaces, subnets, balancers and databases of a scope, and which of them a baseline means.
import { type Holder, type HolderKind, hasId } from "../../baseline/model/attachment.ts";
import { cloudOf } from "../../model/cloud.ts";
import { asResource, type Scope } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import { ResourceIndex } from "../../model/match.ts";
import type { NetworkInterface, Subnet } from "../../model/network.ts";
import { lastSegment, NO_TAGS, type Resource, resourceGroupOf, shareNetwork } from "../../model/resource.ts";
import { IPV4, IPV6, tryCidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise, memoiseWeak } from "../../util/cache.ts";
import { groupBy } from "../../util/collections.ts";

export interface LiveHolder extends Resource {
  /** Undefined where they were not read. */
  readonly firewalls: readonly string[] | undefined;
  /** The id of the interface, subnet or balancer that lists the firewalls. An instance's are its first interface's. */
  readonly carrier: string;
  /** Whether it takes one firewall only, so that attaching one takes the other off. */
  readonly takesOne: boolean;
  /** A subnet's ranges, or the primary private address. */
  readonly ranges: Ranges;
}

function fromInterface(each: NetworkInterface, scope: Scope): LiveHolder {
  const takesOne = !cloudOf(scope.id)?.groupsAddUp;
  return {
    ...asResource(each, scope),
    region: scope.topology.networks.get(each.network ?? "")?.region,
    // AWS lets no host's interface be without a group, so a reply that shows none was cut down.
    firewalls: takesOne || each.firewalls.length > 0 ? each.firewalls : undefined,
    carrier: each.id,
    takesOne,
    ranges: each.addresses[0]?.ranges ?? Ranges.NONE,
  };
}

function fromSubnet({ id, name, tags = NO_TAGS, network, firewalls, ranges }: Subnet, scope: Scope): LiveHolder {
  const own = scope.topology.networks.get(network);
  const where = {
    scope: scope.id,
    region: own?.region,
    networks: [own ?? { id: network, name: lastSegment(network) }],
  };
  return { id, name, kind: "subnet", tags, ...where, firewalls, carrier: id, takesOne: true, ranges };
}

/** Instances are not listed, so one has the tags of its first interface and, on AWS, its name. */
function listInstances(scope: Scope): LiveHolder[] {
  return [...groupBy(scope.topology.interfaces, ({ machine }) => machine)].flatMap(([id, [first]]) => {
    if (!id || !first) return [];
    const name = resourceGroupOf(first.id) || first.name === first.id ? lastSegment(id) : first.name;
    return { ...fromInterface(first, scope), id, name };
  });
}

const LISTS: Readonly<Record<HolderKind, (scope: Scope) => LiveHolder[]>> = {
  instance: listInstances,
  interface: (scope) => scope.topology.interfaces.map((each) => fromInterface(each, scope)),
  subnet: (scope) => [...scope.topology.subnets.values()].map((each) => fromSubnet(each, scope)),
  balancer: (scope) =>
    (cloudOf(scope.id)?.balancersHaveInterfaces ? scope.topology.balancers : []).map((each) => ({
      ...each,
      carrier: each.id,
      takesOne: false,
      ranges: Ranges.NONE,
    })),
  database: (scope) =>
    scope.topology.interfaces.filter(({ database }) => database).map((each) => fromInterface(each, scope)),
};

const indexOf = memoiseWeak((scope: Scope) => memoise((kind: HolderKind) => new ResourceIndex(LISTS[kind](scope))));

const byAddress = memoiseWeak((index: ResourceIndex<LiveHolder>) =>
  [IPV4, IPV6].map((family) => groupBy(index.all, ({ ranges }) => ranges.intersect(family).edges.join())),
);

function canTake(holder: LiveHolder, firewall: Firewall): boolean {
  if (firewall.kind === "network-security-group")
    return !holder.region || !firewall.region || holder.region === firewall.region;
  if (firewall.kind !== (holder.kind === "subnet" ? "network-acl" : "security-group")) return false;
  // A firewall that a preview creates may have no known VPC.
  return firewall.networks.length === 0 || shareNetwork(holder, firewall);
}

/** What fits the holder and could take the firewall. An id needs no firewall to go by. */
export function findHolders(holder: Holder, scope: Scope, firewall?: Firewall): LiveHolder[] {
  const index = indexOf(scope)(holder.kind);
  const address = holder.address === undefined ? undefined : (tryCidr(holder.address)?.edges.join() ?? "none");
  const atAddress = address === undefined ? undefined : byAddress(index).flatMap((all) => all.get(address) ?? []);
  const fits = (each: LiveHolder): boolean =>
    (!atAddress || atAddress.includes(each)) && (firewall ? canTake(each, firewall) : hasId(holder));
  if (holder.matches.length === 0) return (atAddress ?? []).filter(fits);
  for (const match of holder.matches) {
    // Azure's names are unique only in a resource group. Where code does not name one, it is taken to be the NSG's.
    const needsGroup = firewall && holder.declaredAs && !match.id && !match.resourceGroup;
    const isNear = ({ id }: LiveHolder): boolean => !needsGroup || resourceGroupOf(id) === resourceGroupOf(firewall.id);
    const found = index.find(match).filter((each) => fits(each) && isNear(each));
    if (found.length > 0) return found;
  }
  return [];
}
