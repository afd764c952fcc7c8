// Grades each share of exposed traffic by the port on which the Internet meets it.

import type { Severity } from "../../model/report.ts";
import { rankOf } from "../../model/severity.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import type { Arrival } from "../../paths/arrivals.ts";
import { only } from "../../paths/gate.ts";
import type { Assessment, Share } from "../../paths/reach.ts";
import { memoise } from "../../util/cache.ts";
import { groupBy } from "../../util/collections.ts";
import type { Grader } from "./grade.ts";

export interface Ranked extends Share {
  readonly severity: Severity;
  /** The part of its traffic that earns the grade, and the ways by which that arrives. */
  readonly worst: PacketSet;
  readonly through: readonly Arrival[];
}

function byGrade(a: Ranked, b: Ranked): number {
  return rankOf(b.severity) - rankOf(a.severity);
}

function rank(share: Share, { arrivals, gap }: Assessment, grader: Grader): Ranked {
  const { reach, traffic } = share;
  const plain = {
    ...share,
    severity: grader.severity(traffic, share.narrow ? "latent" : reach),
    worst: traffic,
    through: [],
  };
  if (share.narrow || (reach !== "reachable" && (reach !== "unknown" || gap))) return plain;
  const bound = reach === "reachable" ? "certain" : "possible";
  const brings = memoise((packets: PacketSet) => packets.overlaps(traffic));
  const through = arrivals.filter((arrival) => brings(arrival[bound]));
  if (!through.some(({ way }) => way)) return { ...plain, through };
  const candidates = [...groupBy(through, ({ way }) => way?.entrance.listener)].map(([listener, own]): Ranked => {
    const worst = traffic.intersect(PacketSet.union([...new Set(own.map((arrival) => arrival[bound]))]));
    const met =
      listener && !worst.overlaps(grader.sensitive)
        ? PacketSet.of({ protocol: only(listener.protocol), port: only(listener.port) })
        : worst;
    return { ...share, severity: grader.severity(met, reach), worst, through: own };
  });
  const { severity } = candidates.sort(byGrade)[0] ?? plain;
  const top = candidates.filter((each) => each.severity === severity);
  const sites = candidates.filter((each) => each.severity === "low" && each.through.some(({ way }) => way));
  const worstOf = (own: readonly Ranked[]): PacketSet => PacketSet.union(own.map(({ worst }) => worst));
  return {
    ...share,
    severity,
    worst: worstOf(top),
    site: worstOf(sites),
    through: top.flatMap((each) => each.through),
  };
}

/** The highest grade first. Behind a balancer the listener's port counts, unless the target's is sensitive. */
export function rankShares(assessment: Assessment, grader: Grader): Ranked[] {
  return assessment.shares.map((share) => rank(share, assessment, grader)).sort(byGrade);
}
