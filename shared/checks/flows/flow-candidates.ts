// What `flow-blocked` and `flow-forbidden` have in common.
import type { CheckContext } from "../../analysis/context.ts";
import type { FlowIntent } from "../../baseline/model/flow.ts";
import { describeEndpoints } from "../../model/describe/phrases.ts";
import type { RulePeer } from "../../model/rule.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { resolvedFlows } from "../../paths/flows/all-flows.ts";
import { FLOW_ENDS, type FlowEnd } from "../../paths/flows/flow-hops.ts";
import { violationWitness } from "../../paths/flows/flow-witness.ts";
import {
  findViolations,
  narrowViolation,
  peersAt,
  type Violation,
  violationTraffic,
} from "../../paths/flows/violation.ts";
import { groupBy, unique, uniqueBy } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import { type Candidate, type FindingDetails, resourceOf } from "../check.ts";

/** One flow at one resource, in words. */
export interface ViolationSummary {
  readonly violations: readonly Violation[];
  readonly traffic: PacketSet;
  readonly from: string;
  readonly to: string;
  /** Such as " (etcd)", for a flow that has a name. */
  readonly label: string;
}

type DescribeViolation = (summary: ViolationSummary) => FindingDetails;

export function allViolations(context: CheckContext, kind: FlowIntent["kind"]): Violation[] {
  const { flows, rulesOf } = resolvedFlows(context);
  return flows.filter((flow) => flow.kind === kind).flatMap((flow) => findViolations(flow, rulesOf));
}

function violationPeers(violations: readonly Violation[]): RulePeer[] {
  const all = violations.flatMap((violation) => FLOW_ENDS.flatMap((end) => peersAt(violation, end)));
  return uniqueBy(all, ({ endpoints }) => endpoints.edges[0]);
}

function notesOn(violations: readonly Violation[]): string[] {
  return unique(
    violations.flatMap(({ flow, path, faults }) => {
      const { author, kind, place } = flow;
      const hosts = FLOW_ENDS.flatMap((end) => path.numbering[end].at(faults.values(end)).map((entry) => entry.hosts));
      const isByGroups = hosts.some(({ peer, interfaces }) => peer && interfaces.length === 0);
      return [
        `${author} ${kind === "require" ? "requires" : "forbids"} this flow${place ? ` at ${formatPlace(place)}` : ""}.`,
        ...(isByGroups ? ["It is judged by the groups alone, as their members are not known."] : []),
      ];
    }),
  );
}

function buildDetails(all: Violation[], traffic: PacketSet, describe: DescribeViolation): FindingDetails | undefined {
  const violations = all.map((each) => narrowViolation(each, traffic)).filter(({ faults }) => !faults.isEmpty());
  const [first] = violations;
  if (!first) return undefined;
  const naming = { direction: "ingress", action: "allow", services: [], remote: violationPeers(violations) } as const;
  const near = first.direction === "ingress" ? "destination" : "source";
  const { name } = resourceOf(first);
  const nameOf = (end: FlowEnd): string => (end === near ? name : describeEndpoints(traffic, end, [naming]));
  const label = first.flow.name ? ` (${first.flow.name})` : "";
  const details = describe({ violations, traffic, from: nameOf("source"), to: nameOf("destination"), label });
  return { witness: violationWitness(first), ...details, notes: [...(details.notes ?? []), ...notesOn(violations)] };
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
