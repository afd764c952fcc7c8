// Findings as events of the Open Cybersecurity Schema Framework.
import { type Cloud, parseScope, UNKNOWN } from "../../model/cloud.ts";

import type { Finding, Report } from "../../model/report.ts";
import { rankOf } from "../../model/severity.ts";
import { capitalise } from "../../util/words.ts";
import { snoozeLines } from "../details.ts";

const DETECTION_FINDING = 2004;
const CREATE = { id: 1, name: "Create" };
const UPDATE = { id: 2, name: "Update" };

const CLOUDS: Readonly<Record<Cloud, { provider: string; type: string; type_id: number }>> = {
  aws: { provider: "AWS", type: "AWS Account", type_id: 10 },
  azure: { provider: "Azure", type: "Azure Subscription", type_id: 99 },
};

const known = (part: string | undefined): string | undefined => (part === UNKNOWN ? undefined : part);

/** A finding of `lint`, or one about the whole estate, lies in no cloud. */
function cloudOf({ scope, resource }: Finding): object | undefined {
  const { cloud, account, region } = parseScope(scope);
  if (!cloud) return undefined;
  const { provider, ...type } = CLOUDS[cloud];
  const uid = known(account);
  return { provider, region: known(region) ?? resource.region, account: uid && { uid, ...type } };
}

function toEvent(finding: Finding, { time, tool }: Report): object {
  const { id, check, severity, summary, notes, resource, remedy, change = "new" } = finding;
  const { scope, direction, cause, reach, traffic, witness, rules, history, snoozed, firstSeen, actor } = finding;
  const activity = change === "new" ? CREATE : UPDATE;
  const cloud = cloudOf(finding);
  const labels = resource.tags && Object.entries(resource.tags).map(([key, value]) => `${key}:${value}`);
  return {
    category_uid: 2,
    category_name: "Findings",
    class_uid: DETECTION_FINDING,
    class_name: "Detection Finding",
    activity_id: activity.id,
    activity_name: activity.name,
    type_uid: DETECTION_FINDING * 100 + activity.id,
    type_name: `Detection Finding: ${activity.name}`,
    severity_id: rankOf(severity) + 1,
    severity: severity === "info" ? "Informational" : capitalise(severity),
    status_id: 1,
    status: "New",
    status_detail: snoozeLines(finding).map((line) => `Snoozed ${line}`)[0],
    time: Date.parse(time),
    message: summary,
    metadata: {
      version: "1.1.0",
      event_code: check,
      product: { name: tool.name, vendor_name: tool.name, version: tool.version },
      profiles: cloud && ["cloud"],
    },
    finding_info: {
      uid: id,
      title: summary,
      desc: [`${summary}.`, ...notes].join(" "),
      types: [check],
      first_seen_time: firstSeen && Date.parse(firstSeen),
    },
    cloud,
    resources: [{ uid: resource.id, name: resource.name, type: resource.kind, labels }],
    remediation: { desc: remedy.text },
    unmapped: { scope, direction, cause, reach, traffic, witness, rules, history, snoozed, actor },
  };
}

export function ocsfReport(report: Report): string {
  const events = report.findings.map((finding) => toEvent(finding, report));
  return `${JSON.stringify(events, undefined, 2)}\n`;
}
