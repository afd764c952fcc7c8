import type { Baseline } from "../baseline/model/baseline.ts";
import type { Scope } from "../model/estate.ts";
import { emptyScope } from "../model/estate.ts";
import { Ranges } from "../packets/ranges.ts";
import { byId, groupBy } from "../util/collections.ts";
import { Breadth } from "./breadth.ts";
import { machinesOf } from "./clusters/talos-machines.ts";
import { Resolver } from "./resolve.ts";
import type { Subject, Survey } from "./subjects.ts";

/** Host firewalls have no live counterpart, so they are judged as they are written, in a scan too. */
export function withHosts(survey: Survey, baseline: Baseline): Survey {
  const machines = machinesOf(baseline.hosts);
  if (machines.length === 0) return survey;
  const scopes = byId(survey.scopes);
  for (const [id, own] of groupBy(machines, ({ scope }) => scope)) {
    const scope = scopes.get(id) ?? emptyScope(id);
    scopes.set(id, { ...scope, firewalls: [...scope.firewalls, ...own] });
  }
  const scopeOf = (id: string): Scope => scopes.get(id) as Scope;
  const hosts = machines.map((firewall): Subject => {
    const ownRanges = firewall.nodes ?? Ranges.NONE;
    return {
      firewall,
      scope: scopeOf(firewall.scope),
      setting: { kind: firewall.kind, ownRanges, resolver: new Resolver(survey.directory, firewall) },
      breadth: new Breadth(baseline.exposure, ownRanges),
    };
  });
  const others = survey.subjects.map((subject) => ({ ...subject, scope: scopeOf(subject.scope.id) }));
  return { ...survey, scopes: [...scopes.values()], subjects: [...others, ...hosts] };
}
