import type { Context } from "../analysis/context.ts";
import { describeServices } from "../model/describe/phrases.ts";
import type { Rule } from "../model/rule.ts";
import { type Breach, breachesOf, rulingsAt } from "../paths/flows/breach.ts";
import { docketOf } from "../paths/flows/docket.ts";
import type { RulesOf } from "../paths/flows/passage.ts";
import type { Trial } from "../paths/flows/trial.ts";
import { memoise } from "../util/cache.ts";
import { unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Check, Lead, Verdict } from "./check.ts";
import { allBreaches, type Charge, toLeads } from "./flows/leads.ts";

export const flowForbidden: Check = {
  id: "flow-forbidden",
  summary: "A flow that a baseline or profile forbids is possible.",
  grading: "high, or as the profile says where a known mode of the cluster opens it",
  lints: true,
  run,
};

function run(context: Context): Lead[] {
  const { rulesOf } = docketOf(context);
  const beyondMode = memoise((trial: Trial) =>
    trial.mode?.rules.size ? breachesOf(without(trial), except(trial, rulesOf)) : undefined,
  );
  // What is open even without a known mode's rule has another cause, and the mode must not excuse it.
  const breaches = allBreaches(context, "forbid").map((breach): Breach => {
    const others = beyondMode(breach.trial);
    if (!others) return { ...breach, trial: without(breach.trial) };
    return others.find(({ about }) => about === breach.about) ?? breach;
  });
  return toLeads(breaches, verdictOn);
}

function without(trial: Trial): Trial {
  return { ...trial, mode: undefined };
}

function except({ mode }: Trial, rulesOf: RulesOf): RulesOf {
  return (firewall, direction) => rulesOf(firewall, direction).filter((rule) => !mode?.rules.has(rule));
}

function verdictOn({ breaches, traffic, from, to, label }: Charge): Verdict {
  const rulings = breaches.flatMap(({ passage, faults, direction }) =>
    passage
      .gatesFor(faults)
      .filter((gate) => !gate.atEdge && gate.direction === direction)
      .flatMap((gate) => rulingsAt(passage, gate, faults)),
  );
  const allows = (rules: readonly Rule[]): Rule[] => rules.filter(({ action }) => action === "allow");
  const openers = unique(rulings.filter(({ rules }) => allows(rules).length > 0).map(({ firewall }) => firewall));
  const rules = unique(rulings.flatMap((ruling) => allows(ruling.rules)));
  const services = describeServices(traffic);
  const summary = `${from} can reach ${to} on ${services}${label}`;
  const mode = breaches.every(({ trial }) => trial.mode) ? breaches[0]?.trial.mode : undefined;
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
