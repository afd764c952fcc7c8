// Saved files name their scope only as far as their contents tell, so one scope can go by several names over time.
import type { Scope } from "../../model/estate.ts";
import { UNKNOWN } from "../../model/resource.ts";
import { uniqueBy } from "../../util/collections.ts";
import { isGateway, keyOf, type Ledger, type Tenure } from "./ledger.ts";

export function isVague(scope: string): boolean {
  return scope.includes(UNKNOWN);
}

function couldBeOne(a: string, b: string): boolean {
  if (!isVague(a) && !isVague(b)) return false;
  const others = b.split(":");
  return a.split(":").every((part, index) => part === others[index] || [part, others[index]].includes(UNKNOWN));
}

/** No two networks share an id, so replies that show a gateway's network are from that gateway's scope. */
export function showsNetworkOf(scope: Scope, { owner }: Tenure): boolean {
  const inhabitants = [...scope.natGateways, ...scope.firewalls];
  return owner.networks.some(
    ({ id }) =>
      scope.topology.networks.has(id) || inhabitants.some(({ networks }) => networks.some((own) => own.id === id)),
  );
}

/** Moves to the scope what the ledger holds of its gateways under names other than those of this scan. */
export function gatherAliases(ledger: Ledger, scope: Scope, scanned: ReadonlySet<string>): Ledger {
  if (!scope.listed.has("natGateways")) return ledger;
  const aliases = Object.entries(ledger).filter(([name]) => !scanned.has(name) && couldBeOne(name, scope.id));
  let gathered = ledger;
  for (const [name, alias] of aliases) {
    const gateways = alias.tenures.filter((tenure) => isGateway(tenure) && showsNetworkOf(scope, tenure));
    if (gateways.length === 0) continue;
    const addresses = new Set(gateways.map(({ address }) => address));
    const moved = alias.tenures.filter(({ address }) => addresses.has(address));
    const own = gathered[scope.id] ?? { readAt: alias.readAt, tenures: [] };
    gathered = {
      ...gathered,
      [name]: { ...alias, tenures: alias.tenures.filter(({ address }) => !addresses.has(address)) },
      [scope.id]: { ...own, tenures: uniqueBy([...moved, ...own.tenures], keyOf) },
    };
  }
  return gathered;
}
