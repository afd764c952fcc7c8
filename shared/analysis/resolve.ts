// Gives the references of a baseline their values, as seen from one firewall.

import { parseScope } from "../model/cloud.ts";
import { allRules, type Firewall } from "../model/firewall.ts";
import { activeAddresses, couldBeNatAddress } from "../model/gateway.ts";
import type { ResourceIndex } from "../model/match.ts";
import { Policy } from "../model/policy.ts";
import { describeResource, type Resource } from "../model/resource.ts";
import { endpointsOf, flattenPeers, type Reference, type RulePeer } from "../model/rule.ts";
import { ADDRESSES, cidrs, countIpv4, countIpv6, IPV4, IPV6, toCidrs } from "../packets/address.ts";
import { GROUPS, membersOf } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { lazy, memoiseWeak } from "../util/cache.ts";
import { present, uniqueBy } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { CheckContext } from "./context.ts";
import { gatewayValue, groupValue, listValue, type PeerValue, unresolved } from "./peer-values.ts";
import { findReferenced, type RangedResource, type ReferenceIndex } from "./reference-index.ts";

const NOUNS: Record<Reference["kind"], string> = {
  self: "security group",
  group: "security group",
  asg: "application security group",
  list: "prefix list",
  nat: "NAT gateway",
  "public-ip": "public IP",
  network: "network",
  subnet: "subnet",
};

/** No cloud gives a network more than a /8 of IPv4 or a /44 of IPv6. */
function couldBeNetwork({ endpoints }: RulePeer): boolean {
  return ADDRESSES.covers(endpoints) && countIpv4(endpoints) <= 2 ** 24 && countIpv6(endpoints) <= 2 ** 84;
}

/** `"${var.ip}/32"` is a single host, whatever the variable's value. */
function hasKnownSize({ unresolved }: RulePeer): boolean {
  return unresolved?.prefixLength !== undefined;
}

/** Whether a block is no larger than one of this prefix length. A `/32` that may be IPv4 is no IPv6 network. */
function fitsPrefix({ endpoints }: RulePeer, length: number, possibly: Ranges): boolean {
  const [count, bits] = length <= 32 && possibly.overlaps(IPV4) ? [countIpv4, 32] : [countIpv6, 128];
  return count(endpoints) > 0 && count(endpoints) <= 2 ** (bits - length) && possibly.covers(endpoints);
}

const amongGroups = memoiseWeak(
  (reference: Reference): Reference => ({
    ...reference,
    matches: reference.matches.map((match) => ({ ...match, kind: ["security-group", "firewall"] })),
  }),
);

export class Resolver {
  readonly #references: ReferenceIndex;
  readonly #firewall: Firewall;

