// Takes unwanted traffic out of one allow rule, and leaves the rest of the rule.

import { withoutImpliedPeers } from "../model/nsg-rules.ts";
import { endpointsOf, type Rule, type RulePeer, trafficOf } from "../model/rule.ts";
import { PacketSet, packetsFor } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { type Service, TCP, UDP } from "../packets/service.ts";
import { prefixListIdOf, type RuleChange, withEntries } from "./rule-change.ts";

export interface UnwantedTraffic {
  readonly traffic: PacketSet;
  /** Whether this far end of a rule is to blame, as opposed to merely lying within one that is. */
  blames(peer: RulePeer): boolean;
  /** Whether a prefix list is mended in its entries, which changes every group that uses it. */
  editsList(list: RulePeer): boolean;
  /** Those to admit in place of the ones that go. */
  readonly successors: readonly RulePeer[];
}

export function isAtFault(rule: Rule, peer: RulePeer, unwanted: UnwantedTraffic): boolean {
  return unwanted.blames(withoutImpliedPeers(peer)) && trafficOf(rule, peer.endpoints).overlaps(unwanted.traffic);
}

/** Only a set of TCP and UDP ports can be written as a part of a rule. */
function asServices(packets: PacketSet): Service[] | undefined {
  const services = [TCP, UDP]
    .map((protocol) => ({ protocol, ports: packets.where({ protocol: Ranges.inclusive(protocol) }).values("port") }))
    .filter(({ ports }) => !ports.isEmpty());
  return PacketSet.union(services.map(packetsFor)).equals(packets) ? services : undefined;
}

/** Gives nothing where what should be left cannot be written. `admitted` is what the whole firewall lets through. */
export function narrowRule(rule: Rule, unwanted: UnwantedTraffic, admitted: PacketSet): RuleChange[] | undefined {
  const list = rule.remote.find((peer) => prefixListIdOf(peer) && unwanted.editsList(peer));
  const peers = list?.entries ?? rule.remote;
  const faulty = peers.filter((peer) => isAtFault(rule, peer, unwanted));
  if (faulty.length === 0) return [];
  const own = trafficOf(rule, endpointsOf(faulty)).intersect(admitted);
  const wrong = own.intersect(unwanted.traffic).services();
  const innocent = own.services().subtract(wrong);
  const kept = [...peers.filter((peer) => !faulty.includes(peer)).map(withoutImpliedPeers), ...unwanted.successors];
  if (innocent.isEmpty()) {
    const remote = list ? [withEntries(list, kept)] : kept;
    return [{ before: rule, after: remote.length > 0 ? { ...rule, remote } : undefined }];
  }
  const left = asServices(innocent);
  if (list || !left) return undefined;
  const narrowed = { before: rule, after: { ...rule, services: left } };
  if (kept.length === 0) return [narrowed];
  const services = asServices(trafficOf(rule).services().subtract(innocent));
  return services && [narrowed, { after: { ...rule, name: undefined, services, remote: kept } }];
}
