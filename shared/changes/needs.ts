// The traffic that must be let in before a rule that it depends on is closed: required flows, and what services require.
import type { FirewallContext } from "../analysis/match-estate.ts";
import { findRequiredRules, serviceRequiring } from "../analysis/required-rules.ts";
import { findBlockers } from "../checks/flows/blockers.ts";
import { allViolations } from "../checks/flows/flow-candidates.ts";
import { addressPeer, type Direction, type Rule, type RulePeer, remoteField, trafficOf } from "../model/rule.ts";
import { ADDRESSES, toCidrs } from "../packets/address.ts";
import { VIRTUAL_NETWORK } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import type { Service } from "../packets/service.ts";
import type { Host } from "../paths/flows/hosts.ts";
import { groupBy, present, uniqueBy } from "../util/collections.ts";
import { asServices } from "./narrow.ts";
import { servicesKey } from "./rule-change.ts";
import type { Outcome } from "./simulate.ts";

export interface Need {
  /** Who needs it: "a required flow", or a service. */
  readonly by: string;
  /** The packets by every name that a live rule may admit them under. */
  readonly packets: PacketSet;
  /** The rule that lets them in. Left out, the live rules for these services have to stay as they are. */
  readonly rule?: Rule;
}

/** A rule that takes over some of the traffic of the live rule that admits it, in the same place. */
function toNeed(by: string, wanted: Rule, packets: PacketSet, fw: FirewallContext): Need | undefined {
  const live = fw.firewall[wanted.direction];
  const [base] = live.deciding(packets.intersect(live.admitted));
  if (!base) return undefined;
  const isBroad = fw.threshold.isBroad(trafficOf(wanted).values(remoteField(wanted.direction)).intersect(ADDRESSES));
  const { priority, local, sourcePorts } = base;
  return { by, packets, rule: isBroad ? undefined : { ...wanted, priority, local, sourcePorts } };
}

export function findServiceNeeds(fw: FirewallContext, direction: Direction): Need[] {
  const required = findRequiredRules(fw).filter(({ rule }) => rule.direction === direction);
  if (required.length === 0) return [];
  const written = fw.firewall[direction].rules.flatMap((rule) => {
    const by = serviceRequiring(rule, fw);
    return by ? { by, packets: trafficOf(rule) } : [];
  });
  return [...written, ...present(required.map(({ service, rule }) => toNeed(service, rule, trafficOf(rule), fw)))];
}

interface Dropped {
  readonly wanted: Rule;
  readonly packets: PacketSet;
}

/** A group is named where a rule can name it, so that the rule holds as hosts come and go. */
function groupPeer({ peer, site }: Host, { firewall }: FirewallContext): RulePeer | undefined {
  const isNameable = peer?.text.startsWith(firewall.kind === "security-group" ? "group:" : "asg:");
  return isNameable && firewall.networks.some(({ id }) => id === site.network) ? peer : undefined;
}

function toDropped(
  dropped: PacketSet,
  far: Host | undefined,
  services: readonly Service[],
  fw: FirewallContext,
  direction: Direction,
): Dropped[] {
  const field = remoteField(direction);
  const addresses = dropped.values(field);
  const group = far && groupPeer(far, fw);
  const names = Ranges.union([addresses, ...(far?.end.map ? [far.end.peers, VIRTUAL_NETWORK] : [])]);
  const remote = group ? [group] : toCidrs(addresses).map(addressPeer);
  const tag = far?.peer && !addresses.overlaps(ADDRESSES) ? [far.peer] : [];
  return (asServices(dropped.services()) ?? services).map((service) => {
    const wanted: Rule = { direction, action: "allow", services: [service], remote: remote.length > 0 ? remote : tag };
    return { wanted, packets: trafficOf(wanted, names) };
  });
}

/** One rule for each service, with adjacent blocks joined. */
function joined(same: readonly Dropped[]): Dropped {
  const peers = same.flatMap(({ wanted }) => wanted.remote);
  const isBlock = ({ endpoints }: RulePeer): boolean => ADDRESSES.covers(endpoints);
  const blocks = toCidrs(Ranges.union(peers.filter(isBlock).map(({ endpoints }) => endpoints))).map(addressPeer);
  const named = uniqueBy(
    peers.filter((peer) => !isBlock(peer)),
    ({ endpoints }) => endpoints.edges[0],
  );
  const packets = PacketSet.union(same.map((each) => each.packets));
  return { wanted: { ...(same[0] as Dropped).wanted, remote: [...blocks, ...named] }, packets };
}

/** The required packets that the firewall drops in the outcome of a trial, as it sees them after any NAT or balancer. */
export function findFlowNeeds(trial: Outcome, fw: FirewallContext, direction: Direction): Need[] {
  if (!trial.worsened.some(({ result }) => result.check.id === "flow-blocked")) return [];
  const field = remoteField(direction);
  const all = allViolations(trial.context, "require").flatMap(({ flow, faults }) =>
    faults.flatMap((fault) =>
      findBlockers(fault).flatMap(({ guard, dropped, translated }) => {
        const isHere = guard?.direction === direction && guard.firewalls.some(({ id }) => id === fw.firewall.id);
        const far = translated?.[field] ? undefined : fault[field];
        return isHere && dropped ? toDropped(dropped, far, flow.services, fw, direction) : [];
      }),
    ),
  );
  const admitted = all.filter(({ packets }) => packets.overlaps(fw.firewall[direction].admitted));
  const byService = [...groupBy(admitted, ({ wanted }) => servicesKey(wanted)).values()].map(joined);
  return present(byService.map(({ wanted, packets }) => toNeed("a required flow", wanted, packets, fw)));
}
