// NAT instances and appliances: the machines that default routes lead to, as gateways.
import type { NatAddress, NatGateway } from "../model/estate.ts";
import { isDefaultRoute, type NetworkInterface, type Route, type Subnet, type Topology } from "../model/network.ts";
import { lastSegment, type Named } from "../model/resource.ts";
import { canonicalCidr, IPV4, tryCidr } from "../packets/address.ts";
import { groupBy, present, unique } from "../util/collections.ts";

/** An interface that routes hand packets to. */
export interface Appliance {
  readonly entry: NetworkInterface;
  readonly nextHops: readonly string[];
  readonly inUse: boolean | undefined;
  readonly presumed?: boolean;
}

/** A subnet's routes that carry most of the Internet's IPv4 addresses, less a default that Azure's user overrode. */
export function defaultRoutesOf({ routeTable }: Subnet): Route[] {
  const all = (routeTable?.routes ?? []).filter((route) => route.ranges?.overlaps(IPV4) && isDefaultRoute(route));
  const last = all.findIndex(({ ranges }) => ranges?.covers(IPV4));
  return last < 0 ? all : all.slice(0, last + 1);
}

/** Whether the Internet may be reached straight from a subnet. It may, where the routes were not read. */
export function mayLeadOut(subnet: Subnet | undefined): boolean {
  return !subnet?.routeTable || defaultRoutesOf(subnet).some(({ kind }) => kind === "internet");
}

/** An interface masquerades as its first address. Which interface an appliance sends from, only its own settings say. */
function addressesOf(outer: readonly NetworkInterface[]): Pick<NatGateway, "addresses" | "gap"> {
  const held = outer.flatMap(({ addresses }) =>
    addresses.flatMap((own, index) =>
      own.public && IPV4.overlaps(own.ranges) ? [{ ...own.public, isFirst: index === 0 }] : [],
    ),
  );
  const known = held.filter(({ text }) => tryCidr(text));
  const likely = held.length === 1 ? held : held.filter(({ isFirst }) => isFirst);
  const addresses = known.map(
    (each): NatAddress => ({
      cidr: canonicalCidr(each.text),
      state: likely.length === 1 && likely[0] === each ? "active" : "spare",
    }),
  );
  const unknown = held.find((each) => !known.includes(each));
  if (unknown) return { addresses, gap: unknown.uncertainty ? "unallocated" : "unread" };
  return { addresses, gap: held.length > 0 && likely.length !== 1 ? "ambiguous" : undefined };
}

function machineOf({ machine }: NetworkInterface): Named[] {
  return machine ? [{ id: machine, name: lastSegment(machine) }] : [];
}

/**
 * Adds the appliances that have a public address to `gateways`. On Azure a subnet's NAT gateway comes before a
 * machine's own address, so an appliance behind one adds to that gateway instead.
 */
export function withAppliances(
  gateways: readonly NatGateway[],
  appliances: readonly Appliance[],
  scope: string,
  { interfaces, subnets, networks }: Topology,
): NatGateway[] {
  if (appliances.length === 0) return [...gateways];
  const keyOf = ({ machine, id }: NetworkInterface): string => machine ?? id;
  const byMachine = groupBy(interfaces, keyOf);
  const subnetOf = ({ subnet }: NetworkInterface): Subnet | undefined => subnets.get(subnet ?? "");
  const named = (id: string, all: ReadonlyMap<string, Named>): Named => ({ id, name: all.get(id)?.name ?? id });
  const all = new Map(gateways.map((each) => [each.id, each]));
  for (const [machine, same] of groupBy(appliances, ({ entry }) => keyOf(entry))) {
    const { entry } = same[0] as Appliance;
    const nextHops = unique(same.flatMap((each) => each.nextHops));
    const outer = (byMachine.get(machine) ?? []).filter((each) => mayLeadOut(subnetOf(each)));
    const own = addressesOf(outer.filter((each) => !subnetOf(each)?.natGateway));
    const [via, ...others] = unique(present(outer.map((each) => subnetOf(each)?.natGateway)));
    const through = all.get(via ?? "");
    if (own.addresses.length > 0 || own.gap) {
      const isUncertain = via !== undefined && own.gap !== "unread";
      all.set(entry.id, {
        kind: "nat-instance",
        id: entry.id,
        name: entry.name,
        scope,
        tags: entry.tags,
        networks: present([entry.network]).map((id) => named(id, networks)),
        subnets: unique(present([entry, ...outer].map(({ subnet }) => subnet))).map((id) => named(id, subnets)),
        aliases: machineOf(entry),
        active: true,
        ...own,
        ...(isUncertain && { gap: "ambiguous", addresses: own.addresses.map((each) => ({ ...each, state: "spare" })) }),
        nextHops,
        inUse: same.some(({ inUse }) => inUse) || (same.every(({ inUse }) => inUse === false) ? false : undefined),
        presumed: same.every(({ presumed }) => presumed) || undefined,
      });
    } else if (through && others.length === 0) {
      all.set(through.id, {
        ...through,
        aliases: [...(through.aliases ?? []), { id: entry.id, name: entry.name }, ...machineOf(entry)],
        nextHops: [...(through.nextHops ?? []), ...nextHops],
      });
    }
  }
  return [...all.values()];
}
