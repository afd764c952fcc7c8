// Takes unwanted traffic out of one allow rule, and leaves the rest of the rule.

import { withoutImpliedPeers } from "../model/nsg-rules.ts";
import type { Policy } from "../model/policy.ts";
import { endpointsOf, type Rule, type RulePeer, trafficOf } from "../model/rule.ts";
import { type PacketSet, packetsForAll } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { type Service, TCP, UDP } from "../packets/service.ts";
import { prefixListIdOf, withEntries } from "./rule-change.ts";

export interface UnwantedTraffic {
  readonly traffic: PacketSet;
  /** Whether this far end of a rule is to blame, as opposed to merely lying within one that is. */
  blames(peer: RulePeer): boolean;
  /** Whether a prefix list is mended in its entries, which changes every group that uses it. */
  editsList(list: RulePeer): boolean;
  /** Those to admit in place of the far ends that go. */
  successors(rule: Rule, faulty: readonly RulePeer[]): readonly RulePeer[];
}

export function isAtFault(rule: Rule, peer: RulePeer, unwanted: Pick<UnwantedTraffic, "blames" | "traffic">): boolean {
  return unwanted.blames(withoutImpliedPeers(peer)) && trafficOf(rule, peer.endpoints).overlaps(unwanted.traffic);
}

/** Only a set of TCP and UDP ports can be written as a part of a rule. */
export function asServices(packets: PacketSet): Service[] | undefined {
  const services = [TCP, UDP]
    .map((protocol) => ({ protocol, ports: packets.where({ protocol: Ranges.inclusive(protocol) }).values("port") }))
    .filter(({ ports }) => !ports.isEmpty());
  return packetsForAll(services).equals(packets) ? services : undefined;
}

/**
 * The rules that are left, or the rule itself if it is not at fault. Gives nothing where they cannot be written.
 * `policy` is that of the whole firewall.
 */
export function narrowRule(rule: Rule, unwanted: UnwantedTraffic, policy: Policy): Rule[] | undefined {
  const list = rule.remote.find((peer) => prefixListIdOf(peer) && unwanted.editsList(peer));
  const peers = list?.entries ?? rule.remote;
  const faulty = peers.filter((peer) => isAtFault(rule, peer, unwanted));
  if (faulty.length === 0) return [rule];
  const own = policy.admittedOf(trafficOf(rule, endpointsOf(faulty)));
  const wrong = own.intersect(unwanted.traffic).services();
  const innocent = own.services().subtract(wrong);
  const others = peers.filter((peer) => !faulty.includes(peer)).map(withoutImpliedPeers);
  const kept = [...others, ...unwanted.successors(rule, faulty)];
  if (innocent.isEmpty()) {
    const remote = list ? [withEntries(list, kept)] : kept;
    return remote.length > 0 ? [{ ...rule, remote }] : [];
  }
  const left = asServices(innocent);
  if (list || !left) return undefined;
  const narrowed = { ...rule, services: left };
  if (kept.length === 0) return [narrowed];
  // The rest of a rule for all protocols cannot be written, so those who stay keep the whole of it.
  const services = asServices(trafficOf(rule).services().subtract(innocent)) ?? rule.services;
  return [narrowed, { ...rule, name: undefined, services, remote: kept }];
}
