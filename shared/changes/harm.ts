// Decides whether a drafted change of a live firewall is harmless, from its simulated outcome.

import type { CheckContext } from "../analysis/context.ts";
import { findServiceOwnedRules } from "../analysis/controllers/managed-rules.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { findRequiredRules } from "../analysis/required-rules.ts";
import { resourceOf, unionTraffic } from "../checks/check.ts";
import { describeTraffic } from "../checks/wording.ts";
import type { TransitRoute } from "../model/aws-hubs.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import type { Scope } from "../model/estate.ts";
import type { Route } from "../model/network.ts";
import { differingParts } from "../model/policy.ts";
import {
  type Direction,
  endpointsOf,
  flattenPeers,
  possibleTrafficOf,
  type Rule,
  remoteField,
  trafficOf,
  trafficOfAll,
} from "../model/rule.ts";
import { VIRTUAL_NETWORK } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { memoiseWeak } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import { type Worsening, whyWorse } from "./compare.ts";
import type { PlannedChanges } from "./draft.ts";
import { isAtFault } from "./narrow.ts";
import { declaredPolicy, isOwnedByCode, isUnresolved, whyNeedsApply } from "./ownership.ts";
import { type Refusal, refuse } from "./refusal.ts";
import type { ChangeRequest } from "./request.ts";
import type { Revision } from "./revise.ts";
import { editedListOf } from "./rule-change.ts";
import { excusedBy, whyCutsOff } from "./senders.ts";
import type { Outcome } from "./simulate.ts";
import { isMeantForAnyone, sourcesOf } from "./unwanted.ts";

/** Planned changes to one direction of a firewall, with the requests of all the findings there. */
export interface FirewallPlan extends PlannedChanges {
  readonly fw: FirewallContext;
  readonly direction: Direction;
  readonly requests: readonly ChangeRequest[];
}

function neededRules({ needs }: FirewallPlan): Rule[] {
  return present(needs.map(({ rule }) => rule));
}

/** The rules that commands would create. An NSG's rule is changed in place, and a group's is revoked and authorised. */
function createdRules({ changes, fw }: FirewallPlan): Rule[] {
  const isInPlace = fw.firewall.kind !== "security-group";
  return changes.flatMap((change) =>
    change.after?.action === "allow" && !(change.before && isInPlace) && !editedListOf(change) ? change.after : [],
  );
}

function whyAddsAgain(plan: FirewallPlan): Refusal | undefined {
  const needed = trafficOfAll(neededRules(plan));
  const created = createdRules(plan).filter((rule) => !needed.covers(trafficOf(rule)));
  const other = plan.requests.find(
    ({ unwanted, result }) =>
      // A narrower rule is still drift, but less of it.
      CHECK_TRAITS[result.check.id].commands !== "revoke" &&
      created.some((rule) => flattenPeers(rule.remote).some((peer) => unwanted && isAtFault(rule, peer, unwanted))),
  );
  return (
    other &&
    refuse("conflict", `the rule that replaces this one would still cause the ${other.result.check.id} finding`)
  );
}

function listRoutes({ topology: { subnets, awsHubs } }: Scope): { readonly destination: string }[] {
  const tables = [
    ...unique([...subnets.values()].map(({ routeTable }) => routeTable)),
    ...(awsHubs?.transitTables ?? []),
  ];
  return present(tables).flatMap<Route | TransitRoute>(({ routes }) => routes);
}

/** What can be told without a simulation. */
export function whyNotWritten(plan: FirewallPlan): Refusal | undefined {
  const { fw, direction, changes } = plan;
  const opposite = fw.firewall[direction === "ingress" ? "egress" : "ingress"].rules;
  const names = new Set(present(changes.map(({ before, after }) => (before ? undefined : after?.name?.toLowerCase()))));
  if (opposite.some(({ name = "" }) => names.has(name.toLowerCase())))
    return refuse("not-expressible", "a rule of the other direction has the name that the new rule needs");
  const lists = new Set(present(changes.map((change) => editedListOf(change)?.id)));
  if (fw.firewall.isUsedList)
    return refuse("cuts-off", "security groups use the prefix list, and would change with it");
  if (fw.firewall.kind === "prefix-list") lists.add(fw.firewall.id);
  if (lists.size > 0 && listRoutes(fw.scope).some(({ destination }) => lists.has(destination)))
    return refuse("cuts-off", "a route uses the prefix list too");
  return whyNeedsApply(createdRules(plan), fw, direction) ?? whyAddsAgain(plan);
}

/** Nobody gets in anew but those whom the baseline, a remedy or a need names. */
function whyOpens(plan: FirewallPlan, gained: PacketSet, outcome: Outcome): Refusal | undefined {
  const { fw, direction, requests } = plan;
  if (gained.isEmpty()) return undefined;
  const exposure = [...outcome.findings.values()].find(
    ({ check, candidate }) => CHECK_TRAITS[check.id].fault === "exposed" && resourceOf(candidate).id === fw.firewall.id,
  );
  const exposed =
    exposure && direction === "ingress" ? fw.threshold.broadPart(exposure.traffic.intersect(gained)) : PacketSet.NONE;
  if (!exposed.isEmpty() && !isMeantForAnyone(exposed))
    return refuse("opens", `it would open ${describeTraffic(exposed, direction, [])}, which is an exposure`);
  const named = endpointsOf(requests.flatMap(({ result }) => sourcesOf(result))).union(VIRTUAL_NETWORK);
  const welcome = isOwnedByCode(fw, direction) ? PacketSet.NONE : PacketSet.of({ [remoteField(direction)]: named });
  const asked = [welcome, trafficOfAll(neededRules(plan)), declaredPolicy(fw, direction).possible];
  const unasked = asked.reduce((left, each) => left.subtract(each), gained);
  return unasked.isEmpty()
    ? undefined
    : refuse(
        "opens",
        `it would let in ${describeTraffic(unasked, direction, [])}, which the baseline does not declare`,
      );
}

