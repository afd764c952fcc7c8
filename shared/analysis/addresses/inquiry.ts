// Answers "whose is this address, and which rules trust it?"

import { describeRule } from "../../model/describe/phrases.ts";
import type { Scope } from "../../model/estate.ts";
import type { ReportedResource } from "../../model/report.ts";
import { DIRECTIONS, literalsOf, type Party, type Rule, trafficOf } from "../../model/rule.ts";
import { cidr, cidrs, PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import { before, Ranges } from "../../packets/ranges.ts";
import { present, unique, uniqueBy } from "../../util/collections.ts";
import type { Context } from "../context.ts";
import { couldBeNatAddress } from "../resolve.ts";
import type { Subject } from "../subjects.ts";
import type { Entry } from "./address-book.ts";
import { byAddress } from "./by-address.ts";
import { isGateway } from "./ledger.ts";

export interface Holder extends Pick<Entry, "address" | "scope" | "firstSeen" | "lastSeen" | "goneAt"> {
  readonly kind: string;
  readonly id: string;
  readonly name: string;
}

export interface Truster {
  readonly scope: string;
  readonly resource: ReportedResource;
  readonly rule: string;
  /** False where the address only falls within a wider range, which replacing it might not leave. */
  readonly exact: boolean;
  readonly file?: string;
  readonly line?: number;
}

export interface AddressAnswer {
  readonly address: string;
  /** `nat`: a gateway sends from it. `held`: ours, but no gateway's. `gone`: ours once. `foreign`: never seen as ours. */
  readonly status: "nat" | "held" | "gone" | "foreign";
  readonly holders: readonly Holder[];
  readonly trustedBy: readonly Truster[];
}

interface Trust {
  readonly subject: Subject;
  readonly rule: Rule;
  readonly party: Party;
  readonly ranges: Ranges;
}

/** Every public source that a live or declared rule allows, short of those that admit everyone anyway. */
function trustsIn({ subjects }: Context): Trust[] {
  return subjects.flatMap((subject) => {
    const policies = present(DIRECTIONS.flatMap((way) => [subject.firewall[way], subject.declared?.[way]]));
    return policies
      .flatMap(({ rules }) => rules.filter(({ action }) => action === "allow"))
      .flatMap((rule) => literalsOf(rule.remote).map((party) => ({ subject, rule, party, ranges: party.endpoints })))
      .filter(({ ranges }) => PUBLIC.overlaps(ranges) && !subject.breadth.isBroad(ranges));
  });
}

/** An earlier deny may keep the address out, whatever the rule says. */
function takesEffect({ subject, rule, party }: Trust, ranges: Ranges): boolean {
  const policy = (rule.place ? subject.declared : subject.firewall)?.[rule.direction];
  return policy?.possible.overlaps(trafficOf(rule, party.endpoints.intersect(ranges))) ?? true;
}

function toTruster({ subject, rule, party }: Trust, ranges: Ranges): Truster {
  const { scope, kind, id, name } = subject.firewall;
  return {
    scope,
    resource: { kind, id, name },
    rule: describeRule(rule),
    exact: party.gateways !== undefined || ranges.covers(party.endpoints),
    ...(party.place ?? rule.place),
  };
}

function toHolder({ owner: { kind, id, name }, address, scope, firstSeen, lastSeen, goneAt }: Entry): Holder {
  return { kind, id, name, address, scope, firstSeen, lastSeen, goneAt };
}

/** Addresses that come and go with a machine are in no ledger, but they are ours while it runs. */
function passingHolders(scope: Scope, now: string): { ranges: Ranges; holder: Holder }[] {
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

function statusOf(entries: readonly Entry[], holders: readonly Holder[]): AddressAnswer["status"] {
  if (entries.some((entry) => isGateway(entry) && !entry.goneAt)) return "nat";
  if (holders.some(({ goneAt }) => !goneAt)) return "held";
  return holders.length > 0 ? "gone" : "foreign";
}

function answerer({ addresses, scopes, now }: Context, trusts: readonly Trust[]): (address: string) => AddressAnswer {
  const trustsAt = byAddress(trusts);
  const passingAt = byAddress(scopes.flatMap((scope) => passingHolders(scope, now)));
  return (address) => {
    const ranges = cidr(address);
    const entries = addresses.entriesAt(ranges);
    const passing = entries.some(({ goneAt }) => !goneAt) ? [] : passingAt(ranges);
    const holders = [...entries.map(toHolder), ...passing.map(({ holder }) => holder)];
    const trusters = trustsAt(ranges)
      .filter((trust) => takesEffect(trust, ranges))
      .map((trust) => toTruster(trust, ranges));
    const trustedBy = uniqueBy(trusters, (truster) => JSON.stringify(truster));
    return { address, status: statusOf(entries, holders), holders, trustedBy };
  };
}

function ascending(addresses: readonly string[]): string[] {
  const starts = unique(addresses).map((address) => ({ address, start: cidr(address).edges[0] ?? 0 }));
  return starts
    .sort((a, b) => Number(before(b.start, a.start)) - Number(before(a.start, b.start)))
    .map(({ address }) => address);
}

/** Asks about one address, or with none about each that the ledger knows. */
export function inquire(context: Context, address?: string): AddressAnswer[] {
  const asked = address ? [address] : ascending(context.addresses.entries.map((entry) => entry.address));
  const wanted = Ranges.union(asked.map(cidr));
  const trusts = trustsIn(context).filter(({ ranges }) => wanted.overlaps(ranges));
  return asked.map(answerer(context, trusts));
}

/** The public hosts that rules trust and the estate does not hold. */
export function unowned(context: Context): AddressAnswer[] {
  const networks = Ranges.union(
    context.scopes.flatMap(({ topology }) => [...topology.networks.values()].map(({ ranges }) => ranges)),
  );
  const trusts = trustsIn(context).filter(({ party, ranges }) => couldBeNatAddress(party) && !networks.covers(ranges));
  const isHeld = ({ address, holders }: AddressAnswer): boolean =>
    cidrs(holders.filter(({ goneAt }) => !goneAt).map((holder) => holder.address)).covers(cidr(address));
  return ascending(trusts.flatMap(({ ranges }) => toAddresses(ranges)))
    .map(answerer(context, trusts))
    .filter((answer) => answer.trustedBy.length > 0 && !isHeld(answer));
}
