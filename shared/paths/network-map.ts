import type { EstateIndex } from "../analysis/estate-index.ts";
import { type Balancer, type Family, publicFrontendAddresses, type Target } from "../model/balancer.ts";
import { type Cloud, cloudOf, parseScope } from "../model/cloud.ts";
import type { Scope } from "../model/estate.ts";
import type { Firewall } from "../model/firewall.ts";
import { interfacesBehind } from "../model/guarded.ts";
import type { InterfaceAddress, Network, NetworkInterface, Subnet } from "../model/network.ts";
import { DIRECTIONS } from "../model/rule.ts";
import { IPV4, tryCidr } from "../packets/address.ts";
import { membersOf } from "../packets/named-peers.ts";
import { before, edgesUpTo, type Point, Ranges } from "../packets/ranges.ts";
import { lazy, memoise, memoiseWeak } from "../util/cache.ts";
import { append, byId, groupBy, groupByEach, present, unique } from "../util/collections.ts";
import { toDnatBalancer } from "./azure-firewall/dnat.ts";
import { type Endpoint, FAMILY_ADDRESSES, familyOf } from "./endpoint.ts";

function sorted(edges: Iterable<Point>): Point[] {
  return [...edges].sort((a, b) => (before(a, b) ? -1 : 1));
}

/** One scope's topology, with the indexes that following a packet needs. Each is built when it is first used. */
export class NetworkMap {
  readonly scope: Scope;
  readonly estate: EstateIndex;
  readonly cloud: Cloud | undefined;
  readonly traits: ReturnType<typeof cloudOf>;
  /** Whether a subnet has a stateless ACL, and not a firewall of the same kind as its hosts'. */
  readonly hasAcls: boolean;

  /** For the map of an excerpt, that of the whole scope, in which it looks up whatever it lacks. */
  readonly #whole: NetworkMap | undefined;

  constructor(scope: Scope, estate: EstateIndex, whole?: NetworkMap) {
    this.#whole = whole;
    this.estate = estate;
    this.scope = scope;
    this.cloud = parseScope(scope.id).cloud;
    this.traits = cloudOf(scope.id);
    this.hasAcls = this.traits?.subnetFirewall === "network-acl";
  }

  /** Every front end of the scope: its balancers and Application Gateways, and its firewalls' DNAT rules. */
  readonly balancers: () => readonly Balancer[] = lazy(() => {
    const { balancers, azureFirewalls } = this.scope.topology;
    return [...balancers, ...(azureFirewalls?.firewalls ?? []).map((each) => toDnatBalancer(each, this.estate))];
  });

  readonly #firewalls = lazy(() => byId(this.scope.firewalls));
  readonly #balancers = lazy(() => byId(this.balancers()));
  readonly #peersOf = memoise((ids: string) => Ranges.union(ids.split("\0").filter(Boolean).map(membersOf)));

