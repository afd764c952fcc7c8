// With no history, an old NAT address gives itself away by having exactly the traffic that its gateway lacks.

import type { AddressHistory } from "../../model/report.ts";
import { type Direction, endpointsOf, literalsOf, type Party, remoteField, trafficOf } from "../../model/rule.ts";
import { cidr, toAddresses } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { groupBy } from "../../util/collections.ts";
import { couldBeNatAddress } from "../resolve.ts";
import type { Subject } from "../subjects.ts";
import type { AddressBook } from "./address-book.ts";
import { countAddresses } from "./by-address.ts";
import { sameFamily } from "./ledger.ts";
import { declaredLockOuts, natIntent } from "./nat-duties.ts";

/** The live parties that seem to be old addresses of a declared gateway that is locked out. */
export function inferHistories(
  subject: Subject,
  direction: Direction,
  addresses: AddressBook,
): Map<Party, AddressHistory> {
  const histories = new Map<Party, AddressHistory>();
  const [declared, lockOuts] = [natIntent(subject, direction), declaredLockOuts(subject, direction)];
  if (!declared || lockOuts.length === 0) return histories;

  const live = subject.firewall[direction];
  const field = remoteField(direction);
  // A profile intends all the other live rules as they are, so only a baseline can vouch for a host.
  const written =
    declared === subject.declared?.[direction] ? declared.rules.flatMap(({ remote }) => literalsOf(remote)) : [];
  const known = addresses.current.union(endpointsOf(written.filter(couldBeNatAddress)));
  const strangers = live.rules
    .filter(({ action }) => action === "allow")
    .flatMap((rule) => literalsOf(rule.remote).map((party) => ({ rule, party })))
    .filter(({ party }) => couldBeNatAddress(party) && !known.overlaps(party.endpoints));

  for (const [address, same] of groupBy(strangers, ({ party }) => toAddresses(party.endpoints).join())) {
    const endpoints = endpointsOf(same.map(({ party }) => party));
    const undeclared = PacketSet.union(same.map(({ rule }) => trafficOf(rule, endpoints)))
      .intersect(live.admitted)
      .subtract(declared.possible)
      .ignoring(field);
    const alike = lockOuts.filter(
      (each) => couldPrecede(address, each.address) && each.traffic.ignoring(field).equals(undeclared),
    );
    const gateway = alike[0]?.gateway;
    if (!gateway) continue;
    const history: AddressHistory = {
      address,
      gateway: { id: gateway.id, name: gateway.name, scope: gateway.scope },
      custody: addresses.holds(endpoints) ? "held" : "unknown",
      successors: alike.map((each) => each.address),
      inferred: true,
    };
    for (const { party } of same) histories.set(party, history);
  }
  return histories;
}

/** A block that is wider than the gateway's is someone's network, not an old address of it. */
function couldPrecede(old: string, current: string): boolean {
  return sameFamily(old, current) && countAddresses(cidr(old)) <= countAddresses(cidr(current));
}
