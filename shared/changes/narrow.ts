// Takes unwanted traffic out of one allow rule, and leaves the rest of the rule.

import { byItself } from "../model/nsg.ts";
import { endpointsOf, listParty, type Party, type Rule, trafficOf } from "../model/rule.ts";
import { PacketSet, packetsFor } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { type Service, TCP, UDP } from "../packets/service.ts";
import { type Edit, listIdOf } from "./edit.ts";

export interface Unwanted {
  readonly traffic: PacketSet;
  /** Whether this far end of a rule is to blame, as opposed to merely lying within one that is. */
  blames(party: Party): boolean;
  /** Whether a prefix list is mended in its entries, which changes every group that uses it. */
  editsList(list: Party): boolean;
  /** Those to admit in place of the ones that go. */
  readonly successors: readonly Party[];
}

export function isAtFault(rule: Rule, party: Party, unwanted: Unwanted): boolean {
  return unwanted.blames(byItself(party)) && trafficOf(rule, party.endpoints).overlaps(unwanted.traffic);
}

function servicesOf(traffic: PacketSet): PacketSet {
  return traffic.services();
}

/** Only a set of TCP and UDP ports can be written as a part of a rule. */
function asServices(packets: PacketSet): Service[] | undefined {
  const services = [TCP, UDP]
    .map((protocol) => ({ protocol, ports: packets.where({ protocol: Ranges.inclusive(protocol) }).values("port") }))
    .filter(({ ports }) => !ports.isEmpty());
  return PacketSet.union(services.map(packetsFor)).equals(packets) ? services : undefined;
}

export function withEntries(list: Party, entries: readonly Party[]): Party {
  return { ...list, ...listParty(list.text, entries) };
}

/** Gives nothing where what should be left cannot be written. `admitted` is what the whole firewall lets through. */
export function narrow(rule: Rule, unwanted: Unwanted, admitted: PacketSet): Edit[] | undefined {
  const list = rule.remote.find((party) => listIdOf(party) && unwanted.editsList(party));
  const parties = list?.entries ?? rule.remote;
  const faulty = parties.filter((party) => isAtFault(rule, party, unwanted));
  if (faulty.length === 0) return [];
  const own = trafficOf(rule, endpointsOf(faulty)).intersect(admitted);
  const wrong = servicesOf(own.intersect(unwanted.traffic));
  const innocent = servicesOf(own).subtract(wrong);
  const kept = [...parties.filter((party) => !faulty.includes(party)).map(byItself), ...unwanted.successors];
  if (innocent.isEmpty()) {
    const remote = list ? [withEntries(list, kept)] : kept;
    return [{ before: rule, after: remote.length > 0 ? { ...rule, remote } : undefined }];
  }
  const left = asServices(innocent);
  if (list || !left) return undefined;
  const narrowed = { before: rule, after: { ...rule, services: left } };
  if (kept.length === 0) return [narrowed];
  const services = asServices(servicesOf(trafficOf(rule)).subtract(innocent));
  return services && [narrowed, { after: { ...rule, name: undefined, services, remote: kept } }];
}
