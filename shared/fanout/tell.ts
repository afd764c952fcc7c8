// Announces the news of some scopes in one go.
import { announce } from "../alerts/announce.ts";
import type { ReportedScope } from "../model/report.ts";
import { present } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { readEach } from "./documents.ts";
import { isEstateWide } from "./judgement.ts";
import { BASELINE_SCOPE, mergeReport, speaksFor } from "./merge.ts";
import type { Muster } from "./muster.ts";
import { type Result, resultOf } from "./records.ts";
import type { Job } from "./standard.ts";

const BASELINE_LOADS: ReportedScope = { id: BASELINE_SCOPE, status: "complete", firewalls: 0, errors: [] };

/** Gives whether all of it was delivered. */
export async function tell(
  job: Job,
  muster: Muster,
  scopes: readonly string[],
  loaded: ReadonlyMap<string, Result>,
): Promise<boolean> {
  const { ports, baseline } = job;
  const { roster } = muster;
  const { members, round } = roster;
  const wanted = new Set(scopes);
  const needed = muster.idsOf(
    ({ outline }, id) =>
      outline?.reports.some((scope) => (scope === id ? wanted.has(id) : speaksFor(roster, id, scope))) ?? false,
  );
  const unloaded = needed.filter((id) => !loaded.has(id));
  const results = new Map([...loaded, ...(await readEach(ports, unloaded, resultOf))]);
  // Findings that could not be fetched must not pass for resolved.
  const lost = new Set(needed.filter((id) => !results.has(id)));
  const isEstateKnown = lost.size === 0 && muster.isSettled;
  const only = (scope: string): boolean => {
    if (members[scope]) return wanted.has(scope) && !lost.has(scope);
    return scope === BASELINE_SCOPE || (isEstateWide(scope) ? isEstateKnown : lost.size === 0 && isListed(scope));
  };
  const unlisted = new Set(roster.listing);
  const isListed = (scope: string): boolean => !unlisted.has(scope.split(":")[1] ?? "");

  const report = mergeReport(job, roster, results);
  const started = round?.started ?? report.time;
  const timeOf = (id: string): string => {
    const { outline, overdue } = members[id] ?? {};
    return outline && !(overdue && outline.readAt < started) ? outline.readAt : started;
  };
  try {
    const { sent, failures, deferred } = await announce({
      report: { ...report, scopes: [...report.scopes, ...(round?.baselineFailure ? [] : [BASELINE_LOADS])] },
      only,
      estate: report.scopes.filter(({ status }) => status !== "skipped").map(({ id }) => id),
      readAt: new Map([...scopes, BASELINE_SCOPE].map((id) => [id, timeOf(id)])),
      changes: present(scopes.map((id) => results.get(id))).flatMap(({ changes }) => changes),
      links: new Map([...results.values()].flatMap(({ pulls }) => Object.entries(pulls?.links ?? {}))),
      settings: baseline.notify,
      checks: baseline.checks,
      destinations: await ports.destinations(baseline.notify),
      state: ports.state,
      now: ports.now(),
      reportLocation: ports.reportLocation,
    });
    ports.log({ level: "info", event: "announced", scopes: scopes.length, sent });
    for (const { message } of failures) ports.log({ level: "error", event: "delivery-failed", message });
    return failures.length + deferred.length + lost.size === 0;
  } catch (error) {
    ports.log({ level: "error", event: "delivery-failed", message: messageOf(error) });
    return false;
  }
}
