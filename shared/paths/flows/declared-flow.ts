// Turns a baseline's flow into resolved flows, one for each network in which it has an end.
import type { CheckContext } from "../../analysis/context.ts";
import type { Flow, FlowIntent } from "../../baseline/model/flow.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import { ESTATE, NO_TAGS, type Resource } from "../../model/resource.ts";
import { endpointsOf, flattenPeers, type RulePeer, type Unresolved } from "../../model/rule.ts";
import { ADDRESSES, IPV4 } from "../../packets/address.ts";
import { INTERNET, NAMED_PEERS, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { lazy } from "../../util/cache.ts";
import { groupAlike, unique } from "../../util/collections.ts";
import {
  hostsByPublicAddress,
  hostsNear,
  hostsWithin,
  isEveryone,
  otherReceivers,
  otherSenders,
  ownAddresses,
} from "./addresses.ts";
import { type FlowReferences, isGroupPeer } from "./flow-references.ts";
import { placeholderMembers } from "./flow-rules.ts";
import type { HostIndex } from "./host-index.ts";
import { type Hosts, UNKNOWN_LAYER } from "./hosts.ts";
import { acrossNetworks, throughBalancers } from "./indirect-paths.ts";
import { placeholderHost } from "./interface-classes.ts";
import { type FlowMember, hostsIn, type ResolvedFlow } from "./resolved-flow.ts";
import { type NetworkSite, rangesAt, siteKey } from "./sites.ts";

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
  return (
    name ?? `${describeServices(PacketSet.union(services.map(packetsFor)))} from ${from.join(", ")} to ${to.join(", ")}`
  );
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
  readonly #ownAddresses = lazy(() => ownAddresses(this.#tools.hostIndex));
  #lastHolders: { readonly of: Ranges; readonly members: FlowMember[] } | undefined;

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
      const from = viewpoint(site.scope.id, site.network, about && ("firewall" in about ? about.firewall : about).id);
      return this.#resolve(this.#sources(flattenPeers(this.#flow.from), site, from), destinations, site);
    });
  }

  #guarded(peer: RulePeer): FlowMember[] {
    const members = this.#members(peer, this.#viewpointFor(peer));
    const isUnread = ({ site, layers }: Hosts): boolean =>
      layers[0] === UNKNOWN_LAYER && !site.scope.listed.has("interfaces");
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
      this.#resolve(members, this.#destinations(peers, site), site),
    );
    const senders = from.filter((peer) => !isGroupPeer(peer));
    if (senders.length === 0) return fromGroups;
    // With addresses at both ends, each network is checked for the hosts that it has at either.
    const fromAddresses = hostIndex.sites().flatMap((site) => {
      const here = viewpoint(site.scope.id, site.network);
      const [theirs, ours] = [this.#endpoints(senders, site, here), this.#endpoints(peers, site, here)];
      const inbound = [
        ...this.#hosts(ours, () => hostsWithin(hostIndex, site, ours)),
        ...hostsByPublicAddress(hostIndex, site, ours),
      ];
      const outbound = this.#hosts(theirs, () => hostsWithin(hostIndex, site, theirs));
      const outside = (): FlowMember[] => this.#destinations(peers, site).filter(({ about }) => !about);
      return [
        ...(inbound.length > 0 ? [this.#resolve(this.#sources(senders, site, here), inbound, site)] : []),
        ...(outbound.length > 0 ? [this.#resolve(outbound, outside(), site)] : []),
      ];
    });
    return [...fromGroups, ...fromAddresses];
  }

  #sources(peers: readonly RulePeer[], site: NetworkSite, from: Resource): FlowMember[] {
    const groups = peers.filter(isGroupPeer).flatMap((peer) => this.#members(peer, from, site));
    const addresses = peers.filter((peer) => !isGroupPeer(peer));
    const endpoints = this.#endpoints(addresses, site, from);
    const known = this.#hosts(endpoints, () => hostsNear(this.#tools.hostIndex, site, endpoints));
    return unique([
      ...groups,
      ...known,
      otherSenders(this.#tools.hostIndex, site, endpoints.intersect(ADDRESSES), known),
      tagsIn(endpoints, site),
    ]);
  }

  #destinations(peers: readonly RulePeer[], site: NetworkSite): FlowMember[] {
    const { hostIndex } = this.#tools;
    const endpoints = this.#endpoints(peers, site, viewpoint(site.scope.id, site.network));
    const known = [
      ...this.#hosts(endpoints, () => hostsNear(hostIndex, site, endpoints)),
      ...this.#publicHolders(endpoints),
    ];
    return [...known, otherReceivers(hostIndex, site, endpoints.intersect(ADDRESSES), known), tagsIn(endpoints, site)];
  }

  /** Every site asks this of the whole estate, and mostly about the same addresses. */
  #publicHolders(endpoints: Ranges): FlowMember[] {
    const { hostIndex } = this.#tools;
    if (!this.#lastHolders?.of.equals(endpoints))
      this.#lastHolders = {
        of: endpoints,
        members: hostIndex.sites().flatMap((site) => hostsByPublicAddress(hostIndex, site, endpoints)),
      };
    return this.#lastHolders.members;
  }

  /** That anyone must be able to connect does not mean that each of our own hosts must. */
  #hosts(endpoints: Ranges, find: () => FlowMember[]): FlowMember[] {
    const isAnyone = this.#flow.kind === "require" && isEveryone(endpoints);
    return isAnyone || !endpoints.overlaps(ADDRESSES) ? [] : find();
  }

  #endpoints(peers: readonly RulePeer[], site: NetworkSite, from: Resource): Ranges {
    const resolved = peers.map((peer) => {
      const value = this.#tools.references.addresses(peer, from);
      if (value.unresolved) this.unresolved.push({ ...value.unresolved, flow: this.#flow, peer });
      const { endpoints } = value;
      if (endpoints.equals(VIRTUAL_NETWORK) && !rangesAt(site).isEmpty())
        return { ...value, endpoints: rangesAt(site) };
      if (!endpoints.overlaps(NAMED_PEERS) || !endpoints.overlaps(ADDRESSES)) return value;
      // `*` and `Internet` name no family, and a host that works over IPv4 alone meets what they require.
      const meant = endpoints.equals(INTERNET) ? endpoints.subtract(this.#ownAddresses()) : endpoints;
      return { ...value, endpoints: meant.intersect(this.#flow.kind === "require" ? IPV4 : ADDRESSES) };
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
    if (site && endpoints)
      return [{ hosts: [{ ...placeholderHost(site, endpoints, []), peer: { ...peer, endpoints } }] }];
    this.unresolved.push({ ...unresolved, flow: this.#flow, peer });
    return [];
  }

  #resolve(sources: readonly FlowMember[], destinations: readonly FlowMember[], site: NetworkSite): ResolvedFlow {
    const flow = this.#flow;
    const direct = acrossNetworks(flow, { sources, destinations }, site);
    const ends = throughBalancers(flow, direct, site, this.#tools.context);
    return { ...flow, ...ends, cause: flowCause(flow), author: "The baseline" };
  }
}

/** Azure's service tags, which are neither addresses nor groups. */
function tagsIn(endpoints: Ranges, site: NetworkSite): FlowMember {
  const tags = endpoints.intersect(NAMED_PEERS).spans();
  const base = { site, interfaces: [], peers: Ranges.NONE, layers: [], unplaced: true };
  return { hosts: tags.map(({ start, end }) => ({ ...base, addresses: Ranges.span(start, end) })) };
}
