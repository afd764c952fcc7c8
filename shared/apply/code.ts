// The code that an apply would give one live firewall, and the code that it had before.
import { buildDeclared } from "../analysis/declared.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { UpdateMode } from "../baseline/model/apply.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { asCreated, isRecreated } from "../baseline/model/replacement.ts";
import { type FirewallKind, KIND_TRAITS } from "../model/firewall.ts";
import { matches } from "../model/match.ts";
import type { NotPreviewed } from "../model/preview-report.ts";
import type { Direction, Rule } from "../model/rule.ts";
import { serviceListOf } from "../model/service-lists/all.ts";

/** What is known of a firewall's earlier code, besides its entries' own state or plan. */
export interface EarlierCode {
  /** The entries that only a state or a plan still has. */
  readonly dropped: readonly DesiredFirewall[];
  /** Its entries in the base. Undefined with no base. */
  readonly base: readonly DesiredFirewall[] | undefined;
}

export interface FirewallCode {
  readonly entries: readonly DesiredFirewall[];
  readonly mode: UpdateMode;
  /** Whether its inline rules are under `ignore_changes`. */
  readonly ignoresChanges: boolean;
  /** False for a written or previous rule that an apply neither adds nor removes. */
  readonly isApplied: (rule: Rule) => boolean;
  readonly written: readonly Rule[];
  /** What a state, a plan or the base declared before. Undefined where there is none of them. */
  readonly previous: readonly Rule[] | undefined;
  /** What the base alone declared. */
  readonly inBase: readonly Rule[];
  readonly baseEntries: readonly DesiredFirewall[];
}

/** A state records, and is never applied. */
export function isDeployed({ single, recorded }: DesiredFirewall): boolean {
  return Boolean(single) && !recorded;
}

/** Code wins over driftwall's YAML, which only describes. With no code, the firewall is taken to become as described. */
export function entriesToApply(all: readonly DesiredFirewall[] = []): DesiredFirewall[] {
  const entries = all.filter(({ recorded }) => !recorded);
  return entries.some(isDeployed) ? entries.filter(isDeployed) : entries;
}

function modeOf({ updates, partial, rules }: DesiredFirewall, direction: Direction): UpdateMode {
  if (!rules[direction]) return "ignore";
  const mode = updates?.[direction] ?? "replace";
  // Whatever owns the rest of a firewall puts its own rules back.
  return partial && mode !== "ignore" ? "merge" : mode;
}

/** Whether the code says that an apply changes nothing in this direction. */
function isLeftAlone(entries: readonly DesiredFirewall[], direction: Direction): boolean {
  return (
    entries.some(({ updates }) => updates?.[direction] === "ignore") &&
    entries.every((entry) => modeOf(entry, direction) === "ignore")
  );
}

/** Whether one of these entries declares the rule under `ignore_changes`. */
export function isNeverApplied({ direction, place }: Rule, entries: readonly DesiredFirewall[] = []): boolean {
  return entries.some(
    ({ updates, rules, ignoredRules }) =>
      ignoredRules?.includes(place) ||
      (updates?.[direction] === "ignore" && rules[direction]?.some((own) => own.place === place)),
  );
}

export function notPreviewed({ id, kind, place }: DesiredFirewall, reason: string): NotPreviewed {
  return { id, kind, reason, file: place.file, line: place.line };
}

/** A database server's rules are resources, which Azure knows by name. */
function hasRangeRules(kind: FirewallKind): boolean {
  return serviceListOf(kind)?.form.notation === "range";
}

export function hasNamedRules({ firewall }: FirewallContext): boolean {
  return (
    hasRangeRules(firewall.kind) ||
    firewall.kind === "network-security-group" ||
    KIND_TRAITS[firewall.kind].role === "filter"
  );
}

function resolvedRules(
  entries: readonly DesiredFirewall[],
  fw: FirewallContext,
  direction: Direction,
): readonly Rule[] {
  const own = entries.map((entry) => ({
    ...entry,
    recorded: false,
    rules: { [direction]: (entry.rulesIn?.(fw.firewall.scope) ?? entry.rules)[direction] },
  }));
  return buildDeclared(own, fw.ruleContext)[direction]?.rules ?? [];
}

/**
 * Whether the apply replaces the live firewall or takes it over. A plan's entry was marked when it was read.
 * A state may be out of date, so it counts only where there is no base, and only for the id that it records.
 */
function willBeRecreated(entry: DesiredFirewall, { firewall }: FirewallContext, base: EarlierCode["base"]): boolean {
  if (entry.beforePlan) return false;
  if (base) {
    const earlier = base.find((each) => isDeployed(each) && !each.partial);
    return isRecreated(entry, earlier) && (earlier !== undefined || !entry.lastApplied);
  }
  const isRecorded = entry.adoptsDefault || entry.matches.some(({ id }) => id && matches({ id }, firewall));
  return Boolean(entry.isRecreatedByState && isRecorded);
}

export function findCode(fw: FirewallContext, direction: Direction, { dropped, base }: EarlierCode): FirewallCode {
  const all = entriesToApply(fw.declared?.entries).map((entry) =>
    willBeRecreated(entry, fw, base) ? asCreated(entry) : entry,
  );
  const entries = all.filter((entry) => modeOf(entry, direction) !== "ignore");
  const ignoresChanges = entries.some((entry) => entry.ignoresChanges?.includes(direction));
  const modes = entries.map((entry) => modeOf(entry, direction));
  const isIgnored = isLeftAlone(all, direction);
  const mode = (["replace", "stack"] as const).find((each) => modes.includes(each)) ?? (isIgnored ? "ignore" : "merge");
  const recorded = all.flatMap((entry) => {
    const rules = entry.beforePlan ?? entry.lastApplied;
    return rules ? { ...entry, rules, rulesIn: undefined } : [];
  });
  // Terraform leaves inline rules in place once the last is taken out of the code, and so does ARM a child rule.
  const isUndone = (entry: DesiredFirewall): boolean =>
    mode !== "merge" || (!entry.rulesOutliveCode && ["merge", "stack"].includes(modeOf(entry, direction)));
  // A resource renamed with no `moved` block is among the dropped, and its ignored inline rules must not count as removed.
  const gone = dropped.filter(({ partial }) => partial || !ignoresChanges);
  const earlier = [...recorded, ...gone, ...(base ?? []).filter(isUndone)];
  const isKnown = base !== undefined || earlier.length > 0;
  return {
    entries,
    mode,
    ignoresChanges,
    isApplied: (rule) => !isNeverApplied(rule, entries) && (mode === "replace" || !isNeverApplied(rule, base)),
    written: resolvedRules(entries, fw, direction),
    previous: isKnown ? resolvedRules(earlier, fw, direction) : undefined,
    inBase: resolvedRules(entriesToApply(base), fw, direction),
    baseEntries: entriesToApply(base),
  };
}
