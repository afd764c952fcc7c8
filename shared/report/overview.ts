// Shared by the reports that people read: findings by firewall, totals and footnotes.
import { cloudOf } from "../model/cloud.ts";

import type { Finding, Report, ReportedScope } from "../model/report.ts";
import { countBySeverity } from "../model/severity.ts";
import { groupAlike, groupBy, present } from "../util/collections.ts";
import { listOf, plural } from "../util/words.ts";
import { exceptionLine } from "./details.ts";

/** The report's order is kept, so the resource with the worst finding comes first. */
export function byResource(findings: readonly Finding[]): [Finding, ...Finding[]][] {
  return groupAlike(findings, ({ scope, resource }) => `${scope} ${resource.id}`);
}

/** The text and Markdown reports only count info findings and known ones. */
export function isShownInFull({ severity, change }: Finding): boolean {
  return severity !== "info" && change !== "known";
}

/** "12 firewalls in 2 scopes". The scopes of `lint` are baselines, and in no cloud. */
export function describeChecked(scopes: Report["scopes"]): string {
  const read = scopes.filter(({ status }) => status === "complete" || status === "partial");
  const firewalls = read.reduce((sum, scope) => sum + scope.firewalls, 0);
  const isLint = read.length > 0 && !read.some(({ id }) => cloudOf(id));
  return `${plural(firewalls, "firewall")} in ${plural(read.length, isLint ? "baseline" : "scope")}`;
}

/** "3 findings (1 critical, 2 low) among 12 firewalls in 2 scopes". */
export function totalsLine({ findings, scopes, since }: Report): string {
  const counts = countBySeverity(findings).map(({ severity, count }) => `${count} ${severity}`);
  const found = findings.length === 0 ? "No findings" : `${plural(findings.length, "finding")} (${counts.join(", ")})`;
  const changed = since ? `; ${findings.filter(({ change }) => change !== "known").length} new or worse` : "";
  return `${found} among ${describeChecked(scopes)}${changed}`;
}

export function severityLabel({ severity, change, snoozed }: Finding): string {
  const marks = present([change, snoozed && "snoozed"]);
  return `${severity.toUpperCase()}${marks.length > 0 ? ` (${marks.join(", ")})` : ""}`;
}

/** A line for each kind of thing that is not shown in full. */
export function footnotes({ findings, accepted, exceptions, scopes }: Report): string[] {
  const infos = findings.filter(({ severity }) => severity === "info");
  const names = (some: readonly Finding[]): string[] => some.map(({ resource }) => resource.name);
  const known = findings.filter(({ change }) => change === "known").length;
  const skipped = scopes.filter(({ status }) => status === "skipped").map(({ id }) => id);
  const inJson = (count: number, state: string): string =>
    count > 0 ? `${plural(count, "finding")} ${state} (see --format json)` : "";
  return [
    ...[...groupBy(infos, ({ check }) => check)].map(
      ([check, same]) => `${same.length} info ${check}: ${listOf(names(same), 6)}`,
    ),
    inJson(known, "known from the earlier report"),
    inJson(findings.filter((each) => each.snoozed && !isShownInFull(each)).length, "not shown and snoozed"),
    inJson(accepted.length, "accepted, in whole or in part"),
    ...exceptions.map(exceptionLine),
    ...notCollectedLines(scopes),
    skipped.length > 0 ? `Skipped as excluded: ${listOf(skipped)}` : "",
  ].filter(Boolean);
}

type ScopeGaps = Pick<ReportedScope, "id" | "missingPermissions" | "unreadLists">;

/** What was not read although no read failed. */
export function notCollectedLines(scopes: readonly ScopeGaps[]): string[] {
  return [...lackingRoleLines(scopes), ...scopes.flatMap(unreadListLines)];
}

function unreadListLines({ id, unreadLists = [] }: ScopeGaps): string[] {
  return [...groupBy(unreadLists, ({ reason }) => reason)].map(
    ([reason, same]) => `Not checked in ${id}: ${listOf(same.map(({ name }) => name))}. ${reason}`,
  );
}

/** A line for each set of scopes that lack the same permissions. Every permission is named. */
function lackingRoleLines(scopes: readonly ScopeGaps[]): string[] {
  const lacking = scopes.filter(({ missingPermissions }) => missingPermissions?.length);
  return [...groupBy(lacking, ({ missingPermissions }) => missingPermissions?.join(", "))].map(
    ([permissions, same]) =>
      `Not collected in ${listOf(same.map(({ id }) => id))}: the role lacks ${permissions}. Update it; driftwall doctor lists all that it lacks.`,
  );
}

interface ReadFailure {
  readonly calls: readonly string[];
  readonly message: string;
  readonly hint?: string;
}

/** A scope's errors, with the calls that failed in the same way taken together. */
export function groupFailures({ errors }: Pick<ReportedScope, "errors">): ReadFailure[] {
  const alike = groupAlike(errors, ({ code, message, hint }) => JSON.stringify([code ?? message, hint]));
  return alike.map((same) => {
    const { code, message, hint } = same[0];
    return { calls: same.map(({ call }) => call), message: code ? `${code}: ${message}` : message, hint };
  });
}
