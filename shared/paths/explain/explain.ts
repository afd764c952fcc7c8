// Answers whether one endpoint reaches another, hop by hop.

import { ExposureThreshold } from "../../analysis/exposure-threshold.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import type { Scope } from "../../model/estate.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { unique } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import { single } from "../hop-filter.ts";
import { DestinationFinder } from "./candidate-paths.ts";
import { portHints } from "./listeners.ts";
import { findEndpoint, type QueryService } from "./query.ts";
import { OUTCOME_ORDER, type Trace, type TraceOutcome, Tracer, traceOutbound, traceOutcome } from "./traces.ts";

export interface Explanation {
  readonly version: 1;
  /** Allowed if any of the traces in `journeys` is. */
  readonly outcome: TraceOutcome;
  readonly from: string;
  readonly to: string;
  readonly service: string;
  readonly journeys: readonly Trace[];
  readonly notes: readonly string[];
}

export function explain(
  from: string,
  to: string,
  queried: QueryService,
  scopes: readonly Scope[],
  baseline: Baseline,
): Explanation {
  const [source, target] = [findEndpoint(from, scopes), findEndpoint(to, scopes)];
  const tracer = new Tracer(queried, new ExposureThreshold(baseline.exposure));
  if (target.kind === "nat")
    throw new InputError(`${target.gateway.name} is a NAT gateway, which accepts no connections`);
  const isOutside = target.kind === "internet" || target.kind === "addresses";
  if (isOutside && tracer.findSenders(source).length === 0)
    throw new InputError(`neither "${from}" nor "${to}" is a host that was read`);
  const found = isOutside
    ? traceOutbound(tracer.findSenders(source), target, queried)
    : tracer
        .capped(new DestinationFinder(queried, baseline.networks).find(target))
        .flatMap((each) => tracer.trace(source, each));
  const journeys = found
    .map((each): Trace => ({ outcome: traceOutcome(each.path), ...each }))
    .sort((a, b) => OUTCOME_ORDER.indexOf(a.outcome) - OUTCOME_ORDER.indexOf(b.outcome));
  const service = describeServices(PacketSet.of({ protocol: single(queried.protocol), port: single(queried.port) }));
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
      ...tracer.notes,
      ...none,
      ...(journeys[0]?.outcome === "blocked" ? portHints(target, queried) : []),
    ]),
  };
}
