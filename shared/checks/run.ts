// Runs the checks, and settles who reports which traffic.
import type { Context } from "../analysis/context.ts";

import { managementOf } from "../analysis/controllers/management.ts";
import type { Exception } from "../baseline/model/baseline.ts";
import { matches } from "../model/match.ts";
import type { Severity } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { worst } from "../model/severity.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { append, groupBy, present } from "../util/collections.ts";
import { CHECKS } from "./all.ts";
import type { Check, Lead, Verdict } from "./check.ts";
import { resourceOf } from "./check.ts";
import { lintedServiceRemedy, managedRemedy } from "./controllers/remedy.ts";
import { isExpired, share } from "./exceptions.ts";
import { defaultAcceptRemedy } from "./exposure/talos-remedy.ts";

export interface Case {
  readonly check: Check;
  readonly lead: Lead;
  /** The severity that the baseline sets for it, if it does. */
  readonly setting: Severity | undefined;
  /** The exceptions that accept some of it, with their shares. */
  readonly accepted: readonly { readonly exception: Exception; readonly traffic: PacketSet }[];
  /** Those that would, had they not expired. */
  readonly lapsed: readonly Exception[];
}

/** A finding, with the sets and rules that it was made from. */
export interface Judgement extends Case {
  readonly traffic: PacketSet;
  readonly verdict: Verdict;
  readonly severity: Severity;
  /** Those of the verdict's rules that a controller would put back. */
  readonly managed?: ReadonlySet<Rule>;
}

function casesOf(check: Check, context: Context): Case[] {
  const { baseline, now } = context;
  const settings = baseline.checks.filter((setting) => setting.check === check.id);
  const exceptions = baseline.exceptions.filter(({ checks }) => checks.includes(check.id));
  return check.run(context).flatMap((lead): Case[] => {
    const setting = settings.find(({ match }) => matches(match, resourceOf(lead)))?.severity;
    // A check that is off claims nothing, so that switching it off never hides an exposure.
    if (setting === "off" || (lead.traffic?.isEmpty() && !lead.managed?.length)) return [];
    const shares = exceptions.flatMap((exception) => {
      const traffic = share(exception, check.id, lead);
      return traffic ? [{ exception, traffic }] : [];
    });
    const accepted = shares.filter(({ exception }) => !isExpired(exception, now));
    return [
      {
        check,
        lead,
        setting,
        accepted,
        lapsed: shares.map(({ exception }) => exception).filter((each) => isExpired(each, now)),
      },
    ];
  });
}

function claimOf({ lead }: Case): PacketSet {
  return lead.claim ?? lead.traffic ?? PacketSet.NONE;
}

/** Judges the cases about one direction of one resource. */
function judgeTogether(cases: readonly Case[]): Judgement[] {
  const takenOver = new Map<Case, Severity[]>();

  const judgeOne = (own: Case): Judgement | undefined => {
    const { lead, check, accepted, setting } = own;
    if (!lead.traffic && accepted.length > 0) return undefined;
    let traffic = accepted.reduce((left, each) => left.subtract(each.traffic), lead.traffic ?? PacketSet.NONE);
    for (const claimer of cases.filter((other) => other.check.claimsFrom?.includes(check.id))) {
      const taken = traffic.intersect(claimOf(claimer));
      if (taken.isEmpty()) continue;
      const severity = lead.judge(taken)?.severity;
      if (severity) append(takenOver, claimer, setting ?? severity);
      traffic = traffic.subtract(taken);
    }
    const verdict = lead.traffic && traffic.isEmpty() ? undefined : lead.judge(traffic);
    return verdict && { ...own, traffic, verdict, severity: verdict.severity };
  };

  const judgements = cases.map(judgeOne);
  // The claimer keeps the higher severity.
  return present(
    judgements.map(
      (judgement, index) =>
        judgement && {
          ...judgement,
          severity: judgement.setting ?? worst([judgement.severity, ...(takenOver.get(cases[index] as Case) ?? [])]),
        },
    ),
  );
}

/** Turns the remedy away from rules that a controller manages, to what it makes them from. */
function withControllers(judgement: Judgement, { baseline }: Context): Judgement {
  const { check, lead, verdict } = judgement;
  if (!("firewall" in lead.about)) return judgement;
  const isExposure = check.id === "internet-exposure";
  const ownRemedy =
    isExposure && (lintedServiceRemedy(lead.about, baseline) ?? defaultAcceptRemedy(lead.about.firewall, verdict));
  if (ownRemedy) return { ...judgement, verdict: { ...verdict, remedy: ownRemedy } };
  const { managed } = managementOf(lead.about, baseline);
  const owners = present(verdict.rules.map((rule) => managed.get(rule)));
  if (owners.length === 0) return judgement;
  const isWhole = verdict.rules.every((rule) => rule.place ?? rule.builtin ?? managed.has(rule));
  const advice = managedRemedy(owners, lead.about, baseline, (settings) =>
    isExposure ? `Set ${settings} to the addresses that need access.` : `Make the change in ${settings}.`,
  );
  const general = isWhole ? verdict.remedy : `${verdict.remedy} Some of these rules are a controller's.`;
  return {
    ...judgement,
    verdict: { ...verdict, remedy: isWhole && isExposure ? advice : `${general} ${advice}` },
    managed: new Set(verdict.rules.filter((rule) => managed.has(rule))),
  };
}

export function judge(context: Context): { judgements: Judgement[]; cases: Case[] } {
  const cases = CHECKS.filter(({ lints }) => lints || context.mode === "scan").flatMap((check) =>
    casesOf(check, context),
  );
  const together = groupBy(cases, ({ lead }) => `${resourceOf(lead).scope} ${resourceOf(lead).id} ${lead.direction}`);
  const judgements = [...together.values()].flatMap(judgeTogether);
  return { judgements: judgements.map((judgement) => withControllers(judgement, context)), cases };
}