export function whyStopsService(
  fw: FirewallContext,
  direction: Direction,
  lost: PacketSet,
  { baseline }: CheckContext,
): Refusal | undefined {
  const owned = [...findServiceOwnedRules(fw, baseline)].map(([rule, service]) => ({ rule, service }));
  const required = [...findRequiredRules(fw), ...owned].find(
    ({ rule }) => rule.direction === direction && lost.overlaps(trafficOf(rule)),
  );
  return required && refuse("required", `${required.service} requires traffic that it would stop`);
}

/** Nobody is shut out who is, or might be, meant to get in. */
function whyCloses(
  { fw, direction, requests }: FirewallPlan,
  lost: PacketSet,
  context: CheckContext,
): Refusal | undefined {
  const required = whyStopsService(fw, direction, lost, context);
  if (required) return required;
  // Traffic that one check accepts can still be another's finding.
  const unreported = lost.subtract(unionTraffic(requests.map(({ result }) => result)));
  if (requests.some(({ result }) => unionTraffic(result.accepted).overlaps(unreported)))
    return refuse("cuts-off", "it would stop traffic that an exception accepts");
  const uncertain = declaredPolicy(fw, direction).rules.filter(isUnresolved);
  return uncertain.some((rule) => possibleTrafficOf(rule).overlaps(lost))
    ? refuse("unresolved", "it would stop traffic that an unresolved rule of the baseline may declare")
    : undefined;
}

/** The open entry that an inbound rule should lose may be an outbound rule's way to the Internet. */
function whyStopsEgress({ before, after }: Revision): Refusal | undefined {
  const [was, is] = [before.firewall.egress, after.firewall.egress];
  return was !== is && before.threshold.isBroad(was.admitted.subtract(is.admitted).values("destination"))
    ? refuse("cuts-off", `${before.firewall.name} uses the prefix list for outbound traffic`)
    : undefined;
}

/** Another group that uses an edited prefix list may serve a web site by it. */
function whyHarmsListUser({ before, after }: Revision, context: CheckContext): Refusal | undefined {
  const [was, is] = [before.firewall.ingress, after.firewall.ingress];
  const lost = before.threshold.broadPart(was.admitted.subtract(is.admitted));
  if (lost.isEmpty()) return undefined;
  return was.deciding(lost).some((rule) => isMeantForAnyone(trafficOf(rule)))
    ? refuse("cuts-off", `${before.firewall.name} uses the prefix list for a web site`)
    : whyCutsOff(context, { before, after }, PacketSet.NONE);
}

const listUserVerdicts = memoiseWeak((context: CheckContext) =>
  memoiseWeak((revision: Revision) => whyStopsEgress(revision) ?? whyHarmsListUser(revision, context)),
);

/** Closing an exposure that a YAML baseline declares leaves `drift-removed`, until the baseline is edited too. */
function isWaived({ result }: Worsening, { fw, direction, requests, waived }: FirewallPlan): boolean {
  const { check, candidate, traffic } = result;
  if (check.id !== "drift-removed" || candidate.direction !== direction) return false;
  const old = unionTraffic(
    requests.filter((request) => request.result.check === check).map((request) => request.result),
  );
  return resourceOf(candidate).id === fw.firewall.id && waived.union(old).covers(traffic);
}

function whyHarmsOwn(
  plan: FirewallPlan,
  revision: Revision,
  outcome: Outcome,
  context: CheckContext,
): Refusal | undefined {
  const { direction, requests } = plan;
  const [was, is] = differingParts(revision.before.firewall[direction], revision.after.firewall[direction]);
  const excused = excusedBy(requests.map(({ result }) => result));
  return (
    whyOpens(plan, is.admitted.subtract(was.admitted), outcome) ??
    whyCloses(plan, was.admitted.subtract(is.admitted), context) ??
    (direction === "ingress" ? whyCutsOff(context, revision, excused) : undefined)
  );
}

/** The plans are all for one firewall, and `outcome` is that of them all. */
export function whyHarmful(
  plans: readonly FirewallPlan[],
  outcome: Outcome,
  context: CheckContext,
): Refusal | undefined {
  const isAboutEgress = plans.some(({ direction }) => direction === "egress");
  const faults = outcome.revisions.flatMap((revision) => {
    if (revision.before !== plans[0]?.fw) return listUserVerdicts(context)(revision);
    const own = plans.map((plan) => whyHarmsOwn(plan, revision, outcome, context));
    return isAboutEgress ? own : [...own, whyStopsEgress(revision)];
  });
  const [fault] = present(faults);
  // With the senders unknown, no result of the checks could make the change safe.
  if (fault?.reason === "unknown-senders") return fault;
  return whyWorse(outcome.worsened.filter((each) => !plans.some((plan) => isWaived(each, plan)))) ?? fault;
}
