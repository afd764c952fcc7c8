// Turns a baseline's flow into resolved flows, one for each network in which it has an end.
import type { CheckContext } from "../../analysis/context.ts";
import type { Flow, FlowIntent } from "../../baseline/model/flow.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import { ESTATE, NO_TAGS, type Resource } from "../../model/resource.ts";
import { endpointsOf, flattenPeers, type RulePeer, type Unresolved } from "../../model/rule.ts";
import { ADDRESSES, IPV4 } from "../../packets/address.ts";
import { INTERNET, NAMED_PEERS, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { packetsForAll } from "../../packets/packet-set.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { groupAlike, unique } from "../../util/collections.ts";
import {
  externalAddresses,
  hostsByPublicAddress,
  hostsNear,
  hostsWithin,
  isEveryone,
  otherReceivers,
  otherSenders,
  tagsIn,
} from "./addresses.ts";
import { placeholderMembers } from "./declared-firewalls.ts";
import { type FlowReferences, isGroupPeer } from "./flow-references.ts";
import type { HostIndex } from "./host-index.ts";
import { type Host, knowsHosts, type NetworkSite, placeholderHosts, rangesAt, siteKey } from "./hosts.ts";
import { type FlowMember, hostsIn, type ResolvedFlow } from "./resolved-flow.ts";

export interface FlowTools {
  readonly context: CheckContext;
  readonly hostIndex: HostIndex;
  readonly references: FlowReferences;
}

/** A part of a flow that cannot be checked. */
export interface UnresolvedReference extends Unresolved {
  readonly flow: Flow;
  readonly peer: RulePeer;
}

export function flowTitle({ name, services }: FlowIntent, from: readonly string[], to: readonly string[]): string {
  return name ?? `${describeServices(packetsForAll(services))} from ${from.join(", ")} to ${to.join(", ")}`;
}

export function flowCause(flow: Flow): string {
  const texts = (peers: readonly RulePeer[]): string[] => peers.map(({ text }) => text);
  return flowTitle(flow, texts(flow.from), texts(flow.to));
}

function bySite(members: readonly FlowMember[]): { site: NetworkSite; members: FlowMember[] }[] {
  const placed = members.flatMap((member) => (member.hosts[0] ? { member, site: member.hosts[0].site } : []));
  return groupAlike(placed, ({ site }) => siteKey(site)).map((same) => ({
    site: same[0].site,
    members: same.map(({ member }) => member),
  }));
}

function viewpoint(scope: string, network?: string, id = ""): Resource {
  return { id, name: "", kind: "flow", scope, networks: network ? [{ id: network, name: "" }] : [], tags: NO_TAGS };
}

export class DeclaredFlow {
  readonly unresolved: UnresolvedReference[] = [];
  readonly flows: readonly ResolvedFlow[];

  readonly #flow: Flow;
  readonly #tools: FlowTools;
  readonly #home: Resource;

  constructor(flow: Flow, tools: FlowTools) {
    this.#flow = flow;
    this.#tools = tools;
    this.#home = viewpoint(tools.context.mode === "lint" ? flow.source : ESTATE);
    const to = flattenPeers(flow.to);
    this.flows = [
      ...this.#toGroups(to.filter(isGroupPeer)),
      ...this.#toAddresses(to.filter((each) => !isGroupPeer(each))),
    ];
  }

  #toGroups(peers: readonly RulePeer[]): ResolvedFlow[] {
    const members = unique(peers.flatMap((peer) => this.#guarded(peer)));
    return bySite(members).map(({ site, members: destinations }) => {
      const about = destinations[0]?.about;
      const from = viewpoint(
        site.map.scope.id,
        site.network,
        about && ("firewall" in about ? about.firewall : about).id,
      );
      return this.#resolve(this.#sources(flattenPeers(this.#flow.from), site, from), destinations);
    });
  }

  #guarded(peer: RulePeer): FlowMember[] {
    const members = this.#members(peer, this.#viewpointFor(peer));
    const isUnread = ({ site, hasUnknownFirewalls }: Host): boolean =>
      Boolean(hasUnknownFirewalls) && !knowsHosts(site);
    if (hostsIn(members).some(isUnread)) {
      const reason = "its members were not read, and no rule shows which NSG guards it";
      this.unresolved.push({ reason, needsScan: true, flow: this.#flow, peer });
    }
    return members;
  }

  /** A destination that goes by a common name is sought beside the source, where there is only one of that. */
  #viewpointFor(peer: RulePeer): Resource {
    const { references } = this.#tools;
    if (!references.groups(peer, this.#home).unresolved?.candidates) return this.#home;
    const sources = flattenPeers(this.#flow.from).filter(isGroupPeer);
    return sources.flatMap((each) => references.groups(each, this.#home).groups)[0] ?? this.#home;
  }

  #toAddresses(peers: readonly RulePeer[]): ResolvedFlow[] {
    if (peers.length === 0) return [];
    const { hostIndex } = this.#tools;
    const from = flattenPeers(this.#flow.from);
    const groups = unique(from.filter(isGroupPeer).flatMap((peer) => this.#members(peer, this.#home)));
    const fromGroups = bySite(groups).map(({ site, members }) =>
      this.#resolve(members, this.#destinations(peers, site)),
    );
    const senders = from.filter((peer) => !isGroupPeer(peer));
    if (senders.length === 0) return fromGroups;
    // With addresses at both ends, each network is checked for the hosts that it has at either.
    const fromAddresses = hostIndex.sites().flatMap((site) => {
      const here = viewpoint(site.map.scope.id, site.network);
      const [theirs, ours] = [this.#endpoints(senders, site, here), this.#endpoints(peers, site, here)];
      const isHere = ({ hosts }: FlowMember): boolean => hosts.some((host) => siteKey(host.site) === siteKey(site));
      const inbound = [
        ...hostsWithin(hostIndex, site, ours),
        ...hostsByPublicAddress(hostIndex, site, ours).filter(isHere),
      ];
      const outbound = hostsWithin(hostIndex, site, theirs);
      const outside = (): FlowMember[] => this.#destinations(peers, site).filter(({ about }) => !about);
      return [
        ...(inbound.length > 0 ? [this.#resolve(this.#sources(senders, site, here), inbound)] : []),
        ...(outbound.length > 0 ? [this.#resolve(outbound, outside())] : []),
      ];
    });
    return [...fromGroups, ...fromAddresses];
  }

  #sources(peers: readonly RulePeer[], site: NetworkSite, from: Resource): FlowMember[] {
    const groups = peers.filter(isGroupPeer).flatMap((peer) => this.#members(peer, from, site));
    const addresses = peers.filter((peer) => !isGroupPeer(peer));
    const endpoints = this.#endpoints(addresses, site, from);
    const known = hostsNear(this.#tools.hostIndex, site, endpoints);
    return unique([
      ...groups,
      ...known,
      otherSenders(this.#tools.hostIndex, site, endpoints.intersect(ADDRESSES), known),
      tagsIn(endpoints, site),
    ]);
  }

  #destinations(peers: readonly RulePeer[], site: NetworkSite): FlowMember[] {
    const { hostIndex } = this.#tools;
    const endpoints = this.#endpoints(peers, site, viewpoint(site.map.scope.id, site.network));
    const known = [...hostsNear(hostIndex, site, endpoints), ...hostsByPublicAddress(hostIndex, site, endpoints)];
    return [...known, otherReceivers(hostIndex, site, endpoints.intersect(ADDRESSES), known), tagsIn(endpoints, site)];
  }

  #endpoints(peers: readonly RulePeer[], site: NetworkSite, from: Resource): Ranges {
    const resolved = peers.map((peer) => {
      const value = this.#tools.references.addresses(peer, from);
      if (value.unresolved) this.unresolved.push({ ...value.unresolved, flow: this.#flow, peer });
      const { endpoints } = value;
      if (endpoints.equals(VIRTUAL_NETWORK) && !rangesAt(site).isEmpty())
        return { ...value, endpoints: rangesAt(site) };
      const isRequired = this.#flow.kind === "require";
      // That anyone must be able to connect does not mean that each of our own hosts must.
      const isOutside = endpoints.equals(INTERNET) || (isRequired && isEveryone(endpoints));
      const meant = isOutside ? endpoints.intersect(externalAddresses(this.#tools.hostIndex, site)) : endpoints;
      // `*` and `Internet` name no family, and a host that works over IPv4 alone meets what they require.
      const isWildcard = endpoints.overlaps(NAMED_PEERS) && endpoints.overlaps(ADDRESSES);
      return { ...value, endpoints: isWildcard ? meant.intersect(isRequired ? IPV4 : ADDRESSES) : meant };
    });
    return endpointsOf(resolved);
  }

  /** A source that is not here can still be told by the name that rules give it, so it needs only a `site`. */
  #members(peer: RulePeer, from: Resource, site?: NetworkSite): FlowMember[] {
    const { context, hostIndex, references } = this.#tools;
    const { groups, unresolved } = references.groups(peer, from);
    if (!unresolved) return groups.map(hostIndex.membersOf);
    const isKnownByName = context.mode === "lint" || /^group:sg-[\da-f]+$/.test(peer.text);
    const endpoints = isKnownByName && placeholderMembers({ ...peer, unresolved });
    if (site && endpoints) return [{ hosts: placeholderHosts(site, { ...peer, endpoints }, []) }];
    this.unresolved.push({ ...unresolved, flow: this.#flow, peer });
    return [];
  }

  #resolve(sources: readonly FlowMember[], destinations: readonly FlowMember[]): ResolvedFlow {
    return { ...this.#flow, sources, destinations, cause: flowCause(this.#flow), author: "The baseline" };
  }
}
