import { describeServices } from "../model/describe/phrases.ts";
import { toAddresses } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { EPHEMERAL_PORTS } from "../packets/service.ts";
import type { Violation } from "../paths/flows/violation.ts";
import { groupBy, unique } from "../util/collections.ts";
import { capitalise, listOf } from "../util/words.ts";
import type { Check, FindingDetails } from "./check.ts";
import { type Blocker, describeBlocker, findBlockers } from "./flows/blockers.ts";
import { allViolations, faultsOf, toCandidates, type ViolationSummary } from "./flows/flow-candidates.ts";
import { violationTraffic } from "./flows/flow-traffic.ts";
import { findHostLockOuts } from "./flows/host-lock-outs.ts";

export const flowBlocked: Check = {
  id: "flow-blocked",
  summary: "A flow that a baseline or profile requires is not possible.",
  grading: "medium",
  lints: true,
  run: (context) => [...toCandidates(allViolations(context, "require"), describeBlocked), ...findHostLockOuts(context)],
};

const MOST_NOTES = 4;
/** A remedy names only a few places, and a large group can fail in thousands of ways. */
const MOST_FAULTS = 100;

/** What lets a flow pass a hop that is no group or ACL, by the hop's kind. `flow` is "TCP 22 from A to B". */
const REMEDIES: Readonly<Record<string, (name: string, flow: string) => string>> = {
  "route-table": (name, flow) => `add or correct the route in the route table ${name} that ${flow} needs`,
  "transit-gateway-route-table": (name, flow) =>
    `add or correct the route in the transit gateway's table ${name} that ${flow} needs`,
  "network-acl": (name, flow) => `allow ${flow}, and the replies, in ${name}`,
  "security-group": (name, flow) => `allow ${flow} in ${name}`,
  "network-security-group": (name, flow) => `allow ${flow} in ${name}`,
  "azure-firewall": (name, flow) => `allow ${flow} in the network rules of ${name}`,
  "admin-rules": (name, flow) => `allow ${flow} in the admin rules ${name}`,
  "public-address": (_name, flow) =>
    `provide a path for ${flow}: a private route, or a public address, load balancer or NAT gateway`,
  internet: (_name, flow) => `add the routes that take ${flow} over a peering or a hub, and not to the Internet`,
  listener: (name, flow) => `add ${flow} to the listeners ${name}`,
};

/** "the ingress of web or shared". A rule in any one of the hop's firewalls would do. */
function placeOf({ guard, dropsReplies }: Blocker): string {
  const isInbound = (guard?.direction === "ingress") !== Boolean(dropsReplies);
  return `the ${isInbound ? "ingress" : "egress"} of ${guard?.firewalls.map(({ name }) => name).join(" or ")}`;
}

function stepsFor(blockers: readonly Blocker[], { traffic, from, to }: ViolationSummary): string[] {
  const flowFrom = (source: string): string => `${describeServices(traffic)} from ${source} to ${to}`;
  const ruleFor = ({ dropsReplies, translated }: Blocker): string => {
    const seen = toAddresses(translated?.source ?? Ranges.NONE);
    if (dropsReplies) return "the replies, to ports 1024-65535,";
    return flowFrom(seen.length > 0 && seen.length <= MOST_NOTES ? `${from} (as ${listOf(seen)})` : from);
  };
  const rules = [
    ...groupBy(
      blockers.filter(({ guard }) => guard),
      ruleFor,
    ),
  ].map(([rule, same]) => `allow ${rule} in ${listOf(unique(same.map(placeOf)))}`);
  const others = blockers
    .filter(({ guard }) => !guard)
    .map(
      ({ hop: { kind, name } }) =>
        REMEDIES[kind]?.(name, flowFrom(from)) ?? `let ${flowFrom(from)} pass ${kind.replaceAll("-", " ")} ${name}`,
    );
  return [...unique(others).slice(0, MOST_NOTES), ...rules];
}

function refusedPart(violation: Violation): PacketSet {
  const faults = violation.faults.map((fault) => {
    const admitted = PacketSet.union(fault.connections.map((each) => each.admitted)).where({
      sourcePort: EPHEMERAL_PORTS,
    });
    return { ...fault, packets: fault.packets.subtract(admitted.ignoring("sourcePort")) };
  });
  return violationTraffic({ ...violation, faults });
}

function describeBlocked(summary: ViolationSummary): FindingDetails {
  const { violations, traffic, subject, to, label } = summary;
  const blockers = faultsOf(violations).slice(0, MOST_FAULTS).flatMap(findBlockers);
  const stops = unique(blockers.filter(({ guard }) => !guard).map(describeBlocker));
  return {
    severity: "medium",
    summary: `${subject} cannot reach ${to} on ${describeServices(traffic)}${label}`,
    notes: stops.slice(0, MOST_NOTES).map((stop) => `The traffic stops at ${stop}.`),
    remedy: `${capitalise(stepsFor(blockers, summary).join(", and "))}.`,
    refused: () => PacketSet.union(violations.map(refusedPart)),
    rules: unique(blockers.flatMap(({ rules }) => rules)),
  };
}
