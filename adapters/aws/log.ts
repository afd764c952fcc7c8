// One JSON line for each entry, in CloudWatch's embedded metric format, so that metrics need no API call.
import type { LogEntry } from "../../shared/fanout/io.ts";

function metricsOf({ level, event, unread, ms, sent, findings }: LogEntry): Record<string, unknown> {
  if (level === "error") return { Errors: 1 };
  if (event === "round-completed") return { RoundsCompleted: 1, ScopesUnread: unread, RoundMilliseconds: ms };
  if (event === "announced") return { MessagesSent: sent };
  return event === "report-stored" ? { Findings: findings } : {};
}

export function cloudWatchLine(entry: LogEntry, deployment: string, now: Date): string {
  const metrics = metricsOf(entry);
  const Metrics = Object.keys(metrics).map((Name) => ({
    Name,
    Unit: Name.endsWith("Milliseconds") ? "Milliseconds" : "Count",
  }));
  const CloudWatchMetrics = [{ Namespace: "driftwall", Dimensions: [["Deployment"]], Metrics }];
  const declared = { ...metrics, Deployment: deployment, _aws: { Timestamp: now.getTime(), CloudWatchMetrics } };
  return `${JSON.stringify({ time: now.toISOString(), ...entry, ...(Metrics.length > 0 && declared) })}\n`;
}
