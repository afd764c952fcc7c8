// Tells code that is not applied yet from a change by hand, by what the last apply left.

import { buildDeclared } from "../analysis/declared.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import type { Policy } from "../model/policy.ts";
import type { DriftOrigin } from "../model/report.ts";
import type { Direction } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { formatPlace } from "../util/errors.ts";
import type { FindingDetails } from "./check.ts";
import { describeTraffic } from "./wording.ts";

const APPLY = "Apply the code, which has changed since it was last applied.";

/** Nothing can be told unless all that declares the direction has a state. */
function lastAppliedPolicy(fw: FirewallContext, direction: Direction): Policy | undefined {
  const entries = fw.declared?.entries.filter(({ rules }) => rules[direction]) ?? [];
  if (!entries.some(({ lastApplied }) => lastApplied)) return undefined;
  if (!entries.every(({ lastApplied, recorded }) => lastApplied ?? recorded)) return undefined;
  // An optional rule of the last apply is one that the state records, so it still explains traffic.
  const applied = entries.map((entry) => ({
    ...entry,
    rules: entry.lastApplied ?? entry.rules,
    rulesIn: undefined,
    settled: false,
  }));
  return buildDeclared(applied, fw.ruleContext, fw.firewall)[direction];
}

function isAllStandalone({ rules, ignoredRules }: DesiredFirewall, direction: Direction): boolean {
  const own = rules[direction] ?? [];
  return own.length > 0 && !own.some(({ place }) => ignoredRules?.includes(place));
}

function ignoreChangesNote({ id, place }: DesiredFirewall): string {
  return `${id} (${formatPlace(place)}) has ignore_changes on these rules, so Terraform leaves them be, but they are still compared. If a program manages them, declare it under \`controllers\` in a driftwall baseline.`;
}

/** Adds `drift` to the details of traffic that a firewall has `added` or `removed`, and words them to suit. */
export function withDriftOrigin(
  found: FindingDetails,
  kind: "added" | "removed",
  traffic: PacketSet,
  fw: FirewallContext,
  direction: Direction,
): FindingDetails {
  const ignoring = fw.declared?.entries.find(({ ignoresChanges }) => ignoresChanges?.includes(direction));
  const details = ignoring ? { ...found, notes: [...(found.notes ?? []), ignoreChangesNote(ignoring)] } : found;
  // No apply changes rules that are ignored, and the state follows whatever is live.
  const applied = !ignoring || isAllStandalone(ignoring, direction) ? lastAppliedPolicy(fw, direction) : undefined;
  if (!applied) return { ...details, drift: "unknown" };
  const [inState, notInState] = [traffic.intersect(applied.admitted), traffic.subtract(applied.possible)];
  // Where the cloud agrees with the state, it is the code that moved.
  const [pending, byHand] = kind === "added" ? [inState, notInState] : [notInState, inState];
  const told = (drift: DriftOrigin, note: string, remedy = details.remedy): FindingDetails => ({
    ...details,
    drift,
    notes: [...(details.notes ?? []), note],
    remedy,
  });
  if (pending.covers(traffic))
    return told(
      "not-applied",
      "Not applied yet: the firewall agrees with Terraform's state, and the code does not.",
      APPLY,
    );
  if (byHand.isEmpty()) return { ...details, drift: "unknown" };
  const words = (part: PacketSet): string => describeTraffic(part, direction, details.rules);
  if (pending.isEmpty()) {
    const which = byHand.covers(traffic) ? "this traffic" : words(byHand);
    return told(
      "by-hand",
      `Changed by hand: the code and Terraform's state agree on ${which}, and the firewall does not.`,
    );
  }
  const note = `Not applied yet: ${words(pending)}. Changed by hand: ${words(byHand)}.`;
  return told("both", note, `${APPLY} For what was changed by hand and is still left: ${details.remedy}`);
}
