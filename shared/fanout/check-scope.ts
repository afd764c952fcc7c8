// Checks one scope, with the neighbours that its last check looked up, and records what this one looks up.

import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import type { Ledger } from "../analysis/addresses/ledger.ts";
import { findLongLists, type LongLists, natAddressesOf } from "../analysis/addresses/long-lists.ts";
import { ownPartners } from "../analysis/addresses/partners.ts";
import type { CheckContext } from "../analysis/context.ts";
import { namesOnly, offerOf } from "../analysis/directory.ts";
import { Lookups } from "../analysis/lookups.ts";
import { entryKey } from "../analysis/pairing.ts";
import { type FindingDetails, resourceOf } from "../checks/check.ts";
import { type CheckResult, type FilteredCandidate, runChecks } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { parseScope } from "../model/cloud.ts";
import { emptyScope, type Scope } from "../model/estate.ts";
import { grantsAccess } from "../model/firewall.ts";
import { ownFlows } from "../paths/flows/own-flows.ts";
import { buildReport, findingId } from "../report/build.ts";
import { readScopes, scanContext } from "../scan.ts";
import { present, unique } from "../util/collections.ts";
import { hashJson } from "../util/hash.ts";
import { HOUR_MS } from "../util/time.ts";
import { createDocument, readDocument } from "../util/versioned-document.ts";
import { joinLedgers } from "./documents.ts";
import type { Job } from "./io.ts";
import { syncScopePulls } from "./pulls.ts";
import {
  addressListDoc,
  dependenciesDoc,
  type Inbox,
  inboxDoc,
  ledgerDoc,
  resultDoc,
  type ScopeDependencies,
  type ScopeResult,
  type ScopeSummary,
  snapshotDoc,
} from "./records.ts";

const NEIGHBOURS_AT_ONCE = 4;
const ATTRIBUTION_HOURS = 1;

export type ReadInfo = Pick<ScopeSummary, "round" | "readAt" | "keptFrom">;

/** Whether a finding lies in no cloud scope, as a missing firewall does. These are checked once for the estate. */
export function isEstateWide(scope: string): boolean {
  return !parseScope(scope).cloud;
}

async function loadNeighbours(
  { ports, baseline }: Job,
  asker: Scope,
  dependencies: ScopeDependencies,
): Promise<{ neighbours: Scope[]; ledger: Ledger }> {
  const { neighbours, named = [], searches = [], remembered } = dependencies;
  const limit = pLimit(NEIGHBOURS_AT_ONCE);
  const scopes = await limit.map([...neighbours, ...named], async (id, position) => {
    const read = readScopes(present([await readDocument(ports.state, snapshotDoc(id))]), baseline);
    return position < neighbours.length ? read : read.map((scope) => namesOnly(scope, searches, asker));
  });
  const parts = await limit.map([...neighbours, ...named, ...remembered], (id) =>
    readDocument(ports.state, ledgerDoc(id)),
  );
  return { neighbours: scopes.flat(), ledger: joinLedgers(parts) };
}

/** Many scopes see one list, so it is stored once, and its key stands for it in their results. */
async function storeLists({ ports: { state } }: Job, scope: string, lists: LongLists): Promise<void> {
  if (lists.size === 0) return;
  const stored = (await readDocument(state, resultDoc(scope)))?.outline.wants ?? [];
  for (const [key, addresses] of lists)
    if (!stored.includes(key)) await createDocument(state, addressListDoc(key), addresses);
}

/** The estate-wide findings, by id. */
type EstateFindings = ReadonlyMap<string, FindingDetails>;

function estateFindings(results: readonly CheckResult[]): EstateFindings {
  const own = results.filter(({ candidate }) => isEstateWide(resourceOf(candidate).scope));
  return new Map(own.map((each) => [findingId(each), each.details]));
}

/** Whether this scope's worker reports a finding. `ifEmpty` and `stillFound` are the estate-wide ones without and with it. */
function ownFindingTest(
  scope: Scope,
  ifEmpty: EstateFindings,
  stillFound: EstateFindings,
): (found: FilteredCandidate) => boolean {
  const seenHere = new Set([scope.id, ...scope.firewalls.map((firewall) => firewall.scope)]);
  return (each) => {
    const { about } = each.candidate;
    const where = resourceOf(each.candidate).scope;
    if (!isEstateWide(where)) return "firewall" in about ? about.scope.id === scope.id : seenHere.has(where);
    const id = findingId(each);
    const isFoundAnyway = ifEmpty.has(id) && stillFound.has(id) && !stillFound.get(id)?.hasMatch;
    return !CHECK_TRAITS[each.check.id].unmatched && !isFoundAnyway;
  };
}

