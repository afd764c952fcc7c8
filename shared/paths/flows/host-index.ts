// The hosts behind each firewall and in each network.
import type { CheckContext, CheckedResource } from "../../analysis/context.ts";
import { blockKeys } from "../../analysis/estate-index.ts";
import { holdingKey } from "../../analysis/lookups.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import { asResource, type Scope } from "../../model/estate.ts";
import { type Firewall, groupsNamedBy, isGroup } from "../../model/firewall.ts";
import type { NetworkInterface } from "../../model/network.ts";
import { type Resource, scopedId } from "../../model/resource.ts";
import type { RulePeer } from "../../model/rule.ts";
import { countIpv4, PRIVATE_RANGES } from "../../packets/address.ts";
import { membersOf } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { byId, groupBy, groupByEach, present, unique, uniqueBy } from "../../util/collections.ts";
import { type Endpoint, externalEndpoint, subnetEndpoint } from "../endpoint.ts";
import { mapOf, type NetworkMap } from "../network-map.ts";
import { findRoutedPaths } from "../walk.ts";
import { asDeployed } from "./declared-firewalls.ts";
import { type Host, hostAt, knowsHosts, type NetworkSite, placeholderHosts, rangesAt, siteKey } from "./hosts.ts";
import type { FlowMember } from "./resolved-flow.ts";

const MOST_SOUGHT_ADDRESSES = 2 ** 20;

export function toGroupPeer({ id, name, kind }: Resource): RulePeer {
  return { id, text: `${kind === "application-security-group" ? "asg" : "group"}:${name}`, endpoints: membersOf(id) };
}

/** The owner of a shared VPC sees its participants' interfaces too. */
function distinctEnds(ends: readonly Endpoint[]): Endpoint[] {
  return uniqueBy(ends, ({ id, subnet, addresses }) => `${id} ${subnet?.id} ${addresses.edges[0]}`);
}

export class HostIndex {
  readonly #context: CheckContext;
  readonly #asDeployed = lazy(() => asDeployed(this.#context));

  constructor(context: CheckContext) {
    this.#context = context;
  }

