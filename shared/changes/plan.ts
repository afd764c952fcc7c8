// Works out the rule changes that fix a finding, and simulates them. A plan that is not exact is not offered.

import type { FirewallContext } from "../analysis/match-estate.ts";
import { Grader } from "../checks/exposure/grade.ts";
import type { CheckResult } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { Policy } from "../model/policy.ts";
import {
  addressPeer,
  endpointsOf,
  flattenPeers,
  possibleTrafficOf,
  type Rule,
  type RulePeer,
  remoteField,
  trafficOf,
} from "../model/rule.ts";
import { atLeast } from "../model/severity.ts";
import { tryCidr } from "../packets/address.ts";
import { ANYONE } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import type { Service } from "../packets/service.ts";
import { present } from "../util/collections.ts";
import { isAtFault, narrowRule, type UnwantedTraffic } from "./narrow.ts";
import { assignPriorities } from "./nsg-priority.ts";
import { applyChanges, prefixListIdOf, type RuleChange, withEntries } from "./rule-change.ts";

/** One finding on one direction of a live firewall. */
interface Job {
  readonly result: CheckResult;
  readonly fw: FirewallContext;
  readonly live: Policy;
  readonly declared: Policy;
  /** The live rules that may be touched. */
  readonly blamed: readonly Rule[];
  readonly successors: readonly RulePeer[];
}

// Past these, trying a plan takes long, and nobody would paste the result.
const MOST_BLAMED = 20;
const MOST_ORDERED = 200;

const GRADER = new Grader([]);

/** Closing SSH must not take down the web site beside it, whose own finding would be low. */
function withoutWeb({ result: { traffic, severity, details }, blamed }: Job): PacketSet {
  const sites = PacketSet.union(present((details.portions ?? []).map(({ site }) => site)));
  const isWeb = (packets: PacketSet): boolean =>
    GRADER.severity(packets, "reachable") === "low" || sites.ignoring("source").covers(packets.intersect(traffic));
  const entries = blamed.flatMap((rule) =>
    rule.services.flatMap(({ protocol, ports }) =>
      ports
        .spans()
        .map(({ start, end }) => trafficOf({ ...rule, services: [{ protocol, ports: Ranges.span(start, end) }] })),
    ),
  );
  const rest = traffic.subtract(PacketSet.union(entries.filter(isWeb)));
  // Web ports that are graded higher hold something else, such as a cluster's API.
  return rest.isEmpty() && atLeast(severity, "medium") ? traffic : rest;
}

function findUnwanted(job: Job): UnwantedTraffic | undefined {
  const { result, fw, successors } = job;
  const { check, candidate, traffic } = result;
  const isBroad = ({ endpoints }: RulePeer): boolean => fw.threshold.isBroad(endpoints);
  const { commands } = CHECK_TRAITS[check.id];
  const basis = { traffic, successors, editsList: () => false };
  if (commands === "revoke") return { ...basis, blames: () => true };
  if (commands === "narrow-to-gateway") return successors.length > 0 ? { ...basis, blames: isBroad } : undefined;
  if (commands === "replace-address") {
    const stale = traffic.values(remoteField(candidate.direction));
    return { ...basis, blames: ({ endpoints }) => stale.covers(endpoints), editsList: () => true };
  }
  const editsList = ({ entries = [] }: RulePeer): boolean => entries.some(isBroad) && !entries.every(isBroad);
  const closable = withoutWeb(job).subtract(result.details.forwarded ?? PacketSet.NONE);
  return { traffic: closable, successors, blames: isBroad, editsList };
}

/** driftwall's own YAML only describes. Code that is applied puts back what it declares. */
function isInCode(rule: Rule, { declared }: FirewallContext): boolean {
  return (declared?.entries ?? []).some(
    ({ single, partial, rules }) =>
      (single ?? partial) && rules[rule.direction]?.some(({ place }) => place === rule.place),
  );
}

function listWritten({ rules }: Policy, action: Rule["action"]): Rule[] {
  return rules.filter((rule) => rule.action === action && rule.place && !rule.optional);
}

function hasEqual({ rules }: Policy, rule: Rule): boolean {
  return rules.some((each) => each.action === rule.action && trafficOf(each).equals(trafficOf(rule)));
}

/** Adds the declared rules that admit some of the packets, where the firewall would not. */
function restoreRules(packets: PacketSet, rules: readonly Rule[], after: Policy, { declared }: Job): RuleChange[] {
  const lacking = packets.intersect(declared.admitted).subtract(after.admitted);
  return rules.filter((rule) => trafficOf(rule).overlaps(lacking)).map((rule) => ({ after: rule }));
}

