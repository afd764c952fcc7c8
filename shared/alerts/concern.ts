// What an alert is about: a finding, or a scope that is not being watched.

import { createHash } from "node:crypto";
import * as z from "zod";
import type { AlertCheck } from "../model/check-traits.ts";
import { ALERT_CHECKS, UNLISTED, UNREADABLE } from "../model/check-traits.ts";
import { partPhrases } from "../model/describe/phrases.ts";
import { type Match, matches } from "../model/match.ts";
import { type Finding, type ReportedScope, SEVERITIES } from "../model/report.ts";
import { parseScope } from "../model/resource.ts";
import { failuresOf } from "../report/overview.ts";
import { partSchema } from "../report/parts.ts";
import { present, unique, uniqueBy } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import { outlineOf } from "./outline.ts";

const MOST_PHRASES = 20;

const texts = z.array(z.string()).readonly();

/** All that a message needs, so that one which failed can be sent whatever the next scan manages to read. */
export const concernSchema = z.object({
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
  /** Equal for concerns that one thing brought about, wherever they lie. */
  cause: z.string().optional(),
  summary: z.string(),
  notes: texts,
  reach: partSchema.shape.reach,
  /** For telling whether it has widened. It may take in more than is open, so messages use `phrases`. */
  traffic: z.array(partSchema).readonly(),
  phrases: texts,
  remedy: z.string(),
  commands: texts.optional(),
  /** `file:line` of the first of its rules that is in a baseline. */
  declaredAt: z.string().optional(),
  /** The ids of what else bears on it: prefix lists, a NAT gateway and its scope, the hops of its path. */
  involves: texts,
});

export type Concern = z.output<typeof concernSchema>;

/** An API call that was recorded by CloudTrail or Event Grid. */
export interface Change {
  readonly scope: string;
  readonly time: string;
  readonly actor: string;
  readonly call: string;
  /** Ids, or for a call that gave none, the group's name. */
  readonly resourceIds: readonly string[];
}

export function concernOf(finding: Finding): Concern {
  const { id, check, severity, scope, direction, resource, summary, notes, reach, traffic, remedy } = finding;
  const lists = unique(finding.rules.flatMap(({ text }) => text.match(/(?<=\(|list:)pl-[\w-]+/g) ?? []));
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
    traffic: outlineOf(traffic),
    phrases: partPhrases(traffic, MOST_PHRASES),
    cause: finding.cause === undefined ? lists[0] : `${check} ${finding.cause}`,
    remedy: remedy.text,
    commands: remedy.commands,
    declaredAt: file && formatPlace({ file, line }),
    involves: unique(present([...lists, finding.history?.gateway.id, finding.history?.gateway.scope, ...hops])),
  };
}

function aboutScope(check: AlertCheck, scope: string): Omit<Concern, "summary" | "remedy"> {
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

export function unlistedScope(scope: string): Concern {
  return {
    ...aboutScope(UNLISTED, scope),
    summary: `${scope} has dropped out of the scan, so silence does not mean safe`,
    remedy: "If it was not closed, moved or removed on purpose, give back the read role or its place in the scopes.",
  };
}

export function unreadableScope(scope: ReportedScope): Concern {
  const failures = failuresOf(scope);
  const isCloud = parseScope(scope.id).cloud !== undefined;
  const inFull = scope.status === "partial" ? " in full" : "";
  return {
    ...aboutScope(UNREADABLE, scope.id),
    cause: `${UNREADABLE} ${scope.errors[0]?.code ?? scope.errors[0]?.call}`,
    summary: `${isCloud ? "" : "The "}${scope.id} cannot be read${inFull}, so silence does not mean safe`,
    notes: failures.slice(0, 3).map(({ calls, message }) => `${listOf(calls)}: ${message}`),
    remedy:
      failures.find(({ hint }) => hint)?.hint ??
      (isCloud ? "Restore access, or exclude the scope in the baseline." : "Make it readable again."),
  };
}

/** A report does not give a resource's networks, so a match by network finds nothing. */
export function isMatch(match: Match, { scope, resource }: Concern): boolean {
  return matches(match, { ...resource, scope, tags: new Map(Object.entries(resource.tags ?? {})), networks: [] });
}

export function exceptionExpired({ notes }: Concern): boolean {
  return notes.some((note) => /^The exception at .* expired on /.test(note));
}

const MOST_ACTORS = 3;

/** The last call of each actor who touched what the concern is about, the newest last. */
export function changesTo({ scope, resource, involves }: Concern, changes: readonly Change[]): Change[] {
  const ids = [resource.id, ...involves].map((id) => id.toLowerCase());
  // An Azure rule's id goes on from its group's.
  const touches = (changed: string): boolean => ids.some((id) => `${changed.toLowerCase()}/`.startsWith(`${id}/`));
  const oldestFirst = (a: Change, b: Change): number => Date.parse(a.time) - Date.parse(b.time);
  const own = changes.filter((change) =>
    change.resourceIds.some((id) => touches(id) || (change.scope === scope && id === resource.name)),
  );
  return uniqueBy(own.sort(oldestFirst), ({ actor }) => actor)
    .sort(oldestFirst)
    .slice(-MOST_ACTORS);
}
