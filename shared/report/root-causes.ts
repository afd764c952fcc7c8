// One cause is one finding, however many firewalls, rules or calls it touches.
import type { Finding } from "../model/report.ts";
import { groupBy, unique, uniqueBy } from "../util/collections.ts";
import { shortHash } from "../util/hash.ts";
import { listOf } from "../util/words.ts";

const NAMES_SHOWN = 8;

export interface RootedFinding {
  readonly finding: Finding;
  /** Equal for the findings that are to be one. Left out for a finding that stands alone. */
  readonly root: string | undefined;
}

export function joinedId(check: Finding["check"], root: string): string {
  return shortHash(JSON.stringify([check, root]));
}

function join(root: string, all: readonly Finding[]): Finding {
  const first = all[0] as Finding;
  const others = unique(all.map(({ summary }) => summary)).slice(1);
  const names = uniqueBy(all, ({ scope, resource }) => `${scope} ${resource.id}`).map(({ resource }) => resource.name);
  return {
    ...first,
    id: joinedId(first.check, root),
    summary: others.length > 0 ? `${first.summary} (and ${others.length} more with this cause)` : first.summary,
    notes: [
      ...first.notes,
      ...(names.length > 1 ? [`It touches ${listOf(names, NAMES_SHOWN)}.`] : []),
      ...others.slice(0, NAMES_SHOWN).map((summary) => `Also: ${summary}.`),
    ],
    rules: uniqueBy(
      all.flatMap(({ rules }) => rules),
      (rule) => JSON.stringify(rule),
    ),
    remedy: { ...first.remedy, exception: unique(all.map(({ remedy }) => remedy.exception)).join("\n") },
    touches: all.map(({ id, scope, resource, direction }) => ({ id, scope, resource, direction })),
  };
}

/** Takes findings worst first, and keeps that order. The worst of a cause's findings speaks for them all. */
export function joinByRootCause(findings: readonly RootedFinding[]): Finding[] {
  return [...groupBy(findings, ({ finding, root }) => root ?? finding)].map(([root, same]) =>
    typeof root === "string"
      ? join(
          root,
          same.map(({ finding }) => finding),
        )
      : root,
  );
}
