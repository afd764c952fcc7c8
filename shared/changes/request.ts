// What one finding asks of a firewall's rules, before it meets the firewall's other findings.

import type { CheckContext } from "../analysis/context.ts";
import { findManagedRules } from "../analysis/controllers/managed-rules.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { CheckResult } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { flattenPeers, isAllow, isCustomAllow, type Rule, type RulePeer, trafficOf } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { isAtFault, type UnwantedTraffic } from "./narrow.ts";
import { declaredPolicy, isInCode, listWritten, whereDeclared, whyUnresolved } from "./ownership.ts";
import { isRefusal, type Refusal, refuse } from "./refusal.ts";
import { applyChanges } from "./rule-change.ts";
import { findUnwanted, sourcesOf } from "./unwanted.ts";

export interface ChangeRequest {
  readonly result: CheckResult;
  /** The live rules that may be touched. */
  readonly blamed: readonly Rule[];
  /** To take out of the blamed allow rules. It is there for a refused finding too, which no other may add again. */
  readonly unwanted?: UnwantedTraffic;
  /** To add to the blamed allow rules. */
  readonly joining?: readonly RulePeer[];
  /** The declared Deny rules to put back. */
  readonly denies: readonly Rule[];
  /** To let in by the declared rules. */
  readonly wanted: PacketSet;
  readonly refusal?: Refusal;
}

// Past these, trying a plan takes long, and nobody would paste the result.
const MAX_BLAMED = 20;
const MAX_ORDERED = 200;

/** Where the first match decides, a later rule would take over what the blamed ones stop admitting. */
function hiddenAllows(
  request: ChangeRequest,
  unwanted: UnwantedTraffic,
  fw: FirewallContext,
  { baseline }: CheckContext,
): Rule[] {
  const live = fw.firewall[request.result.candidate.direction];
  if (!live.isOrdered) return [];
  const { managed, unconfirmed } = findManagedRules(fw, baseline);
  const isHidden = (rule: Rule): boolean =>
    isCustomAllow(rule) && !request.blamed.includes(rule) && !managed.has(rule) && !unconfirmed.has(rule);
  const isFaulty = (rule: Rule): boolean => rule.remote.some((peer) => isAtFault(rule, peer, unwanted));
  return live.rules.filter((rule) => isHidden(rule) && isFaulty(rule));
}

function closingRequest(basis: ChangeRequest, fw: FirewallContext, context: CheckContext): ChangeRequest {
  const { result } = basis;
  const { direction, claim } = result.candidate;
  const unwanted = findUnwanted(result, fw, context);
  if (isRefusal(unwanted)) return { ...basis, refusal: unwanted };
  const declared = declaredPolicy(fw, direction);
  const culprit = listWritten(declared, "allow").find(
    (rule) =>
      flattenPeers(rule.remote).some((peer) => isAtFault(rule, peer, unwanted)) &&
      declared.admittedOf(trafficOf(rule)).overlaps(unwanted.traffic) &&
      isInCode(rule, fw),
  );
  const refusal = culprit
    ? refuse("in-code", `${whereDeclared(culprit)} declares the rule, and the next apply would bring it back`)
    : whyUnresolved(fw, direction, context);
  // Only drift is about all that a wide Deny stops.
  const isAbout = (stopped: PacketSet): boolean =>
    stopped.overlaps(unwanted.traffic) &&
    (CHECK_TRAITS[result.check.id].commands === "revoke" || unwanted.traffic.services().covers(stopped.services()));
  const denies = listWritten(declared, "deny").filter(
    (rule) => isAbout(trafficOf(rule)) && !fw.firewall[direction].hasEqual(rule),
  );
  const blamed = [...basis.blamed.filter(isCustomAllow), ...hiddenAllows(basis, unwanted, fw, context)];
  // A wide rule may have been put in the place of the narrow one that is declared.
  return { ...basis, blamed, unwanted, denies, wanted: claim ?? PacketSet.NONE, refusal };
}

export interface Joining {
  readonly sources: readonly RulePeer[];
  readonly rules: readonly Rule[];
}

/** A forgotten NAT address goes where its siblings are. One that is declared is only restored. */
export function findJoining(result: CheckResult, fw: FirewallContext): Joining | undefined {
  const sources = sourcesOf(result);
  const isDeclared = fw.declared?.[result.candidate.direction]?.admitted.covers(result.traffic);
  return sources.length > 0 && !isDeclared ? { sources, rules: result.details.rules.filter(isAllow) } : undefined;
}

function openingRequest(basis: ChangeRequest, fw: FirewallContext, context: CheckContext): ChangeRequest {
  const { result } = basis;
  const { direction } = result.candidate;
  const [live, declared] = [fw.firewall[direction], declaredPolicy(fw, direction)];
  const joining = findJoining(result, fw);
  if (joining)
    return { ...basis, joining: joining.sources, blamed: basis.blamed.filter((rule) => joining.rules.includes(rule)) };
  // A Deny that also stops something else stays, and the declared rule goes ahead of it.
  const strays = basis.blamed.filter((rule) => rule.action === "deny" && !declared.hasEqual(rule));
  const removals = strays.map((before) => ({ before }));
  const isIdle =
    strays.length > 0 &&
    !whyUnresolved(fw, direction, context) &&
    declared.admitted.covers(applyChanges(live, removals).admitted.subtract(live.admitted));
  return { ...basis, blamed: isIdle ? strays : [], wanted: result.traffic };
}

function whyNotTried({ severity, details, managed, candidate }: CheckResult, fw: FirewallContext): Refusal | undefined {
  if (managed && details.rules.every((rule) => rule.place ?? rule.builtin ?? managed.has(rule)))
    return refuse("controller", "a controller manages the rule, and would put it back");
  if (details.drift === "not-applied") return refuse("needs-apply", "the next apply mends it");
  if (details.drift === "both") return refuse("needs-apply", "the next apply mends some of it. Scan again after that");
  if (severity === "info") return refuse("needs-decision", "the finding is only for information");
  const isLarge =
    fw.firewall.kind === "network-security-group" && fw.firewall[candidate.direction].rules.length > MAX_ORDERED;
  return isLarge || details.rules.length > MAX_BLAMED
    ? refuse("not-expressible", "too many rules bear on it to change them by hand")
    : undefined;
}

export function toRequest(result: CheckResult, fw: FirewallContext, context: CheckContext): ChangeRequest {
  const live = fw.firewall[result.candidate.direction];
  const blamed = result.details.rules.filter(
    (rule) => !rule.builtin && !result.managed?.has(rule) && live.rules.includes(rule),
  );
  const basis = { result, blamed, denies: [], wanted: PacketSet.NONE };
  const refusal = whyNotTried(result, fw);
  if (refusal) return { ...basis, refusal };
  return (CHECK_TRAITS[result.check.id].commands === "restore" ? openingRequest : closingRequest)(basis, fw, context);
}
