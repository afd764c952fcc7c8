import { BALANCER_TRAITS, type Balancer, type TargetGroup, targetGroupsOf } from "../model/balancer.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { preferredExamples } from "../model/describe/traffic.ts";
import { isCustomDeny } from "../model/rule.ts";
import { toAddresses } from "../packets/address.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { TCP } from "../packets/service.ts";
import { classifyTargets, type TargetClass } from "../paths/balancer-targets.ts";
import { addressOf, type Endpoint } from "../paths/endpoint.ts";
import { AZURE_PROBE, findProbeSources } from "../paths/health-checks.ts";
import { hopAt } from "../paths/hop-filter.ts";
import type { NetworkMap } from "../paths/network-map.ts";
import { type Path, privatePath } from "../paths/path.ts";
import { pathToTarget, publicPathToTarget, publicSender } from "../paths/target-paths.ts";
import { buildWitness } from "../paths/witness.ts";
import { listOf } from "../util/words.ts";
import type { Check, FindingDetails } from "./check.ts";
import { type BalancerFault, checkBalancers, type Faults, listNames, nameBlocker, toListener } from "./lb-common.ts";

export const lbHealthCheckBlocked: Check = {
  id: "lb-health-check-blocked",
  summary: "A load balancer's health check is refused on the way to a target.",
  grading: "medium",
  lints: false,
  run: (context) => checkBalancers(context, findRefusedProbes, describeRefusal),
};

interface Probe {
  readonly from: Endpoint;
  readonly path: Path;
}

interface RefusedProbe extends BalancerFault, Probe {
  readonly targets: TargetClass;
  readonly port: number;
}

function probeTarget(
  { end, target }: TargetClass,
  port: number,
  group: TargetGroup,
  balancer: Balancer,
  map: NetworkMap,
): Probe[] {
  const isRefused = ({ from, path }: Probe): boolean => !path.senders(TCP, port).possible.overlaps(from.addresses);
  const sender = publicSender(balancer, target, end);
  if (sender) return [{ from: sender, path: publicPathToTarget(sender, end) }].filter(isRefused);
  if (BALANCER_TRAITS[balancer.type].inSubnet)
    return findProbeSources(map, balancer, group, end)
      .map((from) => ({ from, path: pathToTarget(from, end) }))
      .filter(isRefused);
  return end.family === "ipv4" ? [{ from: AZURE_PROBE, path: privatePath(AZURE_PROBE, end) }].filter(isRefused) : [];
}

function findRefusedProbes(balancer: Balancer, map: NetworkMap): RefusedProbe[] {
  return targetGroupsOf(balancer)
    .flatMap((group) => classifyTargets(map, balancer, group).map((targets) => ({ group, targets })))
    .flatMap(({ group, targets }) => {
      const port = targets.target.healthPort;
      if (port === undefined) return [];
      return probeTarget(targets, port, group, balancer, map).map((probe) => {
        const traffic = toListener({ protocol: TCP, port }, probe.from.addresses);
        return { ...probe, targets, port, traffic };
      });
    });
}

/** A balancer's addresses change, so its group or its subnets must be admitted. */
function sourceToAdmit(faults: readonly RefusedProbe[], balancer: Balancer): string {
  if (!BALANCER_TRAITS[balancer.type].inSubnet) return "AzureLoadBalancer";
  if (faults.some(({ from }) => !from.map)) return `the public address of ${balancer.name}`;
  const isLocal = faults.every(({ from, targets }) => from.subnet?.network === targets.end.subnet?.network);
  if (balancer.firewalls.length > 0 && isLocal) return `the security group of ${balancer.name}`;
  const subnets = toAddresses(Ranges.union(faults.map(({ from }) => from.subnet?.ranges ?? Ranges.NONE)));
  return `the subnets of ${balancer.name}${subnets.length > 0 ? ` (${listOf(subnets)})` : ""}`;
}

function describeRefusal(faults: Faults<RefusedProbe>, left: PacketSet, balancer: Balancer): FindingDetails {
  const [{ from, path, targets, port, traffic }] = faults;
  const packet = preferredExamples(traffic.intersect(left)).first();
  const start = hopAt(balancer, "passes", `it checks from ${addressOf(from)}`);
  const witness = packet && buildWitness(packet, targets.end, [start, ...path.hopsFrom(packet.source, TCP, port)]);
  const ifAllFail = BALANCER_TRAITS[balancer.type].failsOpen
    ? " If every target fails, the balancer sends to all of them."
    : "";
  return {
    severity: "medium",
    summary: `The health check of ${balancer.name} (${describeServices(left)}) cannot reach ${listNames(faults.flatMap((each) => each.targets.ends))}`,
    notes: [`A target that fails its check gets no traffic.${ifAllFail}`],
    remedy: `Change ${nameBlocker(witness)} so that ${sourceToAdmit(faults, balancer)} can reach ${describeServices(left)} of the targets.`,
    hosts: () => faults.flatMap((each) => each.targets.ends),
    rules: path.rules(traffic).filter(isCustomDeny),
    witness,
  };
}
