// What `driftwall fix` says beside its diff.

import { resourceOf } from "../checks/check.ts";
import type { Judgement } from "../checks/run.ts";
import { findingId } from "../report/build.ts";
import { unique } from "../util/collections.ts";
import type { Leftovers } from "./plan.ts";
import { OUTCOMES, type PullResults } from "./pull-requests/proposal.ts";
import type { Wish } from "./wish.ts";

function headline(label: string, judgement: Judgement): string {
  const { check, lead, verdict } = judgement;
  return `${label}: ${check.id} on ${resourceOf(lead).name} (${findingId(judgement)}): ${verdict.summary}`;
}

export function fixedLines(fixed: readonly Wish[]): string[] {
  const limits = unique(fixed.flatMap((wish) => wish.limits));
  return [
    ...fixed.flatMap(({ judgement, title }) => [headline("Proven edit", judgement), `  ${title}.`]),
    ...limits.map((limit) => `Mind: ${limit}`),
  ];
}

export function snippetLines({ snippets }: Leftovers): string[] {
  return snippets.flatMap(({ wish, lines }) => [
    headline("Generated file, so edit its source", wish.judgement),
    ...lines.map((line) => `  ${line}`),
  ]);
}

export function refusalLines({ refusals }: Leftovers): string[] {
  return refusals.flatMap(({ judgement, reason }) => [
    headline("No safe edit", judgement),
    `  Why: ${reason}.`,
    `  By hand: ${judgement.verdict.remedy}`,
  ]);
}

export function outcomeLines({ outcomes }: PullResults): string[] {
  return outcomes.flatMap(({ cause, outcome, url, error }) => [
    [`${outcome}:`, cause, url].filter(Boolean).join(" "),
    `  ${error ?? OUTCOMES[outcome]}`,
  ]);
}
