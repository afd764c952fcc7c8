// Answers whether one endpoint reaches another, hop by hop.
import { EstateIndex } from "../../analysis/estate-index.ts";

import { ExposureThreshold } from "../../analysis/exposure-threshold.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import type { Scope } from "../../model/estate.ts";
import { unique } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import { assumptionsOf, packetsTo } from "../hop-filter.ts";
import { DestinationFinder } from "./candidate-paths.ts";
import { portHints } from "./listeners.ts";
import { findEndpoint, type QueryService } from "./query.ts";
import { OUTCOME_ORDER, type Trace, type TraceOutcome, Tracer, traceOutbound } from "./traces.ts";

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
  const estate = new EstateIndex(scopes);
  const [source, target] = [findEndpoint(from, scopes, estate), findEndpoint(to, scopes, estate)];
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
  const traces = found.sort((a, b) => OUTCOME_ORDER.indexOf(a.outcome) - OUTCOME_ORDER.indexOf(b.outcome));
  const [best] = traces;
  const service = describeServices(packetsTo(queried.protocol, queried.port));
  const noPath = `There is no way from ${from} to ${to} for ${service}: they share no address family, or nothing listens.`;
  const hints = best?.outcome === "blocked" ? portHints(target, queried) : [];
  const notes = unique([
    ...tracer.notes,
    ...assumptionsOf(traces.flatMap(({ path }) => path)),
    ...(best ? hints : [noPath]),
  ]);
  return { version: 1, outcome: best?.outcome ?? "blocked", from, to, service, journeys: traces, notes };
}
