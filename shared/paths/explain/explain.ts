// Answers whether one endpoint reaches another, hop by hop.
import type { CheckContext } from "../../analysis/context.ts";
import { EstateIndex } from "../../analysis/estate-index.ts";
import { ExposureThreshold } from "../../analysis/exposure-threshold.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import type { Scope } from "../../model/estate.ts";
import { EPHEMERAL_PORTS, hasPorts } from "../../packets/service.ts";
import { present, unique } from "../../util/collections.ts";
import { InputError } from "../../util/errors.ts";
import { assumeNoIngressBy, describeLink } from "../assumed-links.ts";
import type { Endpoint } from "../endpoint.ts";
import { assumptionsOf, packetsTo } from "../hop-filter.ts";
import { indexSettings } from "../unmodelled-ingress.ts";
import { DestinationFinder } from "./candidate-paths.ts";
import { assumedPorts, CLIENT_PORT_NOTES, type ClientPorts, type Question } from "./client-ports.ts";
import { portHints } from "./listeners.ts";
import { findEndpoints, type QueryEndpoint, type QueryService } from "./query.ts";
import { OUTCOME_ORDER, type Trace, type TraceOutcome, Tracer, traceOutbound } from "./traces.ts";

export interface Explanation {
  readonly version: 1;
  /** Allowed if any of the traces in `journeys` is. Blocked only if all are, and no host was left untried. */
  readonly outcome: TraceOutcome;
  readonly from: string;
  readonly to: string;
  readonly service: string;
  readonly journeys: readonly Trace[];
  readonly notes: readonly string[];
}

interface ExplainOptions {
  /** By default, what the check that judges this traffic assumes. */
  readonly clientPorts?: ClientPorts;
  /** Gives the flows of the baseline. It is called only where the client's port decides the answer. */
  readonly context?: () => CheckContext;
}

type Answer = Pick<Explanation, "outcome" | "journeys" | "notes">;

function isOutside({ kind }: QueryEndpoint): boolean {
  return kind === "internet" || kind === "addresses";
}

/** What `blocked` takes for granted. */
function assumedIn({ sources, targets }: Question, called: readonly Endpoint[], { networks }: Baseline): string[] {
  if ([...sources, ...targets].some(({ kind }) => kind === "rules"))
    return ["It is judged by the firewalls alone, as the hosts at one end are not known."];
  if (!sources.some(({ kind }) => kind === "internet")) return [];
  const links = called.map(({ map, subnet }) => {
    if (!map || !subnet) return undefined;
    const isDeclared = indexSettings(map, networks)(subnet.network).some(({ ingress }) => ingress);
    return isDeclared ? undefined : describeLink(map, subnet);
  });
  return present([assumeNoIngressBy([links.find(Boolean)])]);
}

function answer(question: Question, baseline: Baseline): Answer {
  const { sources, targets, service } = question;
  const tracer = new Tracer(service, new ExposureThreshold(baseline.exposure));
  const finder = new DestinationFinder(service, baseline.networks);
  const called: Endpoint[] = [];
  const found = targets.flatMap((target) => {
    if (target.kind === "nat")
      throw new InputError(`${target.gateway.name} is a NAT gateway, which accepts no connections`);
    if (target.kind === "internet" || target.kind === "addresses")
      return sources.flatMap((source) => traceOutbound(tracer.findSenders(source), target, service));
    const destinations = tracer.capped(finder.find(target));
    called.push(...destinations.map(({ end }) => end));
    return destinations.flatMap((each) => sources.flatMap((source) => tracer.trace(source, each)));
  });
  const journeys = found.sort((a, b) => OUTCOME_ORDER.indexOf(a.outcome) - OUTCOME_ORDER.indexOf(b.outcome));
  const best = journeys[0]?.outcome ?? "blocked";
  const hints =
    journeys[0]?.outcome === "blocked"
      ? [...targets.flatMap((target) => portHints(target, service)), ...assumedIn(question, called, baseline)]
      : [];
  return {
    outcome: best === "blocked" && tracer.isCapped ? "unknown" : best,
    journeys,
    notes: unique([...tracer.notes, ...assumptionsOf(journeys.flatMap(({ path }) => path)), ...hints]),
  };
}

function answerForClient(question: Question, baseline: Baseline, options: ExplainOptions): Answer {
  const any = answer(question, baseline);
  if (!hasPorts(question.service.protocol)) return any;
  const ephemeral = answer({ ...question, service: { ...question.service, sourcePorts: EPHEMERAL_PORTS } }, baseline);
  const outcomes = ({ journeys }: Answer): string => journeys.map(({ outcome }) => outcome).join();
  if (outcomes(any) === outcomes(ephemeral)) return any;
  const ports = options.clientPorts ?? assumedPorts(question, options.context?.());
  const chosen = { any, ephemeral }[ports];
  return { ...chosen, notes: [...chosen.notes, CLIENT_PORT_NOTES[ports]] };
}

export function explain(
  from: string,
  to: string,
  queried: QueryService,
  scopes: readonly Scope[],
  baseline: Baseline,
  options: ExplainOptions = {},
): Explanation {
  const names = { scopes, estate: new EstateIndex(scopes), addressSets: baseline.addressSets };
  const sources = findEndpoints(from, names);
  const targets = findEndpoints(to, names, sources);
  if (targets.every(isOutside) && sources.every((source) => isOutside(source) || source.kind === "nat"))
    throw new InputError(`neither "${from}" nor "${to}" is a host that was read`);
  const { outcome, journeys, notes } = answerForClient({ sources, targets, service: queried }, baseline, options);
  const service = describeServices(packetsTo(queried.protocol, queried.port));
  const noPath = `There is no way from ${from} to ${to} for ${service}: they share no address family, or nothing listens.`;
  return { version: 1, outcome, from, to, service, journeys, notes: journeys.length > 0 ? notes : [...notes, noPath] };
}
