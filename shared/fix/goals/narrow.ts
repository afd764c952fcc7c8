import { isMachine } from "../../analysis/clusters/talos-machines.ts";
import { isPodSource } from "../../analysis/clusters/talos-ports.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { Simulator } from "../../changes/simulate.ts";
import type { CheckResult } from "../../checks/run.ts";
import type { Reach } from "../../model/report.ts";
import { trafficOf } from "../../model/rule.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { admitsSome, listAllowedPeers } from "../declared-rules.ts";
import type { FixGoal, Reason } from "../goal.ts";
import { parseSources } from "../source-text.ts";
import {
  computeBounds,
  findFaulty,
  omitListed,
  plannedSources,
  replacePeers,
  whyNothingToEdit,
  whyShared,
} from "./source-replacements.ts";

const WHY_NOT_LATENT: Partial<Record<Reach, string>> = {
  reachable: "the Internet can reach it",
  unknown: "the Internet may be able to reach it",
  unattached: "nothing uses it yet",
};

/** Narrows a latent exposure to the network's own ranges: no Internet traffic arrives, so no user is cut off. */
export function narrowLatent(result: CheckResult, fw: FirewallContext, simulator: Simulator): FixGoal | Reason {
  const { portions = [], sources } = result.details;
  const { threshold, firewall } = fw;
  const trafficOn = (isLatent: boolean): PacketSet =>
    PacketSet.union(portions.filter(({ reach }) => (reach === "latent") === isLatent).map(({ traffic }) => traffic));
  // A port that the Internet reaches in one address family is meant to be public in the other too.
  const latent = trafficOn(true).subtract(threshold.broadPart(trafficOn(false)).ignoring("source"));
  const reach = portions.find((portion) => portion.reach !== "latent")?.reach ?? "unknown";
  if (latent.isEmpty()) return `${WHY_NOT_LATENT[reach]}, and only you know who should be admitted`;
  if (!sources?.length) return "the ranges that should take its place cannot be listed";
  const all = listAllowedPeers(fw, "ingress", simulator.context.baseline);
  const wrong = findFaulty(all, result, latent);
  if (wrong.length === 0) return whyNothingToEdit(fw);
  const shared = whyShared(wrong, latent, (traffic) => threshold.broadPart(traffic));
  if (shared) return shared;
  const sourcesFor = plannedSources(wrong, result, fw, simulator);
  const replacements = replacePeers(wrong, (at) => omitListed(sourcesFor(at.rule), at, all));
  const bounds = computeBounds(replacements, result, sourcesFor);
  const kept = parseSources(wrong.flatMap(({ rule }) => sourcesFor(rule)));
  return {
    result,
    cause: `internet-exposure ${firewall.name} ${firewall.scope} ${firewall.networks.map(({ name }) => name).join()}`,
    title: `Narrow the open rules of ${firewall.name} to its own network`,
    ...bounds,
    resolves: latent.where({ source: latent.values("source").subtract(kept) }),
    needs: bounds.gains.intersect(firewall.ingress.admitted),
    limits: ["A network that is peered or routed in later has to be added to the rule."],
  };
}

export function admitNodes(result: CheckResult, fw: FirewallContext, { context }: Simulator): FixGoal | Reason {
  const { traffic, details } = result;
  const { sources } = details;
  const machine = fw.firewall;
  if (!sources || !isMachine(machine)) return "these files do not state the range of the nodes' own addresses";
  const all = listAllowedPeers(fw, "ingress", context.baseline);
  const wrong = all.filter((at) => isPodSource(machine, at.peer) && admitsSome(at, traffic));
  const shared = whyShared(wrong, traffic);
  if (shared) return shared;
  const replacements = replacePeers(wrong, () => sources);
  const bounds = computeBounds(replacements, result, () => sources);
  return {
    result,
    cause: `pod-cidr-source ${machine.id}`,
    title: `Admit the nodes, and not the pods, to the node ports of ${machine.name}`,
    ...bounds,
    needs: PacketSet.union(replacements.map(({ rule, sources }) => trafficOf(rule, parseSources(sources)))),
    limits: [
      "A pod that calls these ports from its own address, as a metrics scraper may, needs the pod range as well.",
      "Try it with `talosctl apply-config --mode=try`, which undoes a change that cuts you off.",
    ],
  };
}
