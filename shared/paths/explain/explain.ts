// Answers whether one side reaches another, hop by hop.

import { Breadth } from "../../analysis/breadth.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import type { Scope } from "../../model/estate.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { unique } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import { only } from "../gate.ts";
import { Destinations } from "./courses.ts";
import { type Answer, answerTo, Explainer, type Journey, ORDER, outward } from "./journeys.ts";
import { portHints } from "./listeners.ts";
import { type Asked, findSide } from "./question.ts";

export interface Explanation {
  readonly version: 1;
  /** Allowed if any of the journeys is. */
  readonly outcome: Answer;
  readonly from: string;
  readonly to: string;
  readonly service: string;
  readonly journeys: readonly Journey[];
  readonly notes: readonly string[];
}

export function explain(
  from: string,
  to: string,
  asked: Asked,
  scopes: readonly Scope[],
  baseline: Baseline,
): Explanation {
  const [source, target] = [findSide(from, scopes), findSide(to, scopes)];
  const explainer = new Explainer(asked, new Breadth(baseline.exposure));
  if (target.kind === "nat")
    throw new InputError(`${target.gateway.name} is a NAT gateway, which accepts no connections`);
  const isOutside = target.kind === "internet" || target.kind === "addresses";
  if (isOutside && explainer.sendersOf(source).length === 0)
    throw new InputError(`neither "${from}" nor "${to}" is a host that was read`);
  const found = isOutside
    ? outward(explainer.sendersOf(source), target, asked)
    : explainer
        .capped(new Destinations(asked, baseline.networks).of(target))
        .flatMap((each) => explainer.journeys(source, each));
  const journeys = found
    .map((each): Journey => ({ outcome: answerTo(each.path), ...each }))
    .sort((a, b) => ORDER.indexOf(a.outcome) - ORDER.indexOf(b.outcome));
  const service = describeServices(PacketSet.of({ protocol: only(asked.protocol), port: only(asked.port) }));
  const none =
    journeys.length === 0
      ? [`There is no way from ${from} to ${to} for ${service}: they share no address family, or nothing listens.`]
      : [];
  return {
    version: 1,
    outcome: journeys[0]?.outcome ?? "blocked",
    from,
    to,
    service,
    journeys,
    notes: unique([
      ...explainer.notes,
      ...none,
      ...(journeys[0]?.outcome === "blocked" ? portHints(target, asked) : []),
    ]),
  };
}
