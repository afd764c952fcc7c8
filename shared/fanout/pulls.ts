// Keeps one scope's fix pull requests in step with its findings, asking GitHub as seldom as it can.
import { randomInt } from "node:crypto";
import { FIXABLE_CHECKS } from "../baseline/model/fix.ts";
import type { ScannedEstate } from "../fix/workspace.ts";
import type { Scope } from "../model/estate.ts";
import type { Finding } from "../model/report.ts";
import { messageOf } from "../util/errors.ts";
import { hashJson } from "../util/hash.ts";
import { dayOf } from "../util/time.ts";
import { readDocument } from "../util/versioned-document.ts";
import type { Job } from "./io.ts";
import { withLease } from "./lease.ts";
import { resultDoc, type ScopeResult } from "./records.ts";

const FIXABLE: ReadonlySet<string> = new Set(FIXABLE_CHECKS);
/** Scopes that found the repository busy spread themselves over this many seconds. */
const MIN_RETRY_SECONDS = 30;
const MAX_RETRY_SECONDS = 900;

/** Never throws on a GitHub failure: the alerts then go out without links, and the next read tries again. */
export async function syncScopePulls(
  { ports, baseline, revision }: Job,
  { scopes, ledger }: ScannedEstate,
  own: Scope,
  findings: readonly Finding[],
): Promise<ScopeResult["pulls"]> {
  const { openPulls, log } = ports;
  if (!openPulls || !baseline.fix?.pullRequests || own.status === "failed") return undefined;
  const old = (await readDocument(ports.state, resultDoc(own.id)))?.pulls;
  // Only what code declares can be edited.
  const fixable = findings.filter(({ check, resource }) => resource.file && FIXABLE.has(check));
  if (fixable.length === 0 && Object.keys(old?.links ?? {}).length === 0) return undefined;
  // Once a day even so, as a closed pull request makes room for one that had to wait.
  const now = ports.now();
  const facts = fixable.map(({ id, traffic, remedy }) => [id, traffic, remedy.sources]);
  const syncedTo = hashJson([revision, own.status, dayOf(now.toISOString()), facts]);
  if (old?.syncedTo === syncedTo) return old;

  const sync = async (): Promise<ScopeResult["pulls"]> => {
    // A neighbour may be only a part, and lacks its own neighbours, so it must not count as proof that its findings are gone.
    const seen = scopes.map((scope): Scope => (scope === own ? scope : { ...scope, status: "partial" }));
    const { links, outcomes } = await openPulls({ scopes: seen, ledger, only: own.id, now });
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
