// Judges one scope, beside excerpts of the few others that hold something that it names.

import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import type { Ledger } from "../analysis/addresses/ledger.ts";
import type { Context } from "../analysis/context.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { resourceOf } from "../checks/check.ts";
import { type Judgement, judge } from "../checks/run.ts";
import type { Scope } from "../model/estate.ts";
import { emptyScope } from "../model/estate.ts";
import { grantsAccess } from "../model/firewall.ts";
import { parseScope } from "../model/resource.ts";
import { buildReport, findingId } from "../report/build.ts";
import { readScopes, scanContext } from "../scan.ts";
import { perObject } from "../util/cache.ts";
import { compareText, present, unique } from "../util/collections.ts";
import { readDocument } from "../util/versioned-document.ts";
import { syncScopePulls } from "./pulls.ts";
import { briefOf, inboxOf, ledgerOf, type Outline, type Result, snapshotOf } from "./records.ts";
import type { Job } from "./standard.ts";
import { addressesNamed, entryKey, fingerprint, Ties } from "./ties.ts";

const NEIGHBOURS_AT_ONCE = 4;
const HOURS_A_CHANGE_IS_BLAMED = 1;

const tiesOf = perObject((baseline: Baseline) => new Ties(baseline));

/** Whether a finding lies in no cloud scope, as a missing firewall does. Those are judged once for the estate. */
export function isEstateWide(scope: string): boolean {
  return !parseScope(scope).cloud;
}

/** Whether scopes that the baseline asks for were left unread is not for one scope's worker to say. */
function contextOf(scopes: readonly Scope[], baseline: Baseline, ledger: Ledger, now: Date): Context {
  return scanContext(scopes, { ...baseline, scopes: { excludes: baseline.scopes.excludes } }, ledger, now);
}

async function loadNeighbour(job: Job, id: string, isRead: boolean): Promise<{ scope?: Scope; ledger: Ledger }> {
  const { ports, baseline } = job;
  const snapshot = isRead ? await readDocument(ports.state, snapshotOf(id)) : undefined;
  const ledger = await readDocument(ports.state, ledgerOf(id));
  const [scope] = readScopes(present([snapshot]), baseline);
  return { ledger, scope: scope && tiesOf(baseline).excerpt(contextOf([scope], baseline, ledger, ports.now()), scope) };
}

/** The estate's findings in words, by id. */
function summariesOf(judgements: readonly Judgement[]): Map<string, string> {
  const own = judgements.filter(({ lead }) => isEstateWide(resourceOf(lead).scope));
  return new Map(own.map((each) => [findingId(each), each.verdict.summary]));
}

/** What the estate would be found to lack if this scope were empty. */
function lackedWithout({ id, status, listed }: Scope, baseline: Baseline, now: Date): Map<string, string> {
  const { judgements } = judge(contextOf([{ ...emptyScope(id), status, listed }], baseline, {}, now));
  return summariesOf(judgements);
}

async function recentChanges({ ports }: Job, scopes: readonly string[], now: Date): Promise<Result["changes"]> {
  const oldest = now.getTime() - HOURS_A_CHANGE_IS_BLAMED * 3_600_000;
  const inboxes = await pLimit(NEIGHBOURS_AT_ONCE).map(scopes, (scope) => readDocument(ports.state, inboxOf(scope)));
  return inboxes.flatMap(({ changes }) => changes).filter(({ time }) => Date.parse(time) > oldest);
}

/** The ledger is the scope's own part, and must already hold what the scope shows. */
export async function judgeScope(job: Job, scope: Scope, ledger: Ledger, reading: Reading): Promise<Result> {
  const { ports, baseline, revision } = job;
  const now = ports.now();
  // Read before the neighbours, so that they are at least as new as its basis says.
  const brief = await readDocument(ports.state, briefOf(scope.id));
  const neighbours = await pLimit(NEIGHBOURS_AT_ONCE).map([...brief.neighbours, ...brief.remembered], (id, index) =>
    loadNeighbour(job, id, index < brief.neighbours.length),
  );
  const alone = contextOf([scope], baseline, ledger, now);
  const scopes = [scope, ...present(neighbours.map((each) => each.scope))].sort((a, b) => compareText(a.id, b.id));
  const ledgers = Object.fromEntries([...neighbours, { ledger }].flatMap((each) => Object.entries(each.ledger)));
  const ties = tiesOf(baseline);
  const local = { ...baseline, flows: ties.flowsOf(alone, scope) };
  const isAsAlone = neighbours.length === 0 && local.flows.length === baseline.flows.length;
  const context = isAsAlone ? alone : contextOf(scopes, local, ledgers, now);

  const { judgements, cases } = judge(context);
  const lacked = lackedWithout(scope, local, now);
  const stillFound = summariesOf(judgements);
  const seenHere = new Set([scope.id, ...scope.firewalls.map((firewall) => firewall.scope)]);
  const isOwn = (each: (typeof cases)[number]): boolean => {
    const { about } = each.lead;
    const where = resourceOf(each.lead).scope;
    if (isEstateWide(where)) {
      const id = findingId(each);
      return each.check.id !== "firewall-missing" && !(lacked.has(id) && lacked.get(id) === stillFound.get(id));
    }
    return "firewall" in about ? about.scope.id === scope.id : seenHere.has(where);
  };
  const { findings, accepted } = buildReport(context, judgements.filter(isOwn), cases.filter(isOwn));

  const unmatched = new Set(alone.unmatched);
  const outline: Outline = {
    ...reading,
    stamp: randomUUID(),
    revision,
    basis: brief.basis,
    status: scope.status,
    errors: scope.errors,
    listed: [...scope.listed],
    firewalls: scope.firewalls.filter(grantsAccess).length,
    managed: context.subjects.some((subject) => subject.scope.id === scope.id && subject.declared),
    matched: unique(baseline.firewalls.filter((entry) => !unmatched.has(entry)).map(entryKey)),
    reports: unique([...findings, ...accepted].map((each) => each.scope)),
    refutes: [...lacked.keys()].filter((id) => !stillFound.has(id)),
    offers: ties.offers(alone),
    wants: [...ties.wants(alone, scope), ...addressesNamed(context, scope.id)],
    showing: fingerprint(ties.excerpt(alone, scope), alone),
  };
  const changes = await recentChanges(job, [scope.id, ...brief.neighbours], now);
  const pulls = await syncScopePulls(job, { scopes, ledger: ledgers }, scope, findings);
  return { outline, findings, accepted, changes, pulls };
}

export type Reading = Pick<Outline, "round" | "readAt">;

/** For a scope of which nothing is known but why. */
export function failedOutline(errors: Outline["errors"], reading: Reading, revision = "", basis = ""): Outline {
  const nothing = { listed: [], matched: [], reports: [], refutes: [], offers: [], wants: [], showing: "" };
  const stamp = randomUUID();
  return { ...reading, ...nothing, stamp, revision, basis, status: "failed", errors, firewalls: 0, managed: false };
}
