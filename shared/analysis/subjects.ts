import type { Baseline, DesiredFirewall } from "../baseline/model/baseline.ts";
import type { NatGateway, PrefixList, Scope } from "../model/estate.ts";
import { emptyScope } from "../model/estate.ts";
import type { Firewall } from "../model/firewall.ts";
import { Catalogue } from "../model/match.ts";
import { Policy } from "../model/policy.ts";
import { DIRECTIONS } from "../model/rule.ts";
import { Ranges } from "../packets/ranges.ts";
import { EVERY_SERVICE } from "../packets/service.ts";
import { memoise } from "../util/cache.ts";
import { append, groupBy, present, uniqueBy } from "../util/collections.ts";
import { Breadth } from "./breadth.ts";
import { type Cluster, findClusters } from "./clusters/clusters.ts";
import { type NatRules, natRulesOf } from "./clusters/nat-rules.ts";
import { type Declared, declare, type Setting } from "./declared.ts";
import { type Directory, directoryOf } from "./directory.ts";
import { type Pairing, pair } from "./pairing.ts";
import { Resolver } from "./resolve.ts";

/** A firewall with all that the checks need to judge it. */
export interface Subject {
  /** Live in a scan; as declared when linting. */
  readonly firewall: Firewall;
  /** The scope in which it was read. */
  readonly scope: Scope;
  /** What the baseline says of a live firewall. */
  readonly declared?: Declared;
  /** The rules that a profile assigns to a NAT gateway. */
  readonly natRules?: NatRules;
  readonly setting: Setting;
  readonly breadth: Breadth;
}

export interface Survey {
  readonly scopes: readonly Scope[];
  readonly subjects: readonly Subject[];
  /** The baseline entries that match no live firewall. */
  readonly unmatched: readonly DesiredFirewall[];
  /** Those that declare one firewall and fit several. */
  readonly ambiguous: readonly Pairing[];
  readonly directory: Directory;
  readonly clusters: readonly Cluster[];
}

function withClusters(survey: Omit<Survey, "clusters">, baseline: Baseline): Survey {
  const clusters = findClusters(survey, baseline);
  const assigned = natRulesOf(clusters, survey.directory);
  const subjects = survey.subjects.map((subject) => {
    const natRules = assigned.get(subject.firewall);
    return natRules ? { ...subject, natRules } : subject;
  });
  return { ...survey, subjects, clusters };
}

/** A list that groups use is judged through them. One that none uses still holds addresses that can go stale. */
function unusedLists(scopes: readonly Scope[]): { firewall: Firewall; scope: Scope }[] {
  const lists = scopes.flatMap((scope) =>
    scope.prefixLists.filter(({ entries }) => entries).map((list) => ({ list, scope })),
  );
  if (lists.length === 0) return [];
  const used = new Set<string | undefined>();
  for (const firewall of scopes.flatMap((scope) => scope.firewalls)) {
    for (const direction of DIRECTIONS) for (const rule of firewall[direction].rules) used.add(rule.remote[0]?.id);
  }
  return lists
    .filter(({ list }) => !used.has(list.id))
    .map(({ list, scope }) => ({ firewall: asFirewall(list), scope }));
}

function asFirewall({ entries = [], ...list }: PrefixList): Firewall {
  const rules = entries.map(
    (entry) => ({ direction: "ingress", action: "allow", services: [EVERY_SERVICE], remote: [entry] }) as const,
  );
  return { ...list, kind: "prefix-list", ingress: new Policy(rules), egress: Policy.CLOSED };
}

/** In a shared VPC several scopes see one firewall. Its owner's view wins. */
function liveFirewalls(scopes: readonly Scope[]): { firewall: Firewall; scope: Scope }[] {
  const seen = [
    ...scopes.flatMap((scope) => scope.firewalls.map((firewall) => ({ firewall, scope }))),
    ...unusedLists(scopes),
  ];
  const owned = seen.filter(({ firewall, scope }) => firewall.scope === scope.id);
  return uniqueBy([...seen, ...owned], ({ firewall }) => `${firewall.scope} ${firewall.id}`);
}

export function surveyEstate(scopes: readonly Scope[], baseline: Baseline, gateways: readonly NatGateway[]): Survey {
  const live = liveFirewalls(scopes);
  const firewalls = new Catalogue(live.map(({ firewall }) => firewall));
  const pairings = pair(baseline.firewalls, firewalls);
  const directory = directoryOf(scopes, firewalls, gateways, pairings);
  const entriesOf = new Map<Firewall, DesiredFirewall[]>();
  for (const { entry, hits } of pairings) for (const firewall of hits) append(entriesOf, firewall, entry);
  const unmatched = pairings.filter(({ hits, rivals }) => hits.length + rivals.length === 0).map(({ entry }) => entry);
  const ambiguous = pairings.filter(({ rivals }) => rivals.length > 0);
  const breadthIn = memoise((ownRanges: Ranges) => new Breadth(baseline.exposure, ownRanges));
  const subjects = live.map(({ firewall, scope }): Subject => {
    const ownRanges = Ranges.union(present(firewall.networks.map(({ id }) => scope.topology.networks.get(id)?.ranges)));
    const setting = { kind: firewall.kind, ownRanges, resolver: new Resolver(directory, firewall) };
    const entries = entriesOf.get(firewall);
    return {
      firewall,
      scope,
      setting,
      breadth: breadthIn(ownRanges),
      declared: entries && declare(entries, setting, firewall),
    };
  });
  return withClusters({ scopes, subjects, unmatched, ambiguous, directory }, baseline);
}

/** For `lint`: the baseline's own firewalls stand where the live ones would, and each path is a scope. */
export function surveyBaseline(baseline: Baseline): Survey {
  const outlines = [...groupBy(baseline.firewalls, ({ source, id }) => JSON.stringify([source, id])).values()].map(
    (entries) => {
      const { id, name, kind, tags, source, place } = entries[0] as DesiredFirewall;
      const outline: Firewall = {
        id,
        name,
        kind,
        tags,
        place,
        scope: source,
        networks: [],
        ingress: Policy.CLOSED,
        egress: Policy.CLOSED,
      };
      return { entries, outline };
    },
  );
  const directory = directoryOf(
    [],
    new Catalogue(outlines.map(({ outline }) => outline)),
    [],
    outlines.flatMap(({ entries, outline }) => entries.map((entry) => ({ entry, hits: [outline] }))),
  );
  const built = outlines.map(({ entries, outline }) => {
    const setting = { kind: outline.kind, ownRanges: Ranges.NONE, resolver: new Resolver(directory, outline) };
    const { ingress = Policy.CLOSED, egress = Policy.CLOSED } = declare(entries, setting);
    return { firewall: { ...outline, ingress, egress }, setting };
  });
  const bySource = groupBy(built, ({ firewall }) => firewall.scope);
  const scopes = baseline.sources.map((id) => ({
    ...emptyScope(id),
    firewalls: (bySource.get(id) ?? []).map(({ firewall }) => firewall),
  }));
  const breadth = new Breadth(baseline.exposure);
  const subjects = scopes.flatMap((scope) =>
    (bySource.get(scope.id) ?? []).map((each) => ({ ...each, scope, breadth })),
  );
  return withClusters({ scopes, subjects, unmatched: [], ambiguous: [], directory }, baseline);
}
