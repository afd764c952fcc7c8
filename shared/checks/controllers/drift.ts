// Splits a firewall's difference from its baseline into what people did and what controllers did.

import { managementOf, type Ownership } from "../../analysis/controllers/management.ts";
import type { Subject } from "../../analysis/subjects.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import type { Controller } from "../../baseline/model/controller.ts";
import { Policy } from "../../model/policy.ts";
import { type Direction, type Rule, trafficOf } from "../../model/rule.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { groupBy } from "../../util/collections.ts";
import type { ManagedShare } from "../check.ts";

export function managedShare({ name }: Controller, traffic: PacketSet): ManagedShare {
  return { reason: `Managed by ${name}`, traffic };
}

/** One direction of a live firewall, as it would be without its controllers. */
export class Attribution {
  readonly #managed: readonly [Rule, Ownership][];
  readonly leftovers: readonly [Rule, Ownership][];
  readonly byHand: Policy;

  constructor(subject: Subject, direction: Direction, baseline: Baseline) {
    const { managed, leftovers } = managementOf(subject, baseline);
    // Whoever declares a controller's own firewall wants it held to that.
    const isHeld = subject.declared?.entries.some(({ partial, rules }) => !partial && rules[direction]) ?? false;
    const counts = ([rule, { controller }]: [Rule, Ownership]): boolean =>
      rule.direction === direction && !(isHeld && !controller.rules);
    this.#managed = [...managed].filter(counts);
    this.leftovers = [...leftovers].filter(counts).filter(([{ action }]) => action === "allow");
    const others = new Set([...this.#managed, ...this.leftovers].map(([rule]) => rule));
    const live = subject.firewall[direction];
    this.byHand = others.size > 0 ? new Policy(live.rules.filter((rule) => !others.has(rule))) : live;
  }

  /** The part of some packets that each controller's allow or deny rules match. */
  shares(packets: PacketSet, action: Rule["action"]): ManagedShare[] {
    const own = this.#managed.filter(([rule]) => rule.action === action);
    return [...groupBy(own, ([, { controller }]) => controller.name).values()].flatMap((same) => {
      const traffic = packets.intersect(PacketSet.union(same.map(([rule]) => trafficOf(rule))));
      return same[0] && !traffic.isEmpty() ? managedShare(same[0][1].controller, traffic) : [];
    });
  }
}

export function withoutShares(packets: PacketSet, shares: readonly ManagedShare[]): PacketSet {
  return shares.reduce((left, { traffic }) => left.subtract(traffic), packets);
}
