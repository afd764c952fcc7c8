// An alert is about a finding, or about a scope that is not being watched.

import { createHash } from "node:crypto";
import * as z from "zod";
import type { AlertCheck } from "../model/check-traits.ts";
import { ALERT_CHECKS, UNLISTED, UNREADABLE } from "../model/check-traits.ts";
import { parseScope } from "../model/cloud.ts";
import { partPhrases } from "../model/describe/phrases.ts";
import { type Match, matches } from "../model/match.ts";
import { type Finding, type ReportedScope, SEVERITIES } from "../model/report.ts";
import { groupFailures } from "../report/overview.ts";
import { partSchema } from "../report/parse-traffic.ts";
import { present, unique, uniqueBy } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import { coarsenTraffic } from "./coarsen-traffic.ts";

const MAX_PHRASES = 20;

const texts = z.array(z.string()).readonly();

/** Holds all that a message needs, so that a failed one can be sent again whatever the next scan can read. */
export const alertSchema = z.object({
  id: z.string(),
  check: z.enum(ALERT_CHECKS),
  severity: z.enum(SEVERITIES),
  scope: z.string(),
  direction: z.string().optional(),
  resource: z.object({
    kind: z.string(),
    id: z.string(),
    name: z.string(),
    region: z.string().optional(),
    tags: z.record(z.string(), z.string()).readonly().optional(),
  }),
  /** Equal for alerts with a common cause, in any scope. */
  cause: z.string().optional(),
  summary: z.string(),
  notes: texts,
  reach: partSchema.shape.reach,
  /** Used to detect widening. May be broader than what is open, so messages use `phrases`. */
  traffic: z.array(partSchema).readonly(),
  phrases: texts,
  remedy: z.string(),
  commands: texts.optional(),
  /** `file:line` of the first of its rules that is in a baseline. */
  declaredAt: z.string().optional(),
  /** The ids of related resources: prefix lists, a NAT gateway and its scope, the hops of the path. */
  involves: texts,
  /** The first release stored neither of these. */
  gatewayScopes: texts.optional(),
  exceptionExpired: z.boolean().optional(),
});

export type Alert = z.output<typeof alertSchema>;

/** An API call that was recorded by CloudTrail or Event Grid. */
export interface Change {
  readonly scope: string;
  readonly time: string;
  readonly actor: string;
  readonly call: string;
  /** Ids, or for a call that gave none, the group's name. */
  readonly resourceIds: readonly string[];
}

export function findingAlert(finding: Finding): Alert {
  const { id, check, severity, scope, direction, resource, summary, notes, reach, traffic, remedy } = finding;
  const lists = unique(finding.rules.flatMap(({ prefixLists = [] }) => prefixLists));
  const hops = finding.witness?.path?.map((hop) => hop.id) ?? [];
  const { file, line } = finding.rules.find((rule) => rule.file) ?? {};
  return {
    id,
    check,
    severity,
    scope,
    direction,
    resource,
    summary,
    notes,
    reach,
    traffic: coarsenTraffic(traffic),
    phrases: partPhrases(traffic, MAX_PHRASES),
    cause: finding.cause === undefined ? lists[0] : `${check} ${finding.cause}`,
    remedy: remedy.text,
    commands: remedy.commands,
    declaredAt: file && formatPlace({ file, line }),
    involves: unique(present([...lists, finding.history?.gateway.id, finding.history?.gateway.scope, ...hops])),
    gatewayScopes: present([finding.gateway?.scope ?? finding.history?.gateway.scope]),
    exceptionExpired: finding.expiredExceptions && true,
  };
}

function scopeAlertBase(check: AlertCheck, scope: string): Omit<Alert, "summary" | "remedy"> {
  return {
    id: createHash("sha256").update(`${check} ${scope}`).digest("hex").slice(0, 16),
    check,
    severity: "high",
    scope,
    resource: { kind: "scope", id: scope, name: scope },
    notes: [],
    traffic: [],
    phrases: [],
    involves: [],
  };
}

export function unlistedScopeAlert(scope: string): Alert {
  return {
    ...scopeAlertBase(UNLISTED, scope),
    summary: `${scope} has dropped out of the scan, so silence does not mean safe`,
    remedy: "If it was not closed, moved or removed on purpose, give back the read role or its place in the scopes.",
  };
}

export function unreadableScopeAlert(scope: ReportedScope): Alert {
  const failures = groupFailures(scope);
  const isCloud = parseScope(scope.id).cloud !== undefined;
  const inFull = scope.status === "partial" ? " in full" : "";
  return {
    ...scopeAlertBase(UNREADABLE, scope.id),
    cause: `${UNREADABLE} ${scope.errors[0]?.code ?? scope.errors[0]?.call}`,
    summary: `${isCloud ? "" : "The "}${scope.id} cannot be read${inFull}, so silence does not mean safe`,
    notes: failures.slice(0, 3).map(({ calls, message }) => `${listOf(calls)}: ${message}`),
    remedy:
      failures.find(({ hint }) => hint)?.hint ??
      (isCloud ? "Restore access, or exclude the scope in the baseline." : "Make it readable again."),
  };
}

/** A report does not give a resource's networks, so a match by network finds nothing. */
export function matchesAlert(match: Match, { scope, resource }: Alert): boolean {
  return matches(match, { ...resource, scope, tags: new Map(Object.entries(resource.tags ?? {})), networks: [] });
}

const MAX_ACTORS = 3;

/** The last call of each actor who touched the alert's resources, the newest last. */
export function findRelatedChanges({ scope, resource, involves }: Alert, changes: readonly Change[]): Change[] {
  const ids = [resource.id, ...involves].map((id) => id.toLowerCase());
  // An Azure rule's id starts with its group's id.
  const touches = (changed: string): boolean => ids.some((id) => `${changed.toLowerCase()}/`.startsWith(`${id}/`));
  const oldestFirst = (a: Change, b: Change): number => Date.parse(a.time) - Date.parse(b.time);
  const own = changes.filter((change) =>
    change.resourceIds.some((id) => touches(id) || (change.scope === scope && id === resource.name)),
  );
  return uniqueBy(own.sort(oldestFirst), ({ actor }) => actor)
    .sort(oldestFirst)
    .slice(-MAX_ACTORS);
}
