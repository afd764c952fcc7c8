// The paths from the Internet through a scope's balancers, cached for the exposure and balancer checks.
import type { Balancer } from "../model/balancer.ts";
import { lazy, memoise, memoiseWeak } from "../util/cache.ts";
import { groupByEach } from "../util/collections.ts";
import { type BalancerPath, findBalancerPaths } from "./balancer-paths.ts";
import { internetEndpoint } from "./internet.ts";
import type { NetworkMap } from "./network-map.ts";

const pathIndex = memoiseWeak((map: NetworkMap) => {
  const through = memoise((balancer: Balancer) =>
    findBalancerPaths(map, balancer, {
      public: true,
      sender: (family, network) => internetEndpoint(map, network, family),
    }),
  );
  const byFirewall = lazy(() => groupByEach(map.balancers().flatMap(through), ({ end }) => map.guardsOf(end)));
  return { through, byFirewall };
});

export function publicPathsThrough(map: NetworkMap, balancer: Balancer): readonly BalancerPath[] {
  return pathIndex(map).through(balancer);
}

/** The public balancer paths whose target the firewall guards. */
export function publicPathsTo(map: NetworkMap, firewall: string): readonly BalancerPath[] {
  return pathIndex(map).byFirewall().get(firewall) ?? [];
}
