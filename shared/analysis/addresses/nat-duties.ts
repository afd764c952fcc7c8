import type { NatGateway } from "../../model/estate.ts";
import type { Policy } from "../../model/policy.ts";
import { type Direction, literalsOf, type Party, type Rule, trafficOf } from "../../model/rule.ts";
import { cidr } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { groupBy, unique } from "../../util/collections.ts";
import { activeAddresses } from "../resolve.ts";
import type { Subject } from "../subjects.ts";

/** An allow rule that is meant for a NAT gateway. */
export interface NatDuty {
  readonly rule: Rule;
  readonly party: Party;
}

export function dutiesIn(policy: Policy | undefined): NatDuty[] {
  const allows = policy?.rules.filter((rule) => rule.action === "allow") ?? [];
  return allows.flatMap((rule) =>
    literalsOf(rule.remote)
      .filter(({ reference, gateways }) => gateways ?? reference?.kind === "nat")
      .map((party) => ({ rule, party })),
  );
}

/** Those that the baseline gives, and those that a profile does. */
export function natDuties({ declared, natRules }: Subject, direction: Direction): NatDuty[] {
  const assigned = direction === "ingress" && natRules?.rules.map((rule) => ({ rule, party: natRules.party }));
  return [...dutiesIn(declared?.[direction]), ...(assigned || [])];
}

/** What the firewall should admit from gateways: a baseline's word where it names one, or else a profile's. */
export function natIntent({ declared, natRules }: Subject, direction: Direction): Policy | undefined {
  const own = declared?.[direction];
  return direction === "ingress" && natRules && dutiesIn(own).length === 0 ? natRules.intended : own;
}

/** Traffic from a gateway's address that the firewall should admit, and does not. */
export interface LockOut {
  readonly address: string;
  readonly gateway: NatGateway;
  readonly traffic: PacketSet;
  readonly rules: readonly Rule[];
}

/** One lock-out for each address. */
export function mergeLockOuts(lockOuts: readonly LockOut[]): LockOut[] {
  return [
    ...groupBy(
      lockOuts.filter(({ traffic }) => !traffic.isEmpty()),
      ({ address }) => address,
    ).values(),
  ].map((same) => ({
    ...(same[0] as LockOut),
    traffic: PacketSet.union(same.map(({ traffic }) => traffic)),
    rules: unique(same.flatMap(({ rules }) => rules)),
  }));
}

/** A profile's version of a rule is in no cloud and no file, so findings show the rule that it stands for. */
function asWritten(rule: Rule, { natRules }: Subject): Rule {
  if (!natRules?.intended.rules.includes(rule)) return rule;
  return natRules.rules.find(({ name }) => name === rule.name) ?? rule;
}

export function declaredLockOuts(subject: Subject, direction: Direction): LockOut[] {
  const declared = natIntent(subject, direction);
  if (!declared) return [];
  const lockOuts = dutiesIn(declared).flatMap(({ rule, party }) =>
    // An unread gateway may have changed, and then it is the firewall that is right.
    (party.gateways ?? [])
      .filter(({ rememberedFrom }) => !rememberedFrom)
      .flatMap((gateway) =>
        activeAddresses(gateway).map((address) => {
          const wanted = trafficOf(rule, cidr(address)).intersect(declared.admitted);
          return {
            address,
            gateway,
            rules: [asWritten(rule, subject)],
            traffic: wanted.subtract(subject.firewall[direction].possible),
          };
        }),
      ),
  );
  return mergeLockOuts(lockOuts);
}