  readonly #all = lazy(() => [...this.#context.firewallContexts, ...this.#context.neighbourFirewalls]);
  readonly #groups = lazy(() =>
    this.#all().filter(({ firewall }) => isGroup(firewall) || firewall.kind === "firewall"),
  );
  readonly #firewallContexts = lazy(() => new Map(this.#all().map((fw) => [scopedId(fw.firewall), fw])));
  readonly #scopes = lazy(() => byId(this.#context.scopes));
  readonly #groupsBySite = lazy(() => groupBy(this.#groups(), (fw) => siteKey(this.#siteOf(fw))));

  readonly #guardsByGroup = lazy(() => {
    const guards = this.#groups().filter(({ firewall }) => firewall.kind !== "security-group");
    return groupByEach(guards, ({ firewall }) =>
      unique(groupsNamedBy(firewall, "near").map(({ id = "" }) => scopedId({ scope: firewall.scope, id }))),
    );
  });

  readonly #endsIn = memoise((map: NetworkMap) => {
    const interfaces = map.scope.topology.interfaces.filter(({ role }) => role !== "nat-gateway");
    const ends = interfaces.flatMap((each) => map.endsOf(each));
    return {
      byNetwork: groupBy(ends, (end) => end.interface?.network),
      byPeer: lazy(() => groupByEach(ends, ({ peers }) => peers.spans().map(({ start }) => start))),
    };
  });

  /** The networks that are being checked, for a flow that names no group. */
  readonly sites = lazy((): NetworkSite[] => {
    const maps = this.#context.scopes.map((scope) => this.mapOf(scope));
    const inUse = maps.flatMap((map) => [...this.#endsIn(map).byNetwork.keys()].map((network) => ({ map, network })));
    const own = this.#groups().filter(({ scope }) => this.#scopes().has(scope.id));
    return uniqueBy([...own.map((fw) => this.#siteOf(fw)), ...inUse], siteKey);
  });

  readonly #networkRanges = lazy(() =>
    Ranges.union(present(this.#context.references.networks().all.map(({ ranges }) => ranges))),
  );

  /** The ranges of the estate's networks. A deployment looks for those near `addresses`, unless they are very many. */
  networkRanges(addresses: Ranges): Ranges {
    const { lookups } = this.#context.estate;
    if (lookups && countIpv4(addresses) <= MOST_SOUGHT_ADDRESSES)
      for (const key of blockKeys(addresses)) lookups.wants.add(holdingKey("networkByBlock", key));
    return this.#networkRanges();
  }

  mapOf(scope: Scope): NetworkMap {
    const { mode, estate } = this.#context;
    return mapOf(mode === "lint" ? this.#asDeployed()(scope) : scope, estate);
  }

  /** The addresses of a site's attached interfaces. */
  endsAt(site: NetworkSite): Endpoint[] {
    const ends = this.#mapsAt(site).flatMap((map) => this.#endsIn(map).byNetwork.get(site.network) ?? []);
    return distinctEnds(ends.filter((end) => end.interface?.attached));
  }

  /** The other networks to which the site's routes lead for some of the addresses, or may where they are not followed. */
  sitesBeyond(site: NetworkSite, addresses: Ranges): NetworkSite[] {
    const { map } = site;
    if (addresses.isEmpty() || !knowsHosts(site)) return [];
    const subnets = [...map.scope.topology.subnets.values()].filter(({ network }) => network === site.network);
    const routedPaths = uniqueBy(subnets, ({ routeTable }) => routeTable).flatMap((subnet) =>
      subnet.routeTable ? findRoutedPaths(subnetEndpoint(map, subnet), externalEndpoint(addresses, "addresses")) : [],
    );
    const held = routedPaths.flatMap(({ end, addresses: routed }) => {
      if (end.kind === "network") return map.estate.find("network", end.network);
      const unfollowed = end.kind === "unknown" ? routed.intersect(PRIVATE_RANGES) : Ranges.NONE;
      const near = blockKeys(unfollowed).flatMap((key) => map.estate.find("networkByBlock", key));
      return near.filter(({ item: { ranges } }) => ranges.overlaps(unfollowed) && !ranges.overlaps(rangesAt(site)));
    });
    const others = uniqueBy(held, ({ item }) => item.id).filter(({ item }) => item.id !== site.network);
    return others.map(({ scope, item }) => ({ map: this.mapOf(scope), network: item.id }));
  }

  groupsAt(site: NetworkSite): Firewall[] {
    return (this.#groupsBySite().get(siteKey(site)) ?? []).map(({ firewall }) => firewall);
  }

  /** Hosts for which the flow names no group. A finding is about the nearest firewall with the most rules. */
  byFirewall(hosts: readonly Host[]): FlowMember[] {
    const aboutOf = ({ end, site: { map } }: Host): CheckedResource => {
      const nearest = present(
        (end.firewalls.length > 0 ? end.firewalls : map.guardsOf(end)).map((id) => map.firewall(id)),
      );
      const [main] = nearest.toSorted((a, b) => b.ingress.rules.length - a.ingress.rules.length);
      return (
        (main && this.#firewallContexts().get(scopedId(main))) ??
        asResource(end.interface as NetworkInterface, map.scope)
      );
    };
    const classOf = ({ end, site }: Host): string =>
      [siteKey(site), end.subnet?.id, end.firewalls, end.peers.edges].join(" ");
    const classes = groupBy(groupBy(hosts, classOf).values(), (same) => aboutOf(same[0] as Host));
    return [...classes].map(([about, all]) => ({ about, hosts: all.flat() }));
  }

  /** The members of a security group or an application security group, or the hosts behind an NSG. */
  readonly membersOf = memoise((group: Resource): FlowMember => {
    const fw = this.#firewallContexts().get(scopedId(group));
    const id = fw?.scope.id ?? group.scope;
    const scope = this.#scopes().get(id) ?? this.#context.estate.find("scope", id)[0]?.scope;
    const site = scope && { map: this.mapOf(scope), network: group.networks[0]?.id };
    const peer = toGroupPeer(group);
    const ends = distinctEnds((site ? this.#mapsAt(site) : []).flatMap((map) => this.#endsOfGroup(map, group, fw)));
    const hosts = ends.map((end) => ({ ...hostAt(end), peer }));
    return { about: fw ?? group, hosts: hosts.length > 0 || !site ? hosts : this.#placeholders(group, fw, site) };
  });

  #endsOfGroup(map: NetworkMap, { id }: Resource, own: FirewallContext | undefined): Endpoint[] {
    if (own) return map.endsBehind(id);
    const members =
      this.#endsIn(map)
        .byPeer()
        .get(membersOf(id).edges[0] ?? "") ?? [];
    return members.filter((end) => end.interface?.attached);
  }

  /** With no known member, a group is checked with a placeholder host that has it and nothing else. */
  #placeholders(group: Resource, own: FirewallContext | undefined, home: NetworkSite): Host[] {
    const peer = toGroupPeer(group);
    const guards = own ? [own] : (this.#guardsByGroup().get(scopedId(group)) ?? []);
    if (guards.length === 0)
      return placeholderHosts(home, peer, []).map((host) => ({ ...host, hasUnknownFirewalls: true }));
    return guards.flatMap((guard) => placeholderHosts(this.#siteOf(guard), peer, [guard.firewall.id]));
  }

  /** A shared VPC has hosts in each scope that holds it. */
  #mapsAt({ map, network }: NetworkSite): NetworkMap[] {
    const holders = network === undefined ? [] : this.#context.estate.find("network", network);
    return unique([map, ...holders.map(({ scope }) => this.mapOf(scope))]);
  }

  #siteOf({ scope, firewall }: FirewallContext): NetworkSite {
    return { map: this.mapOf(scope), network: firewall.networks[0]?.id };
  }
}
