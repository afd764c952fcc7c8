// Turns judgements into the report.

import { createHash } from "node:crypto";
import type { Context } from "../analysis/context.ts";
import type { Exception } from "../baseline/model/baseline.ts";
import { CHECKS } from "../checks/all.ts";
import type { Lead } from "../checks/check.ts";
import { resourceOf } from "../checks/check.ts";
import { reviewExceptions } from "../checks/exceptions.ts";
import type { Case, Judgement } from "../checks/run.ts";
import { describeRule } from "../model/describe/phrases.ts";
import { examplePacket, type Labels, labelsIn, toParts } from "../model/describe/traffic.ts";
import { grantsAccess } from "../model/firewall.ts";
import { couldLieIn } from "../model/match.ts";
import type { Accepted, Finding, Report, ReportedResource, ReportedRule, ReportedScope } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { rankOf } from "../model/severity.ts";
import { compareText, groupBy } from "../util/collections.ts";
import { formatPlace, type Place } from "../util/errors.ts";
import { VERSION } from "../util/version.ts";
import { commandsFor } from "./commands.ts";
import { suggestException } from "./exception.ts";

function fileAndLine(place: Place | undefined): Pick<Place, "file" | "line"> | undefined {
  return place && { file: place.file, line: place.line };
}

function reportedResource(lead: Lead): ReportedResource {
  const { kind, id, name, region, tags, place } = resourceOf(lead);
  const declaredAt = "declared" in lead.about ? lead.about.declared?.entries[0]?.place : undefined;
  return {
    kind,
    id,
    name,
    region,
    tags: tags.size > 0 ? Object.fromEntries(tags) : undefined,
    ...fileAndLine(place ?? declaredAt),
  };
}

function reportedRule(rule: Rule): ReportedRule {
  const { name, priority, description, place } = rule;
  return {
    origin: place ? "baseline" : "live",
    text: describeRule(rule),
    name,
    priority,
    description,
    ...fileAndLine(place),
  };
}

function labelsFor({ about, direction, parties = [] }: Lead, rules: readonly Rule[]): Labels {
  const named: Rule = { direction, action: "allow", services: [], remote: parties };
  if (!("firewall" in about)) return labelsIn([named, ...rules]);
  // The live spelling comes last, so that it wins: a declared party may be a glob or an expression.
  return labelsIn([named, ...rules, ...(about.declared?.[direction]?.rules ?? []), ...about.firewall[direction].rules]);
}

export function findingId({ check, lead }: Case): string {
  const { scope, id } = resourceOf(lead);
  return createHash("sha256")
    .update(JSON.stringify([scope, check.id, id, lead.direction, lead.cause ?? ""]))
    .digest("hex")
    .slice(0, 16);
}

/** Never a command that a controller would undo. */
function lastingCommands(judgement: Judgement): string[] | undefined {
  const { managed, verdict } = judgement;
  if (!managed) return commandsFor(judgement);
  const rules = verdict.rules.filter((rule) => !managed.has(rule));
  const hasOwn = rules.some(({ place, builtin }) => !place && !builtin);
  return hasOwn ? commandsFor({ ...judgement, verdict: { ...verdict, rules } }) : undefined;
}

function toFinding(judgement: Judgement, isUniqueName: (name: string) => boolean, now: string): Finding {
  const { check, lead, verdict, severity, lapsed } = judgement;
  const labels = labelsFor(lead, verdict.rules);
  const portions = verdict.portions ?? [{ traffic: judgement.traffic, reach: undefined }];
  const traffic = portions.flatMap(({ traffic, reach }) =>
    toParts(traffic, labels).map((part) => (reach ? { ...part, reach } : part)),
  );
  const packet = portions[0] && examplePacket(portions[0].traffic, labels);
  const basis = { check: check.id, direction: lead.direction, resource: reportedResource(lead), traffic };
  return {
    id: findingId(judgement),
    check: check.id,
    severity,
    scope: resourceOf(lead).scope,
    direction: lead.direction,
    resource: basis.resource,
    cause: lead.cause,
    summary: verdict.summary,
    notes: [
      ...(verdict.notes ?? []),
      ...lapsed.map(({ place, expires }) => `The exception at ${formatPlace(place)} expired on ${expires}.`),
    ],
    reach: portions[0]?.reach,
    traffic,
    witness: verdict.witness ?? (packet && { packet }),
    rules: verdict.rules.map(reportedRule),
    remedy: {
      text: verdict.remedy,
      sources: verdict.sources,
      commands: lastingCommands(judgement),
      exception: suggestException({ ...basis, packets: judgement.traffic }, isUniqueName(basis.resource.name), now),
    },
    history: verdict.history,
    candidates: verdict.candidates,
  };
}

function toAccepted({ check, lead, accepted }: Case): Accepted[] {
  const excepted = accepted.map(({ exception: { reason, expires, place }, traffic }) => ({
    traffic,
    reason,
    expires,
    ...place,
  }));
  return [...excepted, ...(lead.managed ?? [])].map(({ traffic, ...why }) => ({
    check: check.id,
    scope: resourceOf(lead).scope,
    direction: lead.direction,
    resource: reportedResource(lead),
    traffic: toParts(traffic, labelsFor(lead, [])),
    ...why,
  }));
}

function worstFirst(a: Finding, b: Finding): number {
  const place = ({ scope, resource, check, direction, cause }: Finding): string =>
    [scope, resource.name, resource.id, check, direction, cause].join("\0");
  return rankOf(b.severity) - rankOf(a.severity) || compareText(place(a), place(b));
}

function reportedScopes({ scopes }: Context): ReportedScope[] {
  return scopes.map(({ id, status, firewalls, listed, errors }) => ({
    id,
    status,
    firewalls: firewalls.filter(grantsAccess).length,
    collected: [...listed].sort(),
    errors,
  }));
}

/** An exception is unused only if its checks ran, and everywhere that it could apply was read. */
function couldTellUse({ checks, match }: Exception, { mode, scopes }: Context): boolean {
  const candidates = scopes.filter(({ id, status }) => status !== "skipped" && couldLieIn(match, id));
  const ran = mode === "scan" || CHECKS.every(({ id, lints }) => lints || !checks.includes(id));
  return ran && candidates.length > 0 && candidates.every(({ status }) => status === "complete");
}

export function buildReport(context: Context, judgements: readonly Judgement[], cases: readonly Case[]): Report {
  const { baseline, subjects, now } = context;
  const namesakes = groupBy(subjects, ({ firewall }) => firewall.name.toLowerCase());
  const isUniqueName = (name: string): boolean => (namesakes.get(name.toLowerCase())?.length ?? 0) <= 1;
  const used = new Set(cases.flatMap(({ accepted }) => accepted.map(({ exception }) => exception)));
  return {
    version: 1,
    tool: { name: "driftwall", version: VERSION },
    time: now,
    scopes: reportedScopes(context),
    findings: judgements.map((judgement) => toFinding(judgement, isUniqueName, now)).sort(worstFirst),
    accepted: cases.flatMap(toAccepted),
    exceptions: reviewExceptions(baseline.exceptions, used, (exception) => couldTellUse(exception, context), now),
  };
}
