// Pairs live firewalls with the code that they had before, and so finds those that an apply would delete.
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { pairFirewalls } from "../analysis/pairing.ts";
import type { Baseline, DesiredFirewall } from "../baseline/model/baseline.ts";
import type { Firewall } from "../model/firewall.ts";
import { append } from "../util/collections.ts";
import { type EarlierCode, entriesToApply, isDeployed } from "./code.ts";

export function indexEarlierCode(context: CheckContext, base?: Baseline): (fw: FirewallContext) => EarlierCode {
  const pair = (entries: readonly DesiredFirewall[]): Map<Firewall, DesiredFirewall[]> => {
    const found = new Map<Firewall, DesiredFirewall[]>();
    for (const { entry, hits } of pairFirewalls(entries, context.references.firewalls))
      for (const firewall of hits) append(found, firewall, entry);
    return found;
  };
  const dropped = pair([...context.baseline.dropped, ...(base?.dropped ?? [])]);
  const inBase = base && pair(base.firewalls.filter(({ recorded }) => !recorded));
  return ({ firewall }) => ({ dropped: dropped.get(firewall) ?? [], base: inBase && (inBase.get(firewall) ?? []) });
}

/** The entry that owned a firewall which no code owns now. One that is renamed or moved still has an owner. */
export function findFormerOwner(fw: FirewallContext, { dropped, base = [] }: EarlierCode): DesiredFirewall | undefined {
  const isOwner = (entry: DesiredFirewall): boolean => isDeployed(entry) && !entry.partial;
  const former = [...dropped, ...base].find((entry) => isOwner(entry) && !entry.outlivesCode);
  const hasOwner = (entry: DesiredFirewall): boolean => isOwner(entry) || entry.id === former?.id;
  return former && !entriesToApply(fw.declared?.entries).some(hasOwner) ? former : undefined;
}
