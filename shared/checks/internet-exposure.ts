import { Breadth } from "../analysis/breadth.ts";
import { clusterPortsOf, knownServicesOf } from "../analysis/clusters/cluster-ports.ts";
import type { Subject } from "../analysis/subjects.ts";
import { examplePacket, labelsIn } from "../model/describe/traffic.ts";
import type { Scope } from "../model/estate.ts";
import { grantsAccess } from "../model/firewall.ts";
import type { Policy } from "../model/policy.ts";
import { type Rule, trafficOf } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Arrivals } from "../paths/arrivals.ts";
import { mapOf } from "../paths/map.ts";
import { assess } from "../paths/reach.ts";
import { witnessFor } from "../paths/witness.ts";
import { memoise } from "../util/cache.ts";
import { unique } from "../util/collections.ts";
import type { Check, Lead, Verdict } from "./check.ts";
import { Grader } from "./exposure/grade.ts";
import { type Hidden, hiddenExposure, trafficIn } from "./exposure/hidden.ts";
import { type Ranked, rankShares } from "./exposure/ranking.ts";
import { unguardedLeads } from "./exposure/unguarded.ts";
import { adviceOn, hiddenNote, notesOn, summaryOf } from "./exposure/wording.ts";

export const internetExposure: Check = {
  id: "internet-exposure",
  summary:
    "For some port, the sources that a firewall admits add up to a broad part of the Internet, or it admits a public balancer that hides its clients.",
  grading: "by port and reach",
  lints: true,
  run(context) {
    const { subjects, baseline } = context;
    const grader = new Grader(baseline.exposure.sensitive);
    const arrivalsIn = memoise((scope: Scope) => new Arrivals(mapOf(scope), baseline.networks));
    const guarded = subjects.flatMap((subject): Lead[] => {
      const { firewall, breadth, scope } = subject;
      if (!grantsAccess(firewall)) return [];
      const hidden = hiddenExposure(subject, context);
      const open = breadth.exposedBy(firewall.ingress);
      const traffic = hidden.length > 0 ? open.union(trafficIn(hidden)) : open;
      if (traffic.isEmpty()) return [];
      const own = grader.including(clusterPortsOf(subject, context), knownServicesOf(subject, context));
      const exposure = { subject, open, hidden, grader: own };
      // An exception for some sources can leave too few to count.
      const judge = (left: PacketSet): Verdict | undefined =>
        verdictOn(left === traffic ? left : breadth.broadPart(left), exposure, arrivalsIn(scope));
      return [{ about: subject, direction: "ingress", traffic, judge }];
    });
    const anywhere = new Breadth(baseline.exposure);
    return [...guarded, ...context.scopes.flatMap((scope) => unguardedLeads(arrivalsIn(scope), anywhere, grader))];
  },
};

interface Exposure {
  readonly subject: Subject;
  /** What the firewall's own rules open. */
  readonly open: PacketSet;
  readonly hidden: readonly Hidden[];
  readonly grader: Grader;
}

function verdictOn(
  traffic: PacketSet,
  { subject, open, grader, ...exposure }: Exposure,
  index: Arrivals,
): Verdict | undefined {
  if (traffic.isEmpty()) return undefined;
  const { firewall, breadth, declared } = subject;
  const hidden = exposure.hidden.filter((each) => each.traffic.overlaps(traffic));
  const assessment = assess(index, firewall, traffic, breadth);
  const ranked = rankShares(assessment, grader);
  const top = ranked[0] as Ranked;
  const byRules = exposure.hidden.length > 0 ? traffic.intersect(open) : traffic;
  const rules = unique([
    ...blame(firewall.ingress, byRules, subject),
    ...hidden.flatMap((each) => each.rules),
    ...blame(declared?.ingress, byRules, subject),
  ]);
  const arrivals = top.through.length > 0 ? top.through : assessment.arrivals;
  const labels = labelsIn(rules);
  // A host firewall has no path, but its example should still be for something that listens there.
  const packet = grader.known && examplePacket(top.worst.intersect(grader.named), labels);
  const witness = packet
    ? { packet }
    : witnessFor({ ...top, traffic: top.worst }, grader.named, { ...assessment, arrivals }, labels);
  return {
    severity: top.severity,
    summary: summaryOf(top, grader),
    notes: [...hiddenNote(hidden), ...notesOn(ranked, assessment, index, witness)],
    ...adviceOn(firewall, ranked, assessment, hidden, index),
    rules,
    witness,
    portions: ranked.map(({ reach, traffic, site }) => ({ reach, traffic, site })),
  };
}

/** An office range on the same port as `0.0.0.0/0` admits some of the same packets, but is not the cause. */
function blame(policy: Policy | undefined, traffic: PacketSet, { breadth, firewall }: Subject): Rule[] {
  if (!policy) return [];
  const allows = policy.deciding(traffic).filter((rule) => rule.action === "allow" && !rule.builtin);
  const broad = new Set(allows.filter((rule) => rule.remote.some(({ endpoints }) => breadth.isBroad(endpoints))));
  if (broad.size === allows.length) return allows;
  // Narrow declared rules are a cause only if the baseline itself adds them up to a broad range.
  const caused = policy === firewall.ingress ? traffic : traffic.intersect(breadth.exposedBy(policy));
  const unexplained = caused.subtract(PacketSet.union([...broad].map((rule) => trafficOf(rule))));
  return allows.filter((rule) => broad.has(rule) || (!unexplained.isEmpty() && trafficOf(rule).overlaps(unexplained)));
}
