// Compares the traffic that code admits before and after an edit, and checks that findings justify the difference.

import type { CheckContext } from "../analysis/context.ts";
import { estateFromBaseline, type FirewallContext } from "../analysis/match-estate.ts";
import { hasNamedRules } from "../apply/code.ts";
import { findServiceRules } from "../apply/controller.ts";
import { servicesKey } from "../changes/rule-change.ts";
import { partPhrases } from "../model/describe/phrases.ts";
import { peerLabels, toParts } from "../model/describe/traffic.ts";
import { Policy } from "../model/policy.ts";
import { scopedId } from "../model/resource.ts";
import { DIRECTIONS, type Direction, flattenPeers, type RulePeer, remoteField } from "../model/rule.ts";
import { listKindOf } from "../model/service-lists/kinds.ts";
import type { AddressForm } from "../model/service-lists/row.ts";
import { tryCidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import { policiesBySource } from "./declared-rules.ts";
import type { FixGoal, Reason } from "./goal.ts";

/** One direction of one firewall, as one baseline declares it. */
interface DeclaredPolicy {
  readonly fw: FirewallContext;
  readonly direction: Direction;
  readonly policy: Policy;
  /** True if the scan found no live firewall for this declaration. */
  readonly unread: boolean;
}

export interface PolicyDiff extends Omit<DeclaredPolicy, "policy"> {
  readonly before: Policy;
  readonly after: Policy;
}

export function indexPolicies(context: CheckContext): Map<string, DeclaredPolicy> {
  const { firewallContexts, unmatched, ambiguous, baseline } = context;
  const serviceRules = firewallContexts.flatMap((fw) => findServiceRules(fw, baseline));
  const reconciled = new Set(serviceRules.map(({ service }) => service.id));
  const unpaired = [...unmatched, ...ambiguous.map(({ entry }) => entry)].filter(({ id }) => !reconciled.has(id));
  const unread = new Set(estateFromBaseline({ ...baseline, firewalls: unpaired }).firewallContexts);
  const all = new Map<string, DeclaredPolicy>();
  for (const fw of [...firewallContexts, ...unread]) {
    for (const [source, policies] of policiesBySource(fw, baseline)) {
      for (const direction of DIRECTIONS) {
        const policy = policies[direction];
        const key = `${scopedId(fw.firewall)} ${direction} ${source}`;
        if (policy) all.set(key, { fw, direction, policy, unread: unread.has(fw) });
      }
    }
  }
  return all;
}

const texts = (peers: readonly RulePeer[] = []): string[] => flattenPeers(peers).map(({ text }) => text);

function policyKey({ rules }: Policy): string {
  const keys = rules.map((rule) => {
    const { action, priority, optional, sourcePorts, remote, local } = rule;
    return [action, priority, optional, servicesKey(rule), sourcePorts?.edges.join(), texts(remote), texts(local)];
  });
  return JSON.stringify(keys);
}

export function diffPolicies(
  before: ReadonlyMap<string, DeclaredPolicy>,
  after: ReadonlyMap<string, DeclaredPolicy>,
): PolicyDiff[] {
  return [...new Map([...after, ...before])].flatMap(([key, { fw, direction, unread }]) => {
    const [old, edited] = [before, after].map((all) => all.get(key)?.policy ?? Policy.CLOSED) as [Policy, Policy];
    return policyKey(old) === policyKey(edited) ? [] : [{ fw, direction, unread, before: old, after: edited }];
  });
}

export function trafficPhrases(traffic: PacketSet, ...policies: Policy[]): string[] {
  return partPhrases(toParts(traffic, peerLabels(policies.flatMap(({ rules }) => rules))));
}

export function lostTraffic({ before, after }: Pick<PolicyDiff, "before" | "after">): PacketSet {
  return before.admitted.subtract(after.admitted).union(before.possible.subtract(after.possible));
}

export function gainedTraffic({ before, after }: PolicyDiff): PacketSet {
  return lostTraffic({ before: after, after: before });
}

/** AWS refuses a rule that a group has already. */
function countDuplicates({ rules }: Policy): number {
  const keys = rules.flatMap((rule) =>
    flattenPeers(rule.remote)
      .filter(({ endpoints }) => !endpoints.isEmpty())
      .map(({ endpoints }) => `${servicesKey(rule)} ${endpoints.edges.join()}`),
  );
  return keys.length - new Set(keys).size;
}

/** Azure refuses two rules with one priority or one name. */
function countClashes({ rules }: Policy): number {
  const keys = present(rules.flatMap(({ priority, name }) => [priority, name?.toLowerCase()]));
  return keys.length - new Set(keys).size;
}

/** The entries that are not written as the service accepts them. */
function countRefused({ rules }: Policy, { notation, refusesIpv6 }: AddressForm): number {
  const written = rules.flatMap(({ remote }) => texts(remote)).filter((text) => tryCidr(text));
  const isRefused = (text: string): boolean => {
    if (text.includes(":")) return Boolean(refusesIpv6);
    return notation === "cidr" ? !text.includes("/") : notation === "bare" && /\/3[12]$/.test(text);
  };
  return written.filter(isRefused).length;
}

function allowedChange(diff: PolicyDiff, goals: readonly FixGoal[]): Pick<FixGoal, "loses" | "gains"> {
  const { direction, unread, before } = diff;
  if (!unread) {
    const own = goals.filter(({ result }) => result.candidate.direction === direction);
    return {
      loses: PacketSet.union(own.map(({ loses }) => loses)),
      gains: PacketSet.union(own.map(({ gains }) => gains)),
    };
  }
  const field = remoteField(direction);
  const exchanges = present(goals.map(({ exchange }) => exchange));
  const moved = ({ old, current }: { old: Ranges; current: Ranges }): PacketSet =>
    before.possible
      .where({ [field]: old })
      .ignoring(field)
      .where({ [field]: current });
  return {
    loses: PacketSet.of({ [field]: Ranges.union(exchanges.map(({ old }) => old)) }),
    gains: PacketSet.union(exchanges.map(moved)),
  };
}

/** `goals` are all those of the firewall, or of the run if it is unread: one value may serve several findings. */
export function whyUnjustified(diff: PolicyDiff, goals: readonly FixGoal[]): Reason | undefined {
  const { fw, before, after, unread } = diff;
  const { loses, gains } = allowedChange(diff, goals);
  const name = `${fw.firewall.name}${unread ? ", which this scan did not find," : ""}`;
  const describe = (traffic: PacketSet): string => listOf(trafficPhrases(traffic, before, after), 3);
  const lost = lostTraffic(diff).subtract(loses);
  if (!lost.isEmpty()) return `${name} would lose ${describe(lost)}, which no finding calls for`;
  const gained = gainedTraffic(diff).subtract(gains);
  if (!gained.isEmpty()) return `${name} would gain ${describe(gained)}, which no finding calls for`;
  if (fw.firewall.kind === "security-group" && countDuplicates(after) > countDuplicates(before))
    return `${name} would have the same rule twice`;
  const form = listKindOf(fw.firewall.kind)?.form;
  if (form && countRefused(after, form) > countRefused(before, form))
    return `${name} would have an address in a form that the service refuses`;
  if (hasNamedRules(fw) && countClashes(after) > countClashes(before))
    return `${name} would have two rules with one name or priority`;
  return undefined;
}
