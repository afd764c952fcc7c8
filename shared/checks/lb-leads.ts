// What the balancer checks share.
import type { Context } from "../analysis/context.ts";

import type { Balancer, Listener } from "../model/balancer.ts";
import { kindName } from "../model/describe/phrases.ts";
import type { Witness } from "../model/report.ts";
import { ADDRESSES } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";
import { type End, outsider, SENDERS } from "../paths/end.ts";
import { only } from "../paths/gate.ts";
import { mapOf, type NetworkMap } from "../paths/map.ts";
import { type Neighbours, neighboursOf } from "../paths/neighbours.ts";
import { publicWaysThrough } from "../paths/public-ways.ts";
import { settingsIn } from "../paths/side-doors.ts";
import { type Origin, type Way, waysThrough } from "../paths/ways.ts";
import { memoise, perObject } from "../util/cache.ts";
import { unique } from "../util/collections.ts";
import type { Place } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import type { Lead, Verdict } from "./check.ts";

/** Something wrong with some of a balancer's traffic. */
export interface Fault {
  readonly traffic: PacketSet;
  /** Where code declares what should hold. */
  readonly place?: Place;
}

/** One lead for each balancer that has faults. `judge` gets those that exceptions leave, and at least one. */
export function balancerLeads<F extends Fault>(
  { scopes }: Context,
  find: (balancer: Balancer, map: NetworkMap) => F[],
  judge: (faults: readonly [F, ...F[]], left: PacketSet, balancer: Balancer) => Verdict,
): Lead[] {
  return scopes.flatMap((scope) =>
    scope.topology.balancers.flatMap((balancer): Lead[] => {
      const faults = find(balancer, mapOf(scope)).filter(({ traffic }) => !traffic.isEmpty());
      if (faults.length === 0) return [];
      return [
        {
          about: { ...balancer, place: faults.find(({ place }) => place)?.place },
          direction: "ingress",
          traffic: PacketSet.union(faults.map(({ traffic }) => traffic)),
          judge(left) {
            const [first, ...rest] = faults.filter(({ traffic }) => traffic.overlaps(left));
            return first && judge([first, ...rest], left, balancer);
          },
        },
      ];
    }),
  );
}

const INSIDE: Origin = {
  public: false,
  sender: (family) => outsider(SENDERS[family].intersect(ADDRESSES), "a client"),
};

const internalWays = perObject((map: NetworkMap) =>
  memoise((balancer: Balancer) => waysThrough(map, balancer, INSIDE)),
);

/** From the Internet for a public balancer, and from any address for an internal one. */
export function waysOf(balancer: Balancer, map: NetworkMap): readonly Way[] {
  return balancer.publicFamilies.length > 0 ? publicWaysThrough(map, balancer) : internalWays(map)(balancer);
}

/** Who is known to be able to call an internal balancer. */
export function insidersOf(balancer: Balancer, map: NetworkMap, { baseline }: Context): Neighbours {
  return neighboursOf(map, balancer.subnets, settingsIn(map, baseline.networks));
}

export function toListener({ protocol, port }: Listener, source: Ranges): PacketSet {
  return PacketSet.of({ protocol: only(protocol), source, port: only(port) });
}

export function nameEnds(ends: readonly End[]): string {
  return listOf(unique(ends.map(({ name }) => name)), 3);
}

/** "security group nodes": what stops the witness, and so what must change. */
export function obstacleIn(witness: Witness | undefined): string {
  const hop = witness?.path?.at(-1);
  return hop ? `${kindName(hop.kind)} ${hop.name}` : "the target's firewall";
}
