import { findClusterPorts, findKnownServices } from "../analysis/clusters/cluster-ports.ts";
import { ExposureThreshold } from "../analysis/exposure-threshold.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { examplePacket, peerLabels } from "../model/describe/traffic.ts";
import type { Scope } from "../model/estate.ts";
import { grantsAccess } from "../model/firewall.ts";
import type { Policy } from "../model/policy.ts";
import { isCustomAllow, type Rule, trafficOf, trafficOfAll } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { IngressIndex } from "../paths/ingress-paths.ts";
import { mapOf } from "../paths/network-map.ts";
import { assessReach, type ReachAssessment } from "../paths/reach.ts";
import { findWitness } from "../paths/witness.ts";
import { memoise } from "../util/cache.ts";
import { unique } from "../util/collections.ts";
import { type Candidate, type Check, type FindingDetails, unionTraffic } from "./check.ts";
import { type Adjustments, adjustGrades, adjustmentNotes, findNeededTraffic } from "./exposure/adjustments.ts";
import { type ExposureBeyondRules, findExposureBeyondRules, withCauses } from "./exposure/beyond-rules.ts";
import { withConditionNotes, withConditionsMet } from "./exposure/conditions.ts";
import { findDeniedServices } from "./exposure/denied-hosts.ts";
import { findEdgeBypasses } from "./exposure/edge.ts";
import { frontEndNotes } from "./exposure/front-ends.ts";
import { Grader } from "./exposure/grade.ts";
import { findNarrowGrants, withoutGrants } from "./exposure/grants.ts";
import { findExposedHosts } from "./exposure/hosts.ts";
import { fromOpenArguments, fromUnknownPorts } from "./exposure/partly-known.ts";
import { findProxiedExposure, type ProxiedExposure } from "./exposure/proxied.ts";
import { type GradedShare, gradeShares } from "./exposure/ranking.ts";
import { findUnguarded } from "./exposure/unguarded.ts";
import { exposureNotes, exposureRemedy, sharedTagNotes, wordExposed } from "./exposure/wording.ts";
import { findOpenTraffic } from "./service-lists/open.ts";

export const internetExposure: Check = {
  id: "internet-exposure",
  summary:
    "A port is open to a broad part of the Internet, directly or through a public load balancer that hides its clients.",
  grading: "by port and reach",
  lints: true,
  run(context) {
    const { firewallContexts, baseline } = context;
    const grader = new Grader(baseline.exposure.sensitive);
    const ingressIndex = memoise((scope: Scope) => new IngressIndex(mapOf(scope, context.estate), baseline.networks));
    const judged = context.mode === "lint" ? firewallContexts.map(withConditionsMet) : firewallContexts;
    const grantsOf = new Map(judged.map((fw) => [fw.firewall.id, findNarrowGrants(fw, baseline)]));
    const guarded = judged.flatMap((fw): Candidate[] => {
      const { firewall, threshold, scope } = fw;
      if (!grantsAccess(firewall)) return [];
      const proxied = findProxiedExposure(fw, context);
      const grants = grantsOf.get(firewall.id) ?? [];
      const open = findOpenTraffic(fw, firewall.ingress.without(grants));
      const beyond = findExposureBeyondRules(fw, ingressIndex(scope));
      const traffic = open.union(unionTraffic([...proxied, ...beyond]));
      if (traffic.isEmpty()) return [];
      const own = grader.including(findClusterPorts(fw, context), findKnownServices(fw, context));
      const exposure = { fw, open, proxied, beyond, grantsOf, needed: findNeededTraffic(fw, baseline), grader: own };
      // An exception for some sources can leave too few to count.
      const describe = (left: PacketSet): FindingDetails | undefined =>
        describeExposure(left === traffic ? left : threshold.broadPart(left), exposure, ingressIndex(scope));
      return [{ about: fw, direction: "ingress", traffic, describe }];
    });
    const defaultThreshold = new ExposureThreshold(baseline.exposure);
    const unguarded = context.scopes.flatMap((scope) => findUnguarded(ingressIndex(scope), defaultThreshold, grader));
    if (context.mode === "scan") return [...guarded, ...unguarded];
    return [
      ...guarded,
      ...unguarded,
      ...firewallContexts.flatMap((fw) => fromUnknownPorts(fw, context)),
      ...baseline.unreadSources.flatMap((unread) => fromOpenArguments(unread, context, grader)),
    ];
  },
};

interface Exposure {
  readonly fw: FirewallContext;
  /** The traffic that the firewall's own rules open. */
  readonly open: PacketSet;
  readonly proxied: readonly ProxiedExposure[];
  readonly beyond: readonly ExposureBeyondRules[];
  /** The narrow just-in-time grants, by the id of their NSG. */
  readonly grantsOf: ReadonlyMap<string, readonly Rule[]>;
  /** The traffic that is open because a service needs it. */
  readonly needed: PacketSet;
  readonly grader: Grader;
}

