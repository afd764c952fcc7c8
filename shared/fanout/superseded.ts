// A scope has one result, which its next read replaces. An exposure that is in only the replaced one must still be
// announced and recorded, so that read is kept until the history has a later one.

import { readRecordedTime } from "../history/scope-report.ts";
import { isExposure } from "../model/check-traits.ts";
import type { Accepted, Finding } from "../model/report.ts";
import { hasExtraTraffic } from "../report/parse-traffic.ts";
import { groupBy } from "../util/collections.ts";
import type { StateStore } from "../util/io.ts";
import { updateDocument } from "../util/versioned-document.ts";
import { resultDoc, type ScopeResult } from "./records.ts";

type Superseded = NonNullable<ScopeResult["superseded"]>;

/** More pile up only while the history cannot be written. */
const MAX_KEPT = 10;

function exposuresOf({ findings, accepted }: ScopeResult): Map<string, readonly (Finding | Accepted)[]> {
  const exposures = [...findings, ...accepted].filter(isExposure);
  return groupBy(exposures, ({ resource, direction }) => `${resource.id} ${direction}`);
}

/** What the result that replaces `old` must keep. */
export function supersededBy(next: ScopeResult, old: ScopeResult): Superseded | undefined {
  const { outline, findings, accepted, changes, superseded = [] } = old;
  if (outline.readAt >= next.outline.readAt) return old.superseded;
  const left = exposuresOf(next);
  const trafficOf = (own: readonly (Finding | Accepted)[] = []): Finding["traffic"] =>
    own.flatMap(({ traffic }) => traffic);
  const hasLost = [...exposuresOf(old)].some(([key, own]) => hasExtraTraffic(trafficOf(own), trafficOf(left.get(key))));
  return hasLost ? [...superseded, { outline, findings, accepted, changes }].slice(-MAX_KEPT) : old.superseded;
}

/** The reads that the history may lack. Applying one again changes nothing, so all count if it cannot be read. */
export async function unrecordedReads(
  store: StateStore,
  scope: string,
  { superseded }: ScopeResult,
): Promise<Superseded> {
  if (!superseded) return [];
  const recorded = await readRecordedTime(store, scope).catch(() => "");
  return superseded.filter(({ outline }) => outline.readAt > recorded);
}

export async function dropRecordedReads(store: StateStore, scope: string, result: ScopeResult): Promise<void> {
  const due = await unrecordedReads(store, scope, result);
  const last = result.superseded?.findLast((read) => !due.includes(read))?.outline.readAt;
  if (!last) return;
  await updateDocument(store, resultDoc(scope), (stored) => {
    const left = stored?.superseded?.filter(({ outline }) => outline.readAt > last);
    return stored && { ...stored, superseded: left?.length ? left : undefined };
  });
}
