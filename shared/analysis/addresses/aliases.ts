// Saved files name their scope only as far as their contents tell, so one scope can go by several names over time.

import { UNKNOWN } from "../../model/cloud.ts";
import type { Scope } from "../../model/estate.ts";
import { shareNetwork } from "../../model/resource.ts";
import { uniqueBy } from "../../util/collections.ts";
import { type AddressAssignment, assignmentKey, isGateway, type Ledger } from "./ledger.ts";

/** Unlike in `standsFor`, both ids may have unknown parts. */
function couldBeSameScope(a: string, b: string): boolean {
  const others = b.split(":");
  return a.split(":").every((part, index) => part === others[index] || [part, others[index]].includes(UNKNOWN));
}

/** No two networks share an id, so replies that show a gateway's network are from that gateway's scope. */
export function showsNetworkOf(scope: Scope, { owner }: AddressAssignment): boolean {
  const shown = [...scope.natGateways, ...scope.firewalls].some((resource) => shareNetwork(resource, owner));
  return shown || owner.networks.some(({ id }) => scope.topology.networks.has(id));
}

/** Moves the scope's gateway records from its other names, which this scan does not use, to its present id. */
export function mergeAliases(ledger: Ledger, scope: Scope, scanned: ReadonlySet<string>): Ledger {
  if (!scope.listed.has("natGateways")) return ledger;
  const aliases = Object.entries(ledger).filter(([name]) => !scanned.has(name) && couldBeSameScope(name, scope.id));
  let merged = ledger;
  for (const [name, alias] of aliases) {
    const gateways = alias.tenures.filter((assignment) => isGateway(assignment) && showsNetworkOf(scope, assignment));
    if (gateways.length === 0) continue;
    const addresses = new Set(gateways.map(({ address }) => address));
    const moved = alias.tenures.filter(({ address }) => addresses.has(address));
    const own = merged[scope.id] ?? { readAt: alias.readAt, tenures: [] };
    merged = {
      ...merged,
      [name]: { ...alias, tenures: alias.tenures.filter(({ address }) => !addresses.has(address)) },
      [scope.id]: { ...own, tenures: uniqueBy([...moved, ...own.tenures], assignmentKey) },
    };
  }
  return merged;
}