function gradeExposure(
  traffic: PacketSet,
  exposure: Exposure,
  index: IngressIndex,
): { assessment: ReachAssessment; ranked: GradedShare[]; adjustments: Adjustments } {
  const { fw, open, grantsOf, needed, grader } = exposure;
  const found = assessReach(index, fw.firewall, traffic, fw.threshold);
  const guards = unique(found.ends.flatMap((end) => index.map.guardsOf(end)));
  const grants = guards.flatMap((id) => grantsOf.get(id) ?? []);
  const denied = findDeniedServices(fw, found.ends, grants, index.map);
  // A grant to a front end that hides its clients is one to them all.
  const hidden = exposure.proxied.flatMap(({ rules }) => rules);
  const assessment = withoutGrants(
    found,
    grants.filter((rule) => !hidden.includes(rule)),
    denied.toAll,
  );
  const bypasses = findEdgeBypasses(fw.firewall, traffic.intersect(open), index.map);
  const adjustments = { needed, denied: denied.toInternet, bypasses };
  return { assessment, adjustments, ranked: adjustGrades(gradeShares(assessment, grader), adjustments, grader) };
}

function describeExposure(traffic: PacketSet, exposure: Exposure, index: IngressIndex): FindingDetails | undefined {
  const { fw, open, grader } = exposure;
  if (traffic.isEmpty()) return undefined;
  const { firewall, declared } = fw;
  const proxied = exposure.proxied.filter((each) => each.traffic.overlaps(traffic));
  const { assessment, ranked, adjustments } = gradeExposure(traffic, exposure, index);
  const top = ranked[0] as GradedShare;
  const beyond = exposure.beyond.filter((each) => each.traffic.overlaps(traffic));
  const byRules = exposure.proxied.length + beyond.length > 0 ? traffic.intersect(open) : traffic;
  const rules = unique([
    ...findCausingRules(firewall.ingress, byRules, fw),
    ...[...proxied, ...beyond].flatMap((each) => each.rules),
    ...findCausingRules(declared?.ingress, byRules, fw),
  ]);
  const paths = top.through.length > 0 ? top.through : assessment.paths;
  const labels = peerLabels(rules);
  // A host firewall has no path, but its example packet should still be for a service that listens there.
  const packet = grader.known && examplePacket(top.worst.intersect(grader.named), labels);
  const witness = packet
    ? { packet }
    : findWitness({ ...top, traffic: top.worst }, grader.named, { ...assessment, paths }, labels);
  const details = {
    severity: top.severity,
    ...wordExposed(firewall, top, grader),
    notes: [
      ...adjustmentNotes(top, adjustments),
      ...sharedTagNotes(rules, fw.threshold),
      ...frontEndNotes(proxied.map(({ path }) => path)),
      ...exposureNotes(firewall, ranked, assessment, index, witness),
    ],
    ...exposureRemedy(firewall, ranked, assessment, proxied, index),
    rules,
    witness,
    hosts: () => findExposedHosts(firewall, ranked, assessment, index),
    forwarded: findForwarded(proxied, ranked),
    portions: ranked.map(({ reach, traffic, site }) => ({ reach, traffic, site })),
  };
  return withCauses(withConditionNotes(details, fw), beyond, traffic);
}

/** Narrowing a rule would not stop this traffic, or would stop the front end's other clients too. */
function findForwarded(proxied: readonly ProxiedExposure[], ranked: readonly GradedShare[]): PacketSet {
  const suspected = ranked.filter(
    ({ reach, through }) => reach === "unknown" && through.some((path) => path.throughHub),
  );
  return unionTraffic([...proxied.filter(({ path }) => path.hidesClient !== false), ...suspected]).services();
}

/** An office range on the same port as `0.0.0.0/0` admits some of the same packets, but is not the cause. */
function findCausingRules(policy: Policy | undefined, traffic: PacketSet, fw: FirewallContext): Rule[] {
  const { threshold, firewall } = fw;
  if (!policy) return [];
  const allows = policy.deciding(traffic).filter(isCustomAllow);
  const broad = new Set(allows.filter((rule) => rule.remote.some(({ endpoints }) => threshold.isBroad(endpoints))));
  if (broad.size === allows.length) return allows;
  // Narrow declared rules are a cause only if the baseline itself adds them up to a broad range.
  const caused = policy === firewall.ingress ? traffic : traffic.intersect(threshold.exposedBy(policy));
  const unexplained = caused.subtract(trafficOfAll([...broad]));
  return allows.filter((rule) => broad.has(rule) || (!unexplained.isEmpty() && trafficOf(rule).overlaps(unexplained)));
}
