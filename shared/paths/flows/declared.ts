// Turns a baseline's flow into trials, one for each network in which it has an end.
import type { Context } from "../../analysis/context.ts";

import type { Flow, Intent } from "../../baseline/model/flow.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import { ESTATE, NO_TAGS, type Resource } from "../../model/resource.ts";
import { endpointsOf, literalsOf, type Party, type Unresolved } from "../../model/rule.ts";
import { ADDRESSES, IPV4 } from "../../packets/address.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { INTERNET, PEERS, VIRTUAL_NETWORK } from "../../packets/peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { lazy } from "../../util/cache.ts";
import { groupBy, unique } from "../../util/collections.ts";
import {
  hostsBehind,
  hostsNear,
  hostsWithin,
  isEveryone,
  otherReceivers,
  otherSenders,
  ownAddresses,
} from "./addresses.ts";
import type { Census } from "./census.ts";
import { phantomIn } from "./crowds.ts";
import { acrossNetworks, throughBalancers } from "./detours.ts";
import { type Hosts, UNKNOWN_LAYER } from "./hosts.ts";
import { isGroupParty, type References } from "./references.ts";
import { standInFor } from "./rules.ts";
import { rangesAt, type Site, siteKey } from "./sites.ts";
import { hostsIn, type Member, type Trial } from "./trial.ts";

export interface Tools {
  readonly context: Context;
  readonly census: Census;
  readonly references: References;
}

/** A part of a flow that cannot be judged. */
export interface Doubt extends Unresolved {
  readonly flow: Flow;
  readonly party: Party;
}

export function titleOf({ name, services }: Intent, from: readonly string[], to: readonly string[]): string {
  return (
    name ?? `${describeServices(PacketSet.union(services.map(packetsFor)))} from ${from.join(", ")} to ${to.join(", ")}`
  );
}

export function causeOf(flow: Flow): string {
  const texts = (parties: readonly Party[]): string[] => parties.map(({ text }) => text);
  return titleOf(flow, texts(flow.from), texts(flow.to));
}

function bySite(members: readonly Member[]): { site: Site; members: Member[] }[] {
  const placed = members.flatMap((member) => (member.hosts[0] ? { member, site: member.hosts[0].site } : []));
  return [...groupBy(placed, ({ site }) => siteKey(site)).values()].map((same) => ({
    site: same[0]?.site as Site,
    members: same.map(({ member }) => member),
  }));
}

function viewpoint(scope: string, network?: string, id = ""): Resource {
  return { id, name: "", kind: "flow", scope, networks: network ? [{ id: network, name: "" }] : [], tags: NO_TAGS };
}

export class DeclaredFlow {
  readonly doubts: Doubt[] = [];
  readonly trials: readonly Trial[];

  readonly #flow: Flow;
  readonly #tools: Tools;
  readonly #home: Resource;
  readonly #ownAddresses = lazy(() => ownAddresses(this.#tools.census));
  #lastHolders: { readonly of: Ranges; readonly members: Member[] } | undefined;

  constructor(flow: Flow, tools: Tools) {
    this.#flow = flow;
    this.#tools = tools;
    this.#home = viewpoint(tools.context.mode === "lint" ? flow.source : ESTATE);
    const to = literalsOf(flow.to);
    this.trials = [
      ...this.#toGroups(to.filter(isGroupParty)),
      ...this.#toAddresses(to.filter((each) => !isGroupParty(each))),
    ];
  }

