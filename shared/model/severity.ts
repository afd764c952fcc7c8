import { type Finding, type Report, type ReportedScope, SEVERITIES, type Severity } from "./report.ts";

export function rankOf(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}

export function atLeast(severity: Severity, floor: Severity): boolean {
  return rankOf(severity) >= rankOf(floor);
}

export function worst(severities: readonly Severity[]): Severity {
  return severities.reduce((a, b) => (atLeast(a, b) ? a : b), "info");
}

/** Worst first, without the severities that no finding has. */
export function countBySeverity(
  findings: readonly Pick<Finding, "severity">[],
): { severity: Severity; count: number }[] {
  return SEVERITIES.toReversed()
    .map((severity) => ({ severity, count: findings.filter((finding) => finding.severity === severity).length }))
    .filter(({ count }) => count > 0);
}

export function unreadScopes({ scopes }: Pick<Report, "scopes">): ReportedScope[] {
  return scopes.filter(({ status }) => status === "partial" || status === "failed");
}
