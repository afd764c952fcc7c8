// The subnets and interfaces of a scope that a firewall guards.
import { memoiseWeak } from "../util/cache.ts";
import { groupByEach, unique } from "../util/collections.ts";
import { cloudOf } from "./cloud.ts";
import type { Scope } from "./estate.ts";
import type { NetworkInterface, Subnet } from "./network.ts";
import type { Named } from "./resource.ts";

const subnetIndex = memoiseWeak(({ topology }: Scope) =>
  groupByEach(topology.subnets.values(), ({ firewalls = [] }) => firewalls),
);

const interfaceIndex = memoiseWeak(({ id, topology: { interfaces, subnets } }: Scope) => {
  const hasAcls = cloudOf(id)?.subnetFirewall === "network-acl";
  return groupByEach(interfaces, ({ firewalls, subnet = "" }) =>
    hasAcls ? firewalls : unique([...firewalls, ...(subnets.get(subnet)?.firewalls ?? [])]),
  );
});

export function subnetsBehind({ id }: Pick<Named, "id">, scope: Scope): readonly Subnet[] {
  return subnetIndex(scope).get(id) ?? [];
}

/** The interfaces that a group is on, or that an NSG guards directly or through their subnet. */
export function interfacesBehind({ id }: Pick<Named, "id">, scope: Scope): readonly NetworkInterface[] {
  return interfaceIndex(scope).get(id) ?? [];
}
