// `lint` reads some code several times: with each file of values, and through each example. A finding is given once.
import type { Baseline } from "../baseline/model/baseline.ts";
import { groupBy, unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import { resourceOf } from "./check.ts";
import type { CheckResult } from "./run.ts";

/** What is equal for one fault in the code, whatever deploys it. */
function faultKey({ check, candidate, details, severity }: CheckResult): string {
  const places = [resourceOf(candidate).place, ...details.rules.map(({ place }) => place)];
  const lines = unique(places.map((place) => `${place?.file}:${place?.line}`));
  return JSON.stringify([check.id, candidate.direction, candidate.root, severity, lines]);
}

/** An id less its template's label, which depends on the other templates that were read. */
function ownId({ candidate }: CheckResult): string {
  return resourceOf(candidate).id.replace(/^.*\.(ya?ml|json|template)\//, "");
}

export function withoutRepeats(results: readonly CheckResult[], { valuesFiles, libraries }: Baseline): CheckResult[] {
  const variants = new Map(valuesFiles.flatMap((each) => (each.source ? [[each.source, each] as const] : [])));
  const unused = new Set(libraries);
  if (variants.size + unused.size === 0) return [...results];
  const scopeOf = ({ candidate }: CheckResult): string => resourceOf(candidate).scope;
  const rank = (each: CheckResult): number =>
    2 * Number(unused.has(scopeOf(each))) + Number(variants.has(scopeOf(each)));
  const deployedKey = (each: CheckResult): string =>
    JSON.stringify([variants.get(scopeOf(each))?.base ?? scopeOf(each), ownId(each)]);
  return [...groupBy(results, faultKey).values()].flatMap((same) => {
    const kept: CheckResult[] = [];
    const seen: CheckResult[] = [];
    const ranked = same.toSorted((a, b) => rank(a) - rank(b));
    for (const alike of groupBy(ranked, deployedKey).values()) {
      for (const [first, ...repeats] of byTraffic(alike)) {
        const isSeen = seen.some(({ traffic }) => traffic.equals(first.traffic));
        if (!isSeen) seen.push(first);
        else if (unused.has(scopeOf(first))) continue;
        const files = unique([first, ...repeats].flatMap((each) => variants.get(scopeOf(each))?.file ?? []));
        kept.push(withFiles(first, files));
      }
    }
    return kept;
  });
}

function byTraffic(results: readonly CheckResult[]): [CheckResult, ...CheckResult[]][] {
  const groups: [CheckResult, ...CheckResult[]][] = [];
  for (const result of results) {
    const group = groups.find(
      ([{ traffic, candidate }]) =>
        traffic.equals(result.traffic) && resourceOf(candidate).scope !== resourceOf(result.candidate).scope,
    );
    if (group) group.push(result);
    else groups.push([result]);
  }
  return groups;
}

function withFiles(result: CheckResult, files: readonly string[]): CheckResult {
  if (files.length === 0) return result;
  const notes = [...(result.details.notes ?? []), `It is found with the values in ${listOf(files)}.`];
  return { ...result, details: { ...result.details, notes } };
}
