import type { AddressBook } from "../analysis/addresses/address-book.ts";
import { inferHistories } from "../analysis/addresses/nat-inference.ts";
import type { Subject } from "../analysis/subjects.ts";
import { describeServices } from "../model/describe/phrases.ts";
import type { Policy } from "../model/policy.ts";
import type { AddressHistory } from "../model/report.ts";
import {
  DIRECTIONS,
  type Direction,
  endpointsOf,
  literalsOf,
  type Party,
  type Rule,
  remoteField,
  trafficOf,
} from "../model/rule.ts";
import { cidr, cidrs, toAddresses } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { dayOf } from "../util/time.ts";
import { listOf } from "../util/words.ts";
import type { Check, Lead, Verdict } from "./check.ts";
import { admits } from "./wording.ts";

export const natStale: Check = {
  id: "nat-stale",
  summary: "A rule or list entry names an address that was a NAT gateway's and no longer is.",
  grading: "high, or medium while the address is still ours",
  lints: false,
  claimsFrom: ["drift-added", "drift-removed", "internet-exposure", "nat-missing"],
  run: ({ subjects, addresses }) =>
    subjects.flatMap((subject) => DIRECTIONS.flatMap((direction) => leadsFor(subject, direction, addresses))),
};

/** A rule's trust in one stale address. */
interface Mention {
  readonly rule: Rule;
  readonly party: Party;
  readonly traffic: PacketSet;
  readonly history: AddressHistory;
}

function leadsFor(subject: Subject, direction: Direction, addresses: AddressBook): Lead[] {
  const inferred = inferHistories(subject, direction, addresses);
  if (inferred.size === 0 && addresses.stale.isEmpty()) return [];
  const mentions = present([subject.firewall[direction], subject.declared?.[direction]]).flatMap((policy) =>
    mentionsIn(policy, (party) => {
      const [known, guessed] = [addresses.historyOf(party.endpoints), inferred.get(party)];
      // The baseline knows best which gateway is meant to take over.
      return known && guessed ? { ...known, successors: guessed.successors } : (known ?? guessed);
    }),
  );
  return [...groupBy(mentions, ({ history }) => history.address).values()].map((same) =>
    toLead(subject, direction, same),
  );
}

function mentionsIn(policy: Policy, historyOf: (party: Party) => AddressHistory | undefined): Mention[] {
  return policy.rules.flatMap((rule) =>
    rule.action === "deny"
      ? []
      : literalsOf(rule.remote).flatMap((party) => {
          const history = historyOf(party);
          const traffic = history && trafficOf(rule, party.endpoints).intersect(policy.admitted);
          return history && traffic && !traffic.isEmpty() ? [{ rule, party, traffic, history }] : [];
        }),
  );
}

/** A broad rule is a cause of its own, and its finding is not to have holes where these addresses were. */
function openToAll({ firewall, breadth }: Subject, direction: Direction): PacketSet {
  const { rules, admitted } = firewall[direction];
  const broad = rules.filter(({ action, remote }) => action === "allow" && breadth.isBroad(endpointsOf(remote)));
  return PacketSet.union(broad.map((rule) => trafficOf(rule))).intersect(admitted);
}

function toLead(subject: Subject, direction: Direction, mentions: readonly Mention[]): Lead {
  const { history } = mentions[0] as Mention;
  const field = remoteField(direction);
  const traffic = PacketSet.union(mentions.map((mention) => mention.traffic));
  const bySuccessors = traffic.ignoring(field).where({ [field]: cidrs(history.successors) });
  // Rules may name only some addresses of a prefix.
  const named = unique(mentions.flatMap(({ party }) => toAddresses(party.endpoints)));
  const live = subject.firewall[direction];
  const lockedOut = history.successors.filter(
    (address) => !live.possible.covers(bySuccessors.where({ [field]: cidr(address) })),
  );
  return {
    about: subject,
    direction,
    cause: history.address,
    traffic,
    claim: traffic.union(bySuccessors).subtract(openToAll(subject, direction)),
    judge(left): Verdict {
      const { name } = subject.firewall;
      const isLive = live.admitted.overlaps(left);
      const what = `${admits(direction)} ${describeServices(left)} ${direction === "ingress" ? "from" : "to"} ${listOf(named)}`;
      const declaredNow =
        subject.declared?.[direction]
          ?.deciding(bySuccessors)
          .filter((rule) => rule.action === "allow" && !rule.builtin) ?? [];
      return {
        severity: history.custody === "held" ? "medium" : "high",
        summary: `${isLive ? name : `The baseline of ${name}`} still ${what}, ${whoseItWas(history)}`,
        notes: present([
          wayIn(history, isLive),
          lockOutNote(history, lockedOut, direction),
          history.inferred ? INFERRED : undefined,
        ]),
        remedy: remedyFor(listOf(named, 16), history, isLive ? lockedOut : history.successors, mentions),
        sources: isLive ? lockedOut : history.successors,
        rules: unique([...mentions.map(({ rule }) => rule), ...declaredNow]),
        history,
      };
    },
  };
}

const INFERRED =
  "This is inferred, as no scan saw the gateway with that address: it has exactly the traffic that is meant for the gateway.";

function whoseItWas({ gateway, goneAt }: AddressHistory): string {
  return goneAt
    ? `which NAT gateway ${gateway.name} gave up by ${dayOf(goneAt)}`
    : `which seems to be an old address of NAT gateway ${gateway.name}`;
}

function wayIn({ custody }: AddressHistory, isLive: boolean): string {
  const when = isLive ? "is let in" : "would be let in once the baseline is applied";
  if (custody === "held") return `The address is still ours. If it is released, whoever is handed it next ${when}.`;
  if (custody === "released") return `The address was released, so whoever is handed it next ${when}.`;
  return `The address is not known to be ours any more, and whoever holds it ${when}.`;
}

function lockOutNote(
  { gateway, successors }: AddressHistory,
  lockedOut: readonly string[],
  direction: Direction,
): string {
  if (successors.length === 0) return `No gateway has taken the place of ${gateway.name}.`;
  const now = (addresses: readonly string[]): string =>
    `Its traffic now comes from ${listOf(addresses)}, which ${addresses.length === 1 ? "is" : "are"}`;
  if (lockedOut.length === 0) return `${now(successors)} allowed already.`;
  const effect = direction === "ingress" ? "the workloads behind it are locked out" : "traffic back to it is dropped";
  return `${now(lockedOut)} not allowed, so ${effect}.`;
}

function remedyFor(
  address: string,
  { successors }: AddressHistory,
  toAdd: readonly string[],
  mentions: readonly Mention[],
): string {
  const lists = unique(
    mentions.flatMap(({ rule, party }) =>
      rule.remote.filter((outer) => outer.id && outer.entries?.includes(party)).map(({ id }) => id),
    ),
  );
  const where = lists.length > 0 ? ` in prefix list ${listOf(present(lists))}` : "";
  if (toAdd.length > 0) return `Replace ${address} with ${listOf(toAdd, 16)}${where}.`;
  return `Remove ${address}${where}${successors.length > 0 ? "" : ", and allow the address by which that traffic leaves now, if it is still needed"}.`;
}
