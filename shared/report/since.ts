// Compares a report with an earlier one, so that a build can fail on what is new alone.
import * as z from "zod";
import { type Document, parsedBy, validate } from "../input/document.ts";
import { type Change, type Finding, type Report, SEVERITIES, type TrafficPart } from "../model/report.ts";
import { rankOf } from "../model/severity.ts";
import { byId, isRecord } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { goesBeyond, packetsOf, partSchema } from "./parts.ts";

function readable(part: TrafficPart): TrafficPart {
  packetsOf([part]);
  return part;
}

const earlierReport = z.object({
  version: z.literal(1, "this driftwall reads reports of version 1"),
  time: z.string().optional(),
  findings: z.array(
    z.object({
      id: z.string(),
      severity: z.enum(SEVERITIES),
      traffic: z.array(partSchema.transform(parsedBy(readable))).default([]),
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

function changeOf(finding: Finding, before: EarlierReport["findings"][number] | undefined): Change {
  if (!before) return "new";
  const reachable = ({ reach }: TrafficPart): boolean => reach === "reachable";
  // An id outlasts its traffic: a second port on a group that was open already must not pass for old news.
  const worse =
    rankOf(finding.severity) > rankOf(before.severity) ||
    goesBeyond(finding.traffic, before.traffic) ||
    goesBeyond(finding.traffic.filter(reachable), before.traffic.filter(reachable));
  return worse ? "worse" : "known";
}

export function since(report: Report, earlier: EarlierReport): Report {
  const before = byId(earlier.findings);
  return {
    ...report,
    since: { time: earlier.time },
    findings: report.findings.map((finding) => ({ ...finding, change: changeOf(finding, before.get(finding.id)) })),
  };
}
