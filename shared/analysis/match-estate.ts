import type { Baseline, DesiredFirewall } from "../baseline/model/baseline.ts";
import { emptyScope, type NatGateway, type Scope } from "../model/estate.ts";
import type { Firewall } from "../model/firewall.ts";
import { ResourceIndex } from "../model/match.ts";
import { Policy } from "../model/policy.ts";
import { scopedId } from "../model/resource.ts";
import type { RootCause } from "../model/root-cause.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoise } from "../util/cache.ts";
import { append, concat, groupBy, present } from "../util/collections.ts";
import { type Cluster, findClusters } from "./clusters/clusters.ts";
import { findProfileNatRules, type ProfileNatRules } from "./clusters/nat-rules.ts";
import {
  buildDeclared,
  type DeclaredPolicies,
  entryResource,
  type RuleContext,
  withOpenStateRules,
} from "./declared.ts";
import { ExposureThreshold } from "./exposure-threshold.ts";
import type { Lookups } from "./lookups.ts";
import { type Pairing, pairFirewalls, recordBetterMatches } from "./pairing.ts";
import { listsToCheck, mayBeUnreadList, type ScopedFirewall } from "./prefix-lists.ts";
import { type ExitFinder, indexReferences, type ReferenceIndex } from "./reference-index.ts";
import { Resolver } from "./resolve.ts";

/** A firewall with all that the checks need to know about it. */
export interface FirewallContext {
  /** Live in a scan; as declared when linting. */
  readonly firewall: Firewall;
  /** The scope in which the firewall was read. */
  readonly scope: Scope;
  /** The baseline's policies for a live firewall. */
  readonly declared?: DeclaredPolicies;
  /** The rules that a profile assigns to a NAT gateway. */
  readonly natRules?: ProfileNatRules;
  /** When linting: the unknowns that decide whether the firewall is deployed at all. */
  readonly conditions?: readonly RootCause[];
  readonly ruleContext: RuleContext;
  readonly threshold: ExposureThreshold;
}

export interface MatchedEstate {
  /** The scopes that are being checked. In a deployment that is one, and only lookups lead to the others. */
  readonly scopes: readonly Scope[];
  readonly firewallContexts: readonly FirewallContext[];
  /** The firewalls in which a lookup can end outside `scopes`. They are not checked, and have nothing declared. */
  readonly neighbourFirewalls: readonly FirewallContext[];
  /** The baseline entries that match no live firewall. */
  readonly unmatched: readonly DesiredFirewall[];
  /** The entries that match none either, but may be for a prefix list that was not read. */
  readonly unreadLists: readonly DesiredFirewall[];
  /** The entries that declare one firewall and fit several. */
  readonly ambiguous: readonly Pairing[];
  readonly references: ReferenceIndex;
  readonly clusters: readonly Cluster[];
}

function withClusters(estate: Omit<MatchedEstate, "clusters">, baseline: Baseline): MatchedEstate {
  const clusters = findClusters(estate, baseline);
  const assigned = findProfileNatRules(clusters, estate.references);
  const firewallContexts = estate.firewallContexts.map((fw) => {
    const natRules = assigned.get(fw.firewall);
    return natRules ? { ...fw, natRules } : fw;
  });
  return { ...estate, firewallContexts, clusters };
}

/** In a shared VPC several scopes see one firewall. Its owner's view wins. */
function liveFirewalls(scopes: readonly Scope[], baseline: Baseline): ScopedFirewall[] {
  const listed = scopes.map((scope) => scope.firewalls.map((firewall) => ({ firewall, scope })));
  const live = new Map<string, ScopedFirewall>();
  const isOwners = (view?: ScopedFirewall): boolean => view !== undefined && view.firewall.scope === view.scope.id;
  for (const view of concat([...listed, listsToCheck(scopes, baseline.firewalls)])) {
    const id = scopedId(view.firewall);
    if (isOwners(view) || !isOwners(live.get(id))) live.set(id, view);
  }
  return [...live.values()];
}

