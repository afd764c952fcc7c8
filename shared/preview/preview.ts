// Reports on the estate as it would be once the baseline's code is applied.
import type { Ledger } from "../analysis/addresses/ledger.ts";
import { updateLedger } from "../analysis/addresses/update.ts";
import { applyBaseline, type ContextBuilder } from "../apply/apply.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { findingKey, findWorsened, indexFindings } from "../changes/compare.ts";
import { runChecks } from "../checks/run.ts";
import type { NotPreviewed, PreviewReport } from "../model/preview-report.ts";
import type { Change, Finding } from "../model/report.ts";
import { buildReport, findingId } from "../report/build.ts";
import { readScopes, scanContext } from "../scan.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { uniqueBy } from "../util/collections.ts";
import { findChanges } from "./differences.ts";
import { listUnsimulated } from "./unsimulated.ts";

export interface PreviewInput {
  readonly snapshots: readonly Snapshot[];
  readonly baseline: Baseline;
  /** The code that the change starts from. What its own apply would do counts as known. */
  readonly base?: Baseline;
  /** As it is stored. */
  readonly ledger?: Ledger;
  readonly now: Date;
}

/** A finding of a root cause stands for all that it touches. */
function changeOf({ id, touches = [] }: Finding, worsened: ReadonlyMap<string, Change>): Change {
  const own = touches.length > 0 ? touches.map((each) => worsened.get(each.id)) : [worsened.get(id)];
  if (own.every((change) => change === "new")) return "new";
  return own.some(Boolean) ? "worse" : "known";
}

function keyOf({ id, reason, file, line }: NotPreviewed): string {
  return JSON.stringify([id, reason, file, line]);
}

export function preview({ snapshots, baseline, base, ledger = {}, now }: PreviewInput): PreviewReport {
  const scopes = readScopes(snapshots, baseline);
  const known = updateLedger(ledger, scopes, now.toISOString());
  const build: ContextBuilder = (own, code) => scanContext(own, code, known, now);
  const today = build(scopes, baseline);
  // The base is its own earlier code: what it lacks, it is not taken to have dropped.
  const before = base ? applyBaseline(build(scopes, base), scopes, build, base).context : today;
  const { context: after, manual, notPreviewed } = applyBaseline(today, scopes, build, base);

  const [earlier, { results, candidates }] = [runChecks(before).results, runChecks(after)];
  const worsened = new Map(
    findWorsened(indexFindings(earlier), results).map(({ result, change }) => [findingId(result), change]),
  );
  const remaining = indexFindings(results);
  const ended = earlier.filter((result) => !remaining.has(findingKey(result)));
  // No commands: they would be planned for rules that are not live yet.
  const report = buildReport(after, results, candidates, new Map());
  return {
    ...report,
    findings: report.findings.map((finding) => ({ ...finding, change: changeOf(finding, worsened) })),
    resolved: buildReport(before, ended, [], new Map()).findings,
    changes: findChanges(before, after, manual),
    notPreviewed: uniqueBy([...listUnsimulated(baseline, base), ...notPreviewed], keyOf),
  };
}
