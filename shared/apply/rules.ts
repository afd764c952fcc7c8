// The rules that an apply would leave in one direction of one firewall.

import type { UpdateMode } from "../baseline/model/apply.ts";
import { prefixListIdOf, servicesKey } from "../changes/rule-change.ts";
import { byPriority, Policy } from "../model/policy.ts";
import {
  endpointsOf,
  flattenPeers,
  isCertain,
  isCustomDeny,
  possibleTrafficOf,
  type Rule,
  type RulePeer,
  trafficOf,
} from "../model/rule.ts";
import { ADDRESSES, cidr, toCidrs } from "../packets/address.ts";
import { groupBy, uniqueBy } from "../util/collections.ts";

export interface Update {
  readonly mode: UpdateMode;
  readonly written: readonly Rule[];
  /** What earlier code declared. Undefined where there is no state, plan or base to tell. */
  readonly previous: readonly Rule[] | undefined;
  /** What the base alone declared. A state also has the values that the code leaves unknown. */
  readonly inBase: readonly Rule[];
  /** A controller would put these back. */
  readonly isManaged: (rule: Rule) => boolean;
  /** Whether a rule is known by its name, as in an NSG, and not by what it admits. */
  readonly byName: boolean;
}

export interface Updated {
  readonly policy: Policy;
  /** The removed rules that earlier code did not declare. */
  readonly manual: readonly Rule[];
  /** The live rules that the code lacks, and whose fate it takes earlier code to tell. */
  readonly doubtful: readonly Rule[];
}

/** A peer as the cloud would list it: a prefix list stays whole, and a set or a gateway gives each address. */
function splitPeer(peer: RulePeer): RulePeer[] {
  if (prefixListIdOf(peer)) return [peer];
  if (peer.entries) return peer.entries.flatMap(splitPeer);
  if (!peer.reference || !ADDRESSES.covers(peer.endpoints)) return [peer];
  return toCidrs(peer.endpoints).map((text) => ({ ...peer, text, endpoints: cidr(text) }));
}

function knownPeers(peers: readonly RulePeer[]): RulePeer[] {
  return peers
    .filter((peer) => !peer.endpoints.isEmpty() || prefixListIdOf(peer))
    .map((peer) => ({ ...peer, possibly: undefined, unresolved: undefined, reference: undefined }));
}

/** The part of a declared rule that is certain, as the live rules that it would become. */
function toLiveRules(rule: Rule, byName: boolean): Rule[] {
  if (rule.optional || rule.builtin) return [];
  if (!byName)
    return rule.services.flatMap((service) =>
      knownPeers(rule.remote.flatMap(splitPeer)).map((peer) => ({ ...rule, services: [service], remote: [peer] })),
    );
  const [remote, local] = [knownPeers(rule.remote), rule.local && knownPeers(rule.local)];
  return remote.length === 0 || local?.length === 0 ? [] : [{ ...rule, remote, local }];
}

function contentKey(rule: Rule): string {
  const peers = rule.remote.map((peer) => prefixListIdOf(peer) ?? peer.endpoints.edges.join());
  const near = [rule.sourcePorts, rule.local && endpointsOf(rule.local)].map((each) => each?.edges.join());
  return `${rule.action} ${servicesKey(rule)} ${peers.join(" ")} ${near.join(" ")}`;
}

/** A rule of a network ACL is known by its number. */
function nameKey(rule: Rule): string {
  return rule.name?.toLowerCase() ?? String(rule.priority ?? contentKey(rule));
}

function isSame(a: Rule, b: Rule): boolean {
  return a.action === b.action && a.priority === b.priority && trafficOf(a).equals(trafficOf(b));
}

/** Whether a live rule may be what one of these turns out to be. */
function mayStandFor(rules: readonly Rule[], live: Rule): boolean {
  return rules.some(
    (rule) => !isCertain(rule) && rule.action === live.action && possibleTrafficOf(rule).covers(trafficOf(live)),
  );
}

/**
 * The peers of a live rule that an unknown value in `candidates` may stand for.
 * A peer that the base wrote out beside an unknown value is not that value.
 */
function possiblyMeant(live: Rule, candidates: readonly Rule[], { inBase, byName }: Update): readonly RulePeer[] {
  if (!mayStandFor(candidates, live)) return [];
  const known = mayStandFor(inBase, live) ? inBase.flatMap((rule) => toLiveRules(rule, byName)) : [];
  const isWrittenOut = ({ endpoints }: RulePeer): boolean =>
    known.some(
      (rule) =>
        flattenPeers(rule.remote).some((peer) => peer.endpoints.equals(endpoints)) &&
        trafficOf(rule, endpoints).covers(trafficOf(live, endpoints)),
    );
  return live.remote.filter((peer) => !isWrittenOut(peer));
}

/** A live rule with these of its peers and those of its successor. It is the same rule if that changes nothing. */
function withPeers(live: Rule, peers: readonly RulePeer[], successor: Rule | undefined): Rule {
  const remote = uniqueBy([...(successor?.remote ?? []), ...peers], ({ endpoints }) => endpoints.edges.join());
  const merged = { ...(successor ?? live), remote };
  return isSame(live, merged) ? live : merged;
}

export function updatePolicy(live: Policy, update: Update): Updated {
  const { mode, written, previous, isManaged, byName } = update;
  if (mode === "ignore") return { policy: live, manual: [], doubtful: [] };
  const keyOf = byName ? nameKey : contentKey;
  const index = (rules: readonly Rule[]): Map<string, Rule[]> =>
    groupBy(
      rules.flatMap((rule) => toLiveRules(rule, byName)),
      keyOf,
    );
  const [wanted, earlier] = [index(written), index(previous ?? [])];
  const uncertain = written.filter((rule) => !isCertain(rule));
  // With no earlier template to tell, a stack's live rule is taken to be one that the template has dropped.
  const replaces = mode === "replace" || (mode === "stack" && !previous);
  const isOrdered = written.some(isCustomDeny);
  const kept: Rule[] = [];
  const manual: Rule[] = [];
  const doubtful: Rule[] = [];
  for (const rule of live.rules) {
    const key = keyOf(rule);
    const [successor] = wanted.get(key) ?? [];
    const isUnchanged =
      successor && (byName ? isSame(rule, successor) : !isOrdered || rule.priority === successor.priority);
    // A rule that the code declares is not what another of its rules leaves unknown.
    const meant = possiblyMeant(rule, successor ? uncertain.filter((each) => keyOf(each) === key) : uncertain, update);
    if (rule.builtin || isUnchanged || (!successor && isManaged(rule))) kept.push(rule);
    else if (meant.length > 0) kept.push(withPeers(rule, meant, successor));
    else {
      if (successor || earlier.has(key)) continue;
      if (!replaces) kept.push(rule);
      else if (previous && !mayStandFor(previous, rule)) manual.push(rule);
      if (!previous && mode !== "replace") doubtful.push(rule);
    }
    wanted.delete(key);
  }
  const isAsLive = wanted.size === 0 && live.rules.every((rule, position) => kept[position] === rule);
  const added = [...wanted.values()].flatMap(([first]) => first ?? []);
  return { policy: isAsLive ? live : new Policy([...added, ...kept].sort(byPriority)), manual, doubtful };
}
