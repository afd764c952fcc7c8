import type { Explanation } from "../paths/explain/explain.ts";
import type { Answer, Journey } from "../paths/explain/journeys.ts";
import { capitalise, printable } from "../util/words.ts";
import { hopLine } from "./details.ts";
import type { Paint, Style } from "./text.ts";

const MOST_JOURNEYS = 6;
const STYLES: Readonly<Record<Answer, Style>> = { allowed: "low", blocked: "high", unknown: "medium" };

function journeyLines({ outcome, from, to, path }: Journey, paint: Paint): string[] {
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
  const share = alike < journeys.length ? ` on ${alike} of ${journeys.length} paths` : "";
  // Every outcome is shown, however many paths share the first.
  const firsts = journeys.filter((each, index) => journeys[index - 1]?.outcome !== each.outcome);
  const shown = journeys.filter((each, index) => index < MOST_JOURNEYS - firsts.length || firsts.includes(each));
  const more =
    shown.length < journeys.length ? [`${journeys.length - shown.length} more paths are in --format json.`] : [];
  const closing = [...more, ...notes].map(printable);
  return [
    `${paint(STYLES[outcome], capitalise(outcome))}${share}: ${printable(`${service} from ${from} to ${to}`)}`,
    ...shown.flatMap((journey) => journeyLines(journey, paint)),
    ...(closing.length > 0 ? ["", ...closing] : []),
    "",
  ].join("\n");
}