  #toGroups(parties: readonly Party[]): Trial[] {
    const members = unique(parties.flatMap((party) => this.#guarded(party)));
    return bySite(members).map(({ site, members: destinations }) => {
      const about = destinations[0]?.about;
      const from = viewpoint(site.scope.id, site.network, about && ("firewall" in about ? about.firewall : about).id);
      return this.#trial(this.#sources(literalsOf(this.#flow.from), site, from), destinations, site);
    });
  }

  #guarded(party: Party): Member[] {
    const members = this.#members(party, this.#viewpointFor(party));
    const isUnread = ({ site, layers }: Hosts): boolean =>
      layers[0] === UNKNOWN_LAYER && !site.scope.listed.has("interfaces");
    if (hostsIn(members).some(isUnread)) {
      const reason = "its members were not read, and no rule shows which NSG guards it";
      this.doubts.push({ reason, needsScan: true, flow: this.#flow, party });
    }
    return members;
  }

  /** A destination that goes by a common name is sought beside the source, where there is only one of that. */
  #viewpointFor(party: Party): Resource {
    const { references } = this.#tools;
    if (!references.groups(party, this.#home).unresolved?.candidates) return this.#home;
    const sources = literalsOf(this.#flow.from).filter(isGroupParty);
    return sources.flatMap((each) => references.groups(each, this.#home).groups)[0] ?? this.#home;
  }

  #toAddresses(parties: readonly Party[]): Trial[] {
    if (parties.length === 0) return [];
    const { census } = this.#tools;
    const from = literalsOf(this.#flow.from);
    const groups = unique(from.filter(isGroupParty).flatMap((party) => this.#members(party, this.#home)));
    const fromGroups = bySite(groups).map(({ site, members }) =>
      this.#trial(members, this.#destinations(parties, site), site),
    );
    const senders = from.filter((party) => !isGroupParty(party));
    if (senders.length === 0) return fromGroups;
    // With addresses at both ends, each network is judged for the hosts that it has at either.
    const fromAddresses = census.sites().flatMap((site) => {
      const seat = viewpoint(site.scope.id, site.network);
      const [theirs, ours] = [this.#endpoints(senders, site, seat), this.#endpoints(parties, site, seat)];
      const inbound = [...this.#hosts(ours, () => hostsWithin(census, site, ours)), ...hostsBehind(census, site, ours)];
      const outbound = this.#hosts(theirs, () => hostsWithin(census, site, theirs));
      const outside = (): Member[] => this.#destinations(parties, site).filter(({ about }) => !about);
      return [
        ...(inbound.length > 0 ? [this.#trial(this.#sources(senders, site, seat), inbound, site)] : []),
        ...(outbound.length > 0 ? [this.#trial(outbound, outside(), site)] : []),
      ];
    });
    return [...fromGroups, ...fromAddresses];
  }

  #sources(parties: readonly Party[], site: Site, from: Resource): Member[] {
    const groups = parties.filter(isGroupParty).flatMap((party) => this.#members(party, from, site));
    const endpoints = this.#endpoints(
      parties.filter((party) => !isGroupParty(party)),
      site,
      from,
    );
    const known = this.#hosts(endpoints, () => hostsNear(this.#tools.census, site, endpoints));
    return unique([
      ...groups,
      ...known,
      otherSenders(this.#tools.census, site, endpoints.intersect(ADDRESSES), known),
      tagsIn(endpoints, site),
    ]);
  }

  #destinations(parties: readonly Party[], site: Site): Member[] {
    const { census } = this.#tools;
    const endpoints = this.#endpoints(parties, site, viewpoint(site.scope.id, site.network));
    const known = [
      ...this.#hosts(endpoints, () => hostsNear(census, site, endpoints)),
      ...this.#publicHolders(endpoints),
    ];
    return [...known, otherReceivers(census, site, endpoints.intersect(ADDRESSES), known), tagsIn(endpoints, site)];
  }

  /** Every site asks this of the whole estate, and mostly about the same addresses. */
  #publicHolders(endpoints: Ranges): Member[] {
    const { census } = this.#tools;
    if (!this.#lastHolders?.of.equals(endpoints))
      this.#lastHolders = {
        of: endpoints,
        members: census.sites().flatMap((site) => hostsBehind(census, site, endpoints)),
      };
    return this.#lastHolders.members;
  }

  /** That anyone must be able to connect does not mean that each of our own hosts must. */
  #hosts(endpoints: Ranges, find: () => Member[]): Member[] {
    const isAnyone = this.#flow.kind === "require" && isEveryone(endpoints);
    return isAnyone || !endpoints.overlaps(ADDRESSES) ? [] : find();
  }

  #endpoints(parties: readonly Party[], site: Site, from: Resource): Ranges {
    const resolved = parties.map((party) => {
      const value = this.#tools.references.addresses(party, from);
      if (value.unresolved) this.doubts.push({ ...value.unresolved, flow: this.#flow, party });
      const { endpoints } = value;
      if (endpoints.equals(VIRTUAL_NETWORK) && !rangesAt(site).isEmpty())
        return { ...value, endpoints: rangesAt(site) };
      if (!endpoints.overlaps(PEERS) || !endpoints.overlaps(ADDRESSES)) return value;
      // `*` and `Internet` name no family, and a host that works over IPv4 alone meets what they require.
      const meant = endpoints.equals(INTERNET) ? endpoints.subtract(this.#ownAddresses()) : endpoints;
      return { ...value, endpoints: meant.intersect(this.#flow.kind === "require" ? IPV4 : ADDRESSES) };
    });
    return endpointsOf(resolved);
  }

  /** A source that is not here can still be told by the name that rules give it, so it needs only a `site`. */
  #members(party: Party, from: Resource, site?: Site): Member[] {
    const { context, census, references } = this.#tools;
    const { groups, unresolved } = references.groups(party, from);
    if (!unresolved) return groups.map(census.membersOf);
    const isKnownByName = context.mode === "lint" || /^group:sg-[\da-f]+$/.test(party.text);
    const endpoints = isKnownByName && standInFor({ ...party, unresolved });
    if (site && endpoints) return [{ hosts: [{ ...phantomIn(site, endpoints, []), party: { ...party, endpoints } }] }];
    this.doubts.push({ ...unresolved, flow: this.#flow, party });
    return [];
  }

  #trial(sources: readonly Member[], destinations: readonly Member[], site: Site): Trial {
    const flow = this.#flow;
    const direct = acrossNetworks(flow, { sources, destinations }, site);
    const ends = throughBalancers(flow, direct, site, this.#tools.context);
    return { ...flow, ...ends, cause: causeOf(flow), author: "The baseline" };
  }
}

/** Azure's service tags, which are neither addresses nor groups. */
function tagsIn(endpoints: Ranges, site: Site): Member {
  const tags = endpoints.intersect(PEERS).spans();
  const base = { site, interfaces: [], peers: Ranges.NONE, layers: [], unplaced: true };
  return { hosts: tags.map(({ start, end }) => ({ ...base, addresses: Ranges.span(start, end) })) };
}
