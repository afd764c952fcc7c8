import type { Baseline } from "../baseline/model/baseline.ts";
import { emptyScope, type Scope } from "../model/estate.ts";
import { Ranges } from "../packets/ranges.ts";
import { byId, groupBy } from "../util/collections.ts";
import { buildMachines } from "./clusters/talos-machines.ts";
import { ExposureThreshold } from "./exposure-threshold.ts";
import type { FirewallContext, MatchedEstate } from "./match-estate.ts";
import { Resolver } from "./resolve.ts";

/** Host firewalls have no live counterpart, so they are checked as written, in a scan too. */
export function withHostFirewalls(estate: MatchedEstate, baseline: Baseline): MatchedEstate {
  const machines = buildMachines(baseline.hosts);
  if (machines.length === 0) return estate;
  const scopes = byId(estate.scopes);
  for (const [id, own] of groupBy(machines, ({ scope }) => scope)) {
    const scope = scopes.get(id) ?? emptyScope(id);
    scopes.set(id, { ...scope, firewalls: [...scope.firewalls, ...own] });
  }
  const scopeOf = (id: string): Scope => scopes.get(id) as Scope;
  const hosts = machines.map((firewall): FirewallContext => {
    const ownRanges = firewall.nodes ?? Ranges.NONE;
    return {
      firewall,
      scope: scopeOf(firewall.scope),
      ruleContext: { kind: firewall.kind, ownRanges, resolver: new Resolver(estate.references, firewall) },
      threshold: new ExposureThreshold(baseline.exposure, ownRanges),
    };
  });
  const others = estate.firewallContexts.map((fw) => ({ ...fw, scope: scopeOf(fw.scope.id) }));
  return { ...estate, scopes: [...scopes.values()], firewallContexts: [...others, ...hosts] };
}
