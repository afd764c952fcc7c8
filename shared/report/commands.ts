// The commands of a report's findings, or why a finding has none.
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { awsCommands } from "../changes/aws.ts";
import { azureCommands } from "../changes/azure.ts";
import type { PlannedChanges } from "../changes/draft.ts";
import { planFirewall } from "../changes/plan.ts";
import { isRefusal, type Refusal, refuse } from "../changes/refusal.ts";
import type { RuleChange } from "../changes/rule-change.ts";
import { Simulator } from "../changes/simulate.ts";
import { remedyText } from "../changes/wording.ts";
import type { CheckResult } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { type Cloud, parseScope } from "../model/cloud.ts";
import { type Firewall, KIND_TRAITS } from "../model/firewall.ts";
import type { Remedy } from "../model/report.ts";
import { DIRECTIONS, type Direction } from "../model/rule.ts";
import { append } from "../util/collections.ts";
import { printable } from "../util/words.ts";

export type Advice = Pick<Remedy, "text" | "commands" | "noCommands">;

/** Writes the changes of each of a firewall's findings. */
type Writer = (all: (readonly RuleChange[])[], firewall: Firewall, direction: Direction) => (string[] | undefined)[];

const WRITERS: Record<Cloud, Writer> = {
  aws: awsCommands,
  azure: (all, firewall) => all.map((changes) => azureCommands(changes, firewall)),
};

const UNWRITABLE = refuse("not-expressible", "the change, or a name in it, cannot be written as a command");

function refused({ details }: CheckResult, { reason, text }: Refusal): Advice {
  return { text: details.remedy, noCommands: { reason, text: `No command is safe: ${text}.` } };
}

function advised(
  result: CheckResult,
  plan: PlannedChanges,
  fw: FirewallContext,
  commands: string[] | undefined,
): Advice {
  // A control character is shown spelled out, so what is copied would not be the command.
  if (!commands?.length || commands.some((command) => printable(command) !== command))
    return refused(result, UNWRITABLE);
  return { text: remedyText(result, plan, fw), commands };
}

function adviseOn(fw: FirewallContext, results: readonly CheckResult[], simulator: Simulator): [CheckResult, Advice][] {
  const { firewall } = fw;
  const { cloud } = parseScope(firewall.scope);
  if (!cloud || firewall.place || !["group", "list"].includes(KIND_TRAITS[firewall.kind].role)) return [];
  const advice: [CheckResult, Advice][] = [];
  const planned: [CheckResult, PlannedChanges][] = [];
  for (const [result, plan] of planFirewall(fw, results, simulator)) {
    if (isRefusal(plan)) advice.push([result, refused(result, plan)]);
    else planned.push([result, plan]);
  }
  for (const direction of DIRECTIONS) {
    const own = planned.filter(([{ candidate }]) => candidate.direction === direction);
    const all = own.map(([, { changes }]) => changes);
    const commands = own.length > 0 ? WRITERS[cloud](all, firewall, direction) : [];
    for (const [index, [result, plan]] of own.entries())
      advice.push([result, advised(result, plan, fw, commands[index])]);
  }
  return advice;
}

/** Has an entry for each finding on a live firewall that is of a kind that commands can mend. */
export function buildAdvice(context: CheckContext, results: readonly CheckResult[]): Map<CheckResult, Advice> {
  const byFirewall = new Map<FirewallContext, CheckResult[]>();
  for (const result of results) {
    const { about } = result.candidate;
    if ("firewall" in about && CHECK_TRAITS[result.check.id].commands) append(byFirewall, about, result);
  }
  const simulator = new Simulator(context, results);
  return new Map([...byFirewall].flatMap(([fw, own]) => adviseOn(fw, own, simulator)));
}
