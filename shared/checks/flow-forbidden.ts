import type { CheckContext } from "../analysis/context.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { isAllow } from "../model/rule.ts";
import { resolvedFlows } from "../paths/flows/all-flows.ts";
import type { RulesOf } from "../paths/flows/flow-path.ts";
import type { ResolvedFlow } from "../paths/flows/resolved-flow.ts";
import { findDecisions, findViolations, type Violation } from "../paths/flows/violation.ts";
import { memoise } from "../util/cache.ts";
import { unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Candidate, Check, FindingDetails } from "./check.ts";
import { allViolations, toCandidates, type ViolationSummary } from "./flows/flow-candidates.ts";

export const flowForbidden: Check = {
  id: "flow-forbidden",
  summary: "A flow that a baseline or profile forbids is possible.",
  grading: "high, or as the profile says where a known mode of the cluster opens it",
  lints: true,
  run,
};

function run(context: CheckContext): Candidate[] {
  const { rulesOf } = resolvedFlows(context);
  const violationsWithoutMode = memoise((flow: ResolvedFlow) =>
    flow.mode?.rules.size ? findViolations(withoutMode(flow), excludeModeRules(flow, rulesOf)) : undefined,
  );
  // A flow that is open even without a known mode's rule has another cause, which the mode must not excuse.
  const violations = allViolations(context, "forbid").map((violation): Violation => {
    const others = violationsWithoutMode(violation.flow);
    if (!others) return { ...violation, flow: withoutMode(violation.flow) };
    return others.find(({ about }) => about === violation.about) ?? violation;
  });
  return toCandidates(violations, describeForbidden);
}

function withoutMode(flow: ResolvedFlow): ResolvedFlow {
  return { ...flow, mode: undefined };
}

function excludeModeRules({ mode }: ResolvedFlow, rulesOf: RulesOf): RulesOf {
  return (firewall, direction) => rulesOf(firewall, direction).filter((rule) => !mode?.rules.has(rule));
}

function describeForbidden({ violations, traffic, from, to, label }: ViolationSummary): FindingDetails {
  const decisions = violations.flatMap(({ path, faults, direction }) =>
    path
      .hopsFor(faults)
      .filter((hop) => !hop.atEdge && hop.direction === direction)
      .flatMap((hop) => findDecisions(path, hop, faults)),
  );
  const openers = unique(decisions.filter(({ rules }) => rules.some(isAllow)).map(({ firewall }) => firewall));
  const rules = unique(decisions.flatMap((decision) => decision.rules.filter(isAllow)));
  const services = describeServices(traffic);
  const summary = `${from} can reach ${to} on ${services}${label}`;
  const mode = violations.every(({ flow }) => flow.mode) ? violations[0]?.flow.mode : undefined;
  if (mode) {
    return {
      severity: mode.severity,
      summary: `${summary}, as with ${mode.name}`,
      notes: [`${mode.name} adds this all-protocol rule. One that was added by hand looks the same.`],
      remedy: `If the cluster uses ${mode.name}, accept this with an exception. If not, remove the rule.`,
      rules,
    };
  }
  const where = listOf(openers.map(({ name }) => name));
  const canNarrow = rules.length > 0 && rules.every(({ builtin }) => !builtin);
  return {
    severity: "high",
    summary,
    remedy: canNarrow
      ? `Narrow the rules of ${where} so that they leave out ${services} from ${from} to ${to}.`
      : `Add a rule${where && ` to ${where}`} that keeps out ${services} from ${from} to ${to}${where ? "" : ": no firewall guards it"}.`,
    rules,
  };
}
