// What `flow-blocked` and `flow-forbidden` have in common.
import type { CheckContext } from "../../analysis/context.ts";
import type { FlowIntent } from "../../baseline/model/flow.ts";
import { describeEndpoints } from "../../model/describe/phrases.ts";
import type { RulePeer } from "../../model/rule.ts";
import { countIpv4, IPV4, PUBLIC } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import type { Endpoint } from "../../paths/endpoint.ts";
import { resolvedFlows } from "../../paths/flows/all-flows.ts";
import { type Fault, findViolations, hasNoPath, type Violation } from "../../paths/flows/violation.ts";
import { groupBy, unique, uniqueBy } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import { capitalise } from "../../util/words.ts";
import { type Candidate, type FindingDetails, resourceOf } from "../check.ts";
import { FLOW_ENDS, type FlowEnd, narrowViolation, nearEnd, violationTraffic } from "./flow-traffic.ts";
import { faultWitness } from "./flow-witness.ts";

/** One flow at one resource, in words. */
export interface ViolationSummary {
  readonly violations: readonly Violation[];
  readonly traffic: PacketSet;
  readonly from: string;
  /** `from` at the start of a sentence. A name keeps its case. */
  readonly subject: string;
  readonly to: string;
  /** Such as " (etcd)", for a flow that has a name. */
  readonly label: string;
}

const FIREWALLS_ALONE =
  "It is judged by the firewalls alone, and not by routes, as the hosts at one end are not known.";

type DescribeViolation = (summary: ViolationSummary) => FindingDetails;

export function allViolations(context: CheckContext, kind: FlowIntent["kind"]): Violation[] {
  const { flows, finder } = resolvedFlows(context);
  return flows.filter((flow) => flow.kind === kind).flatMap((flow) => findViolations(flow, finder));
}

export function faultsOf(violations: readonly Violation[]): Fault[] {
  return violations.flatMap(({ faults }) => faults);
}

/** The hosts of the finding's resource that some of its packets are from or to. */
function hostsOf(violation: Violation): Endpoint[] {
  const near = nearEnd(violation);
  return [...groupBy(violation.faults, (fault) => fault[near])].flatMap(([{ ends, isPlaceholder }, faults]) => {
    const addresses = Ranges.union(faults.map(({ packets }) => packets.values(near)));
    return isPlaceholder ? [] : ends.filter((end) => addresses.overlaps(end.addresses));
  });
}

function violationPeers(violations: readonly Violation[]): RulePeer[] {
  const all = faultsOf(violations).flatMap((fault) => FLOW_ENDS.flatMap((end) => fault[end].peer ?? []));
  return uniqueBy(all, ({ endpoints }) => endpoints.edges[0]);
}

function notesOn(violations: readonly Violation[]): string[] {
  return unique(
    violations.flatMap(({ flow, faults }) => {
      const { author, kind, place } = flow;
      return [
        `${author} ${kind === "require" ? "requires" : "forbids"} this flow${place ? ` at ${formatPlace(place)}` : ""}.`,
        ...(faults.some(hasNoPath) ? [FIREWALLS_ALONE] : []),
      ];
    }),
  );
}

function buildDetails(all: Violation[], traffic: PacketSet, describe: DescribeViolation): FindingDetails | undefined {
  const violations = all.map((each) => narrowViolation(each, traffic)).filter(({ faults }) => faults.length > 0);
  const [first] = violations;
  if (!first) return undefined;
  const naming = { direction: "ingress", action: "allow", services: [], remote: violationPeers(violations) } as const;
  const near = nearEnd(first);
  const { name } = resourceOf(first);
  const nameOf = (end: FlowEnd): string => {
    if (end === near) return name;
    const ends = traffic.values(end);
    const isInternet = PUBLIC.covers(ends) && countIpv4(ends) > countIpv4(PUBLIC) - 2 ** 24;
    return isInternet ? "the Internet" : describeEndpoints(traffic, end, [naming]);
  };
  const label = first.flow.name ? ` (${first.flow.name})` : "";
  const [from, to] = [nameOf("source"), nameOf("destination")];
  const subject = near !== "source" && traffic.values("source").overlaps(IPV4) ? capitalise(from) : from;
  const details = describe({ violations, traffic, from, subject, to, label });
  const hosts = (): Endpoint[] => unique(violations.flatMap(hostsOf));
  const witness = details.witness ?? faultWitness(first.faults[0] as Fault);
  return { ...details, witness, hosts, notes: [...(details.notes ?? []), ...notesOn(violations)] };
}

/** One candidate for each resource and flow. */
export function toCandidates(all: readonly Violation[], describe: DescribeViolation): Candidate[] {
  const keyOf = ({ about, direction, flow }: Violation): string => {
    const { scope, id } = resourceOf({ about });
    return JSON.stringify([scope, id, direction, flow.cause]);
  };
  return [...groupBy(all, keyOf).values()].map((violations) => {
    const { about, direction, flow } = violations[0] as Violation;
    return {
      about,
      direction,
      cause: flow.cause,
      traffic: PacketSet.union(violations.map(violationTraffic)),
      peers: violationPeers(violations),
      describe: (left) => buildDetails(violations, left, describe),
    };
  });
}
