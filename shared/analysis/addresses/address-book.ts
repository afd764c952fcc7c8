import type { NatGateway, Scope } from "../../model/estate.ts";
import type { AddressHistory } from "../../model/report.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { cidr, cidrs } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { byId, compareText, groupBy, unique } from "../../util/collections.ts";
import { daysAfter } from "../../util/time.ts";
import { byAddress } from "./by-address.ts";
import { isGateway, type Ledger, type Tenure } from "./ledger.ts";
import { isListed } from "./observe.ts";
import { successorsOf } from "./successors.ts";

/** After this long unread, a gateway is more likely in a closed account than what a reference means. */
const DAYS_TO_TRUST_UNREAD_GATEWAYS = 30;

export interface Entry extends Tenure {
  readonly scope: string;
  readonly ranges: Ranges;
}

function rememberedGateway(entries: readonly Entry[]): NatGateway {
  const { owner, scope, lastSeen, inUse } = entries[0] as Entry;
  return {
    ...owner,
    kind: owner.kind === "load-balancer" ? owner.kind : "nat-gateway",
    scope,
    tags: NO_TAGS,
    active: true,
    addresses: entries.map(({ address }) => ({ cidr: address, state: "active" })),
    inUse,
    rememberedFrom: lastSeen,
  };
}

/** Whose each public address is or was: the ledger, joined with this scan and indexed. */
export class AddressBook {
  readonly entries: readonly Entry[];
  readonly entriesAt: (ranges: Ranges) => Entry[];
  /** The gateways of this scan, and those that the ledger remembers from scopes that it did not read. */
  readonly gateways: readonly NatGateway[];
  /** Every address that a gateway has now. */
  readonly current: Ranges;
  /** Every address that a gateway had, and none has now. */
  readonly stale: Ranges;
  readonly #ledger: Ledger;
  readonly #scopes: ReadonlyMap<string, Scope>;
  readonly #history = memoise((entry: Entry) => this.#historyOf(entry));

  constructor(ledger: Ledger, scopes: readonly Scope[], now: string) {
    this.#ledger = ledger;
    this.#scopes = byId(scopes);
    this.entries = Object.entries(ledger).flatMap(([scope, { tenures }]) =>
      tenures.map((tenure) => ({ ...tenure, scope, ranges: cidr(tenure.address) })),
    );
    this.entriesAt = byAddress(this.entries);
    const live = scopes.flatMap((scope) => scope.natGateways);
    const liveById = byId(live);
    const sent = this.entries.filter(isGateway);
    const open = sent.filter(({ goneAt }) => !goneAt);
    const oldest = daysAfter(now, -DAYS_TO_TRUST_UNREAD_GATEWAYS);
    const unread = open.filter(
      (entry) =>
        !isListed(this.#scopes.get(entry.scope), entry) && !liveById.has(entry.owner.id) && entry.lastSeen > oldest,
    );
    this.gateways = [...live, ...Array.from(groupBy(unread, ({ owner }) => owner.id).values(), rememberedGateway)];
    const liveAddresses = live.flatMap(({ addresses }) =>
      addresses.filter(({ state }) => state !== "gone").map((each) => each.cidr),
    );
    this.current = Ranges.union(open.map(({ ranges }) => ranges)).union(cidrs(liveAddresses));
    this.stale = Ranges.union(sent.map(({ ranges }) => ranges)).subtract(this.current);
  }

  /** The past of an address that was a gateway's and is no longer. A block that is wider than that has none. */
  historyOf(endpoints: Ranges): AddressHistory | undefined {
    if (endpoints.isEmpty() || !this.stale.covers(endpoints)) return undefined;
    const past = this.entriesAt(endpoints).filter((entry) => isGateway(entry) && entry.ranges.covers(endpoints));
    const last = past.sort((a, b) => compareText(a.goneAt ?? "", b.goneAt ?? "")).at(-1);
    return last && this.#history(last);
  }

  /** Whether the estate holds the addresses in this scan, or is known to have at some time since then. */
  holds(endpoints: Ranges, since = ""): boolean {
    const isRecent = (entry: Entry): boolean =>
      entry.lastSeen >= since || isListed(this.#scopes.get(entry.scope), entry);
    return this.entriesAt(endpoints).some(
      (entry) => !isGateway(entry) && !entry.goneAt && entry.ranges.covers(endpoints) && isRecent(entry),
    );
  }

  #historyOf(entry: Entry): AddressHistory {
    const { address, owner, scope, firstSeen, lastSeen, goneAt = "" } = entry;
    const { addressesReadAt = "", tenures = [] } = this.#ledger[scope] ?? {};
    const successors = successorsOf(entry, tenures, this.#scopes.get(scope));
    const notHeld = addressesReadAt >= goneAt ? "released" : "unknown";
    return {
      address,
      gateway: { id: owner.id, name: owner.name, scope },
      firstSeen,
      lastSeen,
      goneAt,
      custody: this.holds(entry.ranges, goneAt) ? "held" : notHeld,
      successors: unique(successors.map((successor) => successor.address)),
    };
  }
}
