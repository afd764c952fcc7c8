// The one way from a scope to the rest of the estate. It records each lookup, so that a deployment knows which scopes
// bear on which.
import { attachmentKey } from "../model/aws-hubs.ts";
import type { Scope } from "../model/estate.ts";
import { foreignTargetKeys, frontEndNetworks, heldBlocks } from "../model/front-ends.ts";
import { IPV4, toAddresses } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import { memoise } from "../util/cache.ts";
import { append, unique } from "../util/collections.ts";
import { holdingKey, type Lookups } from "./lookups.ts";

/** The /16 blocks in which some IPv4 addresses lie. */
export function blockKeys(ranges: Ranges): string[] {
  const blocks = ranges
    .intersect(IPV4)
    .spans()
    .flatMap(({ start, end }) => {
      const first = Number(start) >>> 16;
      return Array.from({ length: ((Number(end) - 1) >>> 16) - first + 1 }, (_, index) => first + index);
    });
  return unique(blocks).map((block) => `${block >> 8}.${block & 255}`);
}

function keyed<T>(items: readonly T[] | undefined, keyOf: (item: T) => string | undefined): [string, T][] {
  return (items ?? []).map((item) => [keyOf(item) ?? "", item]);
}

/** What other scopes can look for in a scope: for each kind, its items with their keys. */
const HOLDINGS = {
  network: ({ topology }: Scope) => [...topology.networks],
  subnet: ({ topology }: Scope) => [...topology.subnets],
  vpcPeering: ({ topology }: Scope) => keyed(topology.awsHubs?.peerings, ({ id }) => id),
  /** The networks that route to a peering. */
  peeringUser: ({ topology }: Scope) =>
    [...topology.subnets.values()].flatMap(({ network, routeTable }) =>
      (routeTable?.routes ?? [])
        .filter(({ kind }) => kind === "peering")
        .map(({ target }) => [target, network] as const),
    ),
  transitAttachment: ({ topology }: Scope) =>
    (topology.awsHubs?.attachments ?? []).map((each) => [attachmentKey(each.gateway, each.resource), each] as const),
  vpcAttachment: ({ topology }: Scope) =>
    (topology.awsHubs?.vpcAttachments ?? []).map((each) => [attachmentKey(each.gateway, each.network), each] as const),
  transitTable: ({ topology }: Scope) => keyed(topology.awsHubs?.transitTables, ({ id }) => id),
  sourceNat: ({ topology }: Scope) => keyed(topology.awsHubs?.nats, ({ id }) => id),
  /** The gateway by which an appliance's traffic leaves. */
  applianceExit: ({ natGateways }: Scope) =>
    natGateways.flatMap((each) => (each.nextHops ?? []).map((key) => [key, each] as const)),
  /** By the private address that routes name. */
  azureFirewall: (scope: Scope) =>
    keyed(scope.topology.azureFirewalls?.firewalls, ({ addresses }) => toAddresses(addresses)[0]),
  firewallPolicy: (scope: Scope) => keyed(scope.topology.azureFirewalls?.policies, ({ id }) => id),
  ruleCollectionGroup: (scope: Scope) => keyed(scope.topology.azureFirewalls?.ruleGroups, ({ policy }) => policy),
  ipGroup: (scope: Scope) => keyed(scope.topology.azureFirewalls?.ipGroups, ({ id }) => id),
  interfaceByPublicAddress: ({ topology }: Scope) =>
    topology.interfaces.flatMap((each) =>
      each.addresses.flatMap((own) =>
        own.public && each.role !== "nat-gateway" ? [[own.public.text, each] as const] : [],
      ),
    ),
  networkByBlock: ({ topology }: Scope) =>
    [...topology.networks.values()].flatMap((each) => blockKeys(each.ranges).map((key) => [key, each] as const)),
  scope: (scope: Scope) => [[scope.id, scope.id] as const],
  addressBlock: ({ topology }: Scope) => heldBlocks(topology).map(({ block, network }) => [block, network] as const),
  balancerTarget: ({ topology }: Scope) => foreignTargetKeys(topology).map((key) => [key, key] as const),
  frontEndNetwork: frontEndNetworks,
} satisfies Record<string, (scope: Scope) => (readonly [key: string, item: unknown])[]>;

export type HoldingKind = keyof typeof HOLDINGS;
type Item<Kind extends HoldingKind> = ReturnType<(typeof HOLDINGS)[Kind]>[number][1];

export interface Held<T> {
  readonly scope: Scope;
  readonly item: T;
}

/** The keys by which `find` leads to the scope. */
export function heldKeys(scope: Scope): string[] {
  return Object.entries(HOLDINGS).flatMap(([kind, row]) => row(scope).map(([key]) => holdingKey(kind, key)));
}

interface Simulated {
  readonly base: EstateIndex;
  /** By the scope that each is of. An excerpt has the changed firewalls, and the hosts and balancers that they bear on. */
  readonly excerpts: ReadonlyMap<Scope, Scope>;
}

export class EstateIndex {
  /** Given where only a part of the estate is at hand. References and the address book record theirs here too. */
  readonly lookups: Lookups | undefined;
  readonly #scopes: readonly Scope[];

  /** Set in a simulation: the estate as it was read, and the excerpts that stand for some of its scopes. */
  readonly simulated: Simulated | undefined;

  readonly #indexOf = memoise((kind: HoldingKind): Map<string, Held<unknown>[]> => {
    if (this.simulated) return this.simulated.base.#indexOf(kind);
    const index = new Map<string, Held<unknown>[]>();
    for (const scope of this.#scopes)
      for (const [key, item] of HOLDINGS[kind](scope)) append(index, key, { scope, item });
    return index;
  });

  constructor(scopes: readonly Scope[], lookups?: Lookups, simulated?: Simulated) {
    this.simulated = simulated;
    this.lookups = lookups;
    this.#scopes = scopes;
  }

  /** A simulation records no lookups: it makes do with the scopes that the checks asked for. */
  withExcerpts(excerpts: ReadonlyMap<Scope, Scope>): EstateIndex {
    return new EstateIndex(this.#scopes, undefined, { base: this, excerpts });
  }

  /** Several scopes can hold one item, as the owner and the participants of a shared VPC do. */
  find<Kind extends HoldingKind>(kind: Kind, key: string): readonly Held<Item<Kind>>[] {
    this.lookups?.follows.add(holdingKey(kind, key));
    return (this.#indexOf(kind).get(key) ?? []) as Held<Item<Kind>>[];
  }
}
