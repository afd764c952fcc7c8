// The ways from the Internet through a scope's balancers, worked out once for exposure and for the balancer checks.
import type { Balancer } from "../model/balancer.ts";
import { lazy, memoise, perObject } from "../util/cache.ts";
import { append, unique } from "../util/collections.ts";
import { internetOf } from "./internet.ts";
import type { NetworkMap } from "./map.ts";
import { type Way, waysThrough } from "./ways.ts";

const indexOf = perObject((map: NetworkMap) => {
  const through = memoise((balancer: Balancer) =>
    waysThrough(map, balancer, { public: true, sender: (family, network) => internetOf(map, network, family) }),
  );
  const byFirewall = lazy(() => {
    const index = new Map<string, Way[]>();
    for (const way of map.scope.topology.balancers.flatMap(through)) {
      const ofSubnet = map.cloud === "azure" ? (way.end.subnet?.firewalls ?? []) : [];
      for (const id of unique([...way.end.firewalls, ...ofSubnet])) append(index, id, way);
    }
    return index;
  });
  return { through, byFirewall };
});

export function publicWaysThrough(map: NetworkMap, balancer: Balancer): readonly Way[] {
  return indexOf(map).through(balancer);
}

/** Those that end at something that the firewall guards. */
export function publicWaysTo(map: NetworkMap, firewall: string): readonly Way[] {
  return indexOf(map).byFirewall().get(firewall) ?? [];
}