  readonly #livePeers = lazy(() =>
    flattenPeers(allRules(this.#firewall).flatMap(({ remote, local = [] }) => [...remote, ...local])),
  );

  /** An unresolved address may be any host that the live firewall names, but never a broad range. */
  readonly #hosts = lazy(() => endpointsOf(this.#livePeers().filter(couldBeNatAddress)));

  constructor(references: ReferenceIndex, firewall: Firewall) {
    this.#references = references;
    this.#firewall = firewall;
  }

  resolve(peer: RulePeer): RulePeer {
    // With no cloud to look in, an application security group is known by its name.
    if (peer.reference?.kind === "asg" && !peer.reference.union && this.#isLinted())
      return { ...peer, id: peer.text, endpoints: membersOf(peer.text) };
    if (peer.reference) {
      const resolved = Object.assign({}, peer, this.#resolveReference(peer.reference));
      const explainsNothing = peer.reference.unapplied && resolved.unresolved && !this.#isLinted();
      return explainsNothing ? { ...resolved, possibly: undefined } : resolved;
    }
    if (hasKnownSize(peer)) return this.#resolveBySize(peer);
    if (!peer.entries || !flattenPeers(peer.entries).some((each) => each.reference ?? hasKnownSize(each))) return peer;
    const entries = peer.entries.map((entry) => this.resolve(entry));
    const uncertain = present(entries.map(({ possibly }) => possibly));
    const possibly = uncertain.length > 0 ? Ranges.union(uncertain) : undefined;
    return { ...peer, entries, endpoints: endpointsOf(entries), possibly };
  }

  /** Even when unresolved, the local side of a rule is some of the hosts behind the firewall. */
  resolveLocal(peer: RulePeer): RulePeer {
    const resolved = this.resolve(peer);
    const isBlank = this.#isLinted() && resolved.unresolved && resolved.endpoints.isEmpty();
    return isBlank ? { ...resolved, endpoints: membersOf(peer.text) } : resolved;
  }

  /** An unknown block explains only the live ones that are no larger. `lint` judges its size by itself. */
  #resolveBySize(peer: RulePeer): RulePeer {
    const [length = 0, possibly = ADDRESSES] = [peer.unresolved?.prefixLength, peer.possibly];
    const isHost = length === (possibly.overlaps(IPV4) ? 32 : 128) || length === 128;
    if (this.#isLinted() && !isHost) return peer;
    return { ...peer, possibly: endpointsOf(this.#livePeers().filter((live) => fitsPrefix(live, length, possibly))) };
  }

  #isLinted(): boolean {
    return !parseScope(this.#firewall.scope).cloud;
  }

  #resolveReference(reference: Reference): PeerValue {
    const references = this.#references;
    switch (reference.kind) {
      case "self":
        return groupValue([this.#firewall]);
      case "group":
        return this.#resolveGroup(reference);
      case "asg":
        return this.#pick(references.applicationGroups(), reference, () => GROUPS, groupValue);
      case "list":
        return this.#pick(references.prefixLists(), reference, () => ADDRESSES, listValue);
      case "nat":
        return this.#resolveNat(reference);
      case "public-ip":
        return this.#resolvePublicIp(reference);
      case "network":
        return this.#resolveRanges(references.networks(), reference);
      case "subnet":
        return this.#resolveRanges(references.subnets(), reference);
    }
  }

  #resolveRanges(index: ResourceIndex<RangedResource>, reference: Reference): PeerValue {
    const family = reference.family ? { ipv4: IPV4, ipv6: IPV6 }[reference.family] : ADDRESSES;
    const possibly = (): Ranges => endpointsOf(this.#livePeers().filter(couldBeNetwork)).intersect(family);
    return this.#pick(index, reference, possibly, (hits) => {
      const all = Ranges.union(present(hits.map(({ ranges }) => ranges))).intersect(family);
      if (all.isEmpty()) return unresolved("its ranges were not read", possibly());
      // An attribute such as `cidr_block` is only one of a network's blocks.
      const own = this.#livePeers().filter(({ endpoints }) => reference.family && all.covers(endpoints));
      return own.length > 0 && toCidrs(all).length > 1 ? { possibly: all } : { endpoints: all };
    });
  }

  /** The public IP that the reference names counts first, as a gateway may have several. */
  #resolveNat(reference: Reference): PeerValue {
    const own =
      reference.address && this.#resolvePublicIp({ ...reference, kind: "public-ip", matches: reference.address });
    if (own?.gateways) return own;
    const whole = this.#pick(this.#references.natGateways(), reference, this.#hosts, (hits) =>
      gatewayValue(hits, this.#hosts),
    );
    if (own && !own.unresolved && !whole.gateways) return own;
    return (whole.gateways || whole.unresolved?.hasMatch ? undefined : this.#resolveByRoutes(reference)) ?? whole;
  }

  /** A network or subnet with no gateway of its own stands for those that its routes lead to, as a spoke's do. */
  #resolveByRoutes(reference: Reference): PeerValue | undefined {
    const { exitsOf } = this.#references;
    const matches = reference.matches.flatMap(({ network, ...rest }) =>
      network && !rest.name && !rest.id && !rest.tags
        ? [
            { ...rest, id: network },
            { ...rest, name: network },
          ]
        : [],
    );
    if (!exitsOf || matches.length === 0) return undefined;
    const byRoutes = (hits: readonly RangedResource[]): PeerValue => {
      const exits = hits.map(exitsOf);
      const gateways = uniqueBy(present(exits).flat(), ({ id }) => id);
      if (exits.includes(undefined)) return unresolved("its routes cannot be followed to a gateway", this.#hosts());
      return gateways.length > 0 ? gatewayValue(gateways, this.#hosts) : {};
    };
    for (const kind of ["network", "subnet"] as const) {
      const index = kind === "network" ? this.#references.networks() : this.#references.subnets();
      const value = this.#pick(index, { ...reference, kind, matches }, this.#hosts, byRoutes);
      if (value.gateways || value.unresolved?.hasMatch) return value;
    }
    return undefined;
  }

  /** A public IP that a gateway holds stands for that gateway, with this address alone. */
  #resolvePublicIp(reference: Reference): PeerValue {
    return this.#pick(this.#references.publicAddresses(), reference, this.#hosts, (hits) => {
      const own = present(hits.map(({ cidr }) => cidr));
      const gateways = this.#references
        .natGateways()
        .all.filter((gateway) => activeAddresses(gateway).some((address) => own.includes(address)))
        .map((gateway) => ({ ...gateway, addresses: gateway.addresses.filter(({ cidr }) => own.includes(cidr)) }));
      return {
        endpoints: cidrs(own),
        ...(gateways.length > 0 && { gateways }),
        ...(own.length < hits.length && unresolved("it has not been allocated an address", this.#hosts())),
      };
    });
  }

  #resolveGroup(reference: Reference): PeerValue {
    if (reference.entry) {
      const declared = this.#references.declared(reference.entry, this.#firewall, !reference.union);
      const { hits, ambiguous } = findReferenced(() => [...declared], { ...reference, matches: [{}] }, this.#firewall);
      if (hits.length > 0 && !ambiguous) return groupValue(hits);
    }
    const value = this.#pick(this.#references.firewalls, amongGroups(reference), () => GROUPS, groupValue);
    if (!value.unresolved) return value;
    // An id needs no look-up, and may be that of a group in an account that is not scanned.
    const id = reference.matches.flatMap((match) => match.id ?? []).find((each) => /^sg-[\da-f]+$/.test(each));
    return id ? { id, endpoints: membersOf(id) } : value;
  }

  #pick<T extends Resource>(
    index: ResourceIndex<T>,
    reference: Reference,
    possibly: () => Ranges,
    value: (hits: readonly T[]) => PeerValue,
  ): PeerValue {
    const { lookups } = this.#references;
    const { hits, ambiguous } = findReferenced((match) => index.findShared(match), reference, this.#firewall, lookups);
    const noun = NOUNS[reference.kind];
    if (hits.length === 0)
      return { possibly: possibly(), unresolved: { reason: `no ${noun} that was read goes by it`, needsScan: true } };
    if (!ambiguous) return value(hits);
    const candidates = hits.map(describeResource);
    return unresolved(`it could be ${listOf(candidates, 4, "or")}`, possibly(), candidates);
  }
}

/** Resolves references as seen from a resource that has no rules of its own. */
export function resolverFor({ references }: CheckContext, from: Resource): Resolver {
  return new Resolver(references, { ...from, kind: "firewall", ingress: Policy.CLOSED, egress: Policy.CLOSED });
}