async function recentChanges(
  { ports }: Job,
  own: Inbox,
  others: readonly string[],
  now: Date,
): Promise<ScopeResult["changes"]> {
  const oldest = now.getTime() - ATTRIBUTION_HOURS * HOUR_MS;
  const inboxes = await pLimit(NEIGHBOURS_AT_ONCE).map(others, (scope) => readDocument(ports.state, inboxDoc(scope)));
  const recent = [own, ...inboxes].flatMap(({ changes }) => changes).filter(({ time }) => Date.parse(time) > oldest);
  return recent.map(({ rules: _rules, ...change }) => change);
}

/** A scope's result, and what it was made from. */
export interface CheckedScope {
  readonly result: ScopeResult;
  readonly context: CheckContext;
  readonly results: readonly CheckResult[];
  readonly inbox: Inbox;
}

/** `ledger` is the scope's own part, and must already include this read. */
export async function checkScope(job: Job, scope: Scope, ledger: Ledger, reading: ReadInfo): Promise<CheckedScope> {
  const { ports, revision } = job;
  // The baseline's scope selection is dropped, as one scope's worker cannot tell whether other scopes were left unread.
  const { excludes, excludedKinds } = job.baseline.scopes;
  const baseline = { ...job.baseline, scopes: { excludes, excludedKinds } };
  const now = ports.now();
  // Read before the neighbours, so that they are at least as new as `basis` says.
  const dependencies = await readDocument(ports.state, dependenciesDoc(scope.id));
  const { neighbours, ledger: theirs } = await loadNeighbours(job, scope, dependencies);
  const isolated = scanContext([scope], baseline, ledger, now);
  const local = { ...baseline, flows: ownFlows(scope, isolated), partners: ownPartners(isolated) };
  const { lists, listedOnly } = findLongLists(scope, isolated);
  await storeLists(job, scope.id, lists);
  const [lookups, ledgers] = [new Lookups(listedOnly), { ...theirs, ...ledger }];
  const context = scanContext([scope], local, ledgers, now, { neighbours, lookups });

  const { results, candidates } = runChecks(context);
  // An estate-wide finding that an empty scope would also give says nothing about this one.
  const emptied = { ...emptyScope(scope.id), status: scope.status, listed: scope.listed };
  const ifEmpty = estateFindings(runChecks(scanContext([emptied], local, {}, now)).results);
  const stillFound = estateFindings(results);
  const isOwn = ownFindingTest(scope, ifEmpty, stillFound);
  const { findings, accepted } = buildReport(context, results.filter(isOwn), candidates.filter(isOwn));

  const unmatched = new Set(isolated.unmatched);
  const { directory, ...offer } = offerOf(scope, isolated);
  const outline: ScopeSummary = {
    ...reading,
    ...offer,
    stamp: randomUUID(),
    revision,
    basis: dependencies.basis,
    status: scope.status,
    errors: scope.errors,
    missingPermissions: scope.missingPermissions,
    unreadLists: scope.unreadLists,
    listed: [...scope.listed],
    firewalls: scope.firewalls.filter(grantsAccess).length,
    managed: context.firewallContexts.some((fw) => fw.declared),
    matched: unique(baseline.firewalls.filter((entry) => !unmatched.has(entry)).map(entryKey)),
    reports: unique([...findings, ...accepted].map((each) => each.scope)),
    refutes: [...ifEmpty.keys()].filter((id) => !stillFound.has(id)),
    wants: [...lookups.wants, ...lists.keys()],
    follows: [...lookups.follows],
    searches: Object.fromEntries(lookups.searches),
  };
  const inbox = await readDocument(ports.state, inboxDoc(scope.id));
  const changes = await recentChanges(job, inbox, [...dependencies.neighbours, ...(dependencies.named ?? [])], now);
  const pulls = await syncScopePulls(
    job,
    { scopes: [scope, ...neighbours], ledger: ledgers },
    scope,
    findings,
    context.firewallContexts,
  );
  return {
    result: {
      outline: { ...outline, calls: hashJson(inbox.changes) },
      directory,
      natAddresses: natAddressesOf(isolated.addresses.entries),
      findings,
      accepted,
      changes,
      pulls,
    },
    context,
    results,
    inbox,
  };
}

/** The summary of a scope for which there are only errors. */
export function failedSummary(errors: Scope["errors"], reading: ReadInfo, revision = "", basis = ""): ScopeSummary {
  const nothing = {
    listed: [],
    matched: [],
    reports: [],
    refutes: [],
    offers: [],
    wants: [],
    showing: "",
    contents: "",
  };
  const stamp = randomUUID();
  return { ...reading, ...nothing, stamp, revision, basis, status: "failed", errors, firewalls: 0, managed: false };
}
