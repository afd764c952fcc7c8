import type { NatGateway } from "../../model/estate.ts";
import { activeAddresses } from "../../model/gateway.ts";
import type { Policy } from "../../model/policy.ts";
import {
  type Direction,
  isAllow,
  isNatPeer,
  type PeerUse,
  type Rule,
  remotePeers,
  trafficOf,
} from "../../model/rule.ts";
import { cidr } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { groupBy, unique } from "../../util/collections.ts";
import type { FirewallContext } from "../match-estate.ts";

const natSourceRulesOf = memoiseWeak(({ rules }: Policy) =>
  remotePeers(rules.filter(isAllow)).filter(({ peer }) => isNatPeer(peer)),
);

/** The allow rules that are meant for a NAT gateway. */
export function findNatSourceRules(policy: Policy | undefined): readonly PeerUse[] {
  return policy?.summary.namesGateway ? natSourceRulesOf(policy) : [];
}

/** The rules that the baseline assigns to a gateway, and those that a profile does. */
export function allNatSourceRules({ declared, natRules }: FirewallContext, direction: Direction): PeerUse[] {
  const assigned = direction === "ingress" && natRules?.rules.map((rule) => ({ rule, peer: natRules.peer }));
  return [...findNatSourceRules(declared?.[direction]), ...(assigned || [])];
}

/** The policy that the firewall should have: the baseline's where it names a gateway, or else a profile's. */
export function intendedNatPolicy({ declared, natRules }: FirewallContext, direction: Direction): Policy | undefined {
  const own = declared?.[direction];
  return direction === "ingress" && natRules && findNatSourceRules(own).length === 0 ? natRules.intended : own;
}

/** Traffic from a gateway's address that the firewall should admit, and does not. */
export interface LockOut {
  readonly address: string;
  readonly gateway: NatGateway;
  readonly traffic: PacketSet;
  readonly rules: readonly Rule[];
  /** The firewall is a cluster's API, and its own nodes leave by the address. */
  readonly ofNodes?: boolean;
}

/** One lock-out for each address. */
export function mergeLockOuts(lockOuts: readonly LockOut[]): LockOut[] {
  const real = lockOuts.filter(({ traffic }) => !traffic.isEmpty());
  return [...groupBy(real, ({ address }) => address).values()].map((same) => ({
    ...(same[0] as LockOut),
    traffic: PacketSet.union(same.map(({ traffic }) => traffic)),
    rules: unique(same.flatMap(({ rules }) => rules)),
    ofNodes: same.some(({ ofNodes }) => ofNodes),
  }));
}

/** A profile's version of a rule is in no cloud and no file, so findings show the rule that it stands for. */
function asWritten(rule: Rule, { natRules }: FirewallContext): Rule {
  if (!natRules?.intended.rules.includes(rule)) return rule;
  return natRules.rules.find(({ name }) => name === rule.name) ?? rule;
}

export function findDeclaredLockOuts(fw: FirewallContext, direction: Direction): LockOut[] {
  const declared = intendedNatPolicy(fw, direction);
  if (!declared) return [];
  const lockOuts = findNatSourceRules(declared).flatMap(({ rule, peer }) =>
    // An unread gateway may have changed its address, in which case the firewall is right.
    (peer.gateways ?? [])
      .filter(({ rememberedFrom }) => !rememberedFrom)
      .flatMap((gateway) =>
        activeAddresses(gateway).map((address) => {
          const wanted = trafficOf(rule, cidr(address)).intersect(declared.admitted);
          const traffic = wanted.subtract(fw.firewall[direction].possible);
          return { address, gateway, rules: [asWritten(rule, fw)], traffic };
        }),
      ),
  );
  return mergeLockOuts(lockOuts);
}
