import type { Machine } from "../analysis/clusters/talos-machines.ts";
import { isPodSource, nodePortsOf, openTo, possibleNodes, talosMachines } from "../analysis/clusters/talos-ports.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { type PeerUse, trafficOf } from "../model/rule.ts";
import { IPV4, IPV6, toCidrs } from "../packets/address.ts";
import { type PacketSet, packetsFor, packetsForAll } from "../packets/packet-set.ts";
import { unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import { type Candidate, type Check, type FindingDetails, unionTraffic } from "./check.ts";

export const podCidrSource: Check = {
  id: "pod-cidr-source",
  summary: "A host rule for node traffic names the pod or service range, and not the nodes.",
  grading: "high",
  lints: true,
  claimsFrom: ["flow-blocked"],
  run: (context) => talosMachines(context).map(({ fw, machine }) => toCandidate(fw, machine)),
};

interface PodRangeUse extends PeerUse {
  readonly traffic: PacketSet;
}

function findPodRangeUses(machine: Machine): PodRangeUse[] {
  const nodeTraffic = packetsForAll(nodePortsOf(machine));
  const allows = machine.ingress.rules.filter(({ action, optional }) => action === "allow" && !optional);
  return allows.flatMap((rule) =>
    rule.remote
      .filter((peer) => isPodSource(machine, peer))
      .map((peer) => {
        // With no node range to go by, a block of the other family is more likely the pods' second range than the nodes.
        const family = peer.endpoints.overlaps(IPV4) ? IPV4 : IPV6;
        const nodes = machine.nodesAtMost ?? possibleNodes(machine).intersect(family);
        const traffic = trafficOf(rule, peer.endpoints).intersect(nodeTraffic).subtract(openTo(machine, nodes));
        return { rule, peer, traffic };
      }),
  );
}

function toCandidate(fw: FirewallContext, machine: Machine): Candidate {
  const uses = findPodRangeUses(machine);
  const traffic = unionTraffic(uses);
  return {
    about: fw,
    direction: "ingress",
    traffic,
    claim: traffic.ignoring("source"),
    describe: (left) => describeUses(left, machine, uses),
  };
}

function describeUses(traffic: PacketSet, machine: Machine, all: readonly PodRangeUse[]): FindingDetails {
  const uses = all.filter((use) => use.traffic.overlaps(traffic));
  const named = listOf(unique(uses.map(({ peer }) => peer.text)));
  const owners = unique(uses.map(({ peer }) => (machine.pods.covers(peer.endpoints) ? "pod" : "service")));
  const cutOff = nodePortsOf(machine).filter((port) => traffic.overlaps(packetsFor(port)));
  const cutOffNames = cutOff.map(({ name }) => name);
  const sources = machine.nodes && toCidrs(machine.nodes);
  return {
    severity: "high",
    summary: `${machine.name} admits ${describeServices(traffic)} from the ${listOf(owners)} range ${named}, and not from the nodes`,
    notes: [
      `Nodes send from their own addresses, so they are cut off from ${listOf(cutOffNames, 8)}.`,
      ...(machine.rangesAssumed
        ? ["This patch was read without its machine config, so the default pod and service ranges are assumed."]
        : []),
    ],
    remedy: sources
      ? `Replace ${named} with the node range, ${listOf(sources, 16)}.`
      : `Replace ${named} with the range of the nodes' own addresses, which these files do not state.`,
    sources,
    rules: unique(uses.map(({ rule }) => rule)),
  };
}