  /** Every address at which a rule or route begins or ends. Addresses between two of them are treated alike. */
  readonly #boundaries = lazy(() => {
    const edges = new Set<Point>();
    const add = (ranges: Ranges | undefined): void => {
      for (const edge of ranges?.edges ?? []) if (typeof edge !== "string") edges.add(edge);
    };
    for (const firewall of this.scope.firewalls) {
      for (const { remote, local = [] } of DIRECTIONS.flatMap((direction) => firewall[direction].rules)) {
        for (const peer of remote) add(peer.endpoints);
        for (const peer of local) add(peer.endpoints);
      }
    }
    if (this.#whole) return sorted(edges);
    for (const { adminRules } of this.scope.topology.networks.values())
      for (const { remote, local = [] } of adminRules?.rules ?? [])
        for (const peer of [...remote, ...local]) add(peer.endpoints);
    const tables = unique([...this.scope.topology.subnets.values()].map(({ routeTable }) => routeTable));
    for (const table of tables) for (const route of table?.routes ?? []) add(route.ranges);
    return sorted(edges);
  });

  readonly #balancersByGroup = lazy(() =>
    groupByEach(this.scope.topology.balancers, ({ firewalls, type, subnets }) =>
      type === "application-gateway" ? subnets.flatMap((id) => this.subnet(id)?.firewalls ?? []) : firewalls,
    ),
  );
  readonly #balancerInterfaces = lazy(() => new Set(this.scope.topology.balancers.flatMap((each) => each.interfaces)));
  readonly #byMachine = lazy(() => groupBy(this.scope.topology.interfaces, ({ machine }) => machine));

  readonly #byAddress = lazy(() => {
    const holders = new Map<Point | undefined, { holder: NetworkInterface; index: number }[]>();
    for (const holder of this.scope.topology.interfaces) {
      for (const [index, { id, ranges }] of holder.addresses.entries()) {
        append(holders, ranges.edges[0], { holder, index });
        if (id) append(holders, id, { holder, index });
      }
    }
    return holders;
  });

  /** One endpoint for each of the interface's addresses, the primary one first. */
  readonly endsOf: (holder: NetworkInterface) => Endpoint[] = memoise((holder: NetworkInterface) =>
    holder.addresses.map((address) => this.#toEnd(holder, address)),
  );

  firewall(id: string): Firewall | undefined {
    return this.#firewalls().get(id) ?? this.#whole?.firewall(id);
  }

  balancer(id: string): Balancer | undefined {
    return this.#balancers().get(id) ?? this.#whole?.balancer(id);
  }

  subnet(id: string | undefined): Subnet | undefined {
    return id === undefined ? undefined : this.scope.topology.subnets.get(id);
  }

  network(id: string | undefined): Network | undefined {
    return id === undefined ? undefined : this.scope.topology.networks.get(id);
  }

  /** The ids of an endpoint's groups or NSG, and of its subnet's NSG. */
  guardsOf({ firewalls, subnet }: Pick<Endpoint, "firewalls" | "subnet">): readonly string[] {
    return this.hasAcls ? firewalls : unique([...firewalls, ...(subnet?.firewalls ?? [])]);
  }

  /** The endpoints that a firewall guards and that can receive: addresses of attached interfaces, and balancers. */
  endsBehind(firewall: string): Endpoint[] {
    const hosts = interfacesBehind({ id: firewall }, this.scope).filter(
      (each) => each.attached && !(this.#whole ?? this).#balancerInterfaces().has(each),
    );
    const nodes = (this.#balancersByGroup().get(firewall) ?? []).flatMap((balancer) => this.allNodesOf(balancer));
    return [...nodes, ...hosts.flatMap((each) => this.endsOf(each))];
  }

  /** A balancer as its clients' packets address it, in each subnet and address family. */
  allNodesOf(balancer: Balancer): Endpoint[] {
    const families = unique<Family>(["ipv4", ...balancer.publicFamilies]);
    const nodes = families.flatMap((family) => this.nodesOf(balancer, family));
    if (!balancer.showsFrontends) return nodes;
    const frontends = publicFrontendAddresses(balancer);
    return nodes.map((node) => ({
      ...node,
      addresses: frontends.find((each) => familyOf(each) === node.family) ?? node.addresses,
    }));
  }

  /** The endpoints that hold an address, directly or in a delegated prefix. */
  endsAt(address: Ranges): Endpoint[] {
    const [point] = address.edges;
    // AWS delegates a /28 of IPv4 or a /80 of IPv6.
    const prefix = typeof point === "bigint" ? (point >> 48n) << 48n : Number(point) - (Number(point) % 16);
    return unique([point, prefix])
      .flatMap((start) => this.#endsBy(start))
      .filter(({ addresses }) => addresses.covers(address));
  }

  /** The endpoints of a target in this scope and, if it is an address, in the balancer's network. */
  endsOfTarget(target: Target, family: Family, balancer: Balancer): Endpoint[] {
    const inner = this.balancer(target.id);
    if (inner) return this.nodesOf(inner, family);
    const address = tryCidr(target.id);
    if (!address) {
      const primary = (this.#whole ?? this).#byMachine().get(target.id)?.[0];
      const own = primary && this.endsOf(primary).find((end) => end.family === family);
      return own ? [own] : this.#endsBy(target.id);
    }
    const home = target.network ?? balancer.networks[0]?.id;
    return this.endsAt(address).filter(({ subnet }) => subnet?.network === home);
  }

  /** A balancer in each of its subnets. Where its interfaces were not read, it may have any address there. */
  nodesOf(balancer: Balancer, family: Family): Endpoint[] {
    const whole = FAMILY_ADDRESSES[family];
    return present(balancer.subnets.map((id) => this.subnet(id))).map((subnet): Endpoint => {
      const own = balancer.interfaces.filter((each) => each.subnet === subnet.id).flatMap((each) => each.addresses);
      const held = Ranges.union(own.map(({ ranges }) => ranges));
      const fallbacks = [held, subnet.ranges, this.network(subnet.network)?.ranges];
      const addresses =
        fallbacks.map((each) => each?.intersect(whole)).find((each) => each && !each.isEmpty()) ?? whole;
      const text = own.find(({ ranges }) => familyOf(ranges) === family)?.public?.text ?? balancer.dnsName;
      const frontend = balancer.listeners?.find((each) => each.frontend?.public)?.frontend?.public;
      return {
        kind: "load-balancer",
        id: balancer.id,
        name: balancer.name,
        addresses,
        family,
        peers: this.#peersOf(balancer.firewalls.join("\0")),
        firewalls: balancer.firewalls,
        subnet,
        public: balancer.publicFamilies.includes(family) ? (frontend ?? { text: text ?? balancer.name }) : undefined,
        map: this,
        key: `${balancer.id} ${subnet.id} ${family}`,
      };
    });
  }

  /** Equal for the blocks of addresses that no rule or route of the scope tells apart. */
  intervalOf(addresses: Ranges): string {
    const [start = 0, end = 0] = addresses.edges;
    const boundaries = this.#boundaries();
    const first = edgesUpTo(boundaries, start);
    const next = boundaries[first];
    const own = next !== undefined && before(next, end) ? `${start}-${end}` : String(first);
    return this.#whole ? `${this.#whole.intervalOf(addresses)}/${own}` : own;
  }

  #endsBy(key: Point | undefined): Endpoint[] {
    return present(
      ((this.#whole ?? this).#byAddress().get(key) ?? []).map(({ holder, index }) => this.endsOf(holder)[index]),
    );
  }

  #toEnd(holder: NetworkInterface, address: InterfaceAddress): Endpoint {
    const subnet = this.subnet(holder.subnet);
    // An address that is not allocated yet will be one of its subnet's.
    const anywhere = (): Ranges => (subnet && !subnet.ranges.isEmpty() ? subnet.ranges.intersect(IPV4) : IPV4);
    const addresses = address.ranges.isEmpty() ? anywhere() : address.ranges;
    const groups = (this.traits?.hasServiceTags ? address.applicationGroups : holder.firewalls).join("\0");
    const interval = this.intervalOf(addresses);
    const family = familyOf(addresses);
    const publicPart = address.public && [address.public.openByDefault, Boolean(address.public.uncertainty)].join();
    return {
      kind: "interface",
      id: holder.id,
      name: holder.name === holder.id ? (holder.machine ?? holder.id) : holder.name,
      addresses,
      family,
      peers: this.#peersOf(groups),
      firewalls: holder.firewalls,
      subnet,
      public: address.public,
      interface: holder,
      map: this,
      key: [holder.subnet, holder.firewalls, groups, family, interval, publicPart, holder.privateEndpoint].join(" "),
    };
  }
}

const maps = memoiseWeak((estate: EstateIndex) => {
  const excerpts = new Map<Scope, NetworkMap>();
  const { simulated } = estate;
  for (const [whole, excerpt] of simulated?.excerpts ?? []) {
    const map = new NetworkMap(excerpt, estate, simulated && mapOf(whole, simulated.base));
    excerpts.set(whole, map).set(excerpt, map);
  }
  return memoise((scope: Scope): NetworkMap => excerpts.get(scope) ?? new NetworkMap(scope, estate));
});

export function mapOf(scope: Scope, estate: EstateIndex): NetworkMap {
  return maps(estate)(scope);
}
