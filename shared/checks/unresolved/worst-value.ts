// Under `lint`, an unknown is no worse than the worst finding that some value of it would give.

import { findClusterPorts } from "../../analysis/clusters/cluster-ports.ts";
import type { CheckContext } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { ExposureSettings } from "../../baseline/model/exposure.ts";
import type { FlowIntent } from "../../baseline/model/flow.ts";
import { grantsAccess } from "../../model/firewall.ts";
import { isAllow, possibleTrafficOf, type Rule, type RulePeer } from "../../model/rule.ts";
import { serviceListOf } from "../../model/service-lists/all.ts";
import { atLeast } from "../../model/severity.ts";
import { IPV4, IPV6 } from "../../packets/address.ts";
import { PacketSet, packetsForAll } from "../../packets/packet-set.ts";
import { resolvedFlows } from "../../paths/flows/all-flows.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { severityOverride } from "../check.ts";
import { exceptedTraffic, isExpired } from "../exceptions.ts";
import { Grader } from "../exposure/grade.ts";
import { isGuardedByIdentity } from "../service-lists/open.ts";

/** A rule, with the one peer of it that is unknown. With no peer, the rule itself is. */
export interface UnknownPart {
  readonly rule: Rule;
  readonly peer?: RulePeer;
}

const graderFor = memoiseWeak(({ sensitive }: ExposureSettings) => new Grader(sensitive));

/** By scope, the ports of the flows that may pass a firewall there. A profile's flows stay within their cluster. */
const flowTraffic = memoiseWeak((context: CheckContext) => {
  const portsOf = (flows: readonly FlowIntent[]): PacketSet => packetsForAll(flows.flatMap(({ services }) => services));
  const declared = portsOf(context.baseline.flows);
  const all = declared.union(portsOf(resolvedFlows(context).flows));
  const withCluster = new Set(context.clusters.map(({ scope }) => scope.id));
  return (scope: string): PacketSet => (withCluster.has(scope) ? all : declared);
});

function isNarrow({ unresolved, possibly }: RulePeer, { ipv4Prefix, ipv6Prefix }: ExposureSettings): boolean {
  const length = unresolved?.prefixLength ?? 0;
  return (!possibly?.overlaps(IPV4) || length > ipv4Prefix) && (!possibly?.overlaps(IPV6) || length > ipv6Prefix);
}

/** The traffic that some value would open to a broad part of the Internet. */
export function possibleExposure({ rule, peer }: UnknownPart, fw: FirewallContext, context: CheckContext): PacketSet {
  if (rule.direction === "egress" || !grantsAccess(fw.firewall) || isGuardedByIdentity(fw.firewall))
    return PacketSet.NONE;
  const isLocal = peer !== undefined && rule.local?.includes(peer);
  // An open rule is an exposure whichever hosts it is for, so their unknown range hides none.
  if (isLocal && isAllow(rule)) return PacketSet.NONE;
  const sources = peer && !isLocal ? [peer] : rule.remote;
  const isWide = (each: RulePeer): boolean =>
    each.unresolved?.prefixLength === undefined || !isNarrow(each, context.baseline.exposure);
  // An unknown deny rule may let through what it would otherwise stop.
  const traffic = possibleTrafficOf({ ...rule, remote: isAllow(rule) ? sources.filter(isWide) : sources });
  return fw.threshold.broadPart(traffic.intersect(fw.firewall.ingress.possible));
}

function exposureMatters(traffic: PacketSet, fw: FirewallContext, context: CheckContext): boolean {
  const { baseline, now } = context;
  const candidate = { about: fw, direction: "ingress", traffic, describe: () => undefined } as const;
  const accepted = baseline.exceptions
    .filter((each) => each.checks.includes("internet-exposure") && !isExpired(each, now))
    .flatMap((each) => exceptedTraffic(each, candidate, context.mode) ?? []);
  const left = fw.threshold.broadPart(traffic.subtract(PacketSet.union(accepted)));
  if (left.isEmpty()) return false;
  const grader = graderFor(baseline.exposure).including(findClusterPorts(fw, context));
  const severity = severityOverride(baseline, "internet-exposure", fw.firewall) ?? grader.severity(left, "unknown");
  return severity !== "off" && atLeast(severity, "medium");
}

/** Whether a host's firewall or a flow depends on the rule, for which even a private range matters. */
function mattersInside({ rule }: UnknownPart, fw: FirewallContext, context: CheckContext): boolean {
  if (fw.firewall.kind === "host-firewall") return true;
  if (serviceListOf(fw.firewall.kind)) return false;
  return packetsForAll(rule.services).overlaps(flowTraffic(context)(fw.scope.id));
}

/** Whether some value would give any finding at all. */
export function couldBeReported(part: UnknownPart, fw: FirewallContext, context: CheckContext): boolean {
  return mattersInside(part, fw, context) || !possibleExposure(part, fw, context).isEmpty();
}

/** Whether some value would give a finding above `low`. */
export function couldMatter(part: UnknownPart, fw: FirewallContext, context: CheckContext): boolean {
  if (mattersInside(part, fw, context)) return true;
  const traffic = possibleExposure(part, fw, context);
  return !traffic.isEmpty() && exposureMatters(traffic, fw, context);
}
