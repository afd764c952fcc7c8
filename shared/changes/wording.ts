// A remedy's words, made to match what its commands do.
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { CheckResult } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { flattenPeers, type Rule } from "../model/rule.ts";
import { present, unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { PlannedChanges } from "./draft.ts";

const MAX_SOURCES = 8;

/** The sources that the changes admit and that the rules did not name before, less the declared and needed ones. */
function keptSources({ changes, needs }: PlannedChanges): string[] {
  const texts = (rules: (Rule | undefined)[]): string[] =>
    present(rules).flatMap(({ remote }) => flattenPeers(remote).map(({ text }) => text));
  const known = new Set(texts([...changes.map(({ before }) => before), ...needs.map(({ rule }) => rule)]));
  const added = texts(changes.map(({ after }) => (after?.place ? undefined : after)));
  return unique(added.filter((text) => !known.has(text)));
}

function exposureText({ details, traffic }: CheckResult, draft: PlannedChanges, fw: FirewallContext): string {
  const { remedy, sources, portions = [] } = details;
  const kept = keptSources(draft);
  const declared = fw.declared?.ingress;
  const isLatent = portions.some(({ reach }) => reach === "latent");
  const isDrift = declared && !declared.possible.covers(traffic);
  // A narrower rule would be drift again.
  if (isLatent && isDrift && kept.length === 0) {
    const who = sources ? listOf(sources, MAX_SOURCES) : "the addresses that need access";
    return `Remove the open rule, as the baseline does not declare it. If it is needed, declare it for ${who} only.`;
  }
  const unnamed = kept.filter((text) => !sources?.includes(text));
  if (unnamed.length === 0) return remedy;
  return `${remedy} The commands keep ${listOf(unnamed, MAX_SOURCES)}, so that your own hosts still get in.`;
}

export function remedyText(result: CheckResult, draft: PlannedChanges, fw: FirewallContext): string {
  const isExposure = CHECK_TRAITS[result.check.id].commands === "narrow";
  const needers = unique(draft.needs.flatMap(({ by, rule }) => (rule ? by : [])));
  return [
    isExposure ? exposureText(result, draft, fw) : result.details.remedy,
    ...(needers.length > 0 ? [`The commands first add the rules needed by ${listOf(needers)}.`] : []),
    ...(draft.waived.isEmpty()
      ? []
      : ["The baseline still declares the traffic that these commands remove, so edit it too."]),
  ].join(" ");
}
