// Keeps one scope's fix pull requests in step with its findings, asking GitHub as seldom as it can.

import { randomInt } from "node:crypto";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { entryKey } from "../analysis/pairing.ts";
import { FIXABLE_CHECKS } from "../baseline/model/fix.ts";
import type { ScannedEstate } from "../fix/workspace.ts";
import type { Scope } from "../model/estate.ts";
import type { CheckId, Finding } from "../model/report.ts";
import { readScopes } from "../scan.ts";
import { present, uniqueBy } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { hashJson } from "../util/hash.ts";
import { dayOf } from "../util/time.ts";
import { readDocument } from "../util/versioned-document.ts";
import { joinLedgers, readDocuments } from "./documents.ts";
import type { Job } from "./io.ts";
import { withLease } from "./lease.ts";
import { COORDINATOR_STATE, ledgerDoc, resultDoc, type ScopeResult, snapshotDoc } from "./records.ts";

const FIXABLE: ReadonlySet<string> = new Set(FIXABLE_CHECKS);
/** Scopes that found the repository busy spread themselves over this many seconds. */
const MIN_RETRY_SECONDS = 30;
const MAX_RETRY_SECONDS = 900;

/** Each worker loads every scope that shares its code, so the cost grows with the square of their number. */
const MAX_SHARERS = 50;
/** An exchange of addresses is right wherever the code is deployed, so its proof needs no other scope. */
const EXCHANGES: readonly CheckId[] = ["nat-stale"];

/** What a proof rests on. Any finding counts, as a new one can show that a host or a route has changed. */
function factsOf(findings: readonly Finding[]): unknown {
  return findings.map(({ id, severity, traffic, hosts, remedy }) => [id, severity, traffic, hosts, remedy.sources]);
}

/** The other scopes in which this one's code is deployed, and which an edit of it would change too. */
async function findSharers(
  { ports }: Job,
  own: string,
  fixable: readonly Finding[],
  firewalls: readonly FirewallContext[],
): Promise<string[]> {
  const ids = new Set(fixable.filter(({ check }) => !EXCHANGES.includes(check)).map(({ resource }) => resource.id));
  const entries = firewalls.flatMap(({ firewall, declared }) => (ids.has(firewall.id) && declared?.entries) || []);
  if (entries.length === 0) return [];
  const keys = new Set(entries.map(entryKey));
  const { members } = await readDocument(ports.state, COORDINATOR_STATE);
  const shares = (id: string): boolean =>
    id !== own && Boolean(members[id]?.outline?.matched.some((key) => keys.has(key)));
  return Object.keys(members).filter(shares).sort();
}

async function loadSharers({ ports, baseline }: Job, ids: readonly string[]): Promise<ScannedEstate> {
  const snapshots = await readDocuments(ports, ids, snapshotDoc);
  if (snapshots.size < ids.length) throw new Error("a scope that shares this one's code could not be loaded");
  const ledgers = await readDocuments(ports, ids, ledgerDoc);
  return {
    scopes: readScopes(present([...snapshots.values()]), baseline),
    ledger: joinLedgers(ledgers.values()),
  };
}

/** Never throws on a GitHub failure: the alerts then go out without links, and the next read tries again. */
export async function syncScopePulls(
  job: Job,
  { scopes, ledger }: ScannedEstate,
  own: Scope,
  findings: readonly Finding[],
  firewalls: readonly FirewallContext[],
): Promise<ScopeResult["pulls"]> {
  const { ports, baseline, revision } = job;
  const { openPulls, log } = ports;
  if (!openPulls || !baseline.fix?.pullRequests || own.status === "failed") return undefined;
  const old = (await readDocument(ports.state, resultDoc(own.id)))?.pulls;
  // Only what code declares can be edited.
  const fixable = findings.filter(({ check, resource }) => resource.file && FIXABLE.has(check));
  if (fixable.length === 0 && Object.keys(old?.links ?? {}).length === 0) return undefined;
  // Once a day even so, as a closed pull request makes room for one that had to wait.
  const now = ports.now();
  const sharers = await findSharers(job, own.id, fixable, firewalls);
  const isProvable = sharers.length <= MAX_SHARERS;
  const theirs = await readDocuments(ports, isProvable ? sharers : [], resultDoc);
  const facts = [findings, ...[...theirs.values()].map((result) => result.findings)].map(factsOf);
  const syncedTo = hashJson([revision, own.status, dayOf(now.toISOString()), sharers, facts]);
  if (old?.syncedTo === syncedTo) return old;

  const sync = async (): Promise<ScopeResult["pulls"]> => {
    // A neighbour may be only a part, and lacks its own neighbours, so it must not count as proof that its findings are gone.
    const seen = scopes.map((scope): Scope => (scope === own ? scope : { ...scope, status: "partial" }));
    const shared = await loadSharers(job, isProvable ? sharers : []);
    const checks = isProvable ? undefined : EXCHANGES.filter((id) => baseline.fix?.checks?.includes(id) ?? true);
    const { links, outcomes, notices } = await openPulls({
      scopes: uniqueBy([...seen, ...shared.scopes], ({ id }) => id),
      ledger: { ...shared.ledger, ...ledger },
      now,
      only: own.id,
      selection: { checks },
    });
    for (const message of notices) log({ level: "warn", event: "pull-request", scope: own.id, message });
    for (const outcome of outcomes) {
      log({ level: outcome.error ? "error" : "info", event: "pull-request", scope: own.id, ...outcome });
    }
    const ids = new Set([...fixable.map(({ id }) => id), ...Object.keys(old?.links ?? {})]);
    return {
      links: Object.fromEntries([...links].filter(([id]) => ids.has(id))),
      syncedTo: outcomes.some(({ error }) => error) ? "" : syncedTo,
    };
  };
  const later = async (): Promise<ScopeResult["pulls"]> => {
    await ports.queue.send([{ kind: "judge", scope: own.id }], randomInt(MIN_RETRY_SECONDS, MAX_RETRY_SECONDS));
    return old;
  };
  // One at a time, or together they would open more than the baseline allows.
  return withLease(ports, "pulls", sync, later).catch((error: unknown) => {
    log({ level: "error", event: "pull-request", scope: own.id, error: messageOf(error) });
    return old;
  });
}
