// Parses the two endpoints and the service of a query.
import type { EstateIndex } from "../../analysis/estate-index.ts";
import type { Balancer } from "../../model/balancer.ts";
import type { NatGateway, Scope } from "../../model/estate.ts";
import { type Firewall, isGroup } from "../../model/firewall.ts";
import { gatewayAddresses } from "../../model/gateway.ts";
import { lastSegment, type Named } from "../../model/resource.ts";
import { flattenPeers, type RulePeer } from "../../model/rule.ts";
import { PUBLIC, tryCidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { hasPorts, ICMP, isIcmp, parseIcmpTypes, parsePorts, parseProtocol } from "../../packets/service.ts";
import { firstNonEmpty, groupAlike, groupBy, present, unique, uniqueBy } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import { listOf } from "../../util/words.ts";
import { type Endpoint, publicAddressOf, splitFamilies } from "../endpoint.ts";
import { mapOf, type NetworkMap } from "../network-map.ts";
import { findEndsAt } from "../walk.ts";

export interface QueryService {
  readonly protocol: number;
  /** For ICMP, type * 256 + code. */
  readonly port: number;
  /** The ports that the client may send from, if not all. */
  readonly sourcePorts?: Ranges;
}

export type QueryEndpoint =
  | { readonly kind: "internet" }
  | { readonly kind: "addresses"; readonly addresses: Ranges }
  | { readonly kind: "nat"; readonly gateway: NatGateway }
  /** `address` is set where the query named one of the balancer's addresses. */
  | { readonly kind: "balancer"; readonly balancer: Balancer; readonly map: NetworkMap; readonly address?: Ranges }
  /** A group of which no member is known. */
  | { readonly kind: "rules"; readonly firewall: Firewall; readonly map: NetworkMap }
  /** `by` is set where the query named one of the host's addresses; only that address is then used. */
  | { readonly kind: "ends"; readonly ends: readonly Endpoint[]; readonly by?: "public" | "private" };

/** `tcp/22`, `22`, `udp/53`, `icmp`, `icmp/3/4` or `esp`. */
export function parseService(text: string): QueryService {
  const [head = "", ...rest] = (/^\s*\d+\s*$/.test(text) ? `tcp/${text}` : text).split(/[/:]/);
  const protocol = parseProtocol(head);
  const tail = rest.join("/");
  const refusal = new InputError(`"${text}" is not one service: write it as tcp/22, udp/53 or icmp`);
  if (protocol === "all") throw refusal;
  const echo = protocol === ICMP ? 8 : 128;
  if (isIcmp(protocol)) return { protocol, port: Number(parseIcmpTypes(tail || echo).edges[0]) };
  if (!hasPorts(protocol)) return { protocol, port: 0 };
  if (!/^\s*\d+\s*$/.test(tail)) throw refusal;
  return { protocol, port: Number(parsePorts(tail).edges[0]) };
}

interface Hit {
  readonly id: string;
  readonly label: string;
  readonly endpoint: QueryEndpoint;
}

type Finder = (map: NetworkMap, isWanted: (named: Named) => boolean) => Hit[];

function hit({ id, name }: Named, noun: string, { scope }: NetworkMap, endpoint: QueryEndpoint): Hit {
  return { id, label: `${noun} ${name}${name === id ? "" : ` (${id})`} in ${scope.id}`, endpoint };
}

function balancerHits(balancers: readonly Balancer[], map: NetworkMap, address?: Ranges): Hit[] {
  return balancers.map((balancer) => hit(balancer, "load balancer", map, { kind: "balancer", balancer, map, address }));
}

function groupEndpoint(firewall: Firewall, map: NetworkMap): QueryEndpoint {
  const ends = map.endsBehind(firewall.id);
  return ends.length > 0 ? { kind: "ends", ends } : { kind: "rules", firewall, map };
}

function lastPart(id: string): Named {
  return { id, name: lastSegment(id) };
}

const FINDERS: Readonly<Record<string, Finder>> = {
  group: (map, isWanted) =>
    map.scope.firewalls
      .filter((each) => isGroup(each) && isWanted(each))
      .map((each) => hit(each, "group", map, groupEndpoint(each, map))),
  asg(map, isWanted) {
    const members = map.scope.topology.interfaces.flatMap((each) =>
      each.addresses.flatMap(({ applicationGroups }, index) =>
        applicationGroups.filter((id) => isWanted(lastPart(id))).map((id) => ({ id, end: map.endsOf(each)[index] })),
      ),
    );
    return [...groupBy(members, ({ id }) => id)].map(([id, own]) =>
      hit(lastPart(id), "application security group", map, { kind: "ends", ends: present(own.map(({ end }) => end)) }),
    );
  },
  interface(map, isWanted) {
    const own = map.scope.topology.interfaces.filter(
      (each) => isWanted(each) || (each.machine && isWanted(lastPart(each.machine))),
    );
    return groupAlike(own, (each) => (isWanted(each) ? each.id : each.machine)).map((same) =>
      hit(same[0], "interface", map, { kind: "ends", ends: same.flatMap((each) => map.endsOf(each)) }),
    );
  },
  lb: (map, isWanted) => balancerHits(map.balancers().filter(isWanted), map),
  nat: (map, isWanted) =>
    map.scope.natGateways
      // A firewall or an appliance goes by its name as a front end or an interface.
      .filter((each) => each.active && isWanted(each) && (each.kind === "nat-gateway" || each.kind === "load-balancer"))
      .map((gateway) => hit(gateway, "NAT gateway", map, { kind: "nat", gateway })),
};

function findByAddress(address: Ranges, map: NetworkMap): Hit[] {
  const { interfaces } = map.scope.topology;
  const isPublic = (each: Pick<Endpoint, "public">): boolean => publicAddressOf(each)?.equals(address) ?? false;
  const fronts = map
    .balancers()
    .filter(
      (each) =>
        each.interfaces.some(({ addresses }) => addresses.some((own) => isPublic(own) || own.ranges.equals(address))) ||
        each.listeners?.some(({ frontend }) => frontend?.address?.equals(address)),
    );
  if (fronts.length > 0) return balancerHits(fronts, map, address);
  const publicly = interfaces.filter((each) => each.role === "host" && each.addresses.some(isPublic));
  const ends = unique([...map.endsAt(address), ...publicly.flatMap((each) => map.endsOf(each)).filter(isPublic)]);
  return ends.map((end) => {
    const by = end.addresses.covers(address) ? "private" : "public";
    // A global IPv6 address is both.
    const endpoint: QueryEndpoint = { kind: "ends", ends: [end], by: end.family === "ipv6" ? undefined : by };
    return hit({ id: end.id ?? end.name, name: end.name }, "interface", map, endpoint);
  });
}

/** A destination that is a NAT gateway's address, or a front end's that has no listener, is no outside host. */
function holdersOf(address: Ranges, map: NetworkMap): readonly Hit[] {
  const gateways = map.scope.natGateways
    .filter((each) => each.kind === "nat-gateway" && each.active && gatewayAddresses(each).covers(address))
    .map((gateway) => hit(gateway, "NAT gateway", map, { kind: "nat", gateway }));
  const frontEnds = map
    .balancers()
    .filter(({ frontends }) => frontends?.some((each) => each.public && each.address?.equals(address)));
  return [...gateways, ...balancerHits(frontEnds, map, address)];
}

function findByName(text: string, maps: readonly NetworkMap[]): Hit[] {
  const [, prefix = "", rest = text] = /^(group|nsg|asg|interface|lb|nat):(.*)$/is.exec(text) ?? [];
  const kind = prefix.toLowerCase().replace("nsg", "group");
  const wanted = rest.trim().toLowerCase();
  const isWanted = ({ id, name }: Named): boolean => id.toLowerCase() === wanted || name.toLowerCase() === wanted;
  const finders = Object.entries(FINDERS).filter(([key]) => !kind || key === kind);
  return maps.flatMap((map) => finders.flatMap(([, find]) => find(map, isWanted)));
}

interface Names {
  readonly scopes: readonly Scope[];
  readonly estate: EstateIndex;
  readonly addressSets: readonly RulePeer[];
}

/** Of several holders of one address, those that the senders' routes lead to. */
function routedTo(hits: readonly Hit[], address: Ranges, sources: readonly QueryEndpoint[]): readonly Hit[] {
  const senders = sources.flatMap((source) => (source.kind === "ends" && hits.length > 1 ? source.ends : []));
  const reached = uniqueBy(senders, ({ subnet }) => subnet).flatMap((from) => findEndsAt(from, address));
  return firstNonEmpty(
    hits.filter(({ id }) => reached.some((end) => end.id === id)),
    hits,
  );
}

/** The Internet, an address or block, or something of the estate by its name or id. */
function findEndpoint(written: string, { scopes, estate }: Names, sources: readonly QueryEndpoint[]): QueryEndpoint {
  const text = written.trim();
  if (/^(internet|any|\*|0\.0\.0\.0\/0)$/i.test(text)) return { kind: "internet" };
  const maps = scopes.map((scope) => mapOf(scope, estate));
  const addresses = tryCidr(text);
  const at = (address: Ranges): Hit[] =>
    firstNonEmpty(
      maps.flatMap((map) => findByAddress(address, map)),
      sources.length > 0 ? maps.flatMap((map) => holdersOf(address, map)) : [],
    ).slice();
  const all = addresses ? at(addresses) : findByName(text, maps);
  // The owner of a shared VPC sees its participants' groups and interfaces too.
  all.sort((a, b) => Number(a.endpoint.kind === "ends") - Number(b.endpoint.kind === "ends"));
  const distinct = uniqueBy(all, ({ id }) => id);
  const hits = addresses ? routedTo(distinct, addresses, sources) : distinct;
  const labels = hits.map(({ label }) => label);
  if (hits.length > 1) throw new InputError(`"${text}" could be ${listOf(labels, 6)}: give the id of one`);
  if (hits[0]) return hits[0].endpoint;
  if (addresses) return { kind: "addresses", addresses };
  throw new InputError(
    `nothing that was read is named "${text}": give internet, an address, a name from the baseline's addresses, or group:, asg:, interface:, lb: or nat: with a name or id`,
  );
}

/** As `findEndpoint`, or the entries of a name under the baseline's `addresses`. `sources` is given for a destination. */
export function findEndpoints(written: string, names: Names, sources: readonly QueryEndpoint[] = []): QueryEndpoint[] {
  const entries = unique(
    flattenPeers(names.addressSets.filter(({ text }) => text === written.trim())).map(({ text }) => text),
  );
  const found = firstNonEmpty(entries, [written]).map((text) => findEndpoint(text, names, sources));
  const addresses = Ranges.union(found.flatMap((each) => (each.kind === "addresses" ? each.addresses : [])));
  const outside = splitFamilies(addresses)
    .flatMap((own) => [own.intersect(PUBLIC), own.subtract(PUBLIC)])
    .filter((each) => !each.isEmpty());
  return [
    ...found.filter(({ kind }) => kind !== "addresses"),
    ...outside.map((own): QueryEndpoint => ({ kind: "addresses", addresses: own })),
  ];
}
