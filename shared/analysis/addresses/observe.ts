// Enters what a scan saw into the ledger.
import type { Listing, Scope } from "../../model/estate.ts";
import { parseScope } from "../../model/resource.ts";
import { compareText, groupBy } from "../../util/collections.ts";
import { daysAfter } from "../../util/time.ts";
import { gatherAliases, isVague, showsNetworkOf } from "./aliases.ts";
import { isGateway, keyOf, type Ledger, type ScopeLedger, type Tenure } from "./ledger.ts";

/** An address that was never a gateway's makes no rule stale, so it is kept only long enough to answer questions. */
const DAYS_TO_KEEP_OTHER_ADDRESSES = 90;

/** A gateway that is rebuilt each night around one Elastic IP must not make the ledger grow. */
const PAST_TENURES_PER_ADDRESS = 5;

/** Scans overlap, and clocks differ a little. A reading from further ahead than this was made by a wrong clock. */
const DAYS_OF_CLOCK_SKEW = 1;

const LISTED_UNDER: Record<Tenure["owner"]["kind"], Listing> = {
  "nat-gateway": "natGateways",
  "load-balancer": "outboundRules",
  "elastic-ip": "publicAddresses",
  "public-ip": "publicAddresses",
  "public-ip-prefix": "publicPrefixes",
};

export function isListed(scope: Scope | undefined, { owner }: Pick<Tenure, "owner">): boolean {
  return scope?.listed.has(LISTED_UNDER[owner.kind]) ?? false;
}

function sightings(scope: Scope, time: string): Tenure[] {
  const sent = scope.natGateways.flatMap(({ kind, id, name, networks, subnets, addresses, inUse, deletedAt = time }) =>
    addresses.map(({ cidr, state }): Tenure => {
      const seen = { address: cidr, owner: { kind, id, name, networks, subnets } };
      // A gateway can be deleted while its scope is being read.
      const goneAt = deletedAt < time ? deletedAt : time;
      if (state === "gone") return { ...seen, firstSeen: goneAt, lastSeen: goneAt, goneAt };
      return { ...seen, inUse: state === "active" && inUse, firstSeen: time, lastSeen: time };
    }),
  );
  const held = scope.publicAddresses.flatMap(({ kind, id, name, cidr, ephemeral }) =>
    cidr && !ephemeral
      ? [{ address: cidr, owner: { kind, id, name, networks: [], subnets: [] }, firstSeen: time, lastSeen: time }]
      : [],
  );
  return [...sent, ...held];
}

/** Not having looked is no proof that an address is gone. */
function provesAbsent(scope: Scope, tenure: Tenure): boolean {
  if (!isListed(scope, tenure)) return false;
  if (scope.natGateways.some(({ id, gap }) => id === tenure.owner.id && gap === "unread")) return false;
  // Files that do not say whose they are could be another account's.
  return !isVague(scope.id) || !isGateway(tenure) || showsNetworkOf(scope, tenure);
}

function advance(known: readonly Tenure[], seen: readonly Tenure[], scope: Scope, time: string): Tenure[] {
  const fresh = new Map(seen.map((tenure) => [keyOf(tenure), tenure]));
  const carried = known.map((tenure): Tenure => {
    const again = fresh.get(keyOf(tenure));
    fresh.delete(keyOf(tenure));
    if (again?.goneAt) return tenure.goneAt ? tenure : { ...tenure, inUse: undefined, goneAt: again.goneAt };
    if (again) return { ...again, inUse: again.inUse ?? tenure.inUse, firstSeen: tenure.firstSeen };
    return !tenure.goneAt && provesAbsent(scope, tenure) ? { ...tenure, inUse: undefined, goneAt: time } : tenure;
  });
  return [...carried, ...fresh.values()];
}

/** An older reading, as from a slower scan or an old snapshot, adds to the past and changes nothing of the present. */
function backfill({ tenures, readAt }: ScopeLedger, seen: readonly Tenure[]): Tenure[] {
  const known = new Set(tenures.map(keyOf));
  const kindsRead = new Set(tenures.map(({ owner }) => owner.kind));
  const past = seen.filter((tenure) => !known.has(keyOf(tenure)));
  return [
    ...tenures,
    ...past.map((tenure) => (kindsRead.has(tenure.owner.kind) ? { goneAt: readAt, ...tenure } : tenure)),
  ];
}

function pruned(tenures: readonly Tenure[], time: string): Tenure[] {
  const tooOld = daysAfter(time, -DAYS_TO_KEEP_OTHER_ADDRESSES);
  const past = tenures.filter((tenure) => tenure.goneAt && (isGateway(tenure) || tenure.goneAt > tooOld));
  const recent = [...groupBy(past, (tenure) => `${tenure.address} ${isGateway(tenure)}`).values()].flatMap((same) =>
    same.sort((a, b) => compareText(a.goneAt ?? "", b.goneAt ?? "")).slice(-PAST_TENURES_PER_ADDRESS),
  );
  return [...tenures.filter(({ goneAt }) => !goneAt), ...recent].sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

function observeScope(known: ScopeLedger | undefined, scope: Scope, now: string): ScopeLedger | undefined {
  const time = new Date(scope.time ?? now).toISOString();
  const seen = sightings(scope, time);
  if (seen.length === 0 && (!known || scope.listed.size === 0)) return known;
  const isOlder = known && time < known.readAt && known.readAt < daysAfter(now, DAYS_OF_CLOCK_SKEW);
  if (isOlder) return { ...known, tenures: pruned(backfill(known, seen), known.readAt) };
  const allListed =
    scope.listed.has("publicAddresses") && (parseScope(scope.id).cloud === "aws" || scope.listed.has("publicPrefixes"));
  return {
    readAt: time,
    addressesReadAt: allListed ? time : known?.addressesReadAt,
    tenures: pruned(advance(known?.tenures ?? [], seen, scope, time), time),
  };
}

/** Scopes that this scan did not read stay as they were. Doing it twice changes nothing. */
export function observe(ledger: Ledger, scopes: readonly Scope[], now: string): Ledger {
  const scanned = new Set(scopes.map(({ id }) => id));
  const next = { ...scopes.reduce((known, scope) => gatherAliases(known, scope, scanned), ledger) };
  for (const scope of scopes) {
    const updated = observeScope(next[scope.id], scope, now);
    if (updated) next[scope.id] = updated;
  }
  return next;
}
