// The way from a host out to an address, and the address that it then has.
import type { NatGateway } from "../../model/estate.ts";
import type { Hop } from "../../model/report.ts";
import { PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import type { Point, Ranges } from "../../packets/ranges.ts";
import { listOf } from "../../util/words.ts";
import { type End, outsider } from "../end.ts";
import { gatesOut, subnetGates } from "../firewalls.ts";
import { fact, type Gate, only } from "../gate.ts";
import { blockGates } from "../internet.ts";
import { Passage } from "../passage.ts";
import { BEYOND, type Outcomes, routeGate, routeTo } from "../routes.ts";
import { type Asked, addressesOf } from "./question.ts";

export interface Departure {
  readonly hops: readonly Hop[];
  /** The public addresses that it leaves with. Undefined where those are not known. */
  readonly addresses?: Ranges;
}

export function natHop(gateway: NatGateway): Hop {
  const addresses = toAddresses(addressesOf(gateway));
  const hop = { kind: gateway.kind, id: gateway.id, name: gateway.name };
  return addresses.length > 0
    ? { ...hop, outcome: "passes", detail: `it sends from ${listOf(addresses)}` }
    : { ...hop, outcome: "unknown", detail: "its addresses are not known" };
}

/** On Azure a subnet's NAT gateway comes before a host's own address, and that before a balancer's outbound rules. */
function gatewayOf({ map, subnet, public: own }: End, destination: Point): NatGateway | undefined {
  const gateways = map?.scope.natGateways.filter(({ active }) => active) ?? [];
  const route = routeTo(subnet?.routeTable, destination);
  if (map?.cloud === "aws") return gateways.find(({ id }) => id === route?.target);
  const serving =
    route?.kind === "internet" ? gateways.filter(({ subnets }) => subnets.some(({ id }) => id === subnet?.id)) : [];
  return serving.find(({ kind }) => kind === "nat-gateway") ?? (own ? undefined : serving[0]);
}

interface Translation {
  readonly gates: readonly Gate[];
  readonly addresses?: Ranges;
}

/** On AWS the packet crosses the gateway's own subnet too, with its ACL and its routes. */
function throughGateway(gateway: NatGateway, from: End, to: End): Translation {
  const known = addressesOf(gateway);
  const addresses = known.isEmpty() ? undefined : known;
  const subnet = from.map?.cloud === "aws" ? from.map.subnet(gateway.subnets[0]?.id) : undefined;
  if (!subnet) return { gates: [fact(natHop(gateway))], addresses };
  const nat = { ...from, subnet };
  const gates = [
    ...subnetGates("ingress", nat, from),
    fact(natHop(gateway)),
    ...subnetGates("egress", nat, to),
    routeGate(nat, "destination", { internet: "passes", appliance: "unknown" }),
    ...blockGates(nat, "publicEgress"),
  ];
  return { gates, addresses };
}

function ownAddressHop({ name, map, public: own }: End): Hop {
  const hop = { kind: "public-address", name: own?.text ?? `of ${name}` };
  if (own) return { ...hop, outcome: "passes", detail: "it sends from this address" };
  return map?.cloud === "aws"
    ? { ...hop, outcome: "blocks", detail: "an Internet gateway needs one, and there is none" }
    : { ...hop, outcome: "unknown", detail: "it has none, and default outbound access is not modelled" };
}

function translation(from: End, destination: Point): Translation {
  const gateway = gatewayOf(from, destination);
  if (gateway) return throughGateway(gateway, from, outsider(only(destination)));
  const route = routeTo(from.subnet?.routeTable, destination);
  if (route?.kind === "nat")
    return {
      gates: [fact({ kind: "nat-gateway", name: route.target, outcome: "unknown", detail: "it was not read" })],
    };
  if (route?.kind !== "internet" && route?.kind !== "egress-only") return { gates: [] };
  const blocks = blockGates(from, route.kind === "internet" ? "publicAccess" : "publicEgress");
  return { gates: [fact(ownAddressHop(from)), ...blocks], addresses: from.public && tryCidr(from.public.text) };
}

const TO_PUBLIC: Outcomes = {
  ...BEYOND,
  internet: "passes",
  nat: "passes",
  "egress-only": "passes",
  peering: "passes",
  local: "passes",
};
const TO_PRIVATE: Outcomes = { ...BEYOND, peering: "passes", local: "passes" };

export function departure(from: End, destination: Point, { protocol, port }: Asked): Departure {
  const to = outsider(only(destination));
  const isPublic = PUBLIC.has(destination);
  const { gates, addresses } = isPublic ? translation(from, destination) : { gates: [], addresses: undefined };
  const route = routeGate(from, "destination", isPublic ? TO_PUBLIC : TO_PRIVATE);
  const passage = new Passage([...gatesOut(from, to), route, ...gates], from.addresses, to);
  return { hops: passage.hopsFrom(from.addresses.edges[0] ?? 0, protocol, port), addresses };
}
