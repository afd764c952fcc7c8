// The path from a host out to an address, and the source address after NAT.
import type { NatGateway } from "../../model/estate.ts";
import type { Hop } from "../../model/report.ts";
import { PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import type { Point, Ranges } from "../../packets/ranges.ts";
import { listOf } from "../../util/words.ts";
import { type Endpoint, externalEndpoint, pointRange } from "../endpoint.ts";
import { egressFilters, subnetFilters } from "../firewall-filters.ts";
import { fixedHop, type HopFilter, hopAt, unknownHop } from "../hop-filter.ts";
import { publicAccessFilters } from "../internet.ts";
import { Path } from "../path.ts";
import { findRoute, type RouteOutcomes, routeFilter, UNFOLLOWED } from "../routes.ts";
import { gatewayAddresses, type QueryService } from "./query.ts";

interface EgressPath {
  readonly hops: readonly Hop[];
  /** The public addresses that the packet leaves with. Undefined where those are not known. */
  readonly addresses?: Ranges;
}

export function natHop(gateway: NatGateway): Hop {
  const addresses = toAddresses(gatewayAddresses(gateway));
  if (addresses.length === 0) return hopAt(gateway, "unknown", "its addresses are not known");
  return hopAt(gateway, "passes", `it sends from ${listOf(addresses)}`);
}

/** On Azure a subnet's NAT gateway comes before a host's own address, and that before a balancer's outbound rules. */
function findGateway({ map, subnet, public: own }: Endpoint, destination: Point): NatGateway | undefined {
  const gateways = map?.scope.natGateways.filter(({ active }) => active) ?? [];
  const route = findRoute(subnet?.routeTable, destination);
  if (map?.cloud === "aws") return gateways.find(({ id }) => id === route?.target);
  const serving =
    route?.kind === "internet" ? gateways.filter(({ subnets }) => subnets.some(({ id }) => id === subnet?.id)) : [];
  return serving.find(({ kind }) => kind === "nat-gateway") ?? (own ? undefined : serving[0]);
}

interface Translation {
  readonly filters: readonly HopFilter[];
  readonly addresses?: Ranges;
}

/** On AWS the packet crosses the gateway's own subnet too, with its ACL and its routes. */
function throughGateway(gateway: NatGateway, from: Endpoint, to: Endpoint): Translation {
  const known = gatewayAddresses(gateway);
  const addresses = known.isEmpty() ? undefined : known;
  const subnet = from.map?.cloud === "aws" ? from.map.subnet(gateway.subnets[0]?.id) : undefined;
  if (!subnet) return { filters: [fixedHop(natHop(gateway))], addresses };
  const nat = { ...from, subnet };
  const filters = [
    ...subnetFilters("ingress", nat, from),
    fixedHop(natHop(gateway)),
    ...subnetFilters("egress", nat, to),
    routeFilter(nat, "destination", { internet: "passes", appliance: "unknown" }),
    ...publicAccessFilters(nat, "publicEgress"),
  ];
  return { filters, addresses };
}

function ownAddressHop({ name, map, public: own }: Endpoint): Hop {
  const hop = { kind: "public-address", name: own?.text ?? `of ${name}` };
  if (own) return { ...hop, outcome: "passes", detail: "it sends from this address" };
  return map?.cloud === "aws"
    ? { ...hop, outcome: "blocks", detail: "an Internet gateway needs one, and there is none" }
    : { ...hop, outcome: "unknown", detail: "it has none, and default outbound access is not modelled" };
}

function translate(from: Endpoint, destination: Point): Translation {
  const gateway = findGateway(from, destination);
  if (gateway) return throughGateway(gateway, from, externalEndpoint(pointRange(destination)));
  const route = findRoute(from.subnet?.routeTable, destination);
  if (route?.kind === "nat") return { filters: [fixedHop(unknownHop("nat-gateway", route.target))] };
  if (route?.kind !== "internet" && route?.kind !== "egress-only") return { filters: [] };
  const blocks = publicAccessFilters(from, route.kind === "internet" ? "publicAccess" : "publicEgress");
  return { filters: [fixedHop(ownAddressHop(from)), ...blocks], addresses: from.public && tryCidr(from.public.text) };
}

const TO_PRIVATE: RouteOutcomes = { ...UNFOLLOWED, peering: "passes", local: "passes" };
const TO_PUBLIC: RouteOutcomes = { ...TO_PRIVATE, internet: "passes", nat: "passes", "egress-only": "passes" };

export function findEgressPath(from: Endpoint, destination: Point, { protocol, port }: QueryService): EgressPath {
  const to = externalEndpoint(pointRange(destination));
  const isPublic = PUBLIC.has(destination);
  const { filters, addresses } = isPublic ? translate(from, destination) : { filters: [], addresses: undefined };
  const route = routeFilter(from, "destination", isPublic ? TO_PUBLIC : TO_PRIVATE);
  const path = new Path([...egressFilters(from, to), route, ...filters], from.addresses, to);
  return { hops: path.hopsFrom(from.addresses.edges[0] ?? 0, protocol, port), addresses };
}
