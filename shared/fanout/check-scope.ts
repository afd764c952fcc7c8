// Checks one scope, together with the exported subsets of the few scopes that it refers to (its neighbours).
import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import type { Ledger } from "../analysis/addresses/ledger.ts";
import type { CheckContext } from "../analysis/context.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { type FindingDetails, resourceOf } from "../checks/check.ts";
import { type CheckResult, runChecks } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { parseScope } from "../model/cloud.ts";
import { emptyScope, type Scope } from "../model/estate.ts";
import { grantsAccess } from "../model/firewall.ts";
import { buildReport, findingId } from "../report/build.ts";
import { readScopes, scanContext } from "../scan.ts";
import { memoiseWeak } from "../util/cache.ts";
import { compareText, present, unique } from "../util/collections.ts";
import { readDocument } from "../util/versioned-document.ts";
import { DependencyIndex, entryKey, hashExportedSubset, namedAddressKeys } from "./dependency-index.ts";
import type { Job } from "./io.ts";
import { syncScopePulls } from "./pulls.ts";
import { dependenciesDoc, inboxDoc, ledgerDoc, type ScopeResult, type ScopeSummary, snapshotDoc } from "./records.ts";

const NEIGHBOURS_AT_ONCE = 4;
const ATTRIBUTION_HOURS = 1;

export type ReadInfo = Pick<ScopeSummary, "round" | "readAt">;

const cachedIndex = memoiseWeak((baseline: Baseline) => new DependencyIndex(baseline));

/** Whether a finding lies in no cloud scope, as a missing firewall does. These are checked once for the estate. */
export function isEstateWide(scope: string): boolean {
  return !parseScope(scope).cloud;
}

/** Drops the baseline's scope selection, as one scope's worker cannot tell whether other scopes were left unread. */
function buildContext(scopes: readonly Scope[], baseline: Baseline, ledger: Ledger, now: Date): CheckContext {
  return scanContext(scopes, { ...baseline, scopes: { excludes: baseline.scopes.excludes } }, ledger, now);
}

async function loadNeighbour(job: Job, id: string, isRead: boolean): Promise<{ scope?: Scope; ledger: Ledger }> {
  const { ports, baseline } = job;
  const snapshot = isRead ? await readDocument(ports.state, snapshotDoc(id)) : undefined;
  const ledger = await readDocument(ports.state, ledgerDoc(id));
  const [scope] = readScopes(present([snapshot]), baseline);
  const isolated = scope && buildContext([scope], baseline, ledger, ports.now());
  return { ledger, scope: isolated && cachedIndex(baseline).exportedSubset(isolated, scope) };
}

/** The estate-wide findings, by id. */
function estateFindings(results: readonly CheckResult[]): Map<string, FindingDetails> {
  const own = results.filter(({ candidate }) => isEstateWide(resourceOf(candidate).scope));
  return new Map(own.map((each) => [findingId(each), each.details]));
}

async function recentChanges({ ports }: Job, scopes: readonly string[], now: Date): Promise<ScopeResult["changes"]> {
  const oldest = now.getTime() - ATTRIBUTION_HOURS * 3_600_000;
  const inboxes = await pLimit(NEIGHBOURS_AT_ONCE).map(scopes, (scope) => readDocument(ports.state, inboxDoc(scope)));
  return inboxes.flatMap(({ changes }) => changes).filter(({ time }) => Date.parse(time) > oldest);
}

/** `ledger` is the scope's own part, and must already include this read. */
export async function checkScope(job: Job, scope: Scope, ledger: Ledger, reading: ReadInfo): Promise<ScopeResult> {
  const { ports, baseline, revision } = job;
  const now = ports.now();
  // Read before the neighbours, so that they are at least as new as `basis` says.
  const dependencies = await readDocument(ports.state, dependenciesDoc(scope.id));
  const neighbours = await pLimit(NEIGHBOURS_AT_ONCE).map(
    [...dependencies.neighbours, ...dependencies.remembered],
    (id, position) => loadNeighbour(job, id, position < dependencies.neighbours.length),
  );
  const isolated = buildContext([scope], baseline, ledger, now);
  const scopes = [scope, ...present(neighbours.map((each) => each.scope))].sort((a, b) => compareText(a.id, b.id));
  const ledgers = Object.fromEntries([...neighbours, { ledger }].flatMap((each) => Object.entries(each.ledger)));
  const index = cachedIndex(baseline);
  const local = { ...baseline, flows: index.flowsInto(isolated, scope) };
  const canReuse = neighbours.length === 0 && local.flows.length === baseline.flows.length;
  const context = canReuse ? isolated : buildContext(scopes, local, ledgers, now);

  const { results, candidates } = runChecks(context);
  // An estate-wide finding that an empty scope would also give says nothing about this one.
  const emptied = { ...emptyScope(scope.id), status: scope.status, listed: scope.listed };
  const ifEmpty = estateFindings(runChecks(buildContext([emptied], local, {}, now)).results);
  const stillFound = estateFindings(results);
  const seenHere = new Set([scope.id, ...scope.firewalls.map((firewall) => firewall.scope)]);
  const isOwn = (each: (typeof candidates)[number]): boolean => {
    const { about } = each.candidate;
    const where = resourceOf(each.candidate).scope;
    if (!isEstateWide(where)) return "firewall" in about ? about.scope.id === scope.id : seenHere.has(where);
    const id = findingId(each);
    const isFoundAnyway = ifEmpty.has(id) && stillFound.has(id) && !stillFound.get(id)?.hasMatch;
    return !CHECK_TRAITS[each.check.id].unmatched && !isFoundAnyway;
  };
  const { findings, accepted } = buildReport(context, results.filter(isOwn), candidates.filter(isOwn));

  const unmatched = new Set(isolated.unmatched);
  const outline: ScopeSummary = {
    ...reading,
    stamp: randomUUID(),
    revision,
    basis: dependencies.basis,
    status: scope.status,
    errors: scope.errors,
    listed: [...scope.listed],
    firewalls: scope.firewalls.filter(grantsAccess).length,
    managed: context.firewallContexts.some((fw) => fw.scope.id === scope.id && fw.declared),
    matched: unique(baseline.firewalls.filter((entry) => !unmatched.has(entry)).map(entryKey)),
    reports: unique([...findings, ...accepted].map((each) => each.scope)),
    refutes: [...ifEmpty.keys()].filter((id) => !stillFound.has(id)),
    offers: index.offeredKeys(isolated),
    wants: [...index.wantedKeys(isolated, scope), ...namedAddressKeys(context, scope.id)],
    showing: hashExportedSubset(index.exportedSubset(isolated, scope), isolated),
  };
  const changes = await recentChanges(job, [scope.id, ...dependencies.neighbours], now);
  const pulls = await syncScopePulls(job, { scopes, ledger: ledgers }, scope, findings);
  return { outline, findings, accepted, changes, pulls };
}

/** The summary of a scope for which there are only errors. */
export function failedSummary(errors: Scope["errors"], reading: ReadInfo, revision = "", basis = ""): ScopeSummary {
  const nothing = { listed: [], matched: [], reports: [], refutes: [], offers: [], wants: [], showing: "" };
  const stamp = randomUUID();
  return { ...reading, ...nothing, stamp, revision, basis, status: "failed", errors, firewalls: 0, managed: false };
}
