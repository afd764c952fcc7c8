import type { Explanation } from "../paths/explain/explain.ts";
import type { Trace, TraceOutcome } from "../paths/explain/traces.ts";
import { capitalise, printable } from "../util/words.ts";
import { hopLine } from "./details.ts";
import type { Paint, Style } from "./text.ts";

const MAX_TRACES = 6;
const STYLES: Readonly<Record<TraceOutcome, Style>> = { allowed: "low", blocked: "high", unknown: "medium" };

function traceLines({ outcome, from, to, path }: Trace, paint: Paint): string[] {
  const decider = path.find((hop) => hop.outcome === (outcome === "blocked" ? "blocks" : "unknown"));
  return [
    "",
    `${printable(`${from} → ${to}`)}: ${paint(STYLES[outcome], outcome)}`,
    ...path.map((hop) => {
      const line = printable(hopLine(hop));
      return `  ${hop === decider ? paint("strong", line) : line}`;
    }),
  ];
}

export function explanationText({ outcome, from, to, service, journeys, notes }: Explanation, paint: Paint): string {
  const alike = journeys.filter((each) => each.outcome === outcome).length;
  const share = alike > 0 && alike < journeys.length ? ` on ${alike} of ${journeys.length} paths` : "";
  // Every outcome is shown, however many paths share the first.
  const firsts = journeys.filter((each, index) => journeys[index - 1]?.outcome !== each.outcome);
  const shown = journeys.filter((each, index) => index < MAX_TRACES - firsts.length || firsts.includes(each));
  const more =
    shown.length < journeys.length ? [`${journeys.length - shown.length} more paths are in --format json.`] : [];
  const closing = [...more, ...notes].map(printable);
  return [
    `${paint(STYLES[outcome], capitalise(outcome))}${share}: ${printable(`${service} from ${from} to ${to}`)}`,
    ...shown.flatMap((trace) => traceLines(trace, paint)),
    ...(closing.length > 0 ? ["", ...closing] : []),
    "",
  ].join("\n");
}
