// Reads the two ends and the service of a question.

import type { Balancer } from "../../model/balancer.ts";
import type { NatGateway, Scope } from "../../model/estate.ts";
import { type Firewall, isGroup } from "../../model/firewall.ts";
import type { Named } from "../../model/resource.ts";
import { cidrs, tryCidr } from "../../packets/address.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { hasPorts, ICMP, isIcmp, parseIcmpTypes, parsePorts, parseProtocol } from "../../packets/service.ts";
import { groupBy, present, unique, uniqueBy } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import { listOf } from "../../util/words.ts";
import type { End } from "../end.ts";
import { mapOf, type NetworkMap } from "../map.ts";

export interface Asked {
  readonly protocol: number;
  /** For ICMP, type * 256 + code. */
  readonly port: number;
}

export type Side =
  | { readonly kind: "internet" }
  | { readonly kind: "addresses"; readonly addresses: Ranges }
  | { readonly kind: "nat"; readonly gateway: NatGateway }
  | { readonly kind: "balancer"; readonly balancer: Balancer; readonly map: NetworkMap }
  /** A group of which no member is known. */
  | { readonly kind: "rules"; readonly firewall: Firewall; readonly map: NetworkMap }
  /** `by` is set where it was named by one of its addresses, which then is the one that is used. */
  | { readonly kind: "ends"; readonly ends: readonly End[]; readonly by?: "public" | "private" };

/** `tcp/22`, `22`, `udp/53`, `icmp`, `icmp/3/4` or `esp`. */
export function parseService(text: string): Asked {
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
  readonly side: Side;
}

type Finder = (map: NetworkMap, isIt: (named: Named) => boolean) => Hit[];

function hit({ id, name }: Named, noun: string, { scope }: NetworkMap, side: Side): Hit {
  return { id, label: `${noun} ${name}${name === id ? "" : ` (${id})`} in ${scope.id}`, side };
}

function membersOf(firewall: Firewall, map: NetworkMap): Side {
  const ends = map.endsBehind(firewall.id);
  return ends.length > 0 ? { kind: "ends", ends } : { kind: "rules", firewall, map };
}

function lastPart(id: string): Named {
  return { id, name: id.split("/").at(-1) ?? id };
}

const FINDERS: Readonly<Record<string, Finder>> = {
  group: (map, isIt) =>
    map.scope.firewalls
      .filter((each) => isGroup(each) && isIt(each))
      .map((each) => hit(each, "group", map, membersOf(each, map))),
  asg(map, isIt) {
    const members = map.scope.topology.interfaces.flatMap((each) =>
      each.addresses.flatMap(({ applicationGroups }, index) =>
        applicationGroups.filter((id) => isIt(lastPart(id))).map((id) => ({ id, end: map.endsOf(each)[index] })),
      ),
    );
    return [...groupBy(members, ({ id }) => id)].map(([id, own]) =>
      hit(lastPart(id), "application security group", map, { kind: "ends", ends: present(own.map(({ end }) => end)) }),
    );
  },
  interface(map, isIt) {
    const own = map.scope.topology.interfaces.filter(
      (each) => isIt(each) || (each.machine && isIt(lastPart(each.machine))),
    );
    return [...groupBy(own, (each) => (isIt(each) ? each.id : each.machine)).values()].flatMap((same) =>
      same
        .slice(0, 1)
        .map((first) => hit(first, "interface", map, { kind: "ends", ends: same.flatMap((each) => map.endsOf(each)) })),
    );
  },
  lb: (map, isIt) =>
    map.scope.topology.balancers
      .filter(isIt)
      .map((balancer) => hit(balancer, "load balancer", map, { kind: "balancer", balancer, map })),
  nat: (map, isIt) =>
    map.scope.natGateways
      .filter((each) => each.active && isIt(each))
      .map((gateway) => hit(gateway, "NAT gateway", map, { kind: "nat", gateway })),
};

export function addressesOf({ addresses }: NatGateway): Ranges {
  return cidrs(addresses.filter(({ state }) => state !== "gone").map(({ cidr }) => cidr));
}

function holdersOf(address: Ranges, map: NetworkMap): Hit[] {
  const { interfaces, balancers } = map.scope.topology;
  const isPublic = ({ public: side }: Pick<End, "public">): boolean =>
    Boolean(side && tryCidr(side.text)?.equals(address));
  const fronts = balancers.filter(
    (each) =>
      each.interfaces.some(({ addresses }) => addresses.some((own) => isPublic(own) || own.ranges.equals(address))) ||
      each.listeners?.some(({ frontend }) => frontend?.address?.equals(address)),
  );
  if (fronts.length > 0)
    return fronts.map((balancer) => hit(balancer, "load balancer", map, { kind: "balancer", balancer, map }));
  const publicly = interfaces.filter((each) => each.role === "host" && each.addresses.some(isPublic));
  const ends = unique([...map.endsAt(address), ...publicly.flatMap((each) => map.endsOf(each)).filter(isPublic)]);
  return ends.map((end) => {
    const by = end.addresses.covers(address) ? "private" : "public";
    // A global IPv6 address is both.
    const side: Side = { kind: "ends", ends: [end], by: end.family === "ipv6" ? undefined : by };
    return hit({ id: end.id ?? end.name, name: end.name }, "interface", map, side);
  });
}

function hitsFor(text: string, maps: readonly NetworkMap[]): Hit[] {
  const [, prefix = "", rest = text] = /^(group|nsg|asg|interface|lb|nat):(.*)$/is.exec(text) ?? [];
  const kind = prefix.toLowerCase().replace("nsg", "group");
  const wanted = rest.trim().toLowerCase();
  const isIt = ({ id, name }: Named): boolean => id.toLowerCase() === wanted || name.toLowerCase() === wanted;
  const finders = Object.entries(FINDERS).filter(([key]) => !kind || key === kind);
  return maps.flatMap((map) => finders.flatMap(([, find]) => find(map, isIt)));
}

/** The Internet, an address or block, or something of the estate by its name or id. */
export function findSide(written: string, scopes: readonly Scope[]): Side {
  const text = written.trim();
  if (/^(internet|any|\*|0\.0\.0\.0\/0)$/i.test(text)) return { kind: "internet" };
  const maps = scopes.map(mapOf);
  const addresses = tryCidr(text);
  const all = addresses ? maps.flatMap((map) => holdersOf(addresses, map)) : hitsFor(text, maps);
  // The owner of a shared VPC sees its participants' groups and interfaces too.
  const hits = uniqueBy(
    all.sort((a, b) => Number(a.side.kind === "ends") - Number(b.side.kind === "ends")),
    ({ id }) => id,
  );
  const [first] = hits;
  if (hits.length > 1)
    throw new InputError(
      `"${text}" could be ${listOf(
        hits.map(({ label }) => label),
        6,
      )}: give the id of one`,
    );
  if (first) return first.side;
  if (addresses) return { kind: "addresses", addresses };
  throw new InputError(
    `nothing that was read goes by "${text}": give internet, an address, or group:, asg:, interface:, lb: or nat: with a name or id`,
  );
}
