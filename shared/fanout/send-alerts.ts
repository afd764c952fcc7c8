import pLimit from "p-limit";
import { type AnnounceRequest, announce } from "../alerts/announce.ts";
import type { CoverageOptions } from "../alerts/observed-scopes.ts";
import { DEFAULT_NOTIFY } from "../baseline/model/notify.ts";
import { parseScope } from "../model/cloud.ts";
import type { ReportedScope } from "../model/report.ts";
import { present } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { isEstateWide } from "./check-scope.ts";
import type { Coordinator } from "./coordinator.ts";
import { DOCUMENTS_AT_ONCE, readDocuments } from "./documents.ts";
import { postFirstLine } from "./first-line.ts";
import type { Job } from "./io.ts";
import { BASELINE_SCOPE, mayReportFor, mergeReport } from "./merge.ts";
import { neighbourFinder } from "./neighbours.ts";
import { recordFindings } from "./record-history.ts";
import { type CoordinatorState, resultDoc, type ScopeResult } from "./records.ts";
import { unrecordedReads } from "./superseded.ts";

const BASELINE_OK: ReportedScope = { id: BASELINE_SCOPE, status: "complete", firewalls: 0, errors: [] };

type Observed = CoverageOptions & Pick<AnnounceRequest, "report" | "changes" | "isRetry">;

/** Announces the alerts of several scopes together, and records their findings. Returns whether all of that was done. */
export async function sendAlerts(
  job: Job,
  coordinator: Coordinator,
  scopes: readonly string[],
  loaded: ReadonlyMap<string, ScopeResult>,
  isRetry: boolean,
): Promise<boolean> {
  const { ports, baseline } = job;
  const { state } = coordinator;
  const { members, round } = state;
  const wanted = new Set(scopes);
  const needed = coordinator.scopesWhere(
    ({ outline }, id) =>
      outline?.reports.some((scope) => (scope === id ? wanted.has(id) : mayReportFor(state, id, scope))) ?? false,
  );
  const unloaded = needed.filter((id) => !loaded.has(id));
  const results = new Map([...loaded, ...(await readDocuments(ports, unloaded, resultDoc))]);
  // Findings that could not be fetched must not pass for resolved.
  const lost = new Set(needed.filter((id) => !results.has(id)));
  const isEstateKnown = lost.size === 0 && coordinator.isUpToDate;
  const unlisted = new Set(state.listing);
  const isListed = (scope: string): boolean => !unlisted.has(parseScope(scope).account ?? "");
  const only = (scope: string): boolean => {
    if (members[scope]) return wanted.has(scope) && !lost.has(scope);
    return scope === BASELINE_SCOPE || (isEstateWide(scope) ? isEstateKnown : lost.size === 0 && isListed(scope));
  };

  const report = mergeReport(job, state, results);
  const started = round?.started ?? report.time;
  const timeOf = (id: string): string => {
    const { outline, overdue } = members[id] ?? {};
    return outline && !(overdue && outline.readAt < started) ? outline.readAt : started;
  };
  const dependenciesOf = neighbourFinder(state);
  const observed: Observed = {
    report: { ...report, scopes: [...report.scopes, ...(round?.baselineFailure ? [] : [BASELINE_OK])] },
    only,
    neighboursOf: (id) => (members[id]?.outline ? dependenciesOf(id, members[id].outline).neighbours : []),
    estate: report.scopes.filter(({ status }) => status !== "skipped").map(({ id }) => id),
    readAt: new Map([...scopes, BASELINE_SCOPE].map((id) => [id, timeOf(id)])),
    changes: present(scopes.map((id) => results.get(id))).flatMap(({ changes }) => changes),
    checks: baseline.checks,
    isRetry,
  };
  const behind = await replaySuperseded(job, state, observed, results);
  const isDelivered = await deliverAlerts(job, state, observed, results, { due: scopes.length, lost: lost.size });
  // The history ignores a read once it has a later one.
  const isInTurn = (scope: string): boolean => only(scope) && !behind.has(scope);
  const isRecorded = await recordFindings(ports, { ...observed, only: isInTurn, round: started });
  return isDelivered && isRecorded && behind.size === 0;
}

/** Announces and records the reads that were replaced before they were recorded. Gives the scopes for which that failed. */
async function replaySuperseded(
  job: Job,
  state: CoordinatorState,
  observed: Observed,
  results: ReadonlyMap<string, ScopeResult>,
): Promise<Set<string>> {
  const due = [...results].filter(([scope, { superseded }]) => superseded && observed.only?.(scope));
  const unrecorded = await pLimit(DOCUMENTS_AT_ONCE).map(due, async ([scope, result]) => ({
    scope,
    reads: await unrecordedReads(job.ports.state, scope, result),
  }));
  const behind = new Set<string>();
  for (let turn = 0; unrecorded.some(({ reads }) => reads[turn]); turn++) {
    const reads = new Map(
      unrecorded.flatMap(({ scope, reads }) => reads.slice(turn, turn + 1).map((read) => [scope, read] as const)),
    );
    const members = { ...state.members };
    for (const [scope, { outline }] of reads) members[scope] = { basis: outline.basis, outline };
    // The first line of a deployment is about its latest reads.
    const then = { ...state, members, introduced: true, owesFirstLine: undefined };
    const earlier: Observed = {
      ...observed,
      report: mergeReport(job, then, reads),
      only: (scope) => reads.has(scope),
      readAt: new Map([...reads].map(([scope, { outline }]) => [scope, outline.readAt])),
      changes: [...reads.values()].flatMap(({ changes }) => changes),
    };
    await deliverAlerts(job, then, earlier, reads, { due: reads.size, lost: 0 });
    const only = (scope: string): boolean => reads.has(scope) && !behind.has(scope);
    if (await recordFindings(job.ports, { ...earlier, only, round: state.round?.started })) continue;
    for (const scope of reads.keys()) behind.add(scope);
  }
  return behind;
}

async function deliverAlerts(
  { ports, baseline }: Job,
  state: CoordinatorState,
  observed: Observed,
  results: ReadonlyMap<string, ScopeResult>,
  scopes: { due: number; lost: number },
): Promise<boolean> {
  if (!state.introduced) state.owesFirstLine = true;
  try {
    const destinations = await ports.destinations(baseline.notify);
    const {
      sent,
      failures,
      deferred,
      unrecorded,
      addressed = [],
    } = await announce({
      ...observed,
      ended: [...results.values()].flatMap(({ ended = [] }) => ended),
      links: new Map([...results.values()].flatMap(({ pulls }) => Object.entries(pulls?.links ?? {}))),
      settings: baseline.notify,
      destinations,
      state: ports.state,
      stateLocation: ports.state.location,
      now: ports.now(),
      reportLocation: ports.reportLocation,
      resourceManagerUrl: ports.resourceManagerUrl,
    });
    ports.log({ level: "info", event: "announced", scopes: scopes.due, sent });
    for (const { message } of failures) ports.log({ level: "error", event: "delivery-failed", message });
    const isComplete = deferred.length + scopes.lost + unrecorded.length === 0;
    if (state.owesFirstLine && isComplete) {
      const silent = (baseline.notify ?? DEFAULT_NOTIFY).to.filter((target) => !addressed.includes(target));
      const listed = observed.report.scopes.filter((scope) => scope !== BASELINE_OK);
      await postFirstLine(ports.state, { ...observed.report, scopes: listed }, silent, destinations);
      state.owesFirstLine = undefined;
    }
    return isComplete && failures.length === 0;
  } catch (error) {
    ports.log({ level: "error", event: "delivery-failed", message: messageOf(error) });
    return false;
  }
}
