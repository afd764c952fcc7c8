// Helpers that the load balancer checks share.

import type { CheckContext } from "../analysis/context.ts";
import type { Balancer, Family, Listener } from "../model/balancer.ts";
import { kindName } from "../model/describe/phrases.ts";
import type { Witness } from "../model/report.ts";
import { ADDRESSES } from "../packets/address.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";
import { type BalancerPath, type ClientOrigin, findBalancerPaths } from "../paths/balancer-paths.ts";
import { type Endpoint, externalEndpoint, FAMILY_SOURCES } from "../paths/endpoint.ts";
import { packetsTo } from "../paths/hop-filter.ts";
import { mapOf, type NetworkMap } from "../paths/network-map.ts";
import { publicPathsThrough } from "../paths/public-paths.ts";
import { findRoutedRanges, type RoutedRanges } from "../paths/routed-ranges.ts";
import { indexSettings } from "../paths/unmodelled-ingress.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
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

/** `0.0.0.0/0` or `::/0`, private ranges included. Findings show it in place of the list of all public blocks. */
export function everyoneOf(family: Family): Ranges {
  return FAMILY_SOURCES[family].intersect(ADDRESSES);
}

export const INSIDE: ClientOrigin = {
  public: false,
  sender: (family) => externalEndpoint(everyoneOf(family), "a client"),
};

const internalPaths = memoiseWeak((map: NetworkMap) =>
  memoise((balancer: Balancer) => findBalancerPaths(map, balancer, INSIDE)),
);

/** Paths from the Internet for a public balancer, and from any address for an internal one. */
export function findClientPaths(balancer: Balancer, map: NetworkMap): readonly BalancerPath[] {
  return balancer.publicFamilies.length > 0 ? publicPathsThrough(map, balancer) : internalPaths(map)(balancer);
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
export function describeBlocker(witness: Witness | undefined): string {
  const hop = witness?.path?.at(-1);
  return hop ? `${kindName(hop.kind)} ${hop.name}` : "the target's firewall";
}