function draftClosing(job: Job, unwanted: UnwantedTraffic): RuleChange[] | undefined {
  const { fw, live, declared, blamed } = job;
  const isFaulty = (rule: Rule, peer: RulePeer): boolean => isAtFault(rule, peer, unwanted);
  const culprits = listWritten(declared, "allow").filter(
    (rule) =>
      trafficOf(rule).intersect(declared.admitted).overlaps(unwanted.traffic) &&
      flattenPeers(rule.remote).some((peer) => isFaulty(rule, peer)),
  );
  if (culprits.some((rule) => isInCode(rule, fw))) return undefined;

  const lostDenies = listWritten(declared, "deny").filter(
    (rule) => trafficOf(rule).overlaps(unwanted.traffic) && !hasEqual(live, rule),
  );
  const denies: RuleChange[] = lostDenies.map((rule) => ({ after: rule }));
  const left = denies.length > 0 ? applyChanges(live, assignPriorities(denies, live) ?? []).admitted : live.admitted;
  const changes = [...denies];
  const still = denies.length > 0 ? { ...unwanted, traffic: unwanted.traffic.intersect(left) } : unwanted;
  for (const rule of blamed.filter(({ action }) => action === "allow")) {
    const own = narrowRule(rule, still, left);
    if (!own) return undefined;
    changes.push(...own);
  }
  // A wide rule may have been put in the place of the narrow one that is declared.
  const sound = listWritten(declared, "allow").filter((rule) => !culprits.includes(rule));
  if (sound.length === 0) return changes;
  const needed = live.admitted.union(job.result.candidate.claim ?? PacketSet.NONE);
  return [...changes, ...restoreRules(needed, sound, applyChanges(live, changes), job)];
}

function draftOpening(job: Job): RuleChange[] {
  const { result, live, declared, blamed, successors } = job;
  const strayDenies = blamed.filter((rule) => rule.action === "deny" && !hasEqual(declared, rule));
  const changes: RuleChange[] = strayDenies.map((rule) => ({ before: rule }));
  if (successors.length === 0 || declared.admitted.covers(result.traffic)) {
    const allows = listWritten(declared, "allow");
    return [...changes, ...restoreRules(result.traffic, allows, applyChanges(live, changes), job)];
  }
  // A forgotten NAT address goes where its siblings are.
  const widened = ({ remote }: Rule): RulePeer[] =>
    remote[0]?.entries && prefixListIdOf(remote[0])
      ? [withEntries(remote[0], [...remote[0].entries, ...successors])]
      : [...remote, ...successors];
  return blamed
    .filter(({ action }) => action === "allow")
    .map((rule) => ({ before: rule, after: { ...rule, remote: widened(rule) } }));
}

/** Whether the changed policy lets in nobody new unasked, and shuts out nobody who is, or might be, meant to get in. */
function isHarmless(after: Policy, { result, fw, live, declared, successors }: Job): boolean {
  const { candidate, accepted } = result;
  const isOwnedByCode = fw.declared?.entries.some(
    ({ single, partial, rules }) => single && !partial && rules[candidate.direction],
  );
  // Code that owns the firewall would take away again what it does not declare.
  const welcome = isOwnedByCode ? Ranges.NONE : endpointsOf(successors);
  const gained = after.admitted.subtract(live.admitted).subtract(declared.possible);
  if (!gained.where({ [remoteField(candidate.direction)]: ANYONE.subtract(welcome) }).isEmpty()) return false;
  const uncertain = declared.rules.filter(
    (rule) => rule.unresolved ?? flattenPeers(rule.remote).some(({ unresolved }) => unresolved),
  );
  const mustStay = [...accepted.map(({ traffic }) => traffic), ...uncertain.map(possibleTrafficOf)];
  return mustStay.every((traffic) => after.admitted.covers(traffic.intersect(live.admitted)));
}

function attempt(
  job: Job,
  drafts: RuleChange[] | undefined,
  isMended: (admitted: PacketSet) => boolean,
): RuleChange[] | undefined {
  const changes =
    drafts && job.fw.firewall.kind === "network-security-group" ? assignPriorities(drafts, job.live) : drafts;
  if (!changes?.length) return undefined;
  const after = applyChanges(job.live, changes);
  return isMended(after.admitted) && isHarmless(after, job) ? changes : undefined;
}

function shareService(a: Rule, b: Rule): boolean {
  const meet = (x: Service, y: Service): boolean =>
    x.protocol === "all" || y.protocol === "all" || (x.protocol === y.protocol && x.ports.overlaps(y.ports));
  return a.services.some((x) => b.services.some((y) => meet(x, y)));
}

export function planChanges(result: CheckResult, fw: FirewallContext): RuleChange[] | undefined {
  const { check, candidate, details, traffic, severity } = result;
  const whole = fw.firewall[candidate.direction];
  const { commands } = CHECK_TRAITS[check.id];
  const isNsg = fw.firewall.kind === "network-security-group";
  if (severity === "info" || !commands) return undefined;
  if (details.rules.length > MOST_BLAMED || (isNsg && whole.rules.length > MOST_ORDERED)) return undefined;
  // Where rules only add up, those for other ports have no bearing.
  const live = isNsg
    ? whole
    : new Policy(whole.rules.filter((rule) => details.rules.some((each) => shareService(rule, each))));
  const job: Job = {
    result,
    fw,
    live,
    declared: fw.declared?.[candidate.direction] ?? Policy.CLOSED,
    blamed: details.rules.filter((rule) => !rule.builtin && live.rules.includes(rule)),
    successors: (details.sources ?? []).flatMap((text) => (tryCidr(text) ? addressPeer(text) : [])),
  };
  if (commands === "restore") return attempt(job, draftOpening(job), (admitted) => admitted.covers(traffic));
  const unwanted = findUnwanted(job);
  if (!unwanted || unwanted.traffic.isEmpty()) return undefined;
  // An office that keeps its access is still some of the Internet.
  const mayLeaveSome = commands === "narrow" || commands === "narrow-to-gateway";
  return attempt(job, draftClosing(job, unwanted), (admitted) => {
    const left = admitted.intersect(unwanted.traffic);
    return left.isEmpty() || (mayLeaveSome && fw.threshold.broadPart(left).isEmpty());
  });
}
