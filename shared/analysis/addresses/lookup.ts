// Answers "whose is this address, and which rules trust it?"

import { describeRule } from "../../model/describe/phrases.ts";
import type { Scope } from "../../model/estate.ts";
import { couldBeNatAddress } from "../../model/gateway.ts";
import type { ReportedResource } from "../../model/report.ts";
import {
  DIRECTIONS,
  endpointsOf,
  isAllow,
  type PeerUse,
  type RulePeer,
  remotePeers,
  trafficOf,
} from "../../model/rule.ts";
import { canonicalCidr, cidr, cidrs, PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import { before, Ranges } from "../../packets/ranges.ts";
import { present, unique, uniqueBy } from "../../util/collections.ts";
import type { CheckContext } from "../context.ts";
import type { FirewallContext } from "../match-estate.ts";
import type { AddressEntry } from "./address-book.ts";
import { indexByAddress } from "./by-address.ts";
import { isGateway } from "./ledger.ts";
import { resolvedPartners } from "./partners.ts";

export interface AddressHolder extends Pick<AddressEntry, "address" | "scope" | "firstSeen" | "lastSeen" | "goneAt"> {
  readonly kind: string;
  readonly id: string;
  readonly name: string;
}

export interface ReferencingRule {
  readonly scope: string;
  readonly resource: ReportedResource;
  readonly rule: string;
  /** False where the address only falls within a wider range, which replacing it might not leave. */
  readonly exact: boolean;
  readonly file?: string;
  readonly line?: number;
}

/** A partner's list that holds the address, or is meant for the gateway that has it. */
export interface ReferencingPartner {
  readonly name: string;
  readonly contact: string;
  readonly gateways: readonly string[];
  /** The addresses and blocks that the partner was given. */
  readonly addresses: readonly string[];
  /** False where the list is meant for the address's gateway, and lacks the address. */
  readonly listed: boolean;
  readonly file: string;
  readonly line?: number;
}

export interface AddressAnswer {
  readonly address: string;
  /** `nat`: a gateway sends from it. `held`: ours, but no gateway's. `gone`: ours once. `foreign`: never seen as ours. */
  readonly status: "nat" | "held" | "gone" | "foreign";
  readonly holders: readonly AddressHolder[];
  readonly trustedBy: readonly ReferencingRule[];
  readonly partners: readonly ReferencingPartner[];
}

interface AllowedPeer extends PeerUse {
  readonly fw: FirewallContext;
  readonly ranges: Ranges;
}

/** Every public source that a live or declared rule allows, short of those that admit everyone anyway. */
function findAllowedPeers({ firewallContexts }: CheckContext): AllowedPeer[] {
  return firewallContexts.flatMap((fw) => {
    const policies = present(DIRECTIONS.flatMap((direction) => [fw.firewall[direction], fw.declared?.[direction]]));
    return remotePeers(policies.flatMap(({ rules }) => rules.filter(isAllow)))
      .map((use) => ({ ...use, fw, ranges: use.peer.endpoints }))
      .filter(({ ranges }) => PUBLIC.overlaps(ranges) && !fw.threshold.isBroad(ranges));
  });
}

/** An earlier deny may keep the address out, whatever the rule says. */
function takesEffect({ fw, rule, peer }: AllowedPeer, ranges: Ranges): boolean {
  const policy = (rule.place ? fw.declared : fw.firewall)?.[rule.direction];
  return policy?.possible.overlaps(trafficOf(rule, peer.endpoints.intersect(ranges))) ?? true;
}

function toReferencingRule({ fw, rule, peer }: AllowedPeer, ranges: Ranges): ReferencingRule {
  const { scope, kind, id, name } = fw.firewall;
  return {
    scope,
    resource: { kind, id, name },
    rule: describeRule(rule),
    exact: peer.gateways !== undefined || ranges.covers(peer.endpoints),
    ...(peer.place ?? rule.place),
  };
}

function findPartners(context: CheckContext, ranges: Ranges): ReferencingPartner[] {
  return resolvedPartners(context).flatMap(({ name, contact, gateways, given, place: { file, line } }) => {
    const listed = endpointsOf(given).overlaps(ranges);
    if (!listed && !endpointsOf(gateways).overlaps(ranges)) return [];
    const texts = (peers: readonly RulePeer[]): string[] => peers.map(({ text }) => text);
    return [{ name, contact, gateways: texts(gateways), addresses: texts(given), listed, file, line }];
  });
}

function toHolder({ owner, address, scope, firstSeen, lastSeen, goneAt }: AddressEntry): AddressHolder {
  const { kind, id, name } = owner;
  return { kind, id, name, address, scope, firstSeen, lastSeen, goneAt };
}

/** Addresses that come and go with a machine are in no ledger, but they are ours while it runs. */
function ephemeralHolders(scope: Scope, now: string): { ranges: Ranges; holder: AddressHolder }[] {
  const { id: scopeId, time = now, topology, publicAddresses } = scope;
  const ofInterfaces = topology.interfaces.flatMap(({ id, name, addresses }) =>
    addresses.map((each) => ({ kind: "network-interface", id, name, address: each.public?.text })),
  );
  const dynamic = publicAddresses
    .filter(({ ephemeral }) => ephemeral)
    .map(({ kind, id, name, cidr }) => ({ kind, id, name, address: cidr }));
  return [...dynamic, ...ofInterfaces].flatMap(({ address = "", ...owner }) => {
    const ranges = tryCidr(address);
    return ranges ? [{ ranges, holder: { ...owner, address, scope: scopeId, firstSeen: time, lastSeen: time } }] : [];
  });
}

function statusOf(entries: readonly AddressEntry[], holders: readonly AddressHolder[]): AddressAnswer["status"] {
  if (entries.some((entry) => isGateway(entry) && !entry.goneAt)) return "nat";
  if (holders.some(({ goneAt }) => !goneAt)) return "held";
  return holders.length > 0 ? "gone" : "foreign";
}

function createLookup(context: CheckContext, allowed: readonly AllowedPeer[]): (address: string) => AddressAnswer {
  const { addresses, scopes, now } = context;
  const allowedAt = indexByAddress(allowed);
  const ephemeralAt = indexByAddress(scopes.flatMap((scope) => ephemeralHolders(scope, now)));
  return (address) => {
    const ranges = cidr(address);
    const entries = addresses.entriesAt(ranges);
    const ephemeral = entries.some(({ goneAt }) => !goneAt) ? [] : ephemeralAt(ranges);
    const holders = [...entries.map(toHolder), ...ephemeral.map(({ holder }) => holder)];
    const rules = allowedAt(ranges)
      .filter((each) => takesEffect(each, ranges))
      .map((each) => toReferencingRule(each, ranges));
    const trustedBy = uniqueBy(rules, (rule) => JSON.stringify(rule));
    return { address, status: statusOf(entries, holders), holders, trustedBy, partners: findPartners(context, ranges) };
  };
}

function sortAddresses(addresses: readonly string[]): string[] {
  const starts = unique(addresses).map((address) => ({ address, start: cidr(address).edges[0] ?? 0 }));
  return starts
    .sort((a, b) => Number(before(b.start, a.start)) - Number(before(a.start, b.start)))
    .map(({ address }) => address);
}

/** Looks up one address or, given none, every address in the ledger or in a partner's list. */
export function lookUpAddresses(context: CheckContext, address?: string): AddressAnswer[] {
  const given = context.baseline.partners.flatMap((partner) => partner.given.map(({ text }) => canonicalCidr(text)));
  const asked = address
    ? [address]
    : sortAddresses([...context.addresses.entries.map((each) => each.address), ...given]);
  const wanted = Ranges.union(asked.map(cidr));
  const allowed = findAllowedPeers(context).filter(({ ranges }) => wanted.overlaps(ranges));
  return asked.map(createLookup(context, allowed));
}

/** The public hosts that rules trust and the estate does not hold. */
export function findUnowned(context: CheckContext): AddressAnswer[] {
  const networks = context.scopes.flatMap(({ topology }) => [...topology.networks.values()]);
  const own = Ranges.union(networks.map(({ ranges }) => ranges));
  const hosts = findAllowedPeers(context).filter(({ peer, ranges }) => couldBeNatAddress(peer) && !own.covers(ranges));
  const isHeld = ({ address, holders }: AddressAnswer): boolean =>
    cidrs(holders.filter(({ goneAt }) => !goneAt).map((holder) => holder.address)).covers(cidr(address));
  return sortAddresses(hosts.flatMap(({ ranges }) => toAddresses(ranges)))
    .map(createLookup(context, hosts))
    .filter((answer) => answer.trustedBy.length > 0 && !isHeld(answer));
}
