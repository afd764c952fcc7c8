// Turns a report's accepted traffic into alerts, so that it is followed from read to read as a finding is.

import { type Alert, coarsenTraffic } from "../alerts/alert.ts";
import { isExposure } from "../model/check-traits.ts";
import type { Accepted } from "../model/report.ts";
import { parseTraffic } from "../report/parse-traffic.ts";
import { groupAlike, groupBy } from "../util/collections.ts";
import { shortHash } from "../util/hash.ts";
import type { Terms } from "./findings.ts";

/** A service's own rules are accepted in their thousands. Only those that are open to the Internet are evidence. */
function isWorthRecording(accepted: Accepted): boolean {
  return accepted.file !== undefined || isExposure(accepted);
}

function subjectOf({ check, resource, direction }: Accepted | Alert): string {
  return `${check} ${resource.id} ${direction}`;
}

/** `findings` are those that are open, or were until this read. An exception keeps its id when it moves in its file. */
export function acceptedAlerts(
  accepted: readonly Accepted[],
  findings: readonly Alert[],
): { alert: Alert; terms: Terms }[] {
  const keyOf = (each: Accepted): string => `${each.scope} ${subjectOf(each)} ${each.reason}`;
  const bySubject = groupBy(findings, subjectOf);
  return groupAlike(accepted.filter(isWorthRecording), keyOf).map((same) => {
    const [first] = same;
    const { check, scope, direction, resource, reason, by, expires, file, line } = first;
    const traffic = coarsenTraffic(same.flatMap((each) => each.traffic));
    const finding = bySubject
      .get(subjectOf(first))
      ?.find((each) => traffic.length === 0 || parseTraffic(each.traffic).overlaps(parseTraffic(traffic)));
    const blank = { summary: "", remedy: "", notes: [], phrases: [], involves: [] };
    return {
      alert: { ...blank, id: shortHash(keyOf(first)), check, severity: "info", scope, direction, resource, traffic },
      terms: {
        via: file === undefined ? "service" : "exception",
        reason,
        by,
        until: expires,
        file,
        line,
        finding: finding?.id,
      },
    };
  });
}