/** `estate` is `scopes` and their neighbours. */
export function matchEstate(
  scopes: readonly Scope[],
  baseline: Baseline,
  gateways: readonly NatGateway[],
  estate: readonly Scope[],
  lookups?: Lookups,
  exitsOf?: ExitFinder,
): MatchedEstate {
  const checked = new Set(scopes);
  const isOwn = ({ scope }: ScopedFirewall): boolean => checked.has(scope);
  const live = liveFirewalls(estate, baseline);
  const firewalls = new ResourceIndex(live.map(({ firewall }) => firewall));
  const pairings = pairFirewalls(baseline.firewalls, firewalls);
  if (lookups)
    recordBetterMatches(baseline.firewalls, new ResourceIndex(scopes.flatMap((each) => each.firewalls)), lookups);
  const references = indexReferences(estate, firewalls, gateways, pairings, lookups, exitsOf);
  const entriesOf = new Map<Firewall, DesiredFirewall[]>();
  for (const { entry, hits } of pairings) for (const firewall of hits) append(entriesOf, firewall, entry);
  const unpaired = pairings
    .filter(({ hits, ambiguousMatches }) => hits.length + ambiguousMatches.length === 0)
    .map(({ entry }) => entry);
  const unreadLists = unpaired.filter((entry) => mayBeUnreadList(entry, scopes));
  const unmatched = unpaired.filter((entry) => !unreadLists.includes(entry));
  const ambiguous = pairings.filter(({ ambiguousMatches }) => ambiguousMatches.length > 0);
  const thresholdFor = memoise((ownRanges: Ranges) => new ExposureThreshold(baseline.exposure, ownRanges));
  const all = live.map(({ firewall, scope }): FirewallContext => {
    const ownRanges = Ranges.union(present(firewall.networks.map(({ id }) => scope.topology.networks.get(id)?.ranges)));
    const ruleContext = { kind: firewall.kind, ownRanges, resolver: new Resolver(references, firewall) };
    const entries = checked.has(scope) ? entriesOf.get(firewall) : undefined;
    const declared = entries && buildDeclared(entries, ruleContext, firewall);
    return { firewall, scope, ruleContext, threshold: thresholdFor(ownRanges), declared };
  });
  const [firewallContexts, neighbourFirewalls] = [all.filter(isOwn), all.filter((each) => !isOwn(each))];
  return withClusters(
    { scopes, firewallContexts, neighbourFirewalls, unmatched, unreadLists, ambiguous, references },
    baseline,
  );
}

/** For `lint`: the baseline's own firewalls stand where the live ones would, and each path is a scope. */
export function estateFromBaseline(baseline: Baseline): MatchedEstate {
  const byFirewall = groupBy(baseline.firewalls, ({ source, id }) => JSON.stringify([source, id]));
  const stubs = [...byFirewall.values()].map((entries) => {
    const first = entries[0] as DesiredFirewall;
    return { entries, stub: { ...entryResource(first, first.source), ingress: Policy.CLOSED, egress: Policy.CLOSED } };
  });
  const pairings = stubs.flatMap(({ entries, stub }) => entries.map((entry) => ({ entry, hits: [stub] })));
  const references = indexReferences([], new ResourceIndex(stubs.map(({ stub }) => stub)), [], pairings);
  const threshold = new ExposureThreshold(baseline.exposure);
  const built = stubs.map(({ entries, stub }) => {
    const ruleContext = { kind: stub.kind, ownRanges: Ranges.NONE, resolver: new Resolver(references, stub) };
    const { ingress = Policy.CLOSED, egress = Policy.CLOSED } = buildDeclared(
      withOpenStateRules(entries, threshold),
      ruleContext,
    );
    const conditions = present(entries.map(({ unnamed }) => (unnamed?.conditional ? unnamed.cause : undefined)));
    return { firewall: { ...stub, ingress, egress }, ruleContext, conditions };
  });
  const bySource = groupBy(built, ({ firewall }) => firewall.scope);
  const scopes = baseline.sources.map((id) => ({
    ...emptyScope(id),
    firewalls: (bySource.get(id) ?? []).map(({ firewall }) => firewall),
  }));
  const firewallContexts = scopes.flatMap((scope) =>
    (bySource.get(scope.id) ?? []).map((each) => ({ ...each, scope, threshold })),
  );
  return withClusters(
    { scopes, firewallContexts, neighbourFirewalls: [], unmatched: [], unreadLists: [], ambiguous: [], references },
    baseline,
  );
}
