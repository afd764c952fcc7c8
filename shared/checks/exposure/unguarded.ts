// On Azure, a Basic public IP lets everything in where there is no NSG. No firewall is there to report it on.

import type { Breadth } from "../../analysis/breadth.ts";
import type { Resource } from "../../model/resource.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Arrival, type Arrivals, arrivalBy } from "../../paths/arrivals.ts";
import { type End, SENDERS } from "../../paths/end.ts";
import { publicWaysThrough } from "../../paths/public-ways.ts";
import { witnessFor } from "../../paths/witness.ts";
import type { Lead, Verdict } from "../check.ts";
import type { Grader } from "./grade.ts";
import { type Ranked, rankShares } from "./ranking.ts";
import { summaryOf } from "./wording.ts";

function isUnguarded({ firewalls, subnet, interface: holder }: End): boolean {
  return firewalls.length === 0 && subnet?.firewalls?.length === 0 && holder?.attached === true;
}

function verdictOn(traffic: PacketSet, arrivals: readonly Arrival[], grader: Grader): Verdict {
  const assessment = { shares: [{ reach: "reachable", traffic }] as const, ends: [], arrivals };
  const top = rankShares(assessment, grader)[0] as Ranked;
  return {
    severity: top.severity,
    summary: `${summaryOf(top, grader)}, with no NSG in the way`,
    remedy:
      "Attach an NSG to the interface or its subnet, and move to a Standard public IP, which is closed by default.",
    rules: [],
    witness: witnessFor({ ...top, traffic: top.worst }, grader.sensitive, assessment, new Map()),
    portions: assessment.shares,
  };
}

export function unguardedLeads(index: Arrivals, breadth: Breadth, grader: Grader): Lead[] {
  const { map } = index;
  const { interfaces, balancers } = map.scope.topology;
  if (map.cloud !== "azure") return [];
  const toLead = (about: Resource, arrivals: readonly Arrival[]): Lead => {
    const open = arrivals.map(({ certain, end }) =>
      breadth.broadPart(certain).ignoring("source").where({ source: SENDERS[end.family] }),
    );
    return {
      about,
      direction: "ingress",
      traffic: PacketSet.union(open),
      judge: (left) => verdictOn(left, arrivals, grader),
    };
  };
  const hosts = interfaces
    .filter(({ addresses }) => addresses.some((address) => address.public?.openByDefault))
    .map((each) => {
      const { id, name, tags } = each;
      const network = map.network(each.network);
      const about = {
        kind: "network-interface",
        id,
        name,
        tags,
        scope: map.scope.id,
        region: network?.region,
        networks: network ? [network] : [],
      };
      return toLead(
        about,
        map
          .endsOf(each)
          .filter(isUnguarded)
          .flatMap((end) => index.straightTo(end))
          .filter(({ door }) => !door),
      );
    });
  const fronts = balancers.map((balancer) =>
    toLead(
      balancer,
      publicWaysThrough(map, balancer)
        .filter(({ end }) => isUnguarded(end))
        .map(arrivalBy),
    ),
  );
  return [...hosts, ...fronts];
}
