// The path from a host out to addresses, and the public addresses that it leaves with.
import type { NatGateway } from "../model/estate.ts";
import { gatewayAddresses } from "../model/gateway.ts";
import type { Hop } from "../model/report.ts";
import { toAddresses } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import { firewallExit } from "./azure-firewall/exit.ts";
import { forked } from "./compose.ts";
import { type Endpoint, publicAddressOf } from "./endpoint.ts";
import { fixedHop, type HopFilter, hopAt, unknownHop } from "./hop-filter.ts";
import { publicAccessFilters } from "./internet.ts";
import { Path } from "./path.ts";
import { RoundTrip } from "./round-trip.ts";
import { findRoutedPaths, type RoutedPath } from "./walk.ts";

interface EgressPath {
  readonly path: Path;
  /** The public addresses that the packet may leave with. Undefined where those are not known. */
  readonly addresses?: Ranges;
}

export interface Exit {
  readonly filters: readonly HopFilter[];
  readonly addresses?: Ranges;
  /** No gateway translates the packet. */
  readonly isDirect?: boolean;
}

export function natHop(gateway: NatGateway): Hop {
  const addresses = toAddresses(gatewayAddresses(gateway));
  if (addresses.length === 0) return hopAt(gateway, "unknown", "its addresses are not known");
  return hopAt(gateway, "passes", `it sends from ${listOf(addresses)}`);
}

/** On Azure a subnet's NAT gateway comes before a host's own address, and that before a balancer's outbound rules. */
function findSubnetGateway({ map, subnet, public: own }: Endpoint): NatGateway | undefined {
  const all = !map || map.traits?.hasInternetGateways ? [] : map.scope.natGateways;
  const gateways = all.filter(({ kind }) => kind === "nat-gateway" || kind === "load-balancer");
  const serving = gateways.filter(({ active, subnets }) => active && subnets.some(({ id }) => id === subnet?.id));
  return serving.find(({ kind }) => kind === "nat-gateway") ?? (own || subnet?.natGateway ? undefined : serving[0]);
}

function ownAddressHop({ name, map, public: own }: Endpoint): Hop {
  const hop = { kind: "public-address", name: own?.text ?? `of ${name}` };
  if (own) return { ...hop, outcome: "passes", detail: "it sends from this address" };
  return map?.traits?.hasInternetGateways
    ? { ...hop, outcome: "blocks", detail: "an Internet gateway needs one, and there is none" }
    : { ...hop, outcome: "unknown", detail: "it has none, and default outbound access is not modelled" };
}

export function exitOf(from: Endpoint, { end, steps, routes, last }: RoutedPath): Exit {
  if (end.kind === "unknown") return { filters: [], addresses: end.addresses };
  if (end.kind !== "internet") return { filters: [] };
  if (end.addresses) return { filters: [], addresses: end.addresses };
  const sender = steps.findLast(({ source }) => source)?.source ?? from;
  const nat = sender.kind === "nat-gateway" ? sender.map?.estate.find("sourceNat", sender.id ?? "")[0] : undefined;
  if (nat?.item.public) return { filters: publicAccessFilters(sender, "publicEgress"), addresses: nat.item.public };
  if (last && !last.map.traits?.hasInternetGateways && last.subnet.id !== sender.subnet?.id)
    return {
      filters: [fixedHop(unknownHop("public-address", `of ${sender.name}`, "the firewall does not translate it"))],
    };
  const gateway = findSubnetGateway(sender);
  if (gateway) return { filters: [fixedHop(natHop(gateway))], addresses: gatewayAddresses(gateway) };
  if (sender.subnet?.natGateway) return { filters: [fixedHop(unknownHop("nat-gateway", `of ${sender.subnet.name}`))] };
  if (sender.kind === "azure-firewall") {
    const { hop, addresses } = firewallExit(sender);
    return { filters: [fixedHop(hop)], addresses };
  }
  const blocks = publicAccessFilters(sender, routes.at(-1) === "egress-only" ? "publicEgress" : "publicAccess");
  return {
    isDirect: true,
    filters: [fixedHop(ownAddressHop(sender)), ...blocks],
    addresses: publicAddressOf(sender),
  };
}

/** `to` is external. Behind a hub, the packet leaves by the hub's addresses. */
export function findEgressPath(from: Endpoint, to: Endpoint): EgressPath {
  const trip = new RoundTrip(to);
  const ways = findRoutedPaths(from, to).map((routedPath) => ({ routedPath, ...exitOf(from, routedPath) }));
  const branches = ways.map(({ routedPath, filters }) => ({
    packets: PacketSet.of({ destination: routedPath.addresses }),
    filters: trip.along(from, routedPath, filters),
  }));
  const sources = ways.filter(({ routedPath }) => routedPath.end.kind !== "dropped").map(({ addresses }) => addresses);
  const isKnown = sources.length > 0 && sources.every((each) => each && !each.isEmpty());
  const path = new Path(forked(branches), from.addresses, to);
  return { path, addresses: isKnown ? Ranges.union(present(sources)) : undefined };
}
