// Keeps a deployment's history: a worker records its scope's firewalls, and `gather` the findings and gaps.
// A failure here is logged and must not hold up an alert. The next read is compared with the last that was recorded.

import type { ChangeEvent } from "../alerts/alert.ts";
import { recordFirewalls } from "../history/firewalls.ts";
import { markFirstSeen, type RecordRequest, recordReport } from "../history/record.ts";
import { DEFAULT_HISTORY_DAYS } from "../history/retention.ts";
import type { Scope } from "../model/estate.ts";
import type { Report } from "../model/report.ts";
import { unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { isWatched } from "./events.ts";
import type { FanOutPorts, Job } from "./io.ts";

export function logFailure({ log }: FanOutPorts, error: unknown): void {
  log({ level: "error", event: "history-failed", message: messageOf(error) });
}

/** Returns whether the scope's firewalls were recorded. */
export async function recordScopeFirewalls(
  { ports, baseline }: Job,
  scope: Scope,
  readAt: string,
  changes: readonly ChangeEvent[],
): Promise<boolean> {
  try {
    const recordedElsewhere = new Set<string>();
    for (const owner of unique(scope.firewalls.map((firewall) => firewall.scope))) {
      if (owner !== scope.id && (await isWatched(ports, owner))) recordedElsewhere.add(owner);
    }
    const times = { time: new Date(readAt).toISOString(), now: ports.now().toISOString() };
    const excludedKinds = [...(baseline.scopes.excludedKinds ?? []), ...(ports.excludedKinds ?? [])];
    await recordFirewalls(ports.state, scope, { ...times, changes, excludedKinds, recordedElsewhere });
    return true;
  } catch (error) {
    logFailure(ports, error);
    return false;
  }
}

/** Returns whether every scope was recorded. */
export async function recordFindings(
  ports: FanOutPorts,
  request: Omit<RecordRequest, "state" | "days">,
): Promise<boolean> {
  const days = ports.historyDays ?? DEFAULT_HISTORY_DAYS;
  const failures = await recordReport({ ...request, state: ports.state, days }).catch((error: unknown) => [error]);
  for (const failure of failures) logFailure(ports, failure);
  return failures.length === 0;
}

export async function withFirstSeen(ports: FanOutPorts, merged: Report): Promise<Report> {
  return markFirstSeen(ports.state, merged).catch((error: unknown) => {
    logFailure(ports, error);
    return merged;
  });
}
