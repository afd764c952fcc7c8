import { isMachine } from "../../analysis/clusters/talos-machines.ts";
import { namesPods } from "../../analysis/clusters/talos-needs.ts";
import type { Context } from "../../analysis/context.ts";
import type { Subject } from "../../analysis/subjects.ts";
import type { Judgement } from "../../checks/run.ts";
import type { Reach } from "../../model/report.ts";
import { trafficOf } from "../../model/rule.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { mentionsIn } from "../code.ts";
import type { Reason, Wish } from "../wish.ts";
import { boundsOf, endpointsIn, isOpen, replacements, unnamed, whyNothingToEdit, whyShared } from "./swaps.ts";

const WHY_NOT_LATENT: Partial<Record<Reach, string>> = {
  reachable: "the Internet can reach it",
  unknown: "the Internet may be able to reach it",
  unattached: "nothing uses it yet",
};

/** Nothing from the Internet arrives, so whoever uses the rule today is in the network or is routed into it. */
export function narrowLatent(judgement: Judgement, subject: Subject, { baseline }: Context): Wish | Reason {
  const { portions = [], sources } = judgement.verdict;
  const { breadth, firewall } = subject;
  const trafficOn = (isLatent: boolean): PacketSet =>
    PacketSet.union(portions.filter(({ reach }) => (reach === "latent") === isLatent).map(({ traffic }) => traffic));
  // A port that the Internet reaches in one address family is meant to be public in the other too.
  const latent = trafficOn(true).subtract(breadth.broadPart(trafficOn(false)).ignoring("source"));
  const reach = portions.find((portion) => portion.reach !== "latent")?.reach ?? "unknown";
  if (latent.isEmpty()) return `${WHY_NOT_LATENT[reach]}, and only you know who should be admitted`;
  if (!sources?.length) return "the ranges that should take its place cannot be listed";
  const all = mentionsIn(subject, "ingress", baseline);
  const wrong = all.filter(
    ({ rule, party }) => isOpen(party, subject) && trafficOf(rule, party.endpoints).overlaps(latent),
  );
  if (wrong.length === 0) return whyNothingToEdit(subject);
  const shared = whyShared(wrong, latent, (traffic) => breadth.broadPart(traffic));
  if (shared) return shared;
  const swaps = replacements(subject, wrong, (at) => unnamed(sources, at, all, subject));
  const bounds = boundsOf(swaps, judgement, sources);
  const inside = firewall.ingress.admitted.where({ source: endpointsIn(sources) });
  return {
    judgement,
    cause: `internet-exposure ${firewall.name} ${firewall.scope} ${firewall.networks.map(({ name }) => name).join()}`,
    title: `Narrow the open rules of ${firewall.name} to its own network`,
    ...bounds,
    resolves: latent.where({ source: latent.values("source").subtract(endpointsIn(sources)) }),
    needs: bounds.gains.intersect(inside),
    limits: ["A network that is peered or routed in later has to be added to the rule."],
  };
}

export function admitNodes(judgement: Judgement, subject: Subject, { baseline }: Context): Wish | Reason {
  const { traffic, verdict } = judgement;
  const { sources } = verdict;
  const machine = subject.firewall;
  if (!sources || !isMachine(machine)) return "these files do not state the range of the nodes' own addresses";
  const wrong = mentionsIn(subject, "ingress", baseline).filter(
    ({ rule, party }) => namesPods(machine, party) && trafficOf(rule, party.endpoints).overlaps(traffic),
  );
  const shared = whyShared(wrong, traffic, (all) => all);
  if (shared) return shared;
  const swaps = replacements(subject, wrong, () => sources);
  const bounds = boundsOf(swaps, judgement, sources);
  return {
    judgement,
    cause: `pod-cidr-source ${machine.id}`,
    title: `Admit the nodes, and not the pods, to the node ports of ${machine.name}`,
    ...bounds,
    needs: PacketSet.union(swaps.map(({ rule, sources }) => trafficOf(rule, endpointsIn(sources)))),
    limits: [
      "A pod that calls these ports from its own address, as a metrics scraper may, needs the pod range as well.",
      "Try it with `talosctl apply-config --mode=try`, which undoes a change that cuts you off.",
    ],
  };
}
