// Compares a report with an earlier one, so that a build can fail only on new or worse findings.
import * as z from "zod";
import { type Document, parsedBy, validate } from "../input/document.ts";
import { type Change, type Finding, type Report, SEVERITIES, type TrafficPart } from "../model/report.ts";
import { rankOf } from "../model/severity.ts";
import { byId, isRecord, present } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { hasExtraTraffic, parseTraffic, partSchema } from "./parse-traffic.ts";

function checkParses(part: TrafficPart): TrafficPart {
  parseTraffic([part]);
  return part;
}

const earlierReport = z.object({
  version: z.literal(1, "this driftwall reads reports of version 1"),
  time: z.string().optional(),
  findings: z.array(
    z.object({
      id: z.string(),
      severity: z.enum(SEVERITIES),
      traffic: z.array(partSchema.transform(parsedBy(checkParses))).default([]),
    }),
  ),
});

export type EarlierReport = z.output<typeof earlierReport>;

export function readEarlierReport(document: Document): EarlierReport {
  if (!isRecord(document.value) || !("findings" in document.value)) {
    throw new InputError("this is not a report: save one with --format json", document.placeOf([]));
  }
  return validate(earlierReport, document);
}

type Extent = Pick<Finding, "severity" | "traffic">;

/** More severe, wider or newly reachable. A finding keeps its id through all of these. */
export function isWorse(finding: Extent, before: Extent): boolean {
  const reachable = ({ reach }: TrafficPart): boolean => reach === "reachable";
  return (
    rankOf(finding.severity) > rankOf(before.severity) ||
    hasExtraTraffic(finding.traffic, before.traffic) ||
    hasExtraTraffic(finding.traffic.filter(reachable), before.traffic.filter(reachable))
  );
}

function classifyChange(finding: Finding, before: Extent | undefined): Change {
  if (!before) return "new";
  return isWorse(finding, before) ? "worse" : "known";
}

export function markChanges(report: Report, earlier: EarlierReport): Report {
  const before = byId(earlier.findings);
  // Earlier releases gave a finding for each thing that a root cause touches.
  const findBefore = ({ id, touches = [] }: Finding): EarlierReport["findings"][number] | undefined =>
    before.get(id) ??
    present(touches.map((each) => before.get(each.id))).sort((a, b) => rankOf(b.severity) - rankOf(a.severity))[0];
  const findings = report.findings.map((each) => ({ ...each, change: classifyChange(each, findBefore(each)) }));
  return { ...report, since: { time: earlier.time }, findings };
}
