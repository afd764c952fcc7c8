// Compares the findings of an estate before and after a change.
import { resourceOf } from "../checks/check.ts";
import type { CheckResult } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { rankOf } from "../model/severity.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { type Refusal, refuse } from "./refusal.ts";

export type Findings = ReadonlyMap<string, CheckResult>;

export interface Worsening {
  readonly change: "new" | "worse";
  readonly result: CheckResult;
}

/** The same for one finding in two runs of the checks. */
export function findingKey({ check, candidate }: Pick<CheckResult, "check" | "candidate">): string {
  const { scope, id } = resourceOf(candidate);
  return JSON.stringify([scope, check.id, id, candidate.direction, candidate.cause ?? ""]);
}

export function indexFindings(results: readonly CheckResult[]): Findings {
  return new Map(results.map((result) => [findingKey(result), result]));
}

function reachablePart({ details: { portions = [] } }: CheckResult): PacketSet {
  return PacketSet.union(portions.filter(({ reach }) => reach === "reachable").map(({ traffic }) => traffic));
}

/** Blocked traffic is named by group, so it stays the same when more of the group's hosts lose it. */
function blocksMoreHosts(old: CheckResult, now: CheckResult): boolean {
  if (CHECK_TRAITS[now.check.id].fault !== "no-path") return false;
  const known = new Set(old.details.hosts?.().map(({ id }) => id));
  return now.details.hosts?.().some(({ id }) => !known.has(id)) ?? false;
}

/** A flow that has no route yet must not be left with a firewall in its way too. */
function refusesMore({ details: old }: CheckResult, { details: now }: CheckResult): boolean {
  return now.refused !== undefined && !(old.refused?.() ?? PacketSet.NONE).covers(now.refused());
}

function isWorse(old: CheckResult, now: CheckResult): boolean {
  return (
    rankOf(now.severity) > rankOf(old.severity) ||
    !old.traffic.covers(now.traffic) ||
    !reachablePart(old).covers(reachablePart(now)) ||
    blocksMoreHosts(old, now) ||
    refusesMore(old, now)
  );
}

/** The findings that are new, or have more traffic, a nearer reach or a higher severity. */
export function findWorsened(before: Findings, after: Iterable<CheckResult>): Worsening[] {
  return [...after].flatMap((result): Worsening[] => {
    const old = before.get(findingKey(result));
    if (!old) return [{ change: "new", result }];
    return isWorse(old, result) ? [{ change: "worse", result }] : [];
  });
}

/** Advice may leave nothing new or worse above `low`. */
export function whyWorse(worsened: readonly Worsening[]): Refusal | undefined {
  const first = worsened.find(({ result }) => rankOf(result.severity) > rankOf("low"));
  if (!first) return undefined;
  const { check, details } = first.result;
  const what = first.change === "new" ? "cause a new finding," : "worsen a finding of";
  return refuse("worsens", `it would ${what} ${check.id}: ${details.summary}`);
}

/** Advice must end its finding, or take some of its traffic away. */
export function whyNotShrunk(result: CheckResult, after: Findings): Refusal | undefined {
  const left = after.get(findingKey(result));
  if (!left?.traffic.covers(result.traffic)) return undefined;
  return refuse("no-effect", `the finding would remain: ${left.details.summary}`);
}
