// What `flow-blocked` and `flow-forbidden` have in common.
import type { Context } from "../../analysis/context.ts";

import type { Intent } from "../../baseline/model/flow.ts";
import { describeEnd } from "../../model/describe/phrases.ts";
import type { Party } from "../../model/rule.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Breach, breachesOf, narrowTo, partiesAt, trafficIn } from "../../paths/flows/breach.ts";
import { docketOf } from "../../paths/flows/docket.ts";
import { ENDS, type End } from "../../paths/flows/gates.ts";
import { witnessOf } from "../../paths/flows/witness.ts";
import { groupBy, unique, uniqueBy } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import type { Lead, Verdict } from "../check.ts";

/** One flow at one resource, in words. */
export interface Charge {
  readonly breaches: readonly Breach[];
  readonly traffic: PacketSet;
  readonly from: string;
  readonly to: string;
  /** Such as " (etcd)", for a flow that has a name. */
  readonly label: string;
}

export type Wording = (charge: Charge) => Verdict;

export function allBreaches(context: Context, kind: Intent["kind"]): Breach[] {
  const { trials, rulesOf } = docketOf(context);
  return trials.filter((trial) => trial.kind === kind).flatMap((trial) => breachesOf(trial, rulesOf));
}

function partiesIn(breaches: readonly Breach[]): Party[] {
  const all = breaches.flatMap((breach) => [...partiesAt(breach, "source"), ...partiesAt(breach, "destination")]);
  return uniqueBy(all, ({ endpoints }) => endpoints.edges[0]);
}

function notesOn(breaches: readonly Breach[]): string[] {
  return unique(
    breaches.flatMap(({ trial, passage, faults }) => {
      const { author, kind, place } = trial;
      const hosts = ENDS.flatMap((end) => passage.rosters[end].at(faults.values(end)).map((entry) => entry.hosts));
      const isByGroups = hosts.some(({ party, interfaces }) => party && interfaces.length === 0);
      return [
        `${author} ${kind === "require" ? "requires" : "forbids"} this flow${place ? ` at ${formatPlace(place)}` : ""}.`,
        ...(isByGroups ? ["It is judged by the groups alone, as their members are not known."] : []),
      ];
    }),
  );
}

function verdictOn(all: readonly Breach[], traffic: PacketSet, word: Wording): Verdict | undefined {
  const breaches = all.map((breach) => narrowTo(breach, traffic)).filter(({ faults }) => !faults.isEmpty());
  const [first] = breaches;
  if (!first) return undefined;
  const naming = { direction: "ingress", action: "allow", services: [], remote: partiesIn(breaches) } as const;
  const near = first.direction === "ingress" ? "destination" : "source";
  const { name } = "firewall" in first.about ? first.about.firewall : first.about;
  const describe = (end: End): string => (end === near ? name : describeEnd(traffic, end, [naming]));
  const label = first.trial.name ? ` (${first.trial.name})` : "";
  const verdict = word({ breaches, traffic, from: describe("source"), to: describe("destination"), label });
  return { witness: witnessOf(first), ...verdict, notes: [...(verdict.notes ?? []), ...notesOn(breaches)] };
}

/** One lead for each resource and flow. */
export function toLeads(all: readonly Breach[], word: Wording): Lead[] {
  const keyOf = ({ about, direction, trial }: Breach): string => {
    const { scope, id } = "firewall" in about ? about.firewall : about;
    return JSON.stringify([scope, id, direction, trial.cause]);
  };
  return [...groupBy(all, keyOf).values()].map((breaches) => {
    const { about, direction, trial } = breaches[0] as Breach;
    return {
      about,
      direction,
      cause: trial.cause,
      traffic: PacketSet.union(breaches.map(trafficIn)),
      parties: partiesIn(breaches),
      judge: (left) => verdictOn(breaches, left, word),
    };
  });
}
