import type { Balancer, TargetGroup } from "../model/balancer.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { telling } from "../model/describe/traffic.ts";
import type { Hop } from "../model/report.ts";
import { toAddresses } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { AZURE_LOAD_BALANCER, VIRTUAL_NETWORK } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { TCP } from "../packets/service.ts";
import { addressOf, type End } from "../paths/end.ts";
import { only } from "../paths/gate.ts";
import type { NetworkMap } from "../paths/map.ts";
import { between, type Passage } from "../paths/passage.ts";
import { AZURE_PROBE, checkedGroupsOf, checkersOf } from "../paths/probes.ts";
import { type Batch, batchesOf, innerPassage } from "../paths/ways.ts";
import { witnessOf } from "../paths/witness.ts";
import { listOf } from "../util/words.ts";
import type { Check, Verdict } from "./check.ts";
import { balancerLeads, type Fault, nameEnds, obstacleIn } from "./lb-leads.ts";

export const lbHealthCheckBlocked: Check = {
  id: "lb-health-check-blocked",
  summary: "A load balancer's health check is refused on the way to a target.",
  grading: "medium",
  lints: false,
  run: (context) => balancerLeads(context, refusedProbes, verdictOn),
};

interface Probe {
  readonly from: End;
  readonly passage: Passage;
}

interface RefusedProbe extends Fault, Probe {
  readonly batch: Batch;
  readonly port: number;
}

/** Azure counts the probe's address into `VirtualNetwork` too. It is called refused only if it is so either way. */
const AZURE_PROBES = [AZURE_PROBE, { ...AZURE_PROBE, peers: AZURE_LOAD_BALANCER.union(VIRTUAL_NETWORK) }];

function refusedAt({ end }: Batch, port: number, group: TargetGroup, balancer: Balancer, map: NetworkMap): Probe[] {
  const isRefused = ({ from, passage }: Probe): boolean =>
    !passage.senders(TCP, port).possible.overlaps(from.addresses);
  if (balancer.type !== "azure")
    return checkersOf(map, balancer, group, end)
      .map((from) => ({ from, passage: innerPassage(from, end) }))
      .filter(isRefused);
  const probes = end.family === "ipv4" ? AZURE_PROBES.map((from) => ({ from, passage: between(from, end) })) : [];
  return probes.every(isRefused) ? probes.slice(0, 1) : [];
}

function refusedProbes(balancer: Balancer, map: NetworkMap): RefusedProbe[] {
  return checkedGroupsOf(balancer)
    .flatMap((group) => batchesOf(map, balancer, group).map((batch) => ({ group, batch })))
    .flatMap(({ group, batch }) => {
      const port = batch.target.healthPort;
      if (port === undefined) return [];
      return refusedAt(batch, port, group, balancer, map).map((probe) => {
        const traffic = PacketSet.of({ protocol: only(TCP), source: probe.from.addresses, port: only(port) });
        return { ...probe, batch, port, traffic };
      });
    });
}

/** A balancer's addresses change, so it is its group or its subnets that must be admitted. */
function sourceToAdmit(faults: readonly RefusedProbe[], balancer: Balancer): string {
  if (balancer.type === "azure") return "AzureLoadBalancer";
  if (balancer.firewalls.length > 0) return `the security group of ${balancer.name}`;
  const subnets = toAddresses(Ranges.union(faults.map(({ from }) => from.subnet?.ranges ?? Ranges.NONE)));
  return `the subnets of ${balancer.name}${subnets.length > 0 ? ` (${listOf(subnets)})` : ""}`;
}

function verdictOn(faults: readonly [RefusedProbe, ...RefusedProbe[]], left: PacketSet, balancer: Balancer): Verdict {
  const [{ from, passage, batch, port, traffic }] = faults;
  const packet = telling(traffic.intersect(left)).first();
  const start: Hop = {
    kind: "load-balancer",
    id: balancer.id,
    name: balancer.name,
    outcome: "passes",
    detail: `it checks from ${addressOf(from)}`,
  };
  const witness = packet && witnessOf(packet, batch.end, [start, ...passage.hopsFrom(packet.source, TCP, port)]);
  const consequence =
    balancer.type === "azure" || balancer.type === "classic"
      ? "A target that fails its check gets no traffic."
      : "A target that fails its check gets no traffic, unless all do: then the balancer sends to all, healthy or not.";
  return {
    severity: "medium",
    summary: `The health check of ${balancer.name} (${describeServices(left)}) cannot reach ${nameEnds(faults.flatMap((each) => each.batch.ends))}`,
    notes: [consequence],
    remedy: `Let ${sourceToAdmit(faults, balancer)} reach ${describeServices(left)} of the targets: ${obstacleIn(witness)} stops it.`,
    rules: passage.rules(traffic).filter(({ action, builtin }) => action === "deny" && !builtin),
    witness,
  };
}
