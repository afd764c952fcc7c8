// Helpers that the load balancer checks share.

import type { CheckContext } from "../analysis/context.ts";
import type { Balancer, Listener } from "../model/balancer.ts";
import { kindName } from "../model/describe/phrases.ts";
import type { Witness } from "../model/report.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";
import type { Endpoint } from "../paths/endpoint.ts";
import { packetsTo } from "../paths/hop-filter.ts";
import { mapOf, type NetworkMap } from "../paths/network-map.ts";
import { findRoutedRanges, type RoutedRanges } from "../paths/routed-ranges.ts";
import { indexSettings } from "../paths/unmodelled-ingress.ts";
import { unique } from "../util/collections.ts";
import type { Place } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import { type Candidate, type FindingDetails, unionTraffic } from "./check.ts";

/** Something wrong with some of a balancer's traffic. */
export interface BalancerFault {
  readonly traffic: PacketSet;
  /** Where code declares what should hold. */
  readonly place?: Place;
}

/** The faults of one balancer that exceptions leave: at least one. */
export type Faults<F> = readonly [F, ...F[]];

/** One candidate for each balancer that has faults. */
export function checkBalancers<F extends BalancerFault>(
  { scopes, estate }: CheckContext,
  find: (balancer: Balancer, map: NetworkMap) => F[],
  describe: (faults: Faults<F>, left: PacketSet, balancer: Balancer) => FindingDetails,
): Candidate[] {
  return scopes.flatMap((scope) =>
    scope.topology.balancers.flatMap((balancer): Candidate | [] => {
      const faults = find(balancer, mapOf(scope, estate)).filter(({ traffic }) => !traffic.isEmpty());
      if (faults.length === 0) return [];
      return {
        about: { ...balancer, place: faults.find(({ place }) => place)?.place },
        direction: "ingress",
        traffic: unionTraffic(faults),
        describe(left) {
          const [first, ...rest] = faults.filter(({ traffic }) => traffic.overlaps(left));
          return first && describe([first, ...rest], left, balancer);
        },
      };
    }),
  );
}

/** The ranges that are known to be able to call an internal balancer. */
export function findInternalClients(balancer: Balancer, map: NetworkMap, { baseline }: CheckContext): RoutedRanges {
  return findRoutedRanges(map, balancer.subnets, indexSettings(map, baseline.networks));
}

export function toListener({ protocol, port }: Pick<Listener, "protocol" | "port">, source?: Ranges): PacketSet {
  return packetsTo(protocol, port, source);
}

export function listNames(endpoints: readonly Endpoint[]): string {
  return listOf(unique(endpoints.map(({ name }) => name)), 3);
}

/** Names the hop that stops the witness, such as "security group nodes". */
export function nameBlocker(witness: Witness | undefined): string {
  const hop = witness?.path?.at(-1);
  return hop ? `${kindName(hop.kind)} ${hop.name}` : "the target's firewall";
}
